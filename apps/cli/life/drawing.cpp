#include "cli/life/drawing.hpp"

#include <bit>
#include <cmath>

#include "cli/lattice_job.hpp"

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

void draw(const std::filesystem::path& path, std::span<const Pattern> frames,
          const orrery::Box& view) {
  constexpr int small_side = 640;
  constexpr int largest_side = 2048;
  const int side = std::max(view.size().x, view.size().y);
  const int zoom = std::clamp(small_side / side, 1, 16);
  const int shrink = ((side - 1) / largest_side) + 1;
  const int columns = ((view.size().x - 1) / shrink) + 1;
  const int rows = ((view.size().y - 1) / shrink) + 1;

  cli::Picture picture(path, columns * zoom, rows * zoom, cli::glow());
  std::vector<std::uint8_t> levels;
  for (const Pattern& frame : frames) {
    for (int y = 0; y < rows; ++y) {
      levels.clear();
      for (int x = 0; x < columns; ++x) {
        const orrery::Point corner = view.begin + (orrery::Point{x, y} * shrink);
        levels.insert(levels.end(), zoom,
                      level_of(frame, orrery::Box::at(corner, {shrink, shrink})));
      }
      for (int copy = 0; copy < zoom; ++copy) picture.write_rows(levels);
    }
  }
  picture.commit();
}

}  // namespace life
