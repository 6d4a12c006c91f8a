#pragma once

#include <deque>
#include <vector>

namespace orrery::net::emulation {

/// Lends out objects and owns them all along, so that a run may stop with any number in flight.
template <class T>
class Pool {
 public:
  /// A new object, or one as it was given back.
  T& take() {
    if (spare_.empty()) return objects_.emplace_back();
    T* object = spare_.back();
    spare_.pop_back();
    return *object;
  }

  void give_back(T& object) { spare_.push_back(&object); }

 private:
  std::deque<T> objects_;
  std::vector<T*> spare_;
};

}  // namespace orrery::net::emulation
