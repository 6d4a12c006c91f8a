#include "lattice/tiling.hpp"

#include <fmt/core.h>

#include <limits>

namespace orrery::detail::lattice {
namespace {

int divide_up(int dividend, int divisor) { return ((dividend - 1) / divisor) + 1; }

/// A `Region` along one axis.
struct Stretch {
  int begin = 0;
  int end = 0;
  int tile = 0;
  int wraps = 0;
  int face = -1;
};

std::vector<Stretch> stretches(const Tiling& tiling, int axis, int begin, int end) {
  const int length = tiling.extent[axis];
  const int tile = tiling.tile[axis];
  std::vector<Stretch> found;
  while (begin < end) {
    Stretch next{.begin = begin, .end = end};
    if (tiling.is_periodic(axis) || (begin >= 0 && begin < length)) {
      next.wraps = begin < 0 ? -divide_up(-begin, length) : begin / length;
      const int origin = next.wraps * length;
      next.tile = (begin - origin) / tile;
      next.end = std::min(end, origin + std::min((next.tile + 1) * tile, length));
    } else if (begin < 0) {
      next.face = 2 * axis;
      next.end = std::min(end, 0);
    } else {
      next.face = (2 * axis) + 1;
    }
    found.push_back(next);
    begin = next.end;
  }
  return found;
}

}  // namespace

Point Tiling::counts() const {
  return {divide_up(extent.x, tile.x), divide_up(extent.y, tile.y), divide_up(extent.z, tile.z)};
}

Point Tiling::place_of(std::size_t index) const {
  const Point count = counts();
  return {static_cast<int>(index % count.x), static_cast<int>(index / count.x % count.y),
          static_cast<int>(index / count.x / count.y)};
}

Box Tiling::box_of(std::size_t index) const {
  const Point place = place_of(index);
  const Point begin{place.x * tile.x, place.y * tile.y, place.z * tile.z};
  return Box{begin, begin + tile} & Box{{}, extent};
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
    for (int axis = 2; axis >= 0; --axis) {
      const Stretch& stretch = axes[axis][choice[axis]];
      region.box.begin[axis] = stretch.begin;
      region.box.end[axis] = stretch.end;
      region.place[axis] = stretch.tile + (stretch.wraps * count[axis]);
      region.shift[axis] = stretch.wraps * extent[axis];
      region.tile = (region.tile * count[axis]) + stretch.tile;
      if (stretch.face >= 0 && (region.inside() || faces[stretch.face] == BoundaryKind::fixed)) {
        region.face = stretch.face;
      }
    }
  });
  return found;
}

Point even_tile(Point extent, int nodes) {
  // What a cell of a face costs, in updates of a cell. A face across x is scattered over the rows.
  constexpr std::array<double, 3> face_cost{8, 2, 1.9};
  Point best = extent;
  double least = std::numeric_limits<double>::infinity();
  for (int slices = 1; slices <= std::min(nodes, extent.z); ++slices) {
    for (int rows = 1; rows <= std::min(nodes / slices, extent.y); ++rows) {
      const Point tile{divide_up(extent.x, nodes / slices / rows), divide_up(extent.y, rows),
                       divide_up(extent.z, slices)};
      double overhead = 1;
      for (int axis = 0; axis < 3; ++axis) {
        if (tile[axis] == extent[axis]) continue;
        overhead += face_cost[axis] / extent[axis] * divide_up(extent[axis], tile[axis]);
      }
      const double cost = overhead * tile.x * tile.y * tile.z;
      if (cost < least) {
        least = cost;
        best = tile;
      }
    }
  }
  return best;
}

std::vector<Box> bands(const Box& box, std::size_t cell_size, std::size_t bytes) {
  if (box.empty()) return {};
  Tiling cut{.extent = box.size()};
  std::size_t room = bytes / cell_size;
  for (int axis = 0; axis < 3; ++axis) {
    cut.tile[axis] = static_cast<int>(std::clamp<std::size_t>(room, 1, cut.extent[axis]));
    room /= cut.extent[axis];
  }
  std::vector<Box> found(cut.tile_count());
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = cut.box_of(i).moved(box.begin);
  return found;
}

std::array<std::size_t, 3> packed_strides(const Box& box, std::size_t cell_size) {
  const Point size = box.size();
  return {cell_size, cell_size * size.x, cell_size * size.x * size.y};
}

void copy_part(const Box& part, std::size_t cell_size, const Box& source_box,
               const std::byte* source, const Box& target_box, std::byte* target) {
  const auto source_strides = packed_strides(source_box, cell_size);
  const auto target_strides = packed_strides(target_box, cell_size);
  Box row_starts = part;
  row_starts.end.x = part.begin.x + 1;
  for_each_point(row_starts, [&](Point start) {
    std::memcpy(target + offset_of(start - target_box.begin, target_strides),
                source + offset_of(start - source_box.begin, source_strides),
                cell_size * part.size().x);
  });
}

std::string text_of(Point point) { return fmt::format("({}, {}, {})", point.x, point.y, point.z); }

}  // namespace orrery::detail::lattice
