#pragma once

// Takes a user's functions to tiles that do not know their types.

#include <orrery/detail/codec.hpp>
#include <orrery/detail/portable.hpp>

#include <functional>
#include <tuple>
#include <vector>

namespace orrery::detail {

using Packed = std::vector<std::byte>;

/// A function of any type, with its data, on its way to the tiles.
template <class Signature>
struct PackedKernel {
  CodePointer<std::function<Signature> (*)(Bytes)> opener;
  Packed bytes;

  std::function<Signature> open() const { return opener.get()(bytes); }
};

template <class Loop, class... Functions>
std::function<typename Loop::Signature> open_kernel(Bytes bytes) {
  return std::apply([](const auto&... each) { return Loop{each.get()...}; },
                    decode<std::tuple<Portable<Functions>...>>(bytes));
}

/// Wraps up the functions that a `Loop` is made of.
template <class Loop, class... Functions>
PackedKernel<typename Loop::Signature> pack_kernel(Functions... functions) {
  if constexpr ((must_be_portable<Functions>() && ...)) {
    return {CodePointer(&open_kernel<Loop, Functions...>),
            encoded(std::tuple<Portable<Functions>...>(std::move(functions)...))};
  } else {
    return {};
  }
}

}  // namespace orrery::detail
