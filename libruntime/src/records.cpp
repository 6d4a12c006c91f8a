#include "records.hpp"

#include <new>
#include <tuple>
#include <utility>

namespace orrery::detail {

void RecordQueue::push(const Envelope& envelope) {
  const std::size_t size = record_size(envelope.payload.size(), envelope.buffer_bytes);
  std::byte* const payload =
      write_header(reserve(size), envelope.to, envelope.handler, envelope.sender,
                   envelope.payload.size(), envelope.buffer_bytes);
  std::ranges::copy(envelope.payload, payload);
  commit(size);
  count_buffers(envelope.buffer_bytes);
}

void RecordQueue::make_room(std::size_t size) {
  if (begin_ != 0) std::memmove(data_.get(), data_.get() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  // Growing unless half is free keeps the cost of a push constant, on average.
  if ((2 * end_) + size <= capacity_) return;
  // `realloc` moves a long queue's pages, where a copy would fault as many in again.
  const std::size_t capacity = std::max<std::size_t>((2 * end_) + size, 128);
  void* const larger = std::realloc(data_.get(), capacity);
  if (larger == nullptr) throw std::bad_alloc();
  std::ignore = data_.release();
  data_.reset(static_cast<std::byte*>(larger));
  capacity_ = capacity;
}

}  // namespace orrery::detail
