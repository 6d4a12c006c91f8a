#pragma once

// How the libraries name their streams of random numbers.

#include <cstdint>

namespace orrery::detail {

/// The finaliser of SplitMix64.
constexpr std::uint64_t scrambled(std::uint64_t word) {
  word = (word ^ (word >> 30U)) * 0xbf58476d1ce4e5b9U;
  word = (word ^ (word >> 27U)) * 0x94d049bb133111ebU;
  return word ^ (word >> 31U);
}

/// Added to a seed, so that no two kinds of stream are the same.
enum class StreamTag : std::uint64_t {
  cells = 0x63656c6c73000000,
  proxels = 0x70726f78656c7300,
  agents = 0x6167656e74730000,
  processes = 0x70726f6365737300,
  replications = 0x7265706c69636100,
};

}  // namespace orrery::detail
