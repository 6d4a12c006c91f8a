#pragma once

#include <orrery/checkpoint.hpp>
#include <orrery/lattice.hpp>

#include "cli/life/generation.hpp"
#include "cli/life/pattern.hpp"

namespace life {

/// A pattern as it evolves on a lattice. For the whole plane, the lattice is replaced by a larger
/// one before anything can reach its edge.
class Universe {
 public:
  Universe(const World& world, const orrery::LatticeOptions& options);

  orrery::Task<> start(const Pattern& pattern);
  orrery::Task<> advance(std::uint64_t steps);
  orrery::Task<Pattern> pattern() const;

  /// The cells that the lattice holds now.
  const orrery::Box& board() const { return board_; }

  // To resume, in place of `start`: restore the board, make its lattice, and restore the cells.

  void add_board(orrery::Checkpoint& checkpoint);
  orrery::Task<> make_lattice();
  void add_cells(orrery::Checkpoint& checkpoint) const;

 private:
  /// Around a pattern on the plane. Wider ones are replaced less often, but are mostly empty.
  static constexpr int widest_margin = 128;
  static constexpr int narrowest_margin = 8;

  orrery::Task<orrery::Box> live_box() const;
  orrery::Task<Pattern> pattern_in(orrery::Box live) const;
  /// The lattice's words that hold the cells of a box, in bands of rows.
  std::vector<orrery::Box> words_of(const orrery::Box& cells) const;

  World world_;
  orrery::LatticeOptions options_;
  int margin_ = widest_margin;
  orrery::Box board_;
  Packing packing_;
  orrery::Lattice<std::uint64_t> lattice_;
};

}  // namespace life
