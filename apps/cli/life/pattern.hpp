#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <orrery/lattice/geometry.hpp>

namespace life {

/// The least box that holds both, of which either may be empty.
inline orrery::Box around(const orrery::Box& one, const orrery::Box& other) {
  if (one.empty() || other.empty()) return one.empty() ? other : one;
  return {{std::min(one.begin.x, other.begin.x), std::min(one.begin.y, other.begin.y), 0},
          {std::max(one.end.x, other.end.x), std::max(one.end.y, other.end.y), 1}};
}

/// The live cells within a box, a bit each. The lowest bit of a word is its leftmost cell.
class Pattern {
 public:
  Pattern() = default;
  explicit Pattern(const orrery::Box& box);

  const orrery::Box& box() const { return box_; }
  void move(orrery::Point by) {
    if (!box_.empty()) box_ = box_.moved(by);
  }

  /// The 64 cells from (x, y) on, which may be outside.
  std::uint64_t word_at(int x, int y) const;
  /// Brings the set ones to life. They have to be inside.
  void add_word(int x, int y, std::uint64_t cells);

  std::uint64_t population() const;
  /// Of the box and the cells.
  std::string hash() const;

 private:
  std::size_t row_start(int y) const { return row_words_ * (y - box_.begin.y); }

  orrery::Box box_;
  std::size_t row_words_ = 0;
  std::vector<std::uint64_t> words_;
};

/// A word whose lowest `count` bits are set, from 1 to 64.
inline std::uint64_t first_cells(int count) { return ~std::uint64_t{0} >> (64 - count); }

}  // namespace life
