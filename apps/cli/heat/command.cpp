#include "cli/heat/command.hpp"

#include <fmt/format.h>

#include "cli/heat/diffusion.hpp"
#include "cli/heat/field_file.hpp"
#include "cli/lattice_job.hpp"

namespace heat {
namespace {

/// Rounding adds up to this much at most in any run that one would wait for.
constexpr double tolerance = 1e-9;

struct Settings {
  std::optional<orrery::Extent> size;
  FieldFile from;
  cli::LatticeSettings lattice;
  std::optional<std::filesystem::path> out;
  orrery::RunOptions checkpoints;
};

template <class Rule>
orrery::Task<cli::Summary> simulate(const Settings& settings, orrery::Extent size,
                                    orrery::RunLoop& loop) {
  const auto field = co_await orrery::spawn_lattice<double>(
      size, orrery::Neighbourhood::von_neumann(), orrery::fixed(0.0), settings.lattice.options);
  const SineMode mode = SineMode::of(size, Rule::rate);
  if (settings.from.is_given()) {
    const std::string start = co_await settings.from.read_into(field);
    loop.checkpoint().require("the first temperatures' hash", start);
  } else {
    co_await field.fill(mode);
  }
  loop.checkpoint().add("temperature", field);

  cli::Picture picture(settings.lattice.picture, size.width(), size.height(), cli::glow());
  const cli::Stepper stepper{
      .nanoseconds = (0.5 * static_cast<double>(size.cells())) +
                     cli::cost_of_tiles(size, settings.lattice.options),
      .advance = [&](std::uint64_t steps) { return field.step(Rule{}, steps); },
      .draw = [&] { return field.draw(picture, std::identity{}); }};
  const double seconds = co_await stepper.run(loop, settings.lattice);
  picture.commit();
  if (settings.out && cli::extension_of(*settings.out) == ".npy") {
    co_await field.write_npy(*settings.out);
  } else if (settings.out) {
    co_await field.write_vti(*settings.out, "temperature");
  }

  const auto steps = static_cast<double>(settings.lattice.steps);
  cli::Value decay;  // Only the sine wave's is known.
  cli::Value error;
  if (!settings.from.is_given()) {
    const Deviation deviation{mode, std::pow(mode.decay, steps)};
    const double worst = co_await field.reduce(deviation, orrery::maximum);
    if (!(worst <= tolerance)) {
      throw std::runtime_error(fmt::format("the result is {:g} off the analytic decay", worst));
    }
    decay = deviation.amplitude;
    error = worst;
  }
  const double total = co_await field.reduce(std::identity{}, orrery::sum);
  const std::string hash = co_await field.state_hash();
  const double updates =
      (steps - static_cast<double>(loop.first_step())) * static_cast<double>(size.cells());
  co_return cli::Summary()
      .add("size", size.text())
      .add("steps", settings.lattice.steps)
      .add("total_heat", total)
      .add("analytic_decay", decay)
      .add("max_error", error)
      .add("seconds", seconds)
      .add("cells_per_second", seconds > 0 ? updates / seconds : 0.0)
      .add("state_hash", hash);
}

cli::Summary run(const Settings& settings, const cli::Invocation& invocation) {
  const orrery::Extent size = settings.from.size(settings.size);
  orrery::RunLoop loop("orrery heat", settings.checkpoints);
  loop.checkpoint().require("--size",
                            size.text() + (settings.from.is_given() ? ", with --from" : ""));
  const auto root = [&] {
    return size.dimensions() == 2 ? simulate<FivePoint>(settings, size, loop)
                                  : simulate<SevenPoint>(settings, size, loop);
  };
  return cli::run_lattice_job(invocation, loop, root);
}

}  // namespace

cli::Command command() {
  cli::Command command{.name = "heat",
                       .purpose = "Let heat diffuse, and check it against the analytic decay",
                       .examples = {"orrery heat --size 4096x4096 --steps 256 --nodes 2",
                                    "orrery heat --size 64x64x64 --steps 1000 --out heat.vti"}};
  Settings& settings = command.runs(run);
  command.option("--size WxH[xD]", settings.size, cli::extent(3),
                 "Cells along each axis (default: those of --from)");
  settings.from.add_options(command);
  cli::add_lattice_options(command, settings.lattice);
  command.option("--out FILE", settings.out, cli::output_file({".npy", ".vti"}),
                 "Write the temperatures for NumPy or ParaView");
  cli::add_checkpoint_options(command, settings.checkpoints);
  return command;
}

}  // namespace heat
