#pragma once

// Which of a table's columns holds what.

#include <array>
#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <orrery/io/table.hpp>

#include "cli/nbody/read_bodies.hpp"

namespace nbody {

enum Quantity : std::size_t { mass, x, y, z, vx, vy, vz, quantities };

struct Places {
  std::array<std::optional<std::size_t>, quantities> of;
  std::optional<std::size_t> id;  ///< A column that has been taken for one, without a name.
  bool are_assumed = false;       ///< As opposed to named.

  /// As `--columns` would name them.
  std::string text() const;
  template <std::invocable<std::size_t> Getter>
  orrery::gravity::Body body(const Getter& number_in) const {
    const auto value = [&](Quantity which) { return of[which] ? number_in(*of[which]) : 0.0; };
    return {value(mass), {value(x), value(y), value(z)}, {value(vx), value(vy), value(vz)}};
  }
};

orrery::io::TableFormat body_format(const Reading& reading);

/// Each of these throws an `InputError` that starts with `where`.
Places named_places(const std::string& where, std::span<const orrery::io::Column> columns,
                    const Reading& reading);
/// `m x y z vx vy vz`, with or without an id before them, or `m x y vx vy`.
Places usual_places(const std::string& where, std::span<const orrery::io::Column> columns);
/// Refuses assumed places where the file suits another order too. `ids` are those of `places.id`,
/// and `has_count` is whether the number of bodies stands above them.
void check_usual_order(const std::string& where, const Places& places,
                       std::span<const orrery::gravity::Body> bodies, std::vector<double> ids,
                       bool has_count);
Units units_of(const std::string& where, std::span<const orrery::io::Column> columns,
               const Places& places);

}  // namespace nbody
