// Predicts the time of one force evaluation on one of the switch's fabrics, with one block a node.

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include <orrery/gravity.hpp>
#include <orrery/group.hpp>
#include <orrery/runtime.hpp>

#include "cli/command.hpp"

namespace {

namespace gravity = orrery::gravity;
using gravity::Body;
using orrery::Task;

struct Timing {
  double seconds = 0;
  gravity::Vector first_acceleration;
};

struct Block {
  Block(orrery::Index /*index*/, const gravity::Gravity& all) : field(all), tree(all) {}
  void on(std::vector<Body> own) { bodies = std::move(own); }

  /// The barrier keeps out the time that the root's order takes to reach every node.
  Task<Timing> time(orrery::Member me) {
    std::vector<gravity::Pull<double>> pulls(bodies.size());
    std::vector<gravity::Field> fields(bodies.size());
    const bool has_tree = field.model.uses_tree();
    if (has_tree) co_await tree.field(me, bodies, fields);  // It measures the work.
    co_await me.barrier();
    const orrery::Duration start = orrery::now();
    Task<> summing = has_tree ? tree.field(me, bodies, fields) : field.pulls(me, bodies, pulls);
    co_await summing;
    const orrery::Duration taken = orrery::now() - start;
    if (bodies.empty()) co_return Timing{taken.count()};
    co_return Timing{taken.count(), has_tree ? fields[0].acceleration : pulls[0].acceleration};
  }

  gravity::Gravity field;
  gravity::Tree tree;
  std::vector<Body> bodies;
};

void check_pull(gravity::Vector pull, const Body& body, const gravity::Scenario& scenario) {
  gravity::Vector truth;
  for (const Body& other : scenario.bodies) {
    const gravity::Vector gap = other.position - body.position;
    truth += gap * (other.mass / std::pow(std::hypot(length(gap), scenario.model.softening), 3));
  }
  const bool right =
      length(pull - truth) < (scenario.model.uses_tree() ? 1e-2 : 1e-12) * length(truth);
  if (!right) throw std::runtime_error("a force is wrong");
}

Task<double> evaluate_forces(const gravity::Scenario& scenario) {
  const std::vector<Body>& bodies = scenario.bodies;
  const int count = scenario.model.blocks;
  const auto first_of = [&](int block) {
    return bodies.begin() + std::ssize(bodies) * block / count;
  };
  const gravity::Gravity field = gravity::Gravity::of(bodies, scenario.model);
  const orrery::Group<Block> blocks = co_await orrery::spawn_group<Block>(count, field);
  for (int block = 0; block < count; ++block) {
    blocks[block].send(std::vector<Body>(first_of(block), first_of(block + 1)));
  }
  co_await orrery::quiescence();
  const std::vector<Timing> timings = co_await blocks.run(&Block::time);
  check_pull(timings.back().first_acceleration, *first_of(count - 1), scenario);
  co_return std::ranges::max(timings, {}, &Timing::seconds).seconds;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3 || (words[1] != "ring" && words[1] != "cube" && words[1] != "tree")) {
    fmt::print(stderr, "usage: nbody_scaling BODIES ring|cube|tree FABRIC\n");
    return 2;
  }
  try {
    gravity::Scenario scenario = gravity::plummer(cli::integer(2)(words[0]), 1);
    orrery::Runtime runtime({.transport = orrery::Transport::emulated_switch, .fabric = words[2]});
    scenario.model.blocks = runtime.node_count();
    scenario.model.tour = words[1] == "cube" ? orrery::Tour::cube : orrery::Tour::ring;
    if (words[1] == "tree") scenario.model.method = gravity::Method::tree;
    const double seconds = runtime.run([&] { return evaluate_forces(scenario); });
    fmt::print("{} nodes, {}: {:.4g} ms\n", runtime.node_count(), words[1], seconds * 1e3);
  } catch (const std::exception& error) {
    fmt::print(stderr, "nbody_scaling: {}\n", error.what());
    return 1;
  }
}
