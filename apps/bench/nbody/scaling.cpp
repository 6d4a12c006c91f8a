// Predicts the time of one force evaluation on the switch's hypercube, with one block a node.

#include <fmt/core.h>

#include <cstdio>
#include <string>

#include <orrery/runtime.hpp>

#include "cli/nbody/generators.hpp"
#include "cli/nbody/simulation.hpp"

namespace {

orrery::Task<double> evaluate_forces(const nbody::Scenario& scenario) {
  const orrery::Group<nbody::Block> blocks = co_await nbody::deal(scenario.bodies, scenario.model);
  co_await orrery::quiescence();
  const orrery::Duration start = orrery::now();
  co_await blocks.run(&nbody::Block::start);
  co_return (orrery::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    fmt::print(stderr,
               "usage: nbody_scaling BODIES LARGEST_DIMENSION startup=TIME,bandwidth=RATE\n");
    return 2;
  }
  nbody::Scenario scenario = nbody::plummer(std::stoul(argv[1]), 1);
  fmt::print("nodes,ring_seconds,cube_seconds\n");
  for (int dimension = 1; dimension <= std::stoi(argv[2]); ++dimension) {
    const auto seconds_on = [&](orrery::Tour tour) {
      scenario.model.blocks = 1 << dimension;
      scenario.model.tour = tour;
      orrery::Runtime runtime({.transport = orrery::Transport::emulated_switch,
                               .fabric = fmt::format("hypercube:{},{}", dimension, argv[3])});
      return runtime.run([&] { return evaluate_forces(scenario); });
    };
    fmt::print("{},{:.4g},{:.4g}\n", 1 << dimension, seconds_on(orrery::Tour::ring),
               seconds_on(orrery::Tour::cube));
    std::fflush(stdout);
  }
}
