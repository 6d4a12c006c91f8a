#include "records.hpp"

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
  const Bytes live = bytes();
  // Sliding down only when that frees half keeps the cost of a push constant, on average.
  if (2 * live.size() + size <= capacity_) {
    std::memmove(data_.get(), live.data(), live.size());
  } else {
    capacity_ = std::max<std::size_t>(2 * live.size() + size, 128);
    auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity_);
    std::ranges::copy(live, larger.get());
    data_ = std::move(larger);
  }
  begin_ = 0;
  end_ = live.size();
}

}  // namespace orrery::detail
