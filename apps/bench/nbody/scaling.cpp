// Predicts the time of one force evaluation on one of the switch's fabrics, with one block a node.

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include <orrery/runtime.hpp>

#include "cli/command.hpp"
#include "cli/nbody/generators.hpp"
#include "cli/nbody/simulation.hpp"

namespace {

using nbody::Block;
using orrery::Task;

/// The barrier keeps out the time that the root's order takes to reach every node.
Task<double> time_block(Block& block, orrery::Member me) {
  co_await me.barrier();
  const orrery::Duration start = orrery::now();
  co_await block.start(me);
  co_return (orrery::now() - start).count();
}

void check_first_pull(const Block::State& state, const nbody::Scenario& scenario) {
  nbody::Vector truth;
  for (const nbody::Body& other : scenario.bodies) {
    const nbody::Vector gap = other.position - state.bodies.at(0).position;
    truth += gap * (other.mass / std::pow(std::hypot(length(gap), scenario.model.softening), 3));
  }
  const bool right = length(state.pulls[0].acceleration - truth) < 1e-12 * length(truth);
  if (!right) throw std::runtime_error("a force is wrong");
}

Task<double> evaluate_forces(const nbody::Scenario& scenario) {
  const orrery::Group<Block> blocks = co_await nbody::deal(scenario.bodies, scenario.model);
  co_await orrery::quiescence();
  const std::vector<double> seconds = co_await blocks.run(&time_block);
  const Block::State last = co_await blocks[scenario.model.blocks - 1].ask<Block::Save>();
  check_first_pull(last, scenario);
  co_return std::ranges::max(seconds);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3 || (words[1] != "ring" && words[1] != "cube")) {
    fmt::print(stderr, "usage: nbody_scaling BODIES ring|cube FABRIC\n");
    return 2;
  }
  try {
    nbody::Scenario scenario = nbody::plummer(cli::integer(2)(words[0]), 1);
    orrery::Runtime runtime({.transport = orrery::Transport::emulated_switch, .fabric = words[2]});
    scenario.model.blocks = runtime.node_count();
    scenario.model.tour = words[1] == "ring" ? orrery::Tour::ring : orrery::Tour::cube;
    const double seconds = runtime.run([&] { return evaluate_forces(scenario); });
    fmt::print("{} nodes, {}: {:.4g} ms\n", runtime.node_count(), words[1], seconds * 1e3);
  } catch (const std::exception& error) {
    fmt::print(stderr, "nbody_scaling: {}\n", error.what());
    return 1;
  }
}
