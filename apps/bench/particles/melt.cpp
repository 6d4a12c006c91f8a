// The Lennard-Jones melt.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <fstream>
#include <stdexcept>

#include "harness/process.hpp"
#include "parts.hpp"

namespace bench::particles {
namespace {

struct Melted {
  double temperature = 0;
  double energy = 0;
  double seconds = 0;
};

std::string data_file() { return beside_this_program("melt.data"); }

/// Only its steps are timed. Without the check it misses some pairs, as in its own benchmark.
Melted lammps(bool checks_lists) {
  const std::string screen =
      output_of({"lmp", "-in", beside_this_program("melt.lammps"), "-log", "none", "-var", "data",
                 data_file(), "-var", "every", checks_lists ? "1" : "20", "-var", "check",
                 checks_lists ? "yes" : "no"});
  Melted end;
  std::ifstream(data_file() + ".end") >> end.temperature >> end.energy;
  const std::string label = "Loop time of ";
  end.seconds = std::stod(screen.substr(screen.rfind(label) + label.size()));
  return end;
}

void expect_near(double ours, double theirs, double tolerance) {
  if (std::abs(ours - theirs) <= tolerance) return;
  throw std::runtime_error(fmt::format("the melt gives {}, and in LAMMPS {}", ours, theirs));
}

void compare_with_lammps(Report& report) {
  const std::string example = "melt of 32,000, the example";
  const std::string command = "melt of 32,000, orrery md";
  if (!report.wants(example) && !report.wants(command)) return;
  const Melted exact = lammps(true);
  const Peer fastest{"LAMMPS", [&] {
                       const Melted end = lammps(false);
                       expect_near(exact.energy, end.energy, 1e-3);
                       return end.seconds;
                     }};
  const auto run_example = [&] {
    const Outcome outcome = run_on(1, [] { return melt(20, 1, 100); });
    expect_near(outcome.result, exact.energy, 0.02);  // Its velocities are other random ones.
    return outcome.seconds;
  };
  double difference = 0;
  const auto run_command = [&] {
    const auto end =
        nlohmann::json::parse(output_of({beside_this_program("../orrery"), "md", data_file(),
                                         "--steps", "100", "--nodes", "1", "--json"}));
    expect_near(end["temperature"], exact.temperature, 1e-6);
    expect_near(end["pair_energy"], exact.energy, 1e-6);
    difference = std::max(std::abs(end["temperature"].get<double>() - exact.temperature),
                          std::abs(end["pair_energy"].get<double>() - exact.energy));
    return end["seconds"].get<double>();
  };
  if (report.wants(example)) report.add(compare(example, 1.5, run_example, {fastest}, 5));
  if (!report.wants(command)) return;
  Row row = compare(command, 1.5, run_command, {fastest}, 5);
  row.figures["difference"] = difference;
  report.add(row);
}

double peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

/// Ten steps list the pairs twice.
void measure_growth(Report& report) {
  const std::string name = "ten million atoms";
  if (!report.wants(name)) return;
  constexpr double atoms = 4.0 * 136 * 136 * 136;
  constexpr double atom_bytes = 9 * sizeof(double);
  const Outcome tenth = run_on(1, [] { return melt(63, 1, 10); });
  const Outcome whole = run_on(1, [] { return melt(136, 1, 10); });
  expect_near(whole.result, tenth.result, 0.005);
  report.add({.name = name,
              .figures = {{"seconds", whole.seconds},
                          {"times_a_million", whole.seconds / tenth.seconds},
                          {"times_own_bytes", peak_bytes() / (atoms * atom_bytes)}}});
}

}  // namespace

void measure_melt(Report& report) {
  compare_with_lammps(report);
  if (const std::string name = "melt of 108,000, 2 nodes"; report.wants(name)) {
    compare_nodes(report, name, [] { return melt(30, 1, 100); });
  }
  if (const std::string name = "gas of 32,000 in a corner, 2 nodes"; report.wants(name)) {
    compare_nodes(report, name, [] { return melt(20, 2, 300); });
  }
  measure_growth(report);
}

}  // namespace bench::particles
