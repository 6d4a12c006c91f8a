// The input is a .npy or a .vti for a lattice of 3x2 cells.

#include "cell_files.hpp"
#include "fuzz/targets.hpp"

namespace {

struct Cell {
  std::int16_t count = 0;
  float level = 0;
  bool wet = false;
};

}  // namespace

bool fuzz::lattice(std::string_view input) try {
  using namespace orrery::detail::lattice;
  const Format format = format_of<Cell>();

  const FlaggedFile file(input);
  const std::filesystem::path path = file.write("cells");
  const CellSource source = file.content().starts_with('\x93') ? open_npy(path, {3, 2}, format)
                                                               : open_vti(path, {3, 2}, format, "");
  std::vector<std::byte> row(3 * format.size());
  for (int y = 0; y < 2; ++y) {
    source(row);
    expect(row.back() <= std::byte{1}, "a bool is true or false");
  }
  return true;
} catch (const std::runtime_error& error) {
  return refused(error, "cells");
}
