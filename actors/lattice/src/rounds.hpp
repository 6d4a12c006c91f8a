#pragma once

// Cuts steps into rounds, each of which lives on one exchange of halos. All tiles cut alike.

#include "blueprint.hpp"

namespace orrery::detail::lattice {

/// One stage of one step, for one colour.
struct Pass {
  const OpenStage* stage = nullptr;
  std::size_t number = 0;  ///< Of the stage.
  std::uint64_t step = 0;  ///< From the first of the call.
  int colour = 0;
  Point slope;  ///< Of the colouring.
  /// By how many reaches it has to stay behind the round's first pass, so that all that it reads
  /// has been computed, and all that it overwrites has been read.
  int lag = 0;
  /// How many reaches beyond the tile later passes need its results.
  int spread = 0;
  bool is_last = false;  ///< Of its stage, in its step.
};

struct Round {
  std::vector<Pass> passes;
  FieldList wanted;  ///< Those that are read beyond the tile.
  FieldList stale;   ///< Those of them that have to be exchanged first.
  int width = 0;     ///< Of that exchange, in reaches.
};

/// For each field, how many reaches deep its halos are up to date.
using Freshness = std::vector<int>;

class Rounds {
 public:
  /// The stages have been checked. They and `freshness` have to outlive this.
  Rounds(const Blueprint& plan, std::span<const OpenStage> stages, std::uint64_t steps,
         Freshness& freshness);

  bool done() const { return step_ == steps_; }
  /// It lasts until the next call, and has to be carried out before that.
  const Round& next();

 private:
  void take_passes();
  void set_lags();
  void plan_halos();

  std::vector<Pass> cycle_;  ///< Those of one step.
  std::uint64_t steps_;
  Freshness& freshness_;
  int depth_;
  bool renews_all_;  ///< A prescribed face makes whole cells.
  std::uint64_t step_ = 0;
  std::size_t place_ = 0;  ///< In the cycle.
  Round round_;
};

/// Throws `std::invalid_argument` for a stage that this lattice cannot take.
void check_stage(const Blueprint& plan, const StageForm& form);

/// The fields that a stage's rule gives.
inline std::span<const std::size_t> newest_of(const StageForm& form) {
  return std::span(form.written).first(form.written.size() / form.levels);
}
/// Whether the values that a stage replaces in this field are still being read, by neighbours.
bool needs_spare(const StageForm& form, std::size_t field);
/// Whether all that a step does is to write each field once, beside its old values.
bool rewrites_cells(const Blueprint& plan, std::span<const OpenStage> stages);

}  // namespace orrery::detail::lattice
