#pragma once

#include <cstdint>

#include <orrery/lattice/views.hpp>

#include "cli/life/rule.hpp"

namespace life {

/// How the cells of a row are shared among words, each of which is a cell of the lattice.
struct Packing {
  int width = 1;
  int word_cells = 64;

  int words() const { return ((width - 1) / word_cells) + 1; }
  int last_word_cells() const { return width - ((words() - 1) * word_cells); }
};

/// One generation, as a kernel for whole patches.
struct Generation {
  Rule rule;
  Packing packing;

  void update(const orrery::Patch<std::uint64_t>& patch) const;
};

}  // namespace life
