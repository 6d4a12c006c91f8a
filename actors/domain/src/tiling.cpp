#include <orrery/domain/tiling.hpp>

#include <orrery/detail/domain/wrapped.hpp>

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace orrery {
namespace {

constexpr int longest_axis = 1 << 29;

int divide_up(int dividend, int divisor) { return ((dividend - 1) / divisor) + 1; }

/// A `Region` along one axis.
struct Stretch {
  int begin = 0;
  int end = 0;
  int tile = 0;
  int wraps = 0;
  int beyond = 0;
};

std::vector<Stretch> stretches(const Tiling& tiling, int axis, int begin, int end) {
  const int length = tiling.cells().size()[axis];
  const int tile = tiling.tile()[axis];
  std::vector<Stretch> found;
  while (begin < end) {
    Stretch next{.begin = begin, .end = end};
    if (tiling.is_periodic(axis) || (begin >= 0 && begin < length)) {
      next.wraps = begin < 0 ? -divide_up(-begin, length) : begin / length;
      const int origin = next.wraps * length;
      next.tile = (begin - origin) / tile;
      next.end = std::min(end, origin + std::min((next.tile + 1) * tile, length));
    } else if (begin < 0) {
      next.beyond = -1;
      next.end = std::min(end, 0);
    } else {
      next.beyond = 1;
    }
    found.push_back(next);
    begin = next.end;
  }
  return found;
}

/// Follows the curve through a box of tiles down to one, and gives it. At each cut, `goes_on` is
/// shown the first half, and says whether to pass it by.
Point descend(Point counts, std::predicate<const Box&> auto goes_on) {
  Box box{{}, counts};
  for (Point size = counts; size != Point{1, 1, 1}; size = box.size()) {
    // Of equal sides x is cut last, because a face across it is scattered over the rows of cells.
    const int axis = size.z >= std::max(size.x, size.y) ? 2 : (size.y >= size.x ? 1 : 0);
    Box first = box;
    first.end[axis] = box.begin[axis] + (size[axis] / 2);
    (goes_on(first) ? box.begin : box.end)[axis] = first.end[axis];
  }
  return box.begin;
}

void check_extent(const Extent& extent) {
  const auto [least, most] = std::minmax({extent.width(), extent.height(), extent.depth()});
  if (least >= 1 && most <= longest_axis) return;
  throw std::invalid_argument(fmt::format("an extent is from 1 to {} along each axis, not {}",
                                          longest_axis, extent.text()));
}

}  // namespace

Tiling Tiling::of_cells(Extent cells, Extent tile, Periodicity periodicity) {
  check_extent(cells);
  check_extent(tile);
  Tiling tiling;
  tiling.cells_ = cells;
  tiling.tile_ = (Box::at({}, tile) & Box::at({}, cells)).size();
  tiling.periodic_ = periodicity;
  for (int axis = 0; axis < cells.dimensions(); ++axis) tiling.size_[axis] = cells.size()[axis];
  return tiling;
}

Tiling Tiling::of_space(Position size, Extent tiles, Periodicity periodicity) {
  Tiling tiling = of_cells(tiles, 1, periodicity);
  tiling.size_ = size;
  for (int axis = 0; axis < 3; ++axis) {
    const bool exists = axis < tiles.dimensions();
    if (exists ? size[axis] > 0 && std::isfinite(size[axis]) : size[axis] == 0) continue;
    throw std::invalid_argument(fmt::format(
        "a space of the size {} cannot be cut into {} tiles: it needs a positive length along each "
        "of their axes, and along no other",
        text_of(size), tiles.text()));
  }
  return tiling;
}

Tiling Tiling::by_rows() const {
  Tiling tiling = *this;
  tiling.by_rows_ = true;
  return tiling;
}

Point Tiling::counts() const {
  const Point cells = cells_.size();
  return {divide_up(cells.x, tile_.x), divide_up(cells.y, tile_.y), divide_up(cells.z, tile_.z)};
}

Point Tiling::place_of(Index index) const {
  const Point count = counts();
  if (by_rows_) {
    return {static_cast<int>(index % count.x), static_cast<int>(index / count.x % count.y),
            static_cast<int>(index / count.x / count.y)};
  }
  return descend(count, [&](const Box& first) {
    const bool passed = index >= first.cells();
    if (passed) index -= first.cells();
    return passed;
  });
}

Index Tiling::index_at(Point place) const {
  const Point count = counts();
  if (by_rows_) return Extent(count.x, count.y, count.z).index_of(place);
  Index index = 0;
  descend(count, [&](const Box& first) {
    const bool passed = place.x >= first.end.x || place.y >= first.end.y || place.z >= first.end.z;
    if (passed) index += first.cells();
    return passed;
  });
  return index;
}

Box Tiling::box_of(Index index) const {
  const Point place = place_of(index);
  const Point begin{place.x * tile_.x, place.y * tile_.y, place.z * tile_.z};
  return Box{begin, begin + tile_} & Box::at({}, cells_);
}

double Tiling::edge(int axis, int cell) const {
  const int cells = cells_.size()[axis];
  return cell == cells ? size_[axis] : size_[axis] / cells * cell;
}

Bounds Tiling::bounds_of(Index index) const {
  const Box box = box_of(index);
  constexpr double far = std::numeric_limits<double>::infinity();
  Bounds bounds{{-far, -far, -far}, {far, far, far}};
  for (int axis = 0; axis < cells_.dimensions(); ++axis) {
    bounds.low[axis] = edge(axis, box.begin[axis]);
    bounds.high[axis] = edge(axis, box.end[axis]);
  }
  return bounds;
}

Position Tiling::wrapped(Position position) const {
  for (int axis = 0; axis < 3; ++axis) {
    if (is_periodic(axis)) position[axis] = detail::wrapped(position[axis], size_[axis]);
  }
  return position;
}

Point Tiling::place_at(Position position) const {
  Point place;
  for (int axis = 0; axis < cells_.dimensions(); ++axis) {
    const double value = position[axis];
    if (std::isnan(value) || value < 0 || value >= size_[axis]) {
      throw std::out_of_range(fmt::format("the position {} is not within a domain of the size {}",
                                          text_of(position), text_of(size_)));
    }
    // The edges decide, whatever the rounding of this guess.
    auto cell = static_cast<int>(value / size_[axis] * cells_.size()[axis]);
    while (value < edge(axis, cell)) --cell;
    while (value >= edge(axis, cell + 1)) ++cell;
    place[axis] = cell / tile_[axis];
  }
  return place;
}

std::vector<Region> Tiling::regions(const Box& box) const {
  std::array<std::vector<Stretch>, 3> axes;
  Box choices;
  for (int axis = 0; axis < 3; ++axis) {
    axes[axis] = stretches(*this, axis, box.begin[axis], box.end[axis]);
    choices.end[axis] = static_cast<int>(axes[axis].size());
  }
  const Point count = counts();
  std::vector<Region> found;
  found.reserve(choices.cells());
  for_each_point(choices, [&](Point choice) {
    Region& region = found.emplace_back();
    Point original;
    for (int axis = 0; axis < 3; ++axis) {
      const Stretch& stretch = axes[axis][choice[axis]];
      region.box.begin[axis] = stretch.begin;
      region.box.end[axis] = stretch.end;
      region.place[axis] = stretch.tile + (stretch.wraps * count[axis]);
      region.shift[axis] = stretch.wraps * cells_.size()[axis];
      region.beyond[axis] = stretch.beyond;
      original[axis] = stretch.tile;
    }
    region.tile = index_at(original);
  });
  return found;
}

std::string Tiling::text() const {
  std::string wrapping;
  for (int axis = 0; axis < 3; ++axis) {
    if (is_periodic(axis)) wrapping += "xyz"[axis];
  }
  return fmt::format("a size of {} in {} cells, in tiles of {}{}, periodic along {}",
                     text_of(size_), cells_.text(), text_of(tile_), by_rows_ ? " by rows" : "",
                     wrapping.empty() ? "no axis" : wrapping);
}

}  // namespace orrery
