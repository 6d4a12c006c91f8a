#pragma once

// How messages lie in memory. A transport's message, a batch, a node's own queue and a mailbox are
// all the same thing: records, one after another, each aligned to 8 bytes.

#include <orrery/detail/handler.hpp>

#include <cstdlib>
#include <cstring>
#include <memory>

namespace orrery::detail {

inline constexpr unsigned host_id_bits = 48;

struct RecordHeader {
  /// As `size`: the real size follows the header, in 8 bytes.
  static constexpr std::size_t long_form = 0xffff;
  /// As `size`: the real size follows, and then `Envelope::buffer_bytes`.
  static constexpr std::size_t with_buffers = 0xfffe;

  std::uint64_t host_and_size;
  std::uint32_t index;
  HandlerId handler;
  HandlerId sender;
};

constexpr std::size_t header_size(std::size_t payload, std::size_t buffer_bytes = 0) {
  const std::size_t words = buffer_bytes != 0 ? 2 : payload < RecordHeader::with_buffers ? 0 : 1;
  return sizeof(RecordHeader) + (words * sizeof(std::uint64_t));
}

constexpr std::size_t record_size(std::size_t payload, std::size_t buffer_bytes = 0) {
  return header_size(payload, buffer_bytes) + ((payload + 7) & ~std::size_t{7});
}

/// The memory that a message takes while it waits.
inline std::size_t weight_of(const Envelope& envelope) {
  return record_size(envelope.payload.size(), envelope.buffer_bytes) + envelope.buffer_bytes;
}

/// Returns where the payload goes.
inline std::byte* write_header(std::byte* out, const Address& to, HandlerId handler,
                               HandlerId sender, std::size_t payload,
                               std::size_t buffer_bytes = 0) {
  std::uint64_t size = payload;
  std::byte* end = out + sizeof(RecordHeader);
  if (payload >= RecordHeader::with_buffers || buffer_bytes != 0) [[unlikely]] {
    size = buffer_bytes != 0 ? RecordHeader::with_buffers : RecordHeader::long_form;
    end += encode(payload, end);
    if (buffer_bytes != 0) end += encode(buffer_bytes, end);
  }
  const RecordHeader header{to.host | size << host_id_bits, to.index, handler, sender};
  std::memcpy(out, &header, sizeof header);
  return end;
}

/// Takes the first record off `records`, which `node` has from `source`. The last record of a
/// transport's message may lack its padding.
inline Envelope take_record(Bytes& records, int node, int source) {
  const auto header = decode<RecordHeader>(records);
  std::size_t size = header.host_and_size >> host_id_bits;
  std::size_t start = sizeof header;
  std::size_t buffer_bytes = 0;
  if (size >= RecordHeader::with_buffers) [[unlikely]] {
    if (size == RecordHeader::with_buffers) {
      buffer_bytes = decode<std::size_t>(records.subspan(sizeof header + sizeof size));
    }
    size = decode<std::size_t>(records.subspan(sizeof header));
    start = header_size(size, buffer_bytes);
  }
  const HostId host = header.host_and_size & ((HostId{1} << host_id_bits) - 1);
  const Envelope envelope{.to = {host, header.index, node},
                          .handler = header.handler,
                          .sender = header.sender,
                          .source = source,
                          .payload = records.subspan(start, size),
                          .buffer_bytes = buffer_bytes};
  records = records.subspan(std::min(start + ((size + 7) & ~std::size_t{7}), records.size()));
  return envelope;
}

/// Records in the order of their arrival.
class RecordQueue {
 public:
  RecordQueue() = default;
  RecordQueue(RecordQueue&& other) noexcept { swap(other); }
  RecordQueue& operator=(RecordQueue&& other) noexcept {
    RecordQueue(std::move(other)).swap(*this);
    return *this;
  }

  bool empty() const { return begin_ == end_; }
  std::size_t size() const { return end_ - begin_; }
  std::size_t capacity() const { return capacity_; }
  /// The size, with that of the buffers that the records own.
  std::size_t weight() const { return size() + buffer_bytes_; }
  Bytes bytes() const { return {data_.get() + begin_, size()}; }

  bool has_room(std::size_t size) const { return size <= capacity_ - end_; }
  /// Room at the end, which `commit` makes part of the queue.
  std::byte* reserve(std::size_t size) {
    if (!has_room(size)) make_room(size);
    return data_.get() + end_;
  }
  void commit(std::size_t size) { end_ += size; }
  void count_buffers(std::size_t bytes) { buffer_bytes_ += bytes; }
  void push(const Envelope& envelope);

  /// The payload stays valid until the next `reserve`, `push` or `clear`.
  Envelope pop(int node) {
    Bytes rest = bytes();
    const Envelope envelope = take_record(rest, node, node);
    keep_only(rest);
    buffer_bytes_ -= envelope.buffer_bytes;
    return envelope;
  }

  /// Pops all that is in front of `rest`, none of which owns a buffer.
  void keep_only(Bytes rest) { begin_ = end_ - rest.size(); }

  /// Empties the queue, and frees its memory if that is more than `keep` bytes.
  void clear(std::size_t keep) {
    begin_ = end_ = buffer_bytes_ = 0;
    if (capacity_ > keep) *this = {};
  }

  void swap(RecordQueue& other) noexcept {
    data_.swap(other.data_);
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(capacity_, other.capacity_);
    std::swap(buffer_bytes_, other.buffer_bytes_);
  }

 private:
  void make_room(std::size_t size);

  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  std::unique_ptr<std::byte, Free> data_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t capacity_ = 0;
  std::size_t buffer_bytes_ = 0;
};

}  // namespace orrery::detail
