#pragma once

// What the commands that step a lattice have in common.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include <orrery/io/image.hpp>
#include <orrery/lattice/options.hpp>
#include <orrery/task.hpp>

#include "cli/command.hpp"
#include "cli/loop_job.hpp"

namespace cli {

struct LatticeSettings {
  std::int64_t steps = 0;
  orrery::LatticeOptions options;
  std::optional<std::filesystem::path> picture;
  int frames = 100;
};

/// Declares `--steps`, `--sync`, `--tile`, `--balance`, `--picture` and `--frames`.
void add_lattice_options(Command& command, LatticeSettings& settings);

/// Reads WxH or, where three dimensions are allowed, WxHxD.
Reader<orrery::Extent> extent(int most_dimensions);

/// `run_job` and `run_loop`. A lattice that cannot be made is bad usage.
Summary run_lattice_job(const Invocation& invocation, const orrery::RunLoop& loop,
                        const std::function<orrery::Task<Summary>()>& root);

/// What a command does to its lattice.
struct Stepper {
  /// What a step takes on one core, very roughly. Portions must not depend on the clock, or runs on
  /// the switch would not repeat.
  double nanoseconds = 1;
  std::function<orrery::Task<>(std::int64_t steps)> advance;
  /// Called for each frame of a GIF, or at the end for a PNG.
  std::function<orrery::Task<>()> draw;

  /// Gives the seconds that `advance` took.
  orrery::Task<double> run(orrery::RunLoop& loop, const LatticeSettings& settings) const;
};

/// What the tiles add to the nanoseconds of a step.
double cost_of_tiles(const orrery::Extent& extent, const orrery::LatticeOptions& options);

/// A PNG or a GIF, as the name says, or nothing.
class Picture {
 public:
  Picture(const std::optional<std::filesystem::path>& path, int width, int height,
          const orrery::io::Palette& palette);

  void write_rows(std::span<const std::uint8_t> levels);
  void commit();

 private:
  std::optional<orrery::io::PngWriter> png_;
  std::optional<orrery::io::GifWriter> gif_;
};

/// From black through red and yellow to white.
orrery::io::Palette glow();

}  // namespace cli
