#include <orrery/gravity/simulation.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <utility>

#include <orrery/checkpoint.hpp>
#include <orrery/group.hpp>

#include "arrangement.hpp"
#include "block.hpp"

namespace orrery::gravity {
namespace {

/// Spawns the model's blocks, and sends each an equal run of the bodies that they do not share.
/// `order` is given the places of those that each answers for, block after block.
Task<Group<Block>> deal(std::span<const Body> bodies, Model model,
                        std::vector<std::uint32_t>& order) {
  const Gravity gravity = Gravity::of(bodies, model);
  const std::vector<Reference> references = references_for(bodies, model);
  const Vector drift = centre_of_mass(bodies).velocity;
  const auto primary = std::ranges::max_element(bodies, {}, &Body::mass) - bodies.begin();
  const std::size_t shared = shared_count(bodies, model);
  order = arrange(bodies, model);

  const Group<Block> blocks = co_await spawn_group<Block>(model.blocks, gravity);
  const auto first_of = [&](int block) {
    return order.begin() + shared + ((order.size() - shared) * block / model.blocks);
  };
  for (int block = 0; block < model.blocks; ++block) {
    const auto is_massive = [&](std::uint32_t place) { return bodies[place].mass > 0; };
    if (model.integrator == Integrator::block_hermite) {
      std::stable_partition(first_of(block), first_of(block + 1), is_massive);
    }
    Deal deal{.shared = shared,
              .places = {order.begin(), order.begin() + shared},
              .primary = static_cast<std::uint32_t>(primary),
              .drift = drift};
    deal.places.insert(deal.places.end(), first_of(block), first_of(block + 1));
    deal.bodies.reserve(deal.places.size());
    for (const std::uint32_t place : deal.places) {
      deal.bodies.push_back(bodies[place]);
      if (!references.empty()) deal.references.push_back(references[place]);
    }
    blocks[block].send(std::move(deal));
    co_await blocks[block].room();
  }
  co_return blocks;
}

/// A moment is reckoned from the work, not the wall clock, so that a run on the switch repeats.
std::int64_t steps_in_a_moment(std::span<const Body> bodies, const Model& model) {
  const auto count = static_cast<double>(bodies.size());
  const double massive = count - static_cast<double>(std::ranges::count(bodies, 0.0, &Body::mass));
  double work = (count + 30) * (model.uses_tree() ? 1000 : massive + 30);
  if (model.integrator == Integrator::gauss_legendre) work *= 20;
  if (model.integrator == Integrator::block_hermite) work *= 100;
  return std::max<std::int64_t>(1, std::llround(4e8 / (work + (2000 * std::pow(model.blocks, 2)))));
}

/// What the blocks give for their bodies, in the order of the input.
template <class Request, class Each>
Task<std::vector<Each>> gathered(Group<Block> blocks, std::span<const std::uint32_t> order) {
  std::vector<Each> all(order.size());
  auto place = order.begin();
  // A few at a time, so that the system is never held twice over.
  constexpr int at_once = 8;
  for (int first = 0; first < blocks.size(); first += at_once) {
    std::vector<Task<std::vector<Each>>> asked;
    for (int block = first; block < std::min(first + at_once, blocks.size()); ++block) {
      asked.push_back(blocks[block].template ask<Request>());
    }
    for (Task<std::vector<Each>>& answer : asked) {
      const std::vector<Each> some = co_await answer;
      for (const Each& each : some) all[*place++] = each;
    }
  }
  co_return all;
}

/// Unlike another array, this cannot grow to its saved size: a new block would have no bodies.
class BlocksPart final : public detail::checkpoint::ArrayPart {
 public:
  explicit BlocksPart(const Array<Block>& blocks)
      : ArrayPart(blocks.handle(), detail::checkpoint::Codec::of<Block>()) {}

