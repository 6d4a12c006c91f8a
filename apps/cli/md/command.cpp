#include "cli/md/command.hpp"

#include <orrery/particles.hpp>

#include <fmt/format.h>

#include "cli/job.hpp"
#include "cli/loop_job.hpp"
#include "cli/md/sample.hpp"

namespace md {
namespace {

using orrery::Task;
using Gas = orrery::World<Atom>;

/// A run is ruined if its energy changes by more than this share of the energies in play.
constexpr double tolerated_drift = 0.05;

struct Settings {
  std::string file;
  std::int64_t steps = 0;
  double dt = 0.005;
  double cutoff = 2.5;
  std::optional<std::filesystem::path> out;
  std::optional<std::filesystem::path> log;
  std::int64_t log_every = 100;
  orrery::RunOptions checkpoints;
};

bool is_uniform(const Mixture& mixture) {
  return std::ranges::count(mixture.laws, mixture.laws[0]) == std::ssize(mixture.laws);
}

/// Unlike the potential that is cut, this one has no jump, and so its energy is conserved.
Mixture shifted(Mixture mixture) {
  for (LennardJones& law : mixture.laws) law.shift = law(law.cutoff2).energy;
  return mixture;
}

Task<double> pair_energy(Gas gas, const Mixture& mixture) {
  Task<orrery::PairTotals> adding =
      is_uniform(mixture) ? gas.pair_totals<Atom>(mixture.laws[0]) : gas.pair_totals<Atom>(mixture);
  const orrery::PairTotals totals = co_await adding;
  co_return totals.energy;
}

Task<double> kinetic_energy(Gas gas) { return gas.reduce(&Atom::kinetic_energy, orrery::sum); }

Task<double> temperature(Gas gas, double atoms) {
  const double kinetic = co_await kinetic_energy(gas);
  co_return atoms > 1 ? 2 * kinetic / ((3 * atoms) - 3) : 0;
}

Task<double> energy_an_atom(Gas gas, const Mixture& mixture, double atoms) {
  co_return co_await pair_energy(gas, mixture) / atoms;
}

/// Watches the total energy.
class EnergyCheck {
 public:
  EnergyCheck(Gas gas, const Mixture& mixture) : gas_(gas), mixture_(shifted(mixture)) {}

  Task<> operator()(std::int64_t step) {
    const double kinetic = co_await kinetic_energy(gas_);
    const double potential = co_await pair_energy(gas_, mixture_);
    if (!start_) start_ = {kinetic + potential, kinetic + std::abs(potential)};
    const auto [total, scale] = *start_;
    if (std::abs(kinetic + potential - total) <= tolerated_drift * (scale + kinetic)) co_return;
    throw std::runtime_error(fmt::format(
        "by step {} the total energy has gone from {:.4g} to {:.4g}: take a smaller --dt, or move "
        "overlapping atoms apart",
        step, total, kinetic + potential));
  }

 private:
  Gas gas_;
  Mixture mixture_;
  std::optional<std::pair<double, double>> start_;
};

Task<cli::Summary> simulate(const Settings& settings, const Sample& sample, orrery::RunLoop& loop) {
  const Gas gas = co_await orrery::spawn_world<Atom>(sample.space(), {.reach = sample.reach()});
  co_await gas.add(sample.atoms());
  const Mixture& mixture = sample.mixture();
  const auto forces = is_uniform(mixture) ? orrery::pairs(&Atom::force, mixture.laws[0])
                                          : orrery::pairs(&Atom::force, mixture);
  const auto verlet = orrery::phases(orrery::each(KickAndDrift{settings.dt}), forces,
                                     orrery::each(Kick{settings.dt}));
  co_await gas.apply(forces);
  EnergyCheck check_energy(gas, mixture);
  co_await check_energy(0);

  const auto atoms = static_cast<double>(sample.atoms().size());
  const auto heat = [&] { return temperature(gas, atoms); };
  const auto energy = [&] { return energy_an_atom(gas, mixture, atoms); };
  loop.checkpoint().add("atoms", gas);
  loop.every(100, [&] { return loop.step() == 0 ? Task<>() : check_energy(loop.step()); });
  if (settings.log) {
    loop.record(*settings.log, settings.log_every, "temperature", heat, "pair_energy", energy);
  }
  const bool resumes = co_await loop.will_resume();
  if (resumes) {
    co_await loop.resume(settings.steps);
    const auto saved = co_await gas.read<Atom>();
    if (!sample.has_become(saved)) {
      throw orrery::Exit(2, "the checkpoint holds other atoms than " + settings.file);
    }
  }
  // About a tenth of a second. By the clock, runs on the switch would not repeat.
  loop.set_portion(1 + static_cast<std::int64_t>(1e6 / (atoms + 100)));
  co_await loop.run(settings.steps, [&](std::int64_t steps) { return gas.step(verlet, steps); });
  if (settings.steps % 100 != 0) co_await check_energy(settings.steps);

  if (settings.out) {
    const auto all = co_await gas.read<Atom>();
    sample.write(*settings.out, all);
  }
  const double final_temperature = co_await heat();
  const double final_energy = co_await energy();
  const std::string hash = co_await gas.state_hash();
  co_return cli::Summary()
      .add("atoms", sample.atoms().size())
      .add("steps", settings.steps)
      .add("temperature", final_temperature)
      .add("pair_energy", final_energy)
      .add("seconds", std::chrono::duration<double>(loop.stepping()).count())
      .add("state_hash", hash);
}

cli::Summary run(const Settings& settings, const cli::Invocation& invocation) {
  const Sample sample(settings.file, settings.cutoff);
  orrery::RunLoop loop("orrery md", settings.checkpoints);
  loop.checkpoint().require("--cutoff", fmt::format("{}", settings.cutoff));
  loop.checkpoint().require("--dt", fmt::format("{}", settings.dt));
  loop.checkpoint().require("the first atoms' hash", sample.hash());
  return cli::run_job(invocation, [&](orrery::Runtime& runtime) {
    return cli::run_loop(runtime, loop, [&] { return simulate(settings, sample, loop); });
  });
}

}  // namespace

cli::Command command() {
  cli::Command command{
      .name = "md",
      .purpose = "Move Lennard-Jones atoms at constant energy, in reduced units",
      .examples = {"orrery md melt.data --steps 1000 --dt 0.005 --cutoff 2.5 --nodes 2",
                   "orrery md cluster.xyz --steps 5000 --out later.xyz --log energies.csv"}};
  Settings& settings = command.runs(run);
  command.option("FILE", settings.file, cli::text(), "A LAMMPS data file, or extended XYZ")
      .required = true;
  command.option("--steps N", settings.steps, cli::integer(0), "Steps to take").required = true;
  command.option("--dt T", settings.dt, cli::positive(), "The length of a step (default: 0.005)");
  command.option("--cutoff R", settings.cutoff, cli::between(1e-6, 1e6),
                 "Where the potential is cut, without a shift (default: 2.5)");
  command
      .option("--out FILE", settings.out, cli::output_file({".xyz", ".extxyz"}),
              "Write the last state as extended XYZ")
      .may_replace_input = true;
  command.option("--log FILE", settings.log, cli::output_file({".csv"}),
                 "Record the temperature and the pair energy");
  command.option("--log-every N", settings.log_every, cli::integer(1),
                 "Steps between its rows (default: 100)");
  cli::add_checkpoint_options(command, settings.checkpoints);
  return command;
}

}  // namespace md
