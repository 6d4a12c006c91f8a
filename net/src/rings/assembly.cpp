#include "rings/assembly.hpp"

#include <utility>

#include <orrery/net/detail/copy.hpp>

namespace orrery::net {
namespace {

/// Storage up to this size is kept for the next message, which so meets no page faults.
constexpr std::size_t largest_kept = 4 << 20;

}  // namespace

// No fragment holds both head and body.
bool Assembly::add(int source, const Arrival& fragment, Receiver& receiver) {
  const auto [size, head_size, buffer] = fragment.part_of;
  const bool is_pooled = buffer != 0;
  const std::size_t offset = filled_;
  const bool is_last = offset + fragment.bytes.size() == size;
  filled_ = is_last ? 0 : offset + fragment.bytes.size();
  RawBuffer freed_afterwards =
      is_pooled && is_last ? pool_->take_over({buffer, size}) : RawBuffer();
  if (offset != 0 && abandoned_) return false;

  abandoned_ = true;
  if (offset == 0) {
    placed_body_ = nullptr;
    // Pages that a placed body leaves unused are never touched.
    if (!is_pooled && storage_.size() < size) storage_ = RawBuffer(size);
  }
  const std::byte* const message = is_pooled ? fragment.bytes.data() - offset : storage_.data();
  if (offset == head_size) {
    placed_body_ = receiver.place(source, {message, head_size}, size - head_size);
  }
  abandoned_ = false;

  if (placed_body_ != nullptr) {
    detail::copy_shared(fragment.bytes, placed_body_ + (offset - head_size));
  } else if (!is_pooled) {
    detail::copy_shared(fragment.bytes, storage_.data() + offset);
  }
  if (!is_last) return false;

  if (!is_pooled && size > largest_kept) freed_afterwards = std::move(storage_);
  if (placed_body_ != nullptr) {
    receiver.placed(source, {message, head_size});
  } else {
    receiver.receive(source, {message, size});
  }
  return true;
}

}  // namespace orrery::net