  void check(detail::checkpoint::Decoder description) const override {
    description.begin_record();
    const auto saved = description.read<Index>();
    if (saved == size()) return;
    throw std::runtime_error(fmt::format("it was saved with {} blocks, not {}", saved, size()));
  }
};

}  // namespace

Totals& Totals::operator+=(const Totals& other) {
  return *this = {kinetic + other.kinetic, potential + other.potential, momentum + other.momentum,
                  angular_momentum + other.angular_momentum};
}

double energy_error(const Totals& initial, const Totals& now) {
  const double change = std::abs(now.energy() - initial.energy());
  const double scale = std::max(std::abs(initial.energy()), std::abs(initial.potential) / 100);
  return change == 0 ? 0 : change / scale;
}

struct Simulation::State {
  Task<std::vector<Block::Report>> run(Block::Errand errand, Clock pause = {}) const {
    return blocks.run(&Block::run, errand, pause);
  }

  /// Throws for the earliest incident that has ruined a block.
  void take(const std::vector<Block::Report>& reports) {
    clock = reports.front().clock;
    is_about_to_land = reports.front().is_about_to_land;
    has_landed = reports.front().has_landed;
    std::optional<Incident> ruin;
    for (const Block::Report& report : reports) {
      if (report.roughest.size > roughest.size) roughest = report.roughest;
      if (!report.is_ruined) continue;
      if (!ruin || report.ruin.clock.step < ruin->clock.step) ruin = report.ruin;
    }
    if (ruin) throw ruin_by(*ruin);
  }

  /// The energy is summed at ever longer intervals, which no pause of the caller's can move.
  std::int64_t next_energy_check() const {
    const std::int64_t passed = std::max({clock.step, steps_a_moment, std::int64_t{127}});
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(passed) + 1));
  }

  Group<Block> blocks;
  std::vector<std::uint32_t> order;
  Model model;
  std::int64_t steps_a_moment = 1;
  Clock clock;
  Totals initial;

  bool is_about_to_land = false;
  bool has_landed = false;
  std::int64_t steps_seen = 0;  ///< Fewer than the clock's, if the state was restored.
  Incident roughest;
  Stepping stepping;
  Totals latest;
  std::int64_t latest_step = -1;
};

Task<Simulation> Simulation::start(std::span<const Body> bodies, Model model) {
  const Simulation simulation = co_await blank(bodies, model);
  State& state = *simulation.state_;
  const std::vector<Block::Report> reports = co_await state.run(Block::Errand::start);
  state.take(reports);
  state.initial = co_await simulation.totals();
  co_return simulation;
}

Task<Simulation> Simulation::blank(std::span<const Body> bodies, Model model) {
  auto state = std::make_shared<State>();
  state->model = settled(bodies, model);
  if (const int most = most_blocks(node_count()); state->model.blocks > most) {
    throw std::invalid_argument(fmt::format("a simulation needs from 1 to {} blocks", most));
  }
  state->steps_a_moment = steps_in_a_moment(bodies, state->model);
  state->blocks = co_await deal(bodies, state->model, state->order);
  co_return Simulation(std::move(state));
}

const Clock& Simulation::clock() const { return state_->clock; }
const Simulation::Stepping& Simulation::stepping() const { return state_->stepping; }
const Totals& Simulation::initial_totals() const { return state_->initial; }
bool Simulation::is_about_to_land() const { return state_->is_about_to_land; }
bool Simulation::has_landed() const { return state_->has_landed; }

Task<> Simulation::destroy() const { return state_->blocks.destroy(); }

void Simulation::add_to(Checkpoint& checkpoint, const std::string& name) {
  const std::string prefix = name.empty() ? "" : name + "'s ";
  checkpoint.add_part(prefix + "blocks", std::make_shared<BlocksPart>(state_->blocks.members()));
  checkpoint.add_variable(prefix + "clock", state_->clock);
  checkpoint.add_variable(prefix + "initial totals", state_->initial);
}

