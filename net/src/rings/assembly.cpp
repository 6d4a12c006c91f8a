#include "rings/assembly.hpp"

#include <utility>

#include "rings/copy.hpp"

namespace orrery::net {
namespace {

/// Storage up to this size is kept for the next message, which so meets no page faults.
constexpr std::size_t largest_kept = 4 << 20;

}  // namespace

// No fragment holds both head and body.
bool Assembly::add(int source, const Arrival& fragment, Receiver& receiver) {
  const auto [size, head_size] = fragment.part_of;
  // Pages that a placed body leaves unused are never touched.
  if (storage_.size() < size) storage_ = RawBuffer(size);
  std::byte* const message = storage_.data();
  const std::size_t offset = std::exchange(filled_, filled_ + fragment.bytes.size());
  if (offset == head_size) {
    placed_body_ = receiver.place(source, {message, head_size}, size - head_size);
  }
  copy_shared(fragment.bytes,
              placed_body_ != nullptr ? placed_body_ + (offset - head_size) : message + offset);
  if (filled_ < size) return false;

  filled_ = 0;
  const RawBuffer freed_afterwards = size > largest_kept ? std::move(storage_) : RawBuffer();
  if (std::exchange(placed_body_, nullptr) != nullptr) {
    receiver.placed(source, {message, head_size});
  } else {
    receiver.receive(source, {message, size});
  }
  return true;
}

}  // namespace orrery::net
