#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <orrery/lattice/geometry.hpp>

namespace life {

/// Bit n is set if a cell with n live neighbours is born, or survives.
struct Rule {
  std::uint16_t birth = 0b1000;
  std::uint16_t survival = 0b1100;

  friend bool operator==(const Rule&, const Rule&) = default;
};

/// Where a pattern lives: a board, or without a size the whole plane.
struct World {
  Rule rule;
  std::optional<orrery::Extent> size;
  bool periodic = false;
  /// Patterns have LifeHistory's seven states, of which the odd ones are alive.
  bool has_history = false;

  /// The board's cells, numbered from its centre as Golly does.
  orrery::Box board() const {
    return orrery::Box::at({-(size->width() / 2), -(size->height() / 2)}, *size);
  }
};

/// Reads B3/S23, b3s23, S23/B3 or 23/3, perhaps followed by `History`, and by `:Tw,h` for a torus
/// or `:Pw,h` for a board with dead edges. Throws an `InputError` that names anything else.
World parse_world(std::string_view text);

std::string text_of(const Rule& rule);
std::string text_of(const World& world);

}  // namespace life
