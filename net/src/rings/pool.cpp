#include "rings/pool.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <stdexcept>

namespace orrery::net {
namespace {

constexpr std::size_t alignment = RawBuffer::alignment;

/// Blocks of class c hold 2^c bytes. What a buffer leaves unused is address space, not memory.
int class_of(std::size_t size) {
  return static_cast<int>(std::bit_width(std::max(size, alignment) - 1));
}

/// A free list's top: a block's offset in lines, under a count of changes that defeats ABA.
std::uint64_t changed_top(std::uint64_t top, std::uint32_t block) {
  return (((top >> 32) + 1) << 32) | block;
}

}  // namespace

struct alignas(alignment) Pool::Shared {
  std::atomic<std::uint64_t> carved;
  std::atomic<std::uint64_t> free_tops[48];
};

/// The line before a buffer's bytes. Free lists run through these, so they need no capacity.
struct alignas(alignment) Pool::Block {
  std::atomic<std::uint32_t> next_free;
};

Pool::Handle Pool::open(std::shared_ptr<const Segment> segment) {
  return Handle(new Pool(std::move(segment)));
}

Pool::Pool(std::shared_ptr<const Segment> segment)
    : segment_(std::move(segment)), memory_(segment_->pool()) {}

Pool::Shared& Pool::shared() const { return *reinterpret_cast<Shared*>(memory_.data()); }

RawBuffer Pool::allocate(std::size_t size) {
  if (size > segment_->geometry().pool_size) return RawBuffer(size);
  Block* block = reuse(class_of(size));
  if (block == nullptr) block = carve(class_of(size));
  if (block == nullptr) return RawBuffer(size);
  return adopt(reinterpret_cast<std::byte*>(block + 1), size);
}

// The exchange that frees a block releases its link and its last owner's accesses, and the one
// that takes it acquires them.
Pool::Block* Pool::reuse(int size_class) const {
  std::atomic<std::uint64_t>& list = shared().free_tops[size_class];
  for (std::uint64_t top = list.load(); static_cast<std::uint32_t>(top) != 0;) {
    Block* const block = reinterpret_cast<Block*>(memory_.data()) + static_cast<std::uint32_t>(top);
    const std::uint32_t next = block->next_free.load(std::memory_order_relaxed);
    if (list.compare_exchange_weak(top, changed_top(top, next))) return block;
  }
  return nullptr;
}

void Pool::release(std::byte* data, std::size_t size) noexcept {
  std::atomic<std::uint64_t>& list = shared().free_tops[class_of(size)];
  Block* const block = reinterpret_cast<Block*>(data) - 1;
  const auto index = static_cast<std::uint32_t>(block - reinterpret_cast<Block*>(memory_.data()));
  std::uint64_t top = list.load();
  do {
    block->next_free.store(static_cast<std::uint32_t>(top), std::memory_order_relaxed);
  } while (!list.compare_exchange_weak(top, changed_top(top, index)));
  drop_user();
}

Pool::Block* Pool::carve(int size_class) const {
  const std::uint64_t size = sizeof(Block) + (std::uint64_t{1} << size_class);
  std::uint64_t carved = shared().carved.load();
  do {
    if (sizeof(Shared) + carved + size > memory_.size()) return nullptr;
  } while (!shared().carved.compare_exchange_weak(carved, carved + size));
  return reinterpret_cast<Block*>(&memory_[sizeof(Shared) + carved]);
}

std::byte* Pool::address_of(BufferTicket ticket) const {
  if (ticket.offset <= sizeof(Shared) || ticket.offset % alignment != 0 ||
      ticket.offset > memory_.size() || ticket.size > memory_.size() - ticket.offset) {
    throw std::invalid_argument("this network did not issue that buffer ticket");
  }
  return memory_.data() + ticket.offset;
}

BufferTicket Pool::hand_over(RawBuffer buffer) {
  if (!holds(buffer)) {
    throw std::logic_error("this buffer cannot be handed over: ask can_hand_over first");
  }
  const BufferTicket ticket{.offset = static_cast<std::uint64_t>(buffer.data() - memory_.data()),
                            .size = buffer.size()};
  buffer.detach();
  drop_user();
  return ticket;
}

RawBuffer Pool::take_over(BufferTicket ticket) { return adopt(address_of(ticket), ticket.size); }

RawBuffer Pool::adopt(std::byte* data, std::size_t size) {
  ++users_;
  return {data, size, *this};
}

void Pool::drop_user() {
  if (--users_ == 0) delete this;
}

}  // namespace orrery::net
