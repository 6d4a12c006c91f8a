#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

namespace orrery::detail {

/// Memory for processes and their waits, which come and go by the million. A block has no header,
/// and finds its pool by its address.
class BlockPool {
 public:
  BlockPool() = default;
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;
  ~BlockPool() {
    while (slab_ != nullptr) ::operator delete(std::exchange(slab_, slab_->older), slab_alignment);
  }

  /// Aligned to 16 bytes if `size` is a multiple of that, and else to 8.
  void* take(std::size_t size) {
    if (size > largest) return ::operator new(size);
    Spare*& spare = spare_of(size);
    return spare != nullptr ? std::exchange(spare, spare->next) : cut(size);
  }

  static void give_back(void* block, std::size_t size) noexcept {
    if (size > largest) return ::operator delete(block);
    auto* const bytes = static_cast<std::byte*>(block);
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(block) % slab_spacing;
    Spare*& spare = reinterpret_cast<Slab*>(bytes - offset)->pool->spare_of(size);
    spare = new (block) Spare{spare};
  }

 private:
#ifdef __SANITIZE_ADDRESS__
#define ORRERY_WATCHES_ADDRESSES
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ORRERY_WATCHES_ADDRESSES
#endif
#endif
#ifdef ORRERY_WATCHES_ADDRESSES
  static constexpr std::size_t largest = 8;  // A block that is kept would hide a use after its end.
#else
  static constexpr std::size_t largest = 1024;
#endif
  static constexpr std::size_t grain = 8;
  static constexpr std::size_t slab_spacing = std::size_t{1} << 20U;
  /// It leaves room for the allocator's header, or every other place for a slab would be lost.
  static constexpr std::size_t slab_size = slab_spacing - 64;
  static constexpr std::align_val_t slab_alignment{slab_spacing};

  struct Spare {
    Spare* next;
  };
  struct Slab {
    BlockPool* pool;
    Slab* older;
  };

  Spare*& spare_of(std::size_t size) { return spares_[(size - 1) / grain]; }

  [[gnu::noinline]] void* cut(std::size_t size) {
    size = (size + grain - 1) / grain * grain;
    if (end_ - begin_ < size) {
      slab_ = new (::operator new(slab_size, slab_alignment)) Slab{this, slab_};
      begin_ = sizeof(Slab);
      end_ = slab_size;
    }
    // Those that need the stricter alignment come from the end, so that none is padded.
    auto* const bytes = reinterpret_cast<std::byte*>(slab_);
    if (size % (2 * grain) != 0) return bytes + std::exchange(begin_, begin_ + size);
    end_ -= size;
    return bytes + end_;
  }

  std::array<Spare*, largest / grain> spares_{};
  Slab* slab_ = nullptr;
  // What is left of the newest slab.
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace orrery::detail
