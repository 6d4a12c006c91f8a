#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include <orrery/gravity/simulation.hpp>
#include <orrery/layout.hpp>

#include "stepper.hpp"

namespace orrery::gravity {

/// The share by which a time may miss the end and still count as it. Rounding must not leave a
/// sliver of a step there, nor change a last step that fits.
constexpr double time_slack = 4 * std::numeric_limits<double>::epsilon();

/// Whether a run can have come there, and can count on from it.
inline bool is_reachable(Clock clock) {
  return clock.step >= 0 && clock.step <= INT64_MAX / 4 && std::isfinite(clock.time);
}

/// An actor that owns some of the bodies, and keeps their clock. A `Stepper` moves them.
class Block {
 public:
  enum class Errand { start, advance, sum_totals, check_forces, find_field };
  struct GiveBodies {};
  struct GiveField {};

  /// A block that is ruined says so here and does not throw, so that the root can name the first
  /// incident of all, whichever node is quickest.
  struct Report {
    Clock clock;
    bool is_about_to_land = false;
    bool has_landed = false;
    bool is_ruined = false;
    Incident ruin;
    Incident roughest;
    Totals totals;
    double force_error = 0;
  };

  Block(Index index, const Gravity& gravity) : gravity_(gravity), is_first_(index == 0) {}

  void on(Deal deal);
  std::vector<Body> on(GiveBodies /*request*/) const { return own_bodies(); }
  /// The one that `find_field` has left.
  std::vector<Field> on(GiveField /*request*/) { return std::move(field_); }

  /// To `advance` is to take steps until the clock has reached the step or the time of `pause`.
  Task<Report> run(Member me, Errand errand, Clock pause);

  template <class Archive>
  void serialize(Archive& archive) {
    Saved saved{.clock = clock_};
    std::vector<double> numbers;
    stepper_->save(saved, numbers);
    const Sizes sizes = sizes_of(saved, numbers);
    archive(saved);
    if (!numbers.empty()) archive(numbers);
    if constexpr (Archive::is_loading::value) restore(std::move(saved), numbers, sizes);
  }

 private:
  using Sizes = std::array<std::size_t, 4>;

  struct Step {
    double dt = 0;
    double time = 0;     ///< At its end.
    bool lands = false;  ///< Whether a longer run would take another step here.
  };

  static Sizes sizes_of(const Saved& saved, std::span<const double> numbers) {
    return {saved.bodies.size(), saved.pulls.size(), saved.residues.size(), numbers.size()};
  }
  void restore(Saved saved, std::span<const double> numbers, const Sizes& expected);

  /// A step that lands on the end is taken only as the first.
  Task<> advance(const Member& me, Clock pause, Report& report);
  /// Gives 0 on every block if the run cannot go on.
  Task<double> choose_dt(const Member& me);
  Step step_of(double dt) const;
  Task<Totals> totals(const Member& me);
  std::vector<Body> own_bodies() const;

  Gravity gravity_;
  bool is_first_;
  std::size_t others_ = 0;  // The bodies at the front for which another block answers.
  std::unique_ptr<Stepper> stepper_;
  Clock clock_;
  std::vector<Field> field_;
};

}  // namespace orrery::gravity
