#include <orrery/detail/array/shard.hpp>

#include <orrery/detail/location.hpp>

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace orrery::detail {

namespace {

constexpr std::size_t chunk_slots = 256;
/// Freeing more than this asks the allocator to return the memory to the system.
constexpr std::size_t trimmed_bytes = std::size_t{1} << 20U;

/// Messages land all over a large array, and with small pages each would miss the TLB.
void ask_for_huge_pages(std::byte* memory, std::size_t size) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  void* first = memory;
  if (std::align(huge_page, huge_page, first, size) == nullptr) return;
  madvise(first, size / huge_page * huge_page, MADV_HUGEPAGE);
}

Index divide_up(Index dividend, Index divisor) { return (dividend + divisor - 1) / divisor; }

}  // namespace

ArrayShard::ArrayShard(const Placement& placement, Index size, const ElementType& type)
    : id_(current_context().actor.host),
      node_(this_node()),
      placement_(placement),
      size_(size),
      type_(type),
      locations_(size, node_count() <= few_nodes || node_ == placement.first_node) {
  const int block = node_ - placement.first_node;
  if (placement.function.get() != nullptr) return;
  if (block < 0 || block >= placement.nodes) {
    indices_known_below_ = Layout::max_size;
    return;
  }
  block_begin_ = divide_up(block * placement.period, placement.nodes);
  block_size_ = divide_up((block + 1) * placement.period, placement.nodes) - block_begin_;
}

ArrayShard::~ArrayShard() {
  if (slots() * type_.size > trimmed_bytes) malloc_trim(0);
}

std::size_t ArrayShard::slot_of(Index index) const {
  if (block_size_ == 0) return std::ranges::lower_bound(indices_, index) - indices_.begin();
  if (index < placement_.period) return index - block_begin_;
  return (index / placement_.period * block_size_) + (index % placement_.period) - block_begin_;
}

Index ArrayShard::index_at(std::size_t slot) const {
  if (block_size_ == 0) return indices_[slot];
  if (slot < block_size_) return block_begin_ + slot;
  return (slot / block_size_ * placement_.period) + block_begin_ + (slot % block_size_);
}

std::size_t ArrayShard::slots_below(Index size) {
  if (block_size_ != 0) {
    const Index into_block = std::max(size % placement_.period, block_begin_) - block_begin_;
    return (size / placement_.period * block_size_) + std::min(into_block, block_size_);
  }
  for (; indices_known_below_ < size; ++indices_known_below_) {
    if (placement_.node_of(indices_known_below_) == node_) {
      indices_.push_back(static_cast<std::uint32_t>(indices_known_below_));
    }
  }
  return slot_of(size);
}

void ArrayShard::learn_homes(Index first, Index last, std::span<const std::uint32_t> own) {
  if (placement_.function.get() == nullptr) return;
  slots_below(first);
  indices_.insert(indices_.end(), std::ranges::lower_bound(own, indices_known_below_), own.end());
  indices_known_below_ = std::max(indices_known_below_, last);
}

inline std::size_t ArrayShard::chunk_of(std::size_t slot) const {
  return slot < first_slots_ ? 0 : 1 + ((slot - first_slots_) / chunk_slots);
}

std::byte* ArrayShard::memory_at(std::size_t slot) const {
  if (slot < first_slots_) return chunks_.front().memory + (slot * type_.size);
  return chunks_[chunk_of(slot)].memory + ((slot - first_slots_) % chunk_slots * type_.size);
}

void* ArrayShard::fill(std::size_t slot, std::uint32_t index) {
  Chunk& chunk = chunks_[chunk_of(slot)];
  if (chunk.living == 0) {
    const std::size_t bytes = (slot < first_slots_ ? first_slots_ : chunk_slots) * type_.size;
    chunk.memory =
        static_cast<std::byte*>(::operator new(bytes, std::align_val_t{type_.alignment}));
    ask_for_huge_pages(chunk.memory, bytes);
  }
  ++chunk.living;
  alive_[slot] = true;
  std::byte* const memory = memory_at(slot);
  try {
    construct(memory, index);
  } catch (...) {
    alive_[slot] = false;
    release(slot);
    throw;
  }
  return memory;
}

void ArrayShard::release(std::size_t slot) {
  Chunk& chunk = chunks_[chunk_of(slot)];
  if (--chunk.living > 0) return;
  ::operator delete(std::exchange(chunk.memory, nullptr), std::align_val_t{type_.alignment});
}

void* ArrayShard::look_for(std::uint32_t index) {
  if (is_guest(index)) {
    const auto found = guests_.find(index);
    return found != guests_.end() ? found->second.element : nullptr;
  }
  if (index >= constructed_below_ && !catch_up(Index{index} + 1)) return nullptr;
  return at(slot_of(index));
}

