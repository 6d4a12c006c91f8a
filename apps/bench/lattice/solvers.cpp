// The examples' solvers, as they are written, beside their peers on one core and on two nodes.

#include <fmt/format.h>

#include <future>
#include <latch>

#include <orrery/runtime.hpp>

#include "cli/heat/diffusion.hpp"
#include "examples/cavity.hpp"
#include "examples/ising.hpp"
#include "examples/poisson.hpp"
#include "examples/wave.hpp"
#include "harness/python.hpp"
#include "parts.hpp"
#include "plain.hpp"

namespace bench::lattice {
namespace {

using orrery::Extent;
using orrery::Neighbourhood;
using orrery::Point;
using orrery::Task;
using Clock = std::chrono::steady_clock;

constexpr float temperature = 2;

Clock::time_point start_together(std::latch& ready) {
  ready.arrive_and_wait();
  return Clock::now();
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The first step is not timed: it sets up the second array, as the peers do beforehand.
template <class Lattice, class Rule>
Task<double> seconds_a_step(Lattice lattice, Rule rule, int steps, std::latch& ready) {
  co_await lattice.step(rule);
  const auto start = start_together(ready);
  co_await lattice.step(rule, steps - 1);
  co_return seconds_since(start) / (steps - 1);
}

struct StandingWave {
  heat::SineMode mode;

  wave::Pressure operator()(Point cell) const {
    return {static_cast<float>(mode(cell)), static_cast<float>(mode(cell))};
  }
};

Task<Timed> run_wave(int side, int steps, std::latch& ready) {
  const Extent extent(side, side, side);
  const auto air = co_await orrery::spawn_lattice<wave::Pressure, wave::Medium>(
      extent, Neighbourhood::star(wave::radius));
  const StandingWave start{heat::SineMode::of(extent, 0)};
  co_await air.fill(start);
  co_await air.terrain().fill([](Point) { return 0.04F; });
  const double seconds = co_await seconds_a_step(air, wave::propagate(), steps, ready);
  const auto middle = co_await air.read(orrery::Box::at(Point{1, 1, 1} * (side / 2), 1));
  co_return Timed{seconds, middle[0].now};
}

Task<Timed> run_heat(int side, int steps, std::latch& ready) {
  const auto plate = co_await orrery::spawn_lattice<double>({side, side}, Neighbourhood::star());
  const heat::SineMode mode = heat::SineMode::of(plate.extent(), heat::FivePoint::rate);
  co_await plate.fill(mode);
  const double seconds = co_await seconds_a_step(plate, heat::FivePoint{}, steps, ready);
  const auto middle = co_await plate.read(orrery::Box::at({side / 2, side / 2}, 1));
  co_return Timed{seconds, middle[0]};
}

struct ClosedBox {
  int side = 0;

  cavity::Ground operator()(Point cell) const {
    return cell.z == 0 || cell.z == side - 1 ? cavity::Ground::wall : cavity::Walls{side}(cell);
  }
};

Task<Timed> run_cavity(int side, int steps, std::latch& ready) {
  const auto fluid = co_await orrery::spawn_lattice<cavity::Cell, cavity::Ground>(
      {side, side, side}, Neighbourhood::moore());
  co_await fluid.terrain().fill(ClosedBox{side});
  const double seconds =
      co_await seconds_a_step(fluid, cavity::StreamAndCollide{0.04, 0.1}, steps, ready);
  const auto cell = co_await fluid.read(orrery::Box::at({side / 2, side - 2, side / 2}, 1));
  co_return Timed{seconds, cavity::flow_in(cell[0]).velocity.x};
}

Task<Timed> run_ising(int side, int sweeps, std::latch& ready) {
  const auto magnet = co_await orrery::spawn_lattice<ising::Spin>(
      {side, side}, Neighbourhood::von_neumann(), orrery::periodic);
  co_await magnet.fill([](Point) { return ising::Spin{1}; });
  const auto sweep = orrery::red_black(ising::Metropolis::at(temperature));
  const double seconds = co_await seconds_a_step(magnet, sweep, sweeps, ready);
  const auto total = co_await magnet.reduce(std::identity{}, orrery::sum);
  co_return Timed{seconds, static_cast<double>(total) / side / side};
}

Task<Timed> run_poisson(int side, int iterations, std::latch& ready) {
  using poisson::Cell;
  const auto grid = co_await orrery::spawn_lattice<Cell>({side, side}, Neighbourhood::star());
  co_await grid.fill([](Point) { return Cell{.r = 1}; });
  const std::vector<orrery::Lattice<Cell>> no_multigrid;
  const auto start = start_together(ready);
  co_await grid.run(poisson::solve, no_multigrid, poisson::Goal{0, iterations});
  const double seconds = seconds_since(start) / iterations;
  co_return Timed{seconds, co_await grid.reduce(&Cell::x, orrery::sum)};
}

Timed devito(const std::string& equation, int side, int steps) {
  static const auto python = python_with("devito", {"devito==4.8.23"});
  const std::vector<double> numbers =
      numbers_from({python, beside_this_program("devito_peer.py"), equation, std::to_string(side),
                    std::to_string(steps)});
  return {numbers.at(0), numbers.at(1)};
}

/// It is timed without a lid, so the check is what Stokes found for the flow below one.
Timed lbmpy(int side, int steps) {
  static const auto python =
      python_with("lbmpy", {"lbmpy==1.3.7", "pystencils==1.3.7", "numpy==1.26.4", "py-cpuinfo"});
  const Command command{python, beside_this_program("lbmpy_peer.py"), std::to_string(side), "8"};
  return {numbers_from(command).at(0), 0.1 * std::erfc(0.25 / std::sqrt(0.04 * steps))};
}

struct Solver {
  std::string name;
  Task<Timed> (*ours)(int side, int steps, std::latch& ready);
  std::string peer_name;
  Timed (*peer)(int side, int steps);
  double target = 0;
  int dimensions = 0;
  int side = 0;
  int steps = 0;
  double tolerance = 0;  ///< Between the two checks, relative to them.
  /// What a cell and step would move if no cache kept anything from step to step.
  double bytes = 0;
  double flops = 0;  ///< Of a cell and step. One on floats counts as half.

  Timed run(int nodes) const {
    std::latch ready(1);
    return orrery::Runtime({.nodes = nodes, .transport = orrery::Transport::shm}).run([&] {
      return ours(side, steps, ready);
    });
  }

  /// The seconds of a step, while two runs of one node each share the host and exchange nothing.
  double run_side_by_side() const {
    std::latch ready(2);
    const auto one = [&] {
      return orrery::Runtime({.nodes = 1}).run([&] { return ours(side, steps, ready); }).seconds;
    };
    std::future<double> other = std::async(std::launch::async, one);
    const double own = one();
    return std::max(own, other.get()) / 2;
  }
};

/// `cores` ran the row.
Row with_shares(Row row, const Solver& solver, int cores) {
  static const double peak = fma_peak();
  static const std::array bandwidth{memory_bandwidth(1), memory_bandwidth(2)};
  const double rate = std::pow(solver.side, solver.dimensions) / row.figures["seconds"];
  row.figures["cells_per_second"] = rate;
  row.figures["bandwidth_bytes_per_second"] = bandwidth[cores - 1];
  row.figures["share_of_bandwidth"] = rate * solver.bytes / bandwidth[cores - 1];
  row.figures["share_of_fma_peak"] = rate * solver.flops / (cores * peak);
  return row;
}

void measure(Report& report, const Solver& solver) {
  double check = 0;
  const auto on_one_node = [&] {
    const Timed timed = solver.run(1);
    check = timed.check;
    return timed.seconds;
  };
  if (const std::string name = solver.name + ", one core"; report.wants(name)) {
    const auto peer = [&] {
      const Timed timed = solver.peer(solver.side, solver.steps);
      if (std::abs(timed.check - check) <= solver.tolerance * std::abs(check)) return timed.seconds;
      throw std::runtime_error(fmt::format("{}: {} is not {}", name, check, timed.check));
    };
    report.add(with_shares(compare(name, solver.target, on_one_node, {{solver.peer_name, peer}}, 3),
                           solver, 1));
  }
  if (const std::string name = solver.name + ", two nodes"; report.wants(name)) {
    const auto on_two_nodes = [&] {
      const Timed timed = solver.run(2);
      if (check == 0 || timed.check == check) return timed.seconds;
      throw std::runtime_error(name + ": the bits are not those of one node");
    };
    report.add(
        with_shares(compare(name, 1.6, on_two_nodes, {{"one node", on_one_node}}, 3), solver, 2));
  }
  // What two cores give when nothing is exchanged, and nothing is computed twice.
  if (const std::string name = solver.name + ", two separate runs"; report.wants(name)) {
    const auto side_by_side = [&] { return solver.run_side_by_side(); };
    report.add(with_shares(
        compare(name, std::nullopt, side_by_side, {{"one node", on_one_node}}, 3), solver, 2));
  }
}

}  // namespace

void measure_solvers(Report& report) {
  const auto devito_wave = [](int side, int steps) { return devito("wave", side, steps); };
  const auto devito_heat = [](int side, int steps) { return devito("heat", side, steps); };
  const auto ising_loop = [](int side, int steps) { return plain_ising(side, steps, temperature); };
  const std::vector<Solver> solvers{
      {"wave 256x256x256", run_wave, "Devito", devito_wave, 1.2, 3, 256, 25, 1e-4, 16, 16.5},
      {"heat 4096x4096", run_heat, "Devito", devito_heat, 4, 2, 4096, 65, 1e-11, 16, 6},
      {"D3Q19 128x128x128", run_cavity, "lbmpy", lbmpy, 1, 3, 128, 25, 0.05, 312, 150},
      {"Ising 2048x2048", run_ising, "plain loop", ising_loop, 2, 2, 2048, 33, 0.002, 4, 4},
      {"conjugate gradients 1024x1024", run_poisson, "plain loop", plain_conjugate_gradients, 1.1,
       2, 1024, 100, 1e-9, 64, 20}};
  for (const Solver& solver : solvers) measure(report, solver);
}

}  // namespace bench::lattice