void Simulation::check_restored() const {
  const Model& model = state_->model;
  const auto [step, time] = clock();
  const auto refusal = [&, at = time](const std::string& cause) {
    return CheckpointError(fmt::format("the checkpoint is at time {}, {}", at, cause));
  };
  if (!is_reachable(clock())) throw refusal(fmt::format("after step {}, which cannot be", step));
  if (time != 0 && (time < 0) != model.runs_backwards()) {
    throw refusal("but this run goes the other way");
  }
  if (step > model.end.step) {
    throw refusal(fmt::format("after step {}, but this run ends at step {}", step, model.end.step));
  }
  if (std::abs(time) > std::abs(model.end.time) * (1 + time_slack)) {
    throw refusal(fmt::format("but this run ends at {}", model.end.time));
  }
  const double whole = static_cast<double>(step) * model.dt;
  const bool was_cut = model.dt != 0 && std::abs(whole) > std::abs(time) * (1 + time_slack);
  if (was_cut && time != model.end.time) {
    throw refusal("after a step that was cut short to end there, so it cannot be carried on");
  }
}

double Simulation::progress() const {
  if (has_reached(1)) return 1;
  const Clock end = state_->model.end;
  return std::max(static_cast<double>(clock().step) / static_cast<double>(end.step),
                  std::abs(clock().time / end.time));
}

Clock Simulation::mark(double share) const {
  Clock mark = state_->model.end;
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

bool Simulation::has_reached(double share) const { return clock().has_passed(mark(share)); }

Task<> Simulation::finish() {
  do {
    co_await advance_towards(1);
  } while (!has_reached(1));
}

Task<> Simulation::advance_towards(double share, std::int64_t last_step) {
  State& state = *state_;
  const std::int64_t before = clock().step;
  if (before != state.steps_seen) check_restored();
  const std::int64_t energy_check = state.next_energy_check();
  if (!has_reached(1)) {
    Clock pause = mark(share);
    pause.step = std::min({pause.step, before + state.steps_a_moment, energy_check, last_step});

    const auto wall_start = std::chrono::steady_clock::now();
    const Duration runtime_start = now();
    const std::vector<Block::Report> reports = co_await state.run(Block::Errand::advance, pause);
    state.stepping.runtime += now() - runtime_start;
    state.stepping.wall += std::chrono::steady_clock::now() - wall_start;
    state.take(reports);
    state.steps_seen += clock().step - before;
  }
  // In a close pass the energy strays and comes back, so on the way only a gross error counts.
  if (has_reached(1)) {
    co_await check_energy(state.model.max_energy_error);
  } else if (clock().step == energy_check) {
    co_await check_energy(std::max(1.0, 100 * state.model.max_energy_error));
  }
}

Task<> Simulation::check_energy(double limit) const {
  const Totals present = co_await totals();
  const double error = energy_error(state_->initial, present);
  if (error <= limit || state_->model.added_force) co_return;
  throw ruin_by_energy(error, clock(), state_->roughest, clock().step - state_->steps_seen);
}

Task<std::vector<Body>> Simulation::bodies() const {
  return gathered<Block::GiveBodies, Body>(state_->blocks, state_->order);
}

Task<std::vector<Field>> Simulation::field() const {
  co_await state_->run(Block::Errand::find_field);
  co_return co_await gathered<Block::GiveField, Field>(state_->blocks, state_->order);
}

Task<double> Simulation::force_error() const {
  const std::vector<Block::Report> reports = co_await state_->run(Block::Errand::check_forces);
  co_return reports.front().force_error;
}

Task<Totals> Simulation::totals() const {
  State& state = *state_;
  if (state.latest_step == clock().step) co_return state.latest;
  const std::vector<Block::Report> reports = co_await state.run(Block::Errand::sum_totals);
  Totals sum;
  for (const Block::Report& report : reports) sum += report.totals;
  if (!std::isfinite(sum.energy())) {
    throw std::runtime_error(fmt::format(
        "step {}: the energy does not fit in a double; use smaller numbers, in larger units",
        clock().step));
  }
  state.latest = sum;
  state.latest_step = clock().step;
  co_return sum;
}

}  // namespace orrery::gravity
