#pragma once

#include <optional>
#include <string>

namespace nbody {

/// As a table's header spells them. Each is empty if it is not stated.
struct Units {
  std::string mass;
  std::string length;
  std::string speed;

  bool are_stated() const { return !mass.empty() || !length.empty() || !speed.empty(); }
  /// G in these units, if all three are known. Time is then in lengths over speeds.
  std::optional<double> gravity() const;
  /// Such as `yr`, or `pc/(km/s)`. The units have to be known.
  std::string time() const;
};

/// Whether two spellings are of one unit.
bool is_same_unit(const std::string& one, const std::string& other);

}  // namespace nbody
