// Orrery from Python, beside Ray, mpi4py, SimPy and its own C++.

#include <fmt/format.h>

#include <orrery/runtime.hpp>

#include "cli/heat/diffusion.hpp"
#include "harness/python.hpp"
#include "harness/report.hpp"

namespace {

using bench::beside_this_program;
using bench::Command;

void check(bool condition, const std::string& complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

Command operator+(Command left, const Command& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Command our_job(const std::string& name) {
  return {"env", "PYTHONPATH=" + beside_this_program("../../python").string(),
          beside_this_program("../../venv/bin/python"), beside_this_program("python_jobs.py"),
          name};
}

bench::Round round_trips(const Command& program, int count) {
  return [=] {
    const std::vector<double> result =
        bench::numbers_from(program + Command{std::to_string(count)});
    check(result.at(1) == count, "an answer was wrong");
    return result[0] / count;
  };
}

void add_ray(bench::Report& report) {
  const std::string name = "round trip to an actor, beside Ray";
  if (!report.wants(name)) return;
  // Its servers listen to whoever comes, so they get a network of their own.
  const Command ray{"unshare",
                    "--net",
                    "--map-root-user",
                    "sh",
                    "-c",
                    R"(ip link set lo up && exec "$0" "$@")",
                    bench::python_with("ray", {"ray==2.61.0"}),
                    beside_this_program("ray_peer.py")};
  report.add(bench::compare(name, 30, round_trips(our_job("round_trips"), 50'000),
                            {{"Ray", round_trips(ray, 1000)}}, 3));
}

void add_mpi4py(bench::Report& report) {
  const std::string name = "round trip to an actor, beside mpi4py";
  if (!report.wants(name)) return;
  Command mpi4py = bench::under_mpi(bench::Mpi::open_mpi, 2, "", {});
  mpi4py.back() = bench::python_with("mpi4py", {"mpi4py==4.1.2"});
  mpi4py.push_back(beside_this_program("mpi4py_peer.py"));
  report.add(bench::compare(name, 0.5, round_trips(our_job("round_trips"), 50'000),
                            {{"mpi4py on Open MPI", round_trips(mpi4py, 50'000)}}, 5));
}

constexpr int side = 4096;
constexpr int steps = 256;

/// One step too few would be off by 2e-8 or more.
void check_heat(double error) { check(error < 1e-11, fmt::format("the heat is off by {}", error)); }

orrery::Task<double> diffuse() {
  const orrery::Extent extent(side, side);
  const auto plate =
      co_await orrery::spawn_lattice<double>(extent, orrery::Neighbourhood::von_neumann());
  const heat::SineMode mode = heat::SineMode::of(extent, heat::FivePoint::rate);
  co_await plate.fill(mode);
  constexpr int warm_up = steps / 8;
  co_await plate.step(heat::FivePoint{}, warm_up);
  const orrery::Duration start = orrery::now();
  co_await plate.step(heat::FivePoint{}, steps);
  const orrery::Duration time = orrery::now() - start;
  const heat::Deviation deviation{mode, std::pow(mode.decay, warm_up + steps)};
  check_heat(co_await plate.reduce(deviation, orrery::maximum));
  co_return time.count();
}

void add_heat(bench::Report& report) {
  const std::string name = "heat 4096x4096 as a Python rule, 2 nodes";
  if (!report.wants(name)) return;
  std::vector<double> compiling;
  const auto python = [&] {
    const std::vector<double> result =
        bench::numbers_from(our_job("heat") + Command{std::to_string(side), std::to_string(steps)});
    check_heat(result.at(1));
    compiling.push_back(result.at(2));
    return result[0];
  };
  const auto cpp = [] {
    return orrery::Runtime({.nodes = 2, .transport = orrery::Transport::shm}).run(diffuse);
  };
  bench::Row row = bench::compare(name, 0.8, python, {{"our C++ rule", cpp}}, 5);
  row.figures["compiling_seconds"] = bench::median(compiling);
  report.add(row);
}

/// Erlang's formula gives the mean stay. Its error falls as the root of the number of customers.
bench::Round queue(const Command& program, int end) {
  return [=] {
    const std::vector<double> result =
        bench::numbers_from(program + Command{"10", "9", std::to_string(end)});
    check(std::abs(result.at(2) - 1.66873) < 100 / std::sqrt(result[1]),
          fmt::format("the mean stay was {}", result[2]));
    return result[0] / result[1];
  };
}

void add_simpy(bench::Report& report) {
  const std::string name = "M/M/10 as Python processes, one core";
  if (!report.wants(name)) return;
  const Command simpy{bench::python_with("simpy", {"simpy==4.1.1"}),
                      beside_this_program("simpy_peer.py")};
  report.add(
      bench::compare(name, 3, queue(our_job("queue"), 16'000), {{"SimPy", queue(simpy, 4000)}}, 7));
}

}  // namespace

int main(int argc, char** argv) {
  bench::Report report(argc, argv);
  add_ray(report);
  add_mpi4py(report);
  add_heat(report);
  add_simpy(report);
  return report.finish();
}
