#pragma once

#include <orrery/graph/tour.hpp>

namespace orrery::graph::detail {

/// Where each piece of each block is at each step of a tour.
///
/// A block is cut into one piece a lane. Step 0 is the start; by step `members - 1` every piece has
/// been at every member once.
class Itinerary {
 public:
  /// Throws `std::invalid_argument` for a cube whose size is no power of two.
  Itinerary(Tour tour, int members);

  Tour tour() const { return tour_; }
  int lanes() const { return lanes_; }

  /// To whom `member` passes `lane` in `step`, and from whom it takes it.
  int next(int member, int step, int lane) const;
  int previous(int member, int step, int lane) const;

  /// Whose piece `member` holds in `lane` after `step`, and who holds that of `member`.
  int origin(int member, int step, int lane) const;
  int host(int member, int step, int lane) const;

  /// The steps after which each two members have met, at one end or at both.
  int symmetric_steps() const { return tour_ == Tour::ring ? members_ / 2 : members_ - 1; }
  /// Whether those who meet in `step` meet at both ends, and so have to share the work.
  bool meets_twice(int step) const { return tour_ == Tour::cube || 2 * step == members_; }

 private:
  Tour tour_;
  int members_;
  int lanes_ = 1;
};

}  // namespace orrery::graph::detail
