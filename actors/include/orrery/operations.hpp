#pragma once

// Operations for reductions.

#include <algorithm>
#include <concepts>

namespace orrery {

struct Sum {
  template <class T>
    requires requires(const T& value) { value + value; }
  T operator()(const T& left, const T& right) const {
    return static_cast<T>(left + right);
  }
};

struct Minimum {
  template <std::totally_ordered T>
  T operator()(const T& left, const T& right) const {
    return std::min(left, right);
  }
};

struct Maximum {
  template <std::totally_ordered T>
  T operator()(const T& left, const T& right) const {
    return std::max(left, right);
  }
};

inline constexpr Sum sum{};
inline constexpr Minimum minimum{};
inline constexpr Maximum maximum{};

}  // namespace orrery
