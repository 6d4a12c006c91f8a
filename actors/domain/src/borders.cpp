#include <orrery/detail/domain/borders.hpp>

namespace orrery::detail {

Borders::Borders(const Bounds& tile, double width, std::span<const Point> offsets)
    : inner_{tile.low + Position{width, width, width}, tile.high - Position{width, width, width}} {
  std::vector<unsigned> touched(offsets.size());
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    for (int axis = 0; axis < 3; ++axis) {
      if (offsets[i][axis] != 0) touched[i] |= face(axis, offsets[i][axis]);
    }
  }
  for (unsigned faces = 0; faces < sets_of_faces; ++faces) {
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      if (touched[i] == 0 || (touched[i] & faces) != touched[i]) continue;
      neighbours_.push_back(static_cast<std::uint8_t>(i));
    }
    starts_[faces + 1] = static_cast<std::uint16_t>(neighbours_.size());
  }
}

}  // namespace orrery::detail
