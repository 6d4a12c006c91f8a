#include "cli/lattice_job.hpp"

#include <algorithm>
#include <vector>

#include "cli/job.hpp"

namespace cli {
namespace {

using orrery::Extent;

constexpr int longest_side = 1 << 29;

std::vector<int> sides_in(const std::string& word) {
  std::vector<int> sides;
  for (std::size_t start = 0; start <= word.size();) {
    const std::size_t end = std::min(word.find_first_of("xX", start), word.size());
    sides.push_back(small_integer(1, longest_side)(word.substr(start, end - start)));
    start = end + 1;
  }
  return sides;
}

Extent tile_in(const std::string& word) {
  const std::vector<int> sides = sides_in(word);
  if (sides.size() > 3) throw orrery::io::InputError("expected N, WxH or WxHxD");
  if (sides.size() == 1) return {sides[0], sides[0], sides[0]};
  return {sides[0], sides[1], sides.size() == 3 ? sides[2] : longest_side};
}

}  // namespace

void add_lattice_options(Command& command, LatticeSettings& settings) {
  using orrery::Sync;
  command.option("--steps N", settings.steps, integer(0, 1'000'000'000), "Generations to run")
      .required = true;
  command.choice<Sync>("--sync", settings.options.sync,
                       {{"global", Sync::global}, {"local", Sync::local}, {"async", Sync::async}},
                       "What a tile waits for (default local)");
  command.option("--tile N|WxH[xD]", settings.options.tile, Reader<Extent>(tile_in),
                 "Cells of one actor (default: one tile a node)");
  command.flag("--balance", settings.options.balance, "Move tiles between the nodes by their load");
  command.option("--picture FILE", settings.picture, output_file({".png", ".gif"}),
                 "Draw the end as a PNG, or the run as a GIF");
  command.option("--frames N", settings.frames, small_integer(1, 10'000),
                 "Frames of the GIF after the first (default 100)");
}

Reader<Extent> extent(int most_dimensions) {
  return [most_dimensions](const std::string& word) {
    const std::vector<int> sides = sides_in(word);
    if (sides.size() < 2 || std::ssize(sides) > most_dimensions) {
      throw orrery::io::InputError(most_dimensions == 2 ? "expected WxH" : "expected WxH or WxHxD");
    }
    return sides.size() == 2 ? Extent(sides[0], sides[1]) : Extent(sides[0], sides[1], sides[2]);
  };
}

Summary run_lattice_job(const Invocation& invocation, const orrery::RunLoop& loop,
                        const std::function<orrery::Task<Summary>()>& root) {
  try {
    return run_job(invocation,
                   [&](orrery::Runtime& runtime) { return run_loop(runtime, loop, root); });
  } catch (const std::invalid_argument& error) {
    throw orrery::io::InputError(error.what());
  }
}

orrery::Task<double> Stepper::run(orrery::RunLoop& loop, const LatticeSettings& settings) const {
  // About a third of a second, and enough steps for the deepest halo unless those are slow.
  const auto fitting = static_cast<std::int64_t>(3e8 / nanoseconds);
  loop.set_portion(fitting >= 4 ? (fitting + 31) / 32 * 32 : 4);
  const bool film = settings.picture && extension_of(*settings.picture) == ".gif";
  const auto frame = [&] {
    warn_of_resumed_film(loop, *settings.picture);
    return draw();
  };
  if (film) loop.frames(settings.frames, frame, true);
  co_await loop.run(settings.steps, advance);
  if (settings.picture && !film) co_await draw();
  co_return loop.stepping().count();
}

double cost_of_tiles(const Extent& extent, const orrery::LatticeOptions& options) {
  constexpr double nanoseconds_a_tile = 2000;
  const orrery::Box tile =
      orrery::Box::at({}, options.tile.value_or(extent)) & orrery::Box::at({}, extent);
  return nanoseconds_a_tile * static_cast<double>(extent.cells()) /
         static_cast<double>(tile.cells());
}

Picture::Picture(const std::optional<std::filesystem::path>& path, int width, int height,
                 const orrery::io::Palette& palette) {
  if (!path) return;
  if (extension_of(*path) == ".gif") {
    gif_.emplace(*path, width, height, palette);
  } else {
    png_.emplace(*path, width, height, palette);
  }
}

void Picture::write_rows(std::span<const std::uint8_t> levels) {
  if (png_) png_->write_rows(levels);
  if (gif_) gif_->write_rows(levels);
}

void Picture::commit() {
  if (png_) png_->commit();
  if (gif_) gif_->commit();
}

orrery::io::Palette glow() {
  constexpr orrery::io::Rgb stops[] = {
      {4, 4, 20}, {90, 20, 110}, {200, 55, 75}, {250, 150, 20}, {255, 255, 200}};
  return orrery::io::gradient(stops);
}

}  // namespace cli
