#pragma once

// How messages lie in memory. A transport's message, a batch, a node's own queue and a mailbox are
// all the same thing: records, one after another, each aligned to 8 bytes.

#include <orrery/detail/handler.hpp>

#include <cstring>
#include <memory>

namespace orrery::detail {

inline constexpr unsigned host_id_bits = 48;

struct RecordHeader {
  /// As `size`: the real size follows the header, in 8 bytes.
  static constexpr std::size_t long_form = 0xffff;

  std::uint64_t host_and_size;
  std::uint32_t index;
  HandlerId handler;
  HandlerId sender;
};

constexpr std::size_t header_size(std::size_t payload) {
  return sizeof(RecordHeader) + (payload < RecordHeader::long_form ? 0 : sizeof(std::uint64_t));
}

constexpr std::size_t record_size(std::size_t payload) {
  return header_size(payload) + ((payload + 7) & ~std::size_t{7});
}

/// Returns where the payload goes.
inline std::byte* write_header(std::byte* out, const Address& to, HandlerId handler,
                               HandlerId sender, std::size_t payload) {
  const std::uint64_t size = std::min(payload, RecordHeader::long_form);
  const RecordHeader header{to.host | size << host_id_bits, to.index, handler, sender};
  std::memcpy(out, &header, sizeof header);
  if (size == RecordHeader::long_form) std::memcpy(out + sizeof header, &payload, sizeof payload);
  return out + header_size(payload);
}

/// Takes the first record off `records`, which `node` has from `source`. The last record of a
/// transport's message may lack its padding.
inline Envelope take_record(Bytes& records, int node, int source) {
  const auto header = decode<RecordHeader>(records);
  std::size_t size = header.host_and_size >> host_id_bits;
  if (size == RecordHeader::long_form) size = decode<std::size_t>(records.subspan(sizeof header));
  const HostId host = header.host_and_size & ((HostId{1} << host_id_bits) - 1);
  const Envelope envelope{.to = {host, header.index, node},
                          .handler = header.handler,
                          .sender = header.sender,
                          .source = source,
                          .payload = records.subspan(header_size(size), size)};
  records = records.subspan(std::min(record_size(size), records.size()));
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
  Bytes bytes() const { return {data_.get() + begin_, size()}; }

  /// Room at the end, which `commit` makes part of the queue.
  std::byte* reserve(std::size_t size) {
    if (size > capacity_ - end_) make_room(size);
    return data_.get() + end_;
  }
  void commit(std::size_t size) { end_ += size; }
  void push(const Envelope& envelope);

  /// The payload stays valid until the next `reserve`, `push` or `clear`.
  Envelope pop(int node) {
    Bytes rest = bytes();
    const Envelope envelope = take_record(rest, node, node);
    keep_only(rest);
    return envelope;
  }

  /// Pops all that is in front of `rest`.
  void keep_only(Bytes rest) { begin_ = end_ - rest.size(); }

  /// Empties the queue, and frees its memory if that is more than `keep` bytes.
  void clear(std::size_t keep) {
    begin_ = end_ = 0;
    if (capacity_ > keep) *this = {};
  }

  void swap(RecordQueue& other) noexcept {
    data_.swap(other.data_);
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  void make_room(std::size_t size);

  std::unique_ptr<std::byte[]> data_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace orrery::detail
