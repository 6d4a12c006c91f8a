#pragma once

// The examples' models as serial loops, which give the same figures.

#include <cstdint>

namespace bench::particles::plain {

double flocking(int side, int birds, std::uint64_t seed);
double schelling(int side, std::uint64_t seed);
double wolves_and_sheep(int side, std::uint64_t seed);

}  // namespace bench::particles::plain
