#include <orrery/lattice/geometry.hpp>
#include <orrery/lattice/views.hpp>

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

#include "lattice/tiling.hpp"

namespace orrery {

using detail::lattice::text_of;

std::string Extent::text() const {
  std::string text = std::to_string(size_.x);
  for (int axis = 1; axis < dimensions_; ++axis) text += fmt::format("x{}", size_[axis]);
  return text;
}

bool Neighbourhood::holds(Point offset) const {
  if (shape_ == Shape::hexagonal) return std::abs(offset.x + offset.y) <= radius_;
  return shape_ == Shape::moore ||
         std::abs(offset.x) + std::abs(offset.y) + std::abs(offset.z) <= radius_;
}

std::vector<Point> Neighbourhood::offsets(int dimensions) const {
  if (shape_ == Shape::listed) {
    for (const Point offset : listed_) {
      const bool in_space = (dimensions > 1 || offset.y == 0) && (dimensions > 2 || offset.z == 0);
      if (in_space && offset != Point{} && std::ranges::count(listed_, offset) == 1) continue;
      throw std::invalid_argument(
          fmt::format("the neighbour at {} is the cell itself, is listed twice, or needs more "
                      "dimensions than the lattice's {}",
                      text_of(offset), dimensions));
    }
    return listed_;
  }
  if (radius_ < 0) throw std::invalid_argument(fmt::format("a radius cannot be {}", radius_));
  if (shape_ == Shape::hexagonal && dimensions != 2) {
    throw std::invalid_argument("a hexagonal neighbourhood needs a lattice of two dimensions");
  }
  Point reach;
  for (int axis = 0; axis < dimensions; ++axis) reach[axis] = radius_;
  std::vector<Point> offsets;
  detail::lattice::for_each_point(Box::at({}, 1).grown(reach), [&](Point offset) {
    if (offset != Point{} && holds(offset)) offsets.push_back(offset);
  });
  return offsets;
}

void detail::lattice::World::check_read(Point cell, Point offset) const {
  if (offset == Point{} || std::ranges::find(offsets, offset) != offsets.end()) return;
  throw std::out_of_range(
      fmt::format("the rule of cell {} reads the offset {}, which is not in the neighbourhood",
                  text_of(cell), text_of(offset)));
}

}  // namespace orrery
