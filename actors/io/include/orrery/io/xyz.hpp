#pragma once

// Extended XYZ, which OVITO and ASE read and write.

#include <array>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::io {

/// A box with right angles.
struct AtomBox {
  std::array<double, 3> origin{};
  std::array<double, 3> size{};
  std::array<bool, 3> periodic{true, true, true};
};

/// So many numbers for each atom, one atom after another.
struct XyzColumn {
  std::string name;
  std::size_t width = 1;
  bool is_whole = false;
  std::vector<double> numbers;
};

struct XyzFrame {
  /// Null if there is none. Case does not matter.
  const XyzColumn* find(std::string_view name) const;

  std::optional<AtomBox> box;
  std::map<std::string, std::string> notes;  ///< The other keys of the second line, in lower case.
  std::vector<std::string> species;          ///< If empty, each is written as X.
  std::vector<XyzColumn> columns;            ///< Among them `pos`.
};

/// Reads a file of one frame, plain or extended. Columns of text other than the species are left
/// out. Throws an `InputError` that names file, line and cause.
XyzFrame read_xyz(const std::string& name, std::string_view text);

/// Numbers are written so that they are read back to the bit. Throws `std::invalid_argument` for a
/// name that the format cannot hold.
void write_xyz(const std::filesystem::path& path, const XyzFrame& frame);

}  // namespace orrery::io
