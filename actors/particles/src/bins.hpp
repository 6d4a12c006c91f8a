#pragma once

#include <orrery/detail/particles/scene.hpp>

#include "plan.hpp"

namespace orrery::detail::particles {

/// Finds the agents of one kind that are near a place, in a tile and within reach around it. Each
/// bin is a linked list, so that agents can move between questions.
class Bins {
 public:
  /// Unless it is `in_turn`, nobody moves, and those that die are still found. Then
  /// some may also be left out, by a 1 in their row.
  Bins(const Plan& plan, const Bounds& tile, Population& population, bool in_turn,
       std::span<const std::uint8_t> is_left_out = {});

  /// Of no cells, unless those are the bins.
  CellLists lists() const { return {cells_, heads_.data(), next_.data()}; }

  void move(Row row, Position to);
  void remove(Row row);

  /// Writes the rows of those within `radius`, but for one, and gives their end. `out` needs room
  /// for one more than the population.
  Row* collect(Position centre, double radius, Row but, Row* out) const;

  /// A 1 for each of `askers` that surely has none within `reach`. It tells only in a box where
  /// nobody moves, and where so few are binned that this saves time.
  std::vector<std::uint8_t> who_is_alone(Population& askers, double reach) const;

  /// Like `collect` in a block of cells, or null unless those are bins that lie side by side.
  Row* collect_cells(const Point& centre, int radius, Row but, Row* out) const {
    const Point margin{radius, dimensions_ > 1 ? radius : 0, dimensions_ > 2 ? radius : 0};
    if (!cells_.holds(centre, margin)) return nullptr;
    for (int z = -margin.z; z <= margin.z; ++z) {
      const Row* const line = &heads_[cells_.index_of(centre + Point{-radius, -margin.y, z})];
      for (int y = 0; y <= 2 * margin.y; ++y) {
        const Rows heads(line + (y * cells_.size.x), (2 * radius) + 1);
        out = any_bin_shared_ ? collect_line<true>(heads, but, out)
                              : collect_line<false>(heads, but, out);
      }
    }
    return out;
  }

 private:
  /// Bins that are cells cover the tile and its surroundings. Any others go round and round, so
  /// that a few serve for a space of any size, wherever in it the agents crowd.
  struct Axis {
    double low = 0;
    double per_length = 0;
    int count = 1;
    bool wraps = false;
    double period = std::numeric_limits<double>::infinity();
    /// Of a tile that is part of the period. A coordinate is taken at its image nearest to this.
    std::optional<double> middle;

    /// In bins from the first.
    double measure(double coordinate) const;
    int bin_at(double measured) const;
  };

  /// So many bins along each axis, from a first one and round.
  struct Block {
    Point first;
    Point size;
  };

  struct Entry {
    Position at;
    Row row = no_row;
  };

  bool lay_out_cells(const Plan& plan, const Bounds& tile, double most);
  void lay_out_rounds(const Plan& plan, const Bounds& tile, double most);
  static std::uint32_t bin_among(const std::array<Axis, 3>& axes, bool has_depth,
                                 const Position& at);
  std::uint32_t bin_of(Position at) const;
  void insert_all(std::span<const std::uint8_t> marks, std::uint8_t left_out);
  void line_up();
  Block block_around(Position centre, double radius) const;
  template <class Visit>
  void for_each_line(const Block& block, Visit visit) const;
  template <Place At>
  auto nearness_to(Position centre, double radius) const;
  Row* collect_lined_up(const Block& block, Position centre, double radius, Row but,
                        Row* out) const;
  template <Place At>
  Row* collect_within(const Block& block, Position centre, double radius, Row but, Row* out) const;

  /// Every candidate is written, and only some are kept: a branch would be a guess.
  template <bool Shared>
  Row* collect_line(Rows heads, Row but, Row* out) const {
    for (Row row : heads) {
      *out = row;
      out += static_cast<int>(row != no_row) & static_cast<int>(row != but);
      while (Shared && row != no_row && (row = next_[row]) != no_row) {
        *out = row;
        out += row != but ? 1 : 0;
      }
    }
    return out;
  }

  Places places_;
  std::array<Axis, 3> axes_;
  int dimensions_;
  double margin_;
  bool is_grid_;
  bool bins_are_cells_ = false;  // Then all in a block are near, and none has to be measured.
  CellBox cells_;                // The bins, if they are cells.
  bool any_bin_shared_ = false;
  std::vector<Row> heads_;
  std::vector<Row> next_;
  std::vector<std::uint32_t> bins_;  // By row.
  // In a box where nobody moves: the lists one after another, and where each starts. A line of bins
  // is then one loop, whose end is the only branch to guess.
  std::vector<Entry> entries_;
  std::vector<Row> starts_;
};

}  // namespace orrery::detail::particles
