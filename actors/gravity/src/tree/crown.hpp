#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <orrery/domain/adaptive_tiling.hpp>

#include "tree/branch.hpp"

namespace orrery::gravity::tree {

/// A body that stands for many when space is cut up.
struct Sample {
  Position position;
  float work = 0;
};

constexpr std::size_t samples_a_branch = 11;  ///< On average.

/// How space is cut into branches, and who works on each. The cuts depend on neither the workers
/// nor the work.
struct Plan {
  /// Gives each of `workers` a stretch of the branches, with an equal share of the work.
  static Plan of(std::span<const Sample> samples, std::span<const int> workers);

  std::vector<std::uint32_t> branches_of(std::span<const Body> bodies) const;

  AdaptiveTiling branches;
  std::vector<int> owners;  ///< The member that works on each branch.
  std::vector<int> hosts;   ///< The node of each member.
};

/// What all workers know of a branch.
struct Stub {
  Cell root;
  Box box;
};

/// A cell for each of the plan's cuts. The root is the first.
std::vector<Cell> build_crown(const Plan& plan, std::span<const Stub> stubs);

/// Fills in each sink's `pull`, from point masses at the branch's own leaves and in the crown.
void estimate_pulls(OwnBranch& own, std::uint32_t number, std::span<const Cell> crown,
                    double softening);

}  // namespace orrery::gravity::tree
