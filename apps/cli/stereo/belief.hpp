#pragma once

// Stereo matching by min-sum belief propagation, after Felzenszwalb and Huttenlocher.

#include <algorithm>
#include <array>
#include <cmath>

#include <orrery/lattice.hpp>

#include "cli/stereo/view.hpp"

namespace stereo {

/// A cost for each disparity. There may be room for more than there are labels.
template <std::size_t Room>
using Costs = std::array<float, Room>;

/// Its state is how badly it matches the other picture.
template <std::size_t Room>
using Pixel = orrery::Proxel<Costs<Room>, Costs<Room>, 4>;

inline constexpr float impossible = 1e9F;

/// Compares greys, and their slopes along the row, which a difference in lighting hardly changes.
template <std::size_t Room>
Costs<Room> mismatch(const View& left, const View& right, orrery::Point at, int labels) {
  const auto slope = [&](const View& view, int x) { return view(x + 1, at.y) - view(x - 1, at.y); };
  Costs<Room> costs;
  costs.fill(impossible);
  for (int disparity = 0; disparity < labels; ++disparity) {
    const float greys = std::abs(left(at.x, at.y) - right(at.x - disparity, at.y));
    const float slopes = std::abs(slope(left, at.x) - slope(right, at.x - disparity));
    costs[disparity] = (0.056F * std::min(greys, 15.0F)) + (0.08F * std::min(slopes, 3.0F));
  }
  return costs;
}

template <std::size_t Room>
void add(Costs<Room>& sum, const Costs<Room>& costs) {
  for (std::size_t i = 0; i < Room; ++i) sum[i] += costs[i];
}

/// Neighbours pay the difference of their disparities, but no more than `jump`. As that is below 2,
/// a label is reached from itself, from the two beside it, or by a jump from the best.
template <std::size_t Room>
struct Propagate {
  static constexpr float jump = 1.7F;

  Costs<Room> message(const orrery::Inbox<Costs<Room>, Costs<Room>, 4>& inbox) const {
    Costs<Room> own = inbox.state();
    for (const Costs<Room>& other : inbox.others()) add(own, other);
    const float best = std::ranges::min(own);

    std::array<float, Room + 2> padded;
    padded.front() = padded.back() = impossible;
    std::ranges::copy(own, padded.begin() + 1);
    Costs<Room> reply;
    for (std::size_t i = 0; i < Room; ++i) {
      const float beside = std::min(padded[i], padded[i + 2]) + 1;
      reply[i] = std::min(std::min(own[i], beside) - best, jump);
    }
    return reply;
  }
};

template <std::size_t Room>
int best_disparity(const Pixel<Room>& pixel) {
  Costs<Room> belief = pixel.state;
  for (const Costs<Room>& message : pixel.from) add(belief, message);
  return static_cast<int>(std::ranges::min_element(belief) - belief.begin());
}

}  // namespace stereo
