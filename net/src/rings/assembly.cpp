#include "rings/assembly.hpp"

#include <cstring>
#include <utility>

namespace orrery::net {

// No fragment holds both head and body.
bool Assembly::add(int source, const Arrival& fragment, Receiver& receiver) {
  const auto [size, head_size] = fragment.part_of;
  // Pages that a placed body leaves unused are never touched.
  if (filled_ == 0) storage_ = std::make_unique_for_overwrite<std::byte[]>(size);
  const std::size_t offset = std::exchange(filled_, filled_ + fragment.bytes.size());
  if (offset == head_size) {
    placed_body_ = receiver.place(source, {storage_.get(), head_size}, size - head_size);
  }
  std::memcpy(placed_body_ != nullptr ? placed_body_ + (offset - head_size) : &storage_[offset],
              fragment.bytes.data(), fragment.bytes.size());
  if (filled_ < size) return false;

  const Assembly whole = std::exchange(*this, {});
  if (whole.placed_body_ != nullptr) {
    receiver.placed(source, {whole.storage_.get(), head_size});
  } else {
    receiver.receive(source, {whole.storage_.get(), size});
  }
  return true;
}

}  // namespace orrery::net
