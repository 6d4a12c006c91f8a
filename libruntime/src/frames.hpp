#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>

namespace orrery::detail {

/// Keeps the last coroutine frame of each size to end, for the next to start: a loop that awaits
/// one task after another so allocates nothing. A frame from any node, or none, can go to any
/// other.
class SpareFrames {
 public:
  SpareFrames() = default;
  SpareFrames(const SpareFrames&) = delete;
  SpareFrames& operator=(const SpareFrames&) = delete;
  ~SpareFrames() {
    for (void* frame : frames_) ::operator delete(frame);
  }

  static std::size_t rounded(std::size_t size) { return (size + step - 1) / step * step; }

  /// Null if there is none of this size.
  void* take(std::size_t size) {
    return size <= limit ? std::exchange(place_for(size), nullptr) : nullptr;
  }

  /// False if the frame has to be freed.
  bool keep(void* frame, std::size_t size) {
    if (size > limit || place_for(size) != nullptr) return false;
    place_for(size) = frame;
    return true;
  }

 private:
  static constexpr std::size_t step = 32;
#ifdef __SANITIZE_ADDRESS__
  static constexpr std::size_t limit =
      step;  // A frame that is kept would hide a use after its end.
#else
  static constexpr std::size_t limit = 1024;
#endif

  void*& place_for(std::size_t size) { return frames_[(size - 1) / step]; }

  std::array<void*, limit / step> frames_{};
};

}  // namespace orrery::detail
