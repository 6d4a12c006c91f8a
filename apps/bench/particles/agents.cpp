// Three agent models, at the large sizes of JuliaDynamics' ABMFrameworksComparison.

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <stdexcept>

#include "harness/python.hpp"
#include "parts.hpp"
#include "plain.hpp"

namespace bench::particles {
namespace {

struct AgentModel {
  std::string name;
  int side = 0;
  int large_side = 0;  ///< For two nodes.
  double mesa_target = 0;
  std::function<orrery::Task<double>(int side, std::uint64_t seed)> ours;
  std::function<double(int side, std::uint64_t seed)> plain;
};

int birds_in(int side) { return static_cast<int>(400.0 * side * side / (150 * 150)); }

orrery::Task<double> wolves_left(int side, std::uint64_t seed) {
  co_return static_cast<double>(co_await wolves_and_sheep(side, seed));
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double deviation_of(const std::vector<double>& values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

/// Gives each round the next seed, and checks that the results of all agree with the peer's.
void compare_with(Report& report, const AgentModel& model, const std::string& peer, double target,
                  int rounds, const std::function<Outcome(std::uint64_t seed)>& run_peer) {
  const std::string name = fmt::format("{}, against {}", model.name, peer);
  if (!report.wants(name)) return;
  std::vector<double> ours;
  std::vector<double> theirs;
  const auto our_round = [&] {
    const Outcome outcome = run_on(1, [&] { return model.ours(model.side, ours.size() + 1); });
    ours.push_back(outcome.result);
    return outcome.seconds;
  };
  const auto their_round = [&] {
    const Outcome outcome = run_peer(theirs.size() + 1);
    theirs.push_back(outcome.result);
    return outcome.seconds;
  };
  Row row = compare(name, target, our_round, {{peer, their_round}}, rounds);
  while (ours.size() < 100) our_round();
  const double error =
      deviation_of(ours) * std::sqrt((1.0 / rounds) + (1.0 / static_cast<double>(ours.size())));
  row.figures["mean"] = mean_of(ours);
  row.figures["peer_mean"] = mean_of(theirs);
  row.figures["standard_error"] = error;
  report.add(row);
  if (std::abs(mean_of(ours) - mean_of(theirs)) > 4 * error) {
    throw std::runtime_error(name + ": the means differ by more than four standard errors");
  }
}

void measure(Report& report, const AgentModel& model) {
  compare_with(report, model, "Mesa", model.mesa_target, 15, [&](std::uint64_t seed) {
    static const std::filesystem::path python = python_with("mesa", {"mesa==3.3.1", "networkx"});
    const std::vector<double> numbers = numbers_from(
        {python, beside_this_program("mesa_peer.py"), model.name, std::to_string(seed)});
    return Outcome{numbers.at(0), numbers.at(1)};
  });
  compare_with(report, model, "a plain loop", 0.5, 100, [&](std::uint64_t seed) {
    Outcome outcome;
    outcome.seconds = seconds_of([&] { outcome.result = model.plain(model.side, seed); });
    return outcome;
  });
  if (const std::string name = fmt::format("{}, side {}, 2 nodes", model.name, model.large_side);
      report.wants(name)) {
    const double result =
        compare_nodes(report, name, [&] { return model.ours(model.large_side, 1); });
    // In many tiles the order of the turns is another. Large flocks have no common heading.
    const double serial = model.plain(model.large_side, 1);
    if (std::abs(result - serial) > 0.05 * std::max(serial, 2.0)) {
      throw std::runtime_error(
          fmt::format("{}: {}, but a plain loop gives {}", name, result, serial));
    }
  }
}

}  // namespace

void measure_agents(Report& report) {
  measure(
      report,
      {"flocking", 150, 1800, 150,
       [](int side, std::uint64_t seed) { return flocking(side, birds_in(side), seed); },
       [](int side, std::uint64_t seed) { return plain::flocking(side, birds_in(side), seed); }});
  measure(report, {"schelling", 100, 1000, 60, schelling, plain::schelling});
  measure(report, {"wolves", 100, 1000, 30, wolves_left, plain::wolves_and_sheep});
}

}  // namespace bench::particles
