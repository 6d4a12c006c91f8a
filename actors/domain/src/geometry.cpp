#include <orrery/domain/geometry.hpp>

#include <fmt/format.h>

namespace orrery {

std::string Extent::text() const {
  std::string text = std::to_string(size_.x);
  for (int axis = 1; axis < dimensions_; ++axis) text += fmt::format("x{}", size_[axis]);
  return text;
}

std::string text_of(Point point) { return fmt::format("({}, {}, {})", point.x, point.y, point.z); }

std::string text_of(Position position) {
  return fmt::format("({}, {}, {})", position.x, position.y, position.z);
}

}  // namespace orrery
