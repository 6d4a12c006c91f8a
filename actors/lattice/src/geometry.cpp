#include <orrery/lattice/geometry.hpp>
#include <orrery/lattice/views.hpp>

#include <fmt/format.h>

#include <cstdlib>
#include <stdexcept>

namespace orrery {

bool Neighbourhood::holds(Point offset) const {
  if (shape_ == Shape::hexagonal) return std::abs(offset.x + offset.y) <= radius_;
  if (shape_ == Shape::star)
    return std::ranges::count(std::array{offset.x, offset.y, offset.z}, 0) >= 2;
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
  for_each_point(Box::at({}, 1).grown(reach), [&](Point offset) {
    if (offset != Point{} && holds(offset)) offsets.push_back(offset);
  });
  return offsets;
}

void detail::lattice::World::check_read(Point cell, Point offset) const {
  if (offset == Point{} || std::ranges::find(offsets, offset) != offsets.end()) return;
  refuse_read(cell, offset);
}

void detail::lattice::World::refuse_read(Point cell, Point offset) {
  throw std::out_of_range(
      fmt::format("the rule of cell {} reads the offset {}, which is not in the neighbourhood",
                  text_of(cell), text_of(offset)));
}

auto detail::lattice::ReadCheck::of(std::span<const Point> offsets, Point reach,
                                    std::vector<Mark>& far) -> ReadCheck {
  constexpr double most_marks = 1 << 22;
  ReadCheck check{.reach = reach};
  const double marks = 8.0 * (reach.x + 1) * (reach.y + 1) * (reach.z + 1);
  if (marks > most_marks) return check;
  check.near_outside.fill(UINT16_MAX);
  far.assign(static_cast<std::size_t>(marks), Mark::outside);
  check.far = far.data();
  const auto allow = [&](Point offset) {
    far[check.far_index(offset)] = Mark::inside;
    if (!is_near(offset)) return;
    check.near_outside[near_row(offset)] &=
        static_cast<std::uint16_t>(~(1U << near_place(offset.x)));
  };
  allow({});
  std::ranges::for_each(offsets, allow);
  return check;
}

}  // namespace orrery
