#include "cli/stereo/command.hpp"

#include <fmt/format.h>

#include <orrery/io/output_file.hpp>

#include "cli/lattice_job.hpp"
#include "cli/stereo/belief.hpp"
#include "cli/stereo/landmarks.hpp"
#include "cli/stereo/range.hpp"

namespace stereo {
namespace {

struct Settings {
  std::string left;
  std::string right;
  int labels = 0;
  double scale = 1;
  bool any_range = false;
  std::filesystem::path out;
  cli::LatticeSettings lattice;
};

/// The 8-bit picture of the disparities, as a binary PGM or a PNG.
class DisparityFile {
 public:
  DisparityFile(const std::filesystem::path& path, const orrery::Extent& size) {
    if (cli::extension_of(path) == ".png") {
      png_.emplace(path, size.width(), size.height());
    } else {
      pgm_.emplace(path).write(fmt::format("P5\n{} {}\n255\n", size.width(), size.height()));
    }
  }

  void write_rows(std::span<const std::uint8_t> levels) {
    png_ ? png_->write_rows(levels) : pgm_->write(std::as_bytes(levels));
  }
  void commit() { png_ ? png_->commit() : pgm_->commit(); }

 private:
  std::optional<orrery::io::PngWriter> png_;
  std::optional<orrery::io::OutputFile> pgm_;
};

template <std::size_t Room>
orrery::Task<cli::Summary> match(const Settings& settings, const View& left, const View& right,
                                 orrery::RunLoop& loop) {
  const orrery::Extent size = left.size;
  const auto pixels = co_await orrery::spawn_lattice<Pixel<Room>>(
      size, orrery::Neighbourhood::von_neumann(), {}, settings.lattice.options);
  std::vector<Pixel<Room>> row(size.width());
  for (int y = 0; y < size.height(); ++y) {
    for (int x = 0; x < size.width(); ++x) {
      row[x].state = mismatch<Room>(left, right, {x, y}, settings.labels);
    }
    co_await pixels.write(orrery::Box::at({0, y}, size.width()), row);
  }

  const auto draw = [&](auto& writer, double shade_a_label) {
    return pixels.draw(writer, [shade_a_label](const Pixel<Room>& pixel) {
      return shade_a_label * best_disparity(pixel);
    });
  };
  cli::Picture picture(settings.lattice.picture, size.width(), size.height(), cli::glow());
  const cli::Stepper stepper{
      .nanoseconds = (4.0 * Room * static_cast<double>(size.cells())) +
                     cli::cost_of_tiles(size, settings.lattice.options),
      .advance = [&](std::uint64_t steps) { return pixels.step(Propagate<Room>{}, steps); },
      .draw = [&] { return draw(picture, 1.0 / std::max(1, settings.labels - 1)); }};
  const double seconds = co_await stepper.run(loop, settings.lattice);
  picture.commit();
  DisparityFile out(settings.out, size);
  co_await draw(out, settings.scale / 255);
  out.commit();

  const orrery::LatticeCounts counts = co_await pixels.counts();
  const std::string hash = co_await pixels.state_hash();
  co_return cli::Summary()
      .add("size", size.text())
      .add("labels", settings.labels)
      .add("steps", settings.lattice.steps)
      .add("proxel_messages", counts.proxel_messages)
      .add("tile_messages", counts.tile_messages)
      .add("seconds", seconds)
      .add("state_hash", hash);
}

cli::Summary run(const Settings& settings, const cli::Invocation& invocation) {
  if (settings.scale * (settings.labels - 1) > 255) {
    throw orrery::io::InputError(fmt::format("--scale {}: disparity {} would be brighter than 255",
                                             settings.scale, settings.labels - 1));
  }
  View left = read_view(settings.left);
  View right = read_view(settings.right);
  if (left.size.size() != right.size.size()) {
    throw orrery::io::InputError(fmt::format("{} is {}, but {} is {}", settings.left,
                                             left.size.text(), settings.right, right.size.text()));
  }
  const std::vector<Landmark> landmarks =
      find_landmarks(blurred(left), blurred(right), settings.labels);
  if (!settings.any_range) check_range(landmarks, settings.labels, settings.left, settings.right);
  const double exposure = equalise_exposure(left, right, landmarks);
  left = blurred(left);
  right = blurred(right);
  orrery::RunLoop loop("orrery stereo", {});
  cli::Summary summary = cli::run_lattice_job(invocation, loop, [&] {
    if (settings.labels <= 16) return match<16>(settings, left, right, loop);
    if (settings.labels <= 32) return match<32>(settings, left, right, loop);
    if (settings.labels <= 64) return match<64>(settings, left, right, loop);
    return match<256>(settings, left, right, loop);
  });
  return summary.add("exposure_ratio", exposure);
}

}  // namespace

cli::Command command() {
  cli::Command command{
      .name = "stereo",
      .purpose = "Find the depth in a pair of pictures, by belief propagation",
      .examples = {"orrery stereo left.png right.png --labels 16 --steps 100 --scale 16 "
                   "--out depth.png"}};
  Settings& settings = command.runs(run);
  command.option("LEFT", settings.left, cli::text(), "The left view: PNG, PGM, PPM or GIF")
      .required = true;
  command.option("RIGHT", settings.right, cli::text(), "The right view, with rows that correspond")
      .required = true;
  command
      .option("--labels L", settings.labels, cli::small_integer(1, most_labels),
              "Try the disparities from 0 to L - 1")
      .required = true;
  command
      .option("--out FILE", settings.out, cli::output_file({".pgm", ".png"}),
              "Write the disparities as 8-bit grey levels")
      .required = true;
  command.option("--scale S", settings.scale, cli::positive(),
                 "Grey levels for each pixel of disparity (default 1)");
  command.flag("--any-range", settings.any_range,
               "Go on even if the views look swapped, or the labels too few");
  cli::add_lattice_options(command, settings.lattice);
  command.flag("--latest", settings.lattice.options.read_latest,
               "Use each neighbour's newest message; the result then depends on timing");
  return command;
}

}  // namespace stereo
