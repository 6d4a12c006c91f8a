#include "cli/life/drawing.hpp"

#include <bit>
#include <cmath>

namespace life {
namespace {

/// Even a single cell in a large square is visible.
std::uint8_t level_of(const Pattern& pattern, const orrery::Box& square) {
  double alive = 0;
  const orrery::Box cells = square & pattern.box();
  for (int y = cells.begin.y; y < cells.end.y; ++y) {
    for (int x = cells.begin.x; x < cells.end.x; x += 64) {
      alive += std::popcount(pattern.word_at(x, y) & first_cells(std::min(64, cells.end.x - x)));
    }
  }
  const double density = alive / static_cast<double>(square.cells());
  return alive == 0 ? 0 : static_cast<std::uint8_t>(100 + (155 * std::sqrt(density)));
}

}  // namespace

Drawing::Drawing(std::filesystem::path path, const World& world) : path_(std::move(path)) {
  if (world.size) open(world.board());
}

void Drawing::add(Pattern frame) { picture_ ? draw(frame) : waiting_.push_back(std::move(frame)); }

void Drawing::commit() {
  if (!picture_) {
    orrery::Box view;
    for (const Pattern& frame : waiting_) view = around(view, frame.box());
    open((view.empty() ? orrery::Box::at({}, 1) : view).grown({4, 4, 0}));
    for (const Pattern& frame : waiting_) draw(frame);
  }
  picture_->commit();
}

void Drawing::open(const orrery::Box& view) {
  constexpr int small_side = 640;
  constexpr int largest_side = 2048;
  const int side = std::max(view.size().x, view.size().y);
  corner_ = view.begin;
  square_pixels_ = std::clamp(small_side / side, 1, 16);
  square_cells_ = ((side - 1) / largest_side) + 1;
  squares_ = {((view.size().x - 1) / square_cells_) + 1, ((view.size().y - 1) / square_cells_) + 1};
  picture_.emplace(path_, squares_.x * square_pixels_, squares_.y * square_pixels_, cli::glow());
}

void Drawing::draw(const Pattern& frame) {
  std::vector<std::uint8_t> levels;
  for (int y = 0; y < squares_.y; ++y) {
    levels.clear();
    for (int x = 0; x < squares_.x; ++x) {
      const auto square = orrery::Box::at(corner_ + (orrery::Point{x, y} * square_cells_),
                                          {square_cells_, square_cells_});
      levels.insert(levels.end(), square_pixels_, level_of(frame, square));
    }
    for (int copy = 0; copy < square_pixels_; ++copy) picture_->write_rows(levels);
  }
}

}  // namespace life
