#include <fmt/format.h>
#include <sys/resource.h>

#include <orrery/runtime.hpp>

#include "cli/heat/diffusion.hpp"
#include "harness/process.hpp"
#include "parts.hpp"

namespace bench::lattice {
namespace {

using orrery::Extent;
using Clock = std::chrono::steady_clock;

/// One step too few would be off by 2e-8 or more.
void check(double error) {
  if (!(error < 1e-11)) throw std::runtime_error(fmt::format("the heat is off by {}", error));
}

template <class Rule>
orrery::Task<double> diffuse(Extent extent, int steps, int steps_per_halo) {
  const auto field = co_await orrery::spawn_lattice<double>(
      extent, orrery::Neighbourhood::von_neumann(), {}, {.steps_per_halo = steps_per_halo});
  const heat::SineMode mode = heat::SineMode::of(extent, Rule::rate);
  co_await field.fill(mode);
  const int warm_up = steps / 8;
  co_await field.step(Rule{}, warm_up);
  const auto start = Clock::now();
  co_await field.step(Rule{}, steps);
  const std::chrono::duration<double> time = Clock::now() - start;

  const heat::Deviation deviation{mode, std::pow(mode.decay, warm_up + steps)};
  check(co_await field.reduce(deviation, orrery::maximum));
  co_return time.count();
}

double time_orrery(Extent extent, int steps, orrery::Transport transport = orrery::Transport::shm,
                   int steps_per_halo = 0) {
  const auto run = extent.dimensions() == 2 ? diffuse<heat::FivePoint> : diffuse<heat::SevenPoint>;
  return orrery::Runtime({.nodes = 2, .transport = transport}).run([&] {
    return run(extent, steps, steps_per_halo);
  });
}

double time_mpi(Mpi mpi, int side, int steps) {
  const std::vector<double> numbers =
      numbers_from(under_mpi(mpi, 2, "heat_mpi", {std::to_string(side), std::to_string(steps)}));
  check(numbers.at(1));
  return numbers[0];
}

Row with_rate(Row row, Extent extent, int steps) {
  row.figures["cells_per_second"] =
      static_cast<double>(extent.cells()) * steps / row.figures["seconds"];
  return row;
}

/// With one step to a halo, there is no temporal blocking.
void compare_with_mpi(Report& report, int side, int steps, std::optional<double> target,
                      int steps_per_halo = 0) {
  const std::string name =
      fmt::format("heat {0}x{0}{1}, 2 nodes", side, steps_per_halo == 1 ? " unblocked" : "");
  if (!report.wants(name)) return;
  const Row row = compare(
      name, target,
      [=] { return time_orrery({side, side}, steps, orrery::Transport::shm, steps_per_halo); },
      {{"Open MPI", [=] { return time_mpi(Mpi::open_mpi, side, steps); }},
       {"MPICH", [=] { return time_mpi(Mpi::mpich, side, steps); }}},
      5);
  report.add(with_rate(row, {side, side}, steps));
}

/// The peak is the whole process's, so this has to come first.
void measure_memory(Report& report) {
  const std::string name = "memory for 4096x4096, 2 nodes";
  if (!report.wants(name)) return;
  const Extent extent(4096, 4096);
  time_orrery(extent, 64, orrery::Transport::threads);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const double peak = 1024 * static_cast<double>(usage.ru_maxrss);
  report.add(
      {.name = name,
       .figures = {{"times_the_field", peak / static_cast<double>(extent.cells() * sizeof(double))},
                   {"at_most", 2.5}}});
}

void measure_growth(Report& report) {
  const std::string name = "ten times 4096x2048 cells, 2 nodes";
  if (!report.wants(name)) return;
  std::vector<double> ratios(7);
  for (double& ratio : ratios)
    ratio = time_orrery({8192, 10240}, 64) / time_orrery({4096, 2048}, 64);
  report.add({.name = name, .figures = {{"times_the_time", median(ratios)}, {"at_most", 12}}});
}

}  // namespace

void measure_heat(Report& report) {
  measure_memory(report);
  compare_with_mpi(report, 4096, 128, 2.5);
  compare_with_mpi(report, 4096, 128, std::nullopt, 1);
  compare_with_mpi(report, 256, 16'000, 1.0);
  if (const std::string name = "heat 256x256x256, 2 nodes"; report.wants(name)) {
    const Extent block(256, 256, 256);
    report.add(
        with_rate(compare(name, {}, [&] { return time_orrery(block, 64); }, {}, 3), block, 64));
  }
  measure_growth(report);
}

}  // namespace bench::lattice
