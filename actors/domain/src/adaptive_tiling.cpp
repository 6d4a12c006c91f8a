#include <orrery/domain/adaptive_tiling.hpp>

#include <numeric>
#include <stdexcept>

namespace orrery {
namespace {

/// Through the middle of the box around some points, across its longest side.
AdaptiveTiling::Cut halving(std::span<const Position> points) {
  Position low = points.front();
  Position high = low;
  for (const Position& point : points) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], point[axis]);
      high[axis] = std::max(high[axis], point[axis]);
    }
  }
  const Position size = high - low;
  const int axis = size.x >= std::max(size.y, size.z) ? 0 : (size.y >= size.z ? 1 : 2);
  // Between two numbers that are next to each other, the middle may round to the lower.
  const double middle = std::midpoint(low[axis], high[axis]);
  return {.at = middle > low[axis] ? middle : high[axis], .axis = static_cast<std::uint32_t>(axis)};
}

}  // namespace

std::vector<int> stretches_of(std::span<const double> loads, int count) {
  const auto is_negative = [](double load) { return load < 0; };
  const double share = std::accumulate(loads.begin(), loads.end(), 0.0) / count;
  if (count < 1 || !std::isfinite(share) || std::ranges::any_of(loads, is_negative)) {
    throw std::invalid_argument("a curve needs a stretch, and finite loads of 0 or more");
  }
  std::vector<int> stretches(loads.size());
  double passed = 0;
  for (std::size_t tile = 0; share > 0 && tile < loads.size(); ++tile) {
    stretches[tile] = std::min(count - 1, static_cast<int>((passed + (loads[tile] / 2)) / share));
    passed += loads[tile];
  }
  return stretches;
}

AdaptiveTiling AdaptiveTiling::around(std::vector<Position> samples, std::size_t most) {
  for (const Position& sample : samples) {
    if (std::isfinite(sample.x) && std::isfinite(sample.y) && std::isfinite(sample.z)) continue;
    throw std::invalid_argument("space cannot be cut around a sample at " + text_of(sample));
  }
  AdaptiveTiling tiling;
  std::uint32_t tiles = 0;
  std::vector<std::pair<std::uint32_t, std::span<Position>>> uncut{{0, samples}};
  while (!uncut.empty()) {
    const auto [number, points] = uncut.back();
    uncut.pop_back();
    Cut cut = points.size() > most ? halving(points) : Cut{};
    const auto is_below = [&](Position at) { return at[static_cast<int>(cut.axis)] < cut.at; };
    const std::size_t above = std::ranges::partition(points, is_below).size();
    if (above == 0 || above == points.size()) {
      tiling.cuts_[number] = {.next = number, .tile = tiles++};
      continue;
    }
    cut.next = static_cast<std::uint32_t>(tiling.cuts_.size());
    tiling.cuts_[number] = cut;
    tiling.cuts_.resize(cut.next + 2);
    uncut.emplace_back(cut.next + 1, points.last(above));
    uncut.emplace_back(cut.next, points.first(points.size() - above));
  }
  return tiling;
}

}  // namespace orrery
