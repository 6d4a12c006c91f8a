#pragma once

#include <orrery/lattice.hpp>

#include <fmt/format.h>

#include "support/runtimes.hpp"

namespace test {

using Faces = std::array<orrery::BoundaryKind, 6>;

inline constexpr std::uint64_t cell_tag = 0x63656c6c73000000;
inline constexpr std::uint64_t proxel_tag = 0x70726f78656c7300;

/// SplitMix64's finaliser.
inline std::uint64_t finalised(std::uint64_t word) {
  word = (word ^ (word >> 30U)) * 0xbf58476d1ce4e5b9U;
  word = (word ^ (word >> 27U)) * 0x94d049bb133111ebU;
  return word ^ (word >> 31U);
}

/// The key of a step's streams, as the manual gives it, before z is added.
inline std::uint64_t step_key(std::uint64_t tagged_seed, std::uint64_t step,
                              std::uint64_t part = 0) {
  return finalised(finalised(tagged_seed) + step) + (part << 32U);
}

/// Any change to either changes about half of the result's bits.
inline std::uint64_t mix(std::uint64_t state, std::uint64_t more) {
  state = (state ^ more) * 0x9e3779b97f4a7c15U;
  return state ^ (state >> 29U);
}

inline std::uint64_t mix(std::uint64_t state, orrery::Point point) {
  return mix(mix(mix(state, point.x), point.y), point.z);
}

inline std::vector<orrery::Point> points_of(const orrery::Extent& extent) {
  std::vector<orrery::Point> points;
  for (int z = 0; z < extent.depth(); ++z) {
    for (int y = 0; y < extent.height(); ++y) {
      for (int x = 0; x < extent.width(); ++x) points.push_back({x, y, z});
    }
  }
  return points;
}

/// A lattice, all but its cells.
struct Shape {
  orrery::Extent extent;
  std::vector<orrery::Point> offsets;
  Faces faces{};
  orrery::LatticeOptions options;

  orrery::Box whole() const { return orrery::Box::at({}, extent); }

  std::string text() const {
    std::string text = fmt::format("{} in tiles of {}, sync {}, {} steps a halo, faces ",
                                   extent.text(), options.tile ? options.tile->text() : "any size",
                                   static_cast<int>(options.sync), options.steps_per_halo);
    for (const orrery::BoundaryKind kind : faces) text += "fprs"[static_cast<int>(kind)];
    for (const auto [x, y, z] : offsets) text += fmt::format(" ({} {} {})", x, y, z);
    return text;
  }

  /// `value(face)` lies beyond each fixed face.
  template <class Cell>
  orrery::Boundaries<Cell> boundaries(Cell (*value)(int face)) const {
    return {{faces[0], value(0)}, {faces[1], value(1)}, {faces[2], value(2)},
            {faces[3], value(3)}, {faces[4], value(4)}, {faces[5], value(5)}};
  }
};

/// Draws small and awkward lattices: short axes, ragged tiles, and halos that are wider than both.
class ShapeSource {
 public:
  explicit ShapeSource(std::uint64_t seed) : random_(seed, 0) {}

  int between(int least, int most) {
    return least + static_cast<int>(random_.below(most - least + 1));
  }

  /// The radius is at most 2.
  Shape next() {
    const int dimensions = between(1, 3);
    const int longest = std::array{30, 9, 4}[dimensions - 1];
    Shape shape{extent(dimensions, longest), neighbourhood(dimensions).offsets(dimensions)};
    for (int face = 0; face < 2 * dimensions; ++face) {
      const bool can_reflect = shape.extent.size()[face / 2] >= 2 && between(0, 1) == 0;
      shape.faces[face] =
          can_reflect ? orrery::BoundaryKind::reflecting : orrery::BoundaryKind::fixed;
      if (face % 2 == 1 && between(0, 2) == 0) {
        shape.faces[face] = shape.faces[face - 1] = orrery::BoundaryKind::periodic;
      }
    }
    if (between(0, 3) != 0) shape.options.tile = extent(dimensions, between(1, longest));
    shape.options.sync = static_cast<orrery::Sync>(between(0, 2));
    shape.options.seed = random_();
    return shape;
  }

 private:
  orrery::Extent extent(int dimensions, int longest) {
    const auto [x, y, z] =
        orrery::Point{between(1, longest), between(1, longest), between(1, longest)};
    return std::array{orrery::Extent(x), orrery::Extent(x, y),
                      orrery::Extent(x, y, z)}[dimensions - 1];
  }

  orrery::Neighbourhood neighbourhood(int dimensions) {
    const int kind = between(0, 4);
    if (kind == 0) return orrery::Neighbourhood::von_neumann(between(1, 2));
    if (kind == 1) return orrery::Neighbourhood::moore(dimensions == 3 ? 1 : between(1, 2));
    if (kind == 2 && dimensions == 2) return orrery::Neighbourhood::hexagonal(between(1, 2));
    std::vector<orrery::Point> offsets = orrery::Neighbourhood::moore(2).offsets(dimensions);
    for (int i = 0; i < 3; ++i)
      std::swap(offsets[i], offsets[i + random_.below(offsets.size() - i)]);
    offsets.resize(between(1, 3));
    return orrery::Neighbourhood::of(offsets);
  }

  orrery::Random random_;
};

}  // namespace test
