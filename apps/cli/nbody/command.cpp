#include "cli/nbody/command.hpp"

#include <cmath>
#include <limits>

#include "cli/nbody/run.hpp"

namespace nbody {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

double time_step(const std::string& word) {
  const double dt = cli::number()(word);
  if (!std::isnormal(dt)) {
    throw orrery::io::InputError("expected a number above 0, or below 0 to run backwards");
  }
  return dt;
}

void declare_system(cli::Command& command, Settings& settings) {
  command.option(
      "FILE", settings.file, cli::text(),
      "A table of bodies, with a header or as [id] m x y z vx vy vz; or .npy, .vtp, .hdf5");
  command.option("--columns NAMES", settings.reading.columns, cli::text(),
                 "The table's columns in order, such as x,y,z,vx,vy,vz,m; other names are skipped");
  command.option("--where COLUMN=VALUE", settings.reading.where, cli::text(),
                 "Take only those rows, such as date=2451544.5");
  command.choice<bool>("--header", settings.reading.has_header, {{"yes", true}, {"no", false}},
                       "Settles a first row that could be a body or a header");
  command.choice<Generator>(
      "--generate", settings.generator,
      {{"plummer", Generator::plummer},
       {"galaxies", Generator::galaxies},
       {"solar-system", Generator::solar_system},
       {"figure-eight", Generator::figure_eight}},
      "A system in place of FILE, with a step and a length of run that suit it");
  command.option("--bodies N", settings.bodies, cli::integer(1, 1'000'000'000),
                 "Bodies to generate (plummer 1024, galaxies 10000)");
  command.option("--G G", settings.gravity, cli::positive(),
                 "The constant of gravity, in the table's units (default: the file's, or 1)");
  command.option("--softening EPS", settings.softening, cli::between(0, unbounded),
                 "Plummer softening length (default 0)");
}

void declare_method(cli::Command& command, Settings& settings) {
  using orrery::graph::Tour;
  command.option("--dt DT", settings.dt, cli::Reader<double>(time_step),
                 "The time step; a negative one runs backwards");
  command.option("--steps N", settings.steps, cli::integer(0), "Steps to take");
  command.option("--until T", settings.until, cli::number(),
                 "Run to exactly this time; without --dt, an integrator and steps are chosen");
  command.choice<Integrator>(
      "--integrator", settings.integrator,
      {{"leapfrog", Integrator::leapfrog},
       {"euler", Integrator::euler},
       {"hermite", Integrator::hermite},
       {"block-hermite", Integrator::block_hermite},
       {"wisdom-holman", Integrator::wisdom_holman},
       {"gauss-legendre", Integrator::gauss_legendre}},
      "With --dt, leapfrog by default. The last four can choose their steps; the last three suit "
      "clusters, planets, and a few bodies to the last digit");
  command.choice<Method>(
      "--method", settings.method, {{"direct", Method::direct}, {"tree", Method::tree}},
      "Of the forces (default direct, or tree for over 50,000 generated bodies)");
  command.option("--force-error E", settings.force_error, cli::positive(),
                 "The relative error that 99% of the tree's accelerations keep to (default 0.005)");
  command.option("--accuracy ETA", settings.accuracy, cli::between(1e-6, 1),
                 "A Hermite step, as a share of the shortest time scale (default 0.004)");
  command.option("--max-energy-error E", settings.max_energy_error, cli::positive(),
                 "The share by which the energy may change before the run fails (default 0.01)");
  command.choice<Precision>("--precision", settings.precision,
                            {{"f64", Precision::f64}, {"f32", Precision::f32}},
                            "Of direct forces (default f64); the state is always f64");
  command.option("--blocks B", settings.blocks, cli::small_integer(1),
                 "Actors that share the bodies; no more nodes than this have work");
  command.choice<Tour>("--schedule", settings.tour, {{"ring", Tour::ring}, {"cube", Tour::cube}},
                       "How blocks meet: around a ring (default), or on all channels of a cube");
}

void declare_outputs(cli::Command& command, Outputs& outputs) {
  command
      .option("--out FILE", outputs.state, cli::output_file(),
              "Write the final bodies as CSV, or as .npy, .vtp or .hdf5")
      .may_replace_input = true;
  command.option("--forces FILE.npy", outputs.forces, cli::output_file({".npy"}),
                 "Write each body's final acceleration and potential");
  command.option("--picture FILE.png", outputs.picture, cli::output_file({".png"}),
                 "Draw the final state");
  command.option("--log FILE.csv", outputs.log, cli::output_file(),
                 "Write energy, momentum and angular momentum at each frame");
  command
      .option("--snapshots FILE", outputs.snapshots,
              cli::output_file({".csv", ".npy", ".hdf5", ".h5", ".pvd"}),
              "Write a numbered file at each frame: .csv, .npy, .hdf5, or .pvd for ParaView")
      .writes = [&outputs](const std::filesystem::path& file) {
    return is_snapshot(file, outputs);
  };
  command.option("--animation FILE.gif", outputs.animation, cli::output_file({".gif"}),
                 "Draw each frame");
  command.option("--frames N", outputs.frames, cli::small_integer(1, 100'000'000),
                 "Frames after the initial one, evenly spread over the run (default 100)");
}

}  // namespace

cli::Command command() {
  cli::Command command{
      .name = "nbody",
      .purpose = "Integrate bodies under their gravity, by direct sums or a tree",
      .examples = {"orrery nbody cluster.txt --dt 0.001 --steps 100 --out final.csv",
                   "orrery nbody --generate galaxies --nodes 2 --animation galaxies.gif",
                   "orrery nbody halo.hdf5 --method tree --softening 0.1 --until 2 --out end.hdf5",
                   "orrery nbody planets.csv --G 39.4769 --until 1e6 --log energy.csv"}};
  Settings& settings = command.runs(run);
  declare_system(command, settings);
  declare_method(command, settings);
  declare_outputs(command, settings.outputs);
  cli::add_checkpoint_options(command, settings.checkpoints);
  return command;
}

}  // namespace nbody
