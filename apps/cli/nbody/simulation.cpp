#include "cli/nbody/simulation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <orrery/checkpoint.hpp>

namespace nbody {

using orrery::Task;

Task<orrery::Group<Block>> deal(std::span<const Body> bodies, Model model) {
  const Gravity gravity{model, Units::for_system(bodies, model)};
  const orrery::Group<Block> blocks = co_await orrery::spawn_group<Block>(model.blocks, gravity);
  for (int block = 0; block < model.blocks; ++block) {
    const std::size_t first = bodies.size() * block / model.blocks;
    const std::size_t end = bodies.size() * (block + 1) / model.blocks;
    blocks[block].send(Block::State{.first = static_cast<std::int64_t>(first),
                                    .bodies = {bodies.begin() + first, bodies.begin() + end}});
  }
  co_return blocks;
}

Task<Simulation> Simulation::start(std::span<const Body> bodies, Model model) {
  const Simulation simulation = co_await blank(bodies, model);
  co_await simulation.blocks_.run(&Block::start);
  co_return simulation;
}

Task<Simulation> Simulation::blank(std::span<const Body> bodies, Model model) {
  const orrery::Group<Block> blocks = co_await deal(bodies, model);
  co_return Simulation(blocks, model, bodies.size());
}

void Simulation::add_to(orrery::Checkpoint& checkpoint) {
  checkpoint.add("blocks", blocks_.members());
  checkpoint.add_variable("clock", clock_);
}

// A moment is reckoned from the work, not the wall clock, so that a run on the switch repeats.
Simulation::Simulation(orrery::Group<Block> blocks, const Model& model, std::size_t bodies)
    : blocks_(blocks), model_(model) {
  const double work = std::pow(bodies + 30, 2) + 2000 * std::pow(model.blocks, 2);
  steps_a_moment_ = std::max<std::int64_t>(1, std::llround(4e8 / work));
}

double Simulation::progress() const {
  if (has_reached(1)) return 1;
  return std::max(static_cast<double>(clock_.step) / static_cast<double>(model_.end.step),
                  clock_.time / model_.end.time);
}

Clock Simulation::mark(double share) const {
  Clock mark = model_.end;
  if (share >= 1) return mark;
  // A little short, so that rounding does not put an even share one step late.
  share *= 1 - 1e-12;
  if (std::isfinite(mark.time)) {
    mark.time *= share;
  } else {
    mark.step = std::llround(std::ceil(static_cast<double>(mark.step) * share));
  }
  return mark;
}

bool Simulation::has_reached(double share) const {
  const Clock goal = mark(share);
  return clock_.step >= goal.step || clock_.time >= goal.time;
}

Task<> Simulation::advance_towards(double share, std::int64_t last_step) {
  Clock pause = mark(share);
  pause.step = std::min({pause.step, clock_.step + steps_a_moment_, last_step});
  const std::vector<Clock> clocks = co_await blocks_.run(&Block::advance, pause);
  clock_ = clocks.front();
}

Task<std::vector<Body>> Simulation::bodies() const {
  std::vector<Task<Block::State>> asked;
  asked.reserve(model_.blocks);
  for (int block = 0; block < model_.blocks; ++block) {
    asked.push_back(blocks_[block].ask<Block::Save>());
  }
  std::vector<Body> all;
  for (Task<Block::State>& answer : asked) {
    const Block::State state = co_await answer;
    all.insert(all.end(), state.bodies.begin(), state.bodies.end());
  }
  co_return all;
}

Task<Totals> Simulation::totals() const {
  const std::vector<Totals> parts = co_await blocks_.run(&Block::totals);
  Totals sum;
  for (const Totals& part : parts) sum += part;
  if (!std::isfinite(sum.energy())) {
    throw std::runtime_error(fmt::format(
        "step {}: the energy does not fit in a double; use smaller numbers, in larger units",
        clock_.step));
  }
  co_return sum;
}

}  // namespace nbody
