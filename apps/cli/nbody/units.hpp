#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <orrery/io/snapshot.hpp>

namespace nbody {

/// What a table's column, a `.vtp`'s field data and a `.npy`'s comment call G. A column named G
/// would more often hold magnitudes.
inline constexpr const char* constant_name = "gravitational_constant";

/// As a table's header spells them. Each is empty if it is not stated.
struct Units {
  std::string mass;
  std::string length;
  std::string speed;
  std::optional<double> constant{};  ///< G, if the file states it outright.

  bool are_stated() const { return !mass.empty() || !length.empty() || !speed.empty(); }
  /// G in these units, if all three are known. Time is then in lengths over speeds.
  std::optional<double> gravity() const;
  std::optional<orrery::io::CgsUnits> in_cgs() const;
  /// Such as `yr`, or `pc/(km/s)`. The units have to be known.
  std::string time() const;
};

/// The words that units are spelt with.
std::vector<std::string> unit_words();

/// The first unit of mass or length that prose names beyond doubt. Empty if there is none.
std::string unit_named_in(std::string_view text);

/// Whether two spellings are of one unit.
bool is_same_unit(const std::string& one, const std::string& other);

}  // namespace nbody
