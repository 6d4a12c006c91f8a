#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tree/branch.hpp"

namespace orrery::gravity::tree {

/// Below this error, a higher order and larger leaves pay.
constexpr double fine_error = 1e-3;

/// As much of the tree as one worker holds.
struct Forest {
  std::vector<Cell> crown;
  std::vector<const Branch*> branches;  ///< Null for those that it has no need of.
  double softening = 0;
  double error = 0;  ///< The relative error that 99% of the accelerations should keep to.
};

/// Adds to `wanted` the branches that a walk for `sinks` would look into, some of them many times.
void scout(const Forest& forest, std::span<OwnBranch> sinks, std::vector<std::uint32_t>& wanted);

/// Fills in their `results` and `work`. No bit of a branch's depends on the others that are given.
void walk(const Forest& forest, std::span<OwnBranch> sinks);

}  // namespace orrery::gravity::tree
