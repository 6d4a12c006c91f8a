#include "packed_boxes.hpp"

namespace orrery::detail::lattice {

std::vector<Box> bands(const Box& box, std::size_t cell_size, std::size_t bytes) {
  if (box.empty()) return {};
  Point band;
  Box places;
  std::size_t room = bytes / cell_size;
  for (int axis = 0; axis < 3; ++axis) {
    const int length = box.size()[axis];
    band[axis] = static_cast<int>(std::clamp<std::size_t>(room, 1, length));
    places.end[axis] = (length + band[axis] - 1) / band[axis];
    room /= length;
  }
  std::vector<Box> found;
  found.reserve(places.cells());
  for_each_point(places, [&](Point place) {
    const Point begin = box.begin + Point{place.x * band.x, place.y * band.y, place.z * band.z};
    found.push_back(Box{begin, begin + band} & box);
  });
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

}  // namespace orrery::detail::lattice
