#pragma once

#include <orrery/task.hpp>

#include <cstdint>
#include <vector>

// The grammars' programs as one would write them in C++: the same actors, placed round the nodes,
// and the same messages. They use what a grammar cannot: arrays sized in advance, and the order of
// delivery.
namespace by_hand {

using Output = std::vector<std::int64_t>;

orrery::Task<Output> sieve(std::int64_t n);
orrery::Task<Output> tree_search(std::int64_t n);
/// `n` hops for each of `ring_size` tokens.
orrery::Task<Output> ring(std::int64_t n);

inline constexpr std::int64_t ring_size = 1000;

}  // namespace by_hand