bool ArrayShard::is_away(std::size_t slot) const {
  return migrates_ && detail::is_away(address_at(slot));
}

void* ArrayShard::admit(std::uint32_t index) {
  const Acting acting({{id_, index, node_}, type_.construction});
  if (!is_guest(index)) return fill(slot_of(index), index);
  const std::align_val_t alignment{type_.alignment};
  void* const memory = ::operator new(type_.size, alignment);
  try {
    construct(memory, index);
  } catch (...) {
    ::operator delete(memory, alignment);
    throw;
  }
  return guests_[index].element = memory;
}

bool ArrayShard::catch_up(Index size) {
  try {
    attachment_ != nullptr ? grow_one_by_one(size) : grow_to(size);
    return true;
  } catch (const ActorError&) {
    return false;  // Whoever is growing the array hears of it when their own request comes.
  }
}

void ArrayShard::grow_to(Index size) {
  if (broken_) std::rethrow_exception(broken_);
  size_ = std::max(size_, size);
  const std::size_t wanted = slots_below(size_);
  const bool is_first = chunks_.empty();
  if (is_first) {
    first_slots_ = wanted;
    alive_.reserve(wanted);
    indices_.shrink_to_fit();
  }
  chunks_.resize(1 + divide_up(wanted - first_slots_, chunk_slots));

  while (slots() < wanted) {
    const Address address = address_at(slots());
    const Acting acting({address, type_.construction});
    constructed_below_ = Index{address.index} + 1;
    alive_.push_back(false);
    try {
      fill(slots() - 1, address.index);
    } catch (...) {
      broken_ = std::make_exception_ptr(caught_error());
      std::rethrow_exception(broken_);
    }
  }
  constructed_below_ = size_;
  if (is_first && std::ranges::count(alive_, false) == 0) {
    set_row({chunks_.front().memory, type_.size, static_cast<std::uint32_t>(block_begin_),
             static_cast<std::uint32_t>(std::min(first_slots_, block_size_))});
  }
}

void ArrayShard::grow_one_by_one(Index size) {
  for (const std::size_t wanted = slots_below(size); slots() < wanted;) {
    grow_to(index_at(slots()) + 1);
  }
  grow_to(size);
}

std::vector<std::uint32_t> ArrayShard::residents() {
  std::vector<std::uint32_t> living;
  living.reserve(guests_.size());
  for (const auto& guest : guests_) living.push_back(guest.first);
  std::ranges::sort(living);
  const auto guests = std::ssize(living);
  for (std::size_t slot = 0; slot < slots(); ++slot) {
    if (alive_[slot]) living.push_back(address_at(slot).index);
  }
  std::ranges::inplace_merge(living, living.begin() + guests);
  return living;
}

int ArrayShard::node_of(Index index) const {
  const int away = locations_.of(static_cast<std::uint32_t>(index));
  return away == LocationTable::at_home ? placement_.node_of(index) : away;
}

void ArrayShard::record_move(const Migration& move) {
  locations_.set(static_cast<std::uint32_t>(move.index),
                 move.node == placement_.node_of(move.index) ? LocationTable::at_home : move.node);
}

double& ArrayShard::load_of(std::uint32_t index) {
  if (attachment_ != nullptr) return attachment_->load_of(index);
  if (is_guest(index)) return guests_.at(index).load;
  loads_.resize(slots());
  return loads_[slot_of(index)];
}

void ArrayShard::add_load(std::uint32_t index, double seconds) {
  if (attachment_ == nullptr && element(index) != nullptr) load_of(index) += seconds;
}

void ArrayShard::destroy_element(std::uint32_t index) {
  const Acting acting({{id_, index, node_}, type_.construction});
  if (attachment_ != nullptr) attachment_->forget(index);
  if (is_guest(index)) {
    void* const guest = guests_.extract(index).mapped().element;
    type_.destroy(guest);
    ::operator delete(guest, std::align_val_t{type_.alignment});
    return;
  }
  const std::size_t slot = slot_of(index);
  alive_[slot] = false;
  set_row({});
  type_.destroy(memory_at(slot));
  release(slot);
}

void ArrayShard::destroy_all() {
  attachment_ = nullptr;
  while (!guests_.empty()) destroy_element(guests_.begin()->first);
  for (std::size_t slot = slots(); slot-- > 0;) {
    if (alive_[slot]) destroy_element(address_at(slot).index);
  }
}

void ArrayShard::deliver_to_all(HandlerId handler, const Envelope& broadcast, Bytes payload) {
  catch_up(size_);
  for (std::size_t slot = 0; slot < slots(); ++slot) {
    if (!alive_[slot] && !is_away(slot)) continue;
    deliver_now({address_at(slot), handler, broadcast.sender, broadcast.source, payload});
  }
}

}  // namespace orrery::detail
