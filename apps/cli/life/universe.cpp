#include "cli/life/universe.hpp"

#include <bit>
#include <climits>

namespace life {
namespace {

using orrery::Box;
using orrery::Point;
using orrery::Task;

/// The least and the greatest coordinates of live cells.
struct Bounds {
  int left = INT_MAX;
  int top = INT_MAX;
  int right = -1;
  int bottom = -1;

  friend Bounds operator+(const Bounds& a, const Bounds& b) {
    return {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right),
            std::max(a.bottom, b.bottom)};
  }
};

/// Without a branch, as there is no telling which words of a soup are empty.
struct BoundsOfWord {
  int word_cells = 64;

  Bounds operator()(std::uint64_t word, Point at) const {
    const int none = -static_cast<int>(word == 0);
    const int left = (at.x * word_cells) + std::countr_zero(word | (std::uint64_t{1} << 63U));
    const int right = (at.x * word_cells) + 63 - std::countl_zero(word | 1U);
    return {(left | none) & INT_MAX, (at.y | none) & INT_MAX, right | none, at.y | none};
  }
};

/// How many generations nothing can cross the edge for, at one cell a generation.
int room_around(const Box& live, const Box& board) {
  const Point before = live.begin - board.begin;
  const Point after = board.end - live.end;
  return std::min({before.x, before.y, after.x, after.y});
}

}  // namespace

Universe::Universe(const World& world, const orrery::LatticeOptions& options)
    : world_(world), options_(options) {
  if (!options.tile) return;
  // A narrow tile has a single word of just its own cells, so that a tile of 1 is one cell.
  const orrery::Extent tile = *options.tile;
  packing_.word_cells = std::min(tile.width(), 64);
  options_.tile = orrery::Extent(tile.width() / packing_.word_cells, tile.height());
  margin_ = std::clamp(tile.width(), narrowest_margin, widest_margin);
}

std::vector<Box> Universe::words_of(const Box& cells) const {
  constexpr int band_words = 1 << 15;
  std::vector<Box> bands;
  if (cells.empty()) return bands;
  const Box local = cells.moved(-board_.begin);
  const int left = local.begin.x / packing_.word_cells;
  const int right = ((local.end.x - 1) / packing_.word_cells) + 1;
  const int rows = std::max(1, band_words / (right - left));
  for (int y = local.begin.y; y < local.end.y; y += rows) {
    bands.push_back({{left, y, 0}, {right, std::min(y + rows, local.end.y), 1}});
  }
  return bands;
}

Task<> Universe::make_lattice() {
  packing_.width = board_.size().x;
  orrery::Boundaries<std::uint64_t> edges;
  if (world_.size && world_.periodic) edges = orrery::periodic;
  lattice_ = co_await orrery::spawn_lattice<std::uint64_t>(
      orrery::Extent(packing_.words(), board_.size().y), orrery::Neighbourhood::moore(), edges,
      options_);
}

void Universe::add_board(orrery::Checkpoint& checkpoint) {
  checkpoint.require("the width of --tile, up to 64", std::to_string(packing_.word_cells));
  checkpoint.add_variable("board", board_);
}

void Universe::add_cells(orrery::Checkpoint& checkpoint) const {
  checkpoint.add("cells", lattice_);
}

Task<> Universe::start(const Pattern& pattern) {
  const Box seed = pattern.box().empty() ? Box::at({}, 1) : pattern.box();
  board_ = world_.size ? world_.board() : seed.grown({margin_, margin_, 0});
  co_await make_lattice();

  const int cells = packing_.word_cells;
  for (const Box& band : words_of(pattern.box())) {
    std::vector<std::uint64_t> words;
    for (int y = band.begin.y; y < band.end.y; ++y) {
      for (int x = band.begin.x; x < band.end.x; ++x) {
        words.push_back(pattern.word_at(board_.begin.x + (x * cells), board_.begin.y + y) &
                        first_cells(cells));
      }
    }
    co_await lattice_.write(band, words);
  }
}

Task<> Universe::advance(std::uint64_t steps) {
  while (steps > 0) {
    std::uint64_t safe = steps;
    Box live;
    if (!world_.size) {
      live = co_await live_box();
      if (live.empty()) co_return;
      safe = std::min<std::uint64_t>(steps, room_around(live, board_));
    }
    if (safe < std::min<std::uint64_t>(steps, margin_ / 4)) {
      const Pattern current = co_await pattern_in(live);
      co_await lattice_.destroy();
      co_await start(current);
      safe = std::min<std::uint64_t>(steps, margin_);
    }
    co_await lattice_.step(Generation{world_.rule, packing_}, safe);
    steps -= safe;
  }
}

Task<Box> Universe::live_box() const {
  const Bounds live = co_await lattice_.reduce(BoundsOfWord{packing_.word_cells}, orrery::sum);
  if (live.right < 0) co_return Box{};
  co_return Box{{live.left, live.top, 0}, {live.right + 1, live.bottom + 1, 1}}.moved(board_.begin);
}

Task<Pattern> Universe::pattern() const {
  const Box live = co_await live_box();
  co_return co_await pattern_in(live);
}

Task<Pattern> Universe::pattern_in(Box live) const {
  Pattern pattern(live);
  for (const Box& band : words_of(live)) {
    const std::vector<std::uint64_t> words = co_await lattice_.read(band);
    auto word = words.begin();
    for (int y = band.begin.y; y < band.end.y; ++y) {
      for (int x = band.begin.x; x < band.end.x; ++x) {
        pattern.add_word(board_.begin.x + (x * packing_.word_cells), board_.begin.y + y, *word++);
      }
    }
  }
  co_return pattern;
}

}  // namespace life
