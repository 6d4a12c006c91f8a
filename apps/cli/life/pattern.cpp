#include "cli/life/pattern.hpp"

#include <bit>

#include <orrery/io/state_hash.hpp>

namespace life {

using orrery::Box;

Pattern::Pattern(const Box& box)
    : box_(box), row_words_((box.size().x + 63) / 64), words_(row_words_ * box.size().y) {}

std::uint64_t Pattern::word_at(int x, int y) const {
  const int column = x - box_.begin.x;
  if (y < box_.begin.y || y >= box_.end.y || column <= -64 || x >= box_.end.x) return 0;
  const std::uint64_t* const row = &words_[row_start(y)];
  if (column < 0) return row[0] << -column;
  const std::size_t word = column / 64;
  const int shift = column % 64;
  const bool straddles = shift != 0 && word + 1 < row_words_;
  return (row[word] >> shift) | (straddles ? row[word + 1] << (64 - shift) : 0);
}

void Pattern::add_word(int x, int y, std::uint64_t cells) {
  if (cells == 0) return;
  const int dead = std::countr_zero(cells);
  const int column = x + dead - box_.begin.x;
  const int shift = column % 64;
  cells >>= dead;
  std::uint64_t* const word = &words_[row_start(y) + (column / 64)];
  word[0] |= cells << shift;
  if (shift != 0 && cells >> (64 - shift) != 0) word[1] |= cells >> (64 - shift);
}

std::uint64_t Pattern::population() const {
  std::uint64_t count = 0;
  for (const std::uint64_t word : words_) count += std::popcount(word);
  return count;
}

std::string Pattern::hash() const {
  orrery::io::StateHash hash;
  hash.add(std::as_bytes(std::span(&box_, 1)));
  hash.add(std::as_bytes(std::span(words_)));
  return hash.text();
}

}  // namespace life
