#pragma once

#include <sys/mman.h>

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
    if (slab_ == nullptr) return;
    while (slab_->older != nullptr) munmap(std::exchange(slab_, slab_->older), slab_size);
    ::operator delete(slab_, slab_alignment);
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
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(block) % slab_size;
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
  static constexpr std::size_t slab_size = std::size_t{1} << 20U;
  static constexpr std::align_val_t slab_alignment{slab_size};

  struct Spare {
    Spare* next;
  };
  struct Slab {
    BlockPool* pool;
    Slab* older;
  };

  Spare*& spare_of(std::size_t size) { return spares_[(size - 1) / grain]; }

  /// For all but the first, which is all that most models need. The heap would keep such blocks
  /// once they are freed, and could not use them again, as it asks for twice the size to align one.
  static void* map_slab() {
    void* const start =
        mmap(nullptr, 2 * slab_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    const std::size_t after = reinterpret_cast<std::uintptr_t>(start) % slab_size;
    std::byte* const slab = static_cast<std::byte*>(start) + (slab_size - after);
    munmap(start, slab_size - after);
    if (after > 0) munmap(slab + slab_size, after);
    return slab;
  }

  [[gnu::noinline]] void* cut(std::size_t size) {
    size = (size + grain - 1) / grain * grain;
    if (end_ - begin_ < size) {
      void* const room = slab_ == nullptr ? ::operator new(slab_size, slab_alignment) : map_slab();
      slab_ = new (room) Slab{this, slab_};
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
