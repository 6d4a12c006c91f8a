#include <orrery/particles/space.hpp>

#include <orrery/detail/domain/wrapped.hpp>

#include <fmt/format.h>

#include <array>
#include <limits>
#include <stdexcept>

namespace orrery {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double longest_grid = 1 << 29;

}  // namespace

Space::Space(Position size, int dimensions, Edges edges, bool is_grid)
    : size_(size), dimensions_(dimensions), edges_(edges), is_grid_(is_grid) {
  for (int axis = 0; axis < 3; ++axis) {
    half_period_[axis] = is_periodic(axis) ? size[axis] / 2 : infinity;
    inside_.high[axis] = size[axis];
    if (edge(axis) == Edge::open) {
      // On a grid, no difference of two cells may overflow.
      inside_.high[axis] = is_grid ? 2 * longest_grid : 1e150;
      inside_.low[axis] = -inside_.high[axis];
    } else if (axis >= dimensions || (edge(axis) == Edge::walled && !is_grid)) {
      inside_.high[axis] = std::nextafter(size[axis], infinity);  // One may touch a wall.
    }
  }
}

Space Space::box(Position size, Edges edges) {
  const int dimensions = size.z != 0 ? 3 : (size.y != 0 ? 2 : 1);
  for (int axis = 0; axis < dimensions; ++axis) {
    if (size[axis] > 0 && std::isfinite(size[axis])) continue;
    throw std::invalid_argument("a box needs a positive length along each of its axes, and not " +
                                text_of(size));
  }
  return {size, dimensions, edges, false};
}

Space Space::grid(Extent cells, Edges edges) {
  Position size;
  for (int axis = 0; axis < cells.dimensions(); ++axis) {
    size[axis] = cells.size()[axis];
    if (size[axis] >= 1 && size[axis] <= longest_grid) continue;
    throw std::invalid_argument(fmt::format("a grid has from 1 to {} cells along each axis, not {}",
                                            longest_grid, cells.text()));
  }
  return {size, cells.dimensions(), edges, true};
}

Position Space::wrapped(Position at) const {
  for (int axis = 0; axis < dimensions_; ++axis) {
    if (is_periodic(axis)) at[axis] = detail::wrapped(at[axis], size_[axis]);
  }
  return at;
}

Vector Space::shortened(Vector way) const {
  for (int axis = 0; axis < dimensions_; ++axis) {
    double& part = way[axis];
    if (std::abs(part) > half_period_[axis]) part -= std::copysign(size_[axis], part);
    if (std::abs(part) > half_period_[axis]) part = std::remainder(part, size_[axis]);
  }
  return way;
}

void Space::reflect(Position& at, Vector& velocity) const {
  for (int axis = 0; axis < dimensions_; ++axis) {
    if (edge(axis) != Edge::walled || (at[axis] >= 0 && at[axis] <= size_[axis])) continue;
    // Between two mirrors a path repeats after twice their distance.
    const double folded = std::remainder(at[axis], 2 * size_[axis]);
    at[axis] = std::abs(folded);
    if (folded < 0) velocity[axis] = -velocity[axis];
  }
}

std::string Space::text() const {
  constexpr std::array names{"periodic", "walled", "open"};
  std::string lengths;
  std::string edges;
  for (int axis = 0; axis < dimensions_; ++axis) {
    lengths += fmt::format("{}{}", axis == 0 ? "" : "x", size_[axis]);
    edges += fmt::format("{} {} along {}", axis == 0 || axis + 1 < dimensions_ ? "," : " and",
                         names[static_cast<int>(edge(axis))], "xyz"[axis]);
  }
  return fmt::format("a {} of {}{}", is_grid_ ? "grid" : "box", lengths, edges);
}

}  // namespace orrery
