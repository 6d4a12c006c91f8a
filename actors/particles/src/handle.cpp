#include <orrery/io/state_hash.hpp>
#include <orrery/net/detail/memory.hpp>

#include <fmt/format.h>

#include <numeric>
#include <stdexcept>

#include "tile.hpp"

namespace orrery::detail::particles {

/// Takes the orders of one node's events.
class OrderDesk {
 public:
  void open() {
    orders_.clear();  // Those of a run that has failed.
    is_open_ = true;
  }
  void add(Order order) {
    if (!is_open_) {
      throw std::logic_error("an event gives a world an order, so run it by `world.follow`");
    }
    orders_.push_back(std::move(order));
  }
  std::vector<Order> close() {
    is_open_ = false;
    return std::exchange(orders_, {});
  }

 private:
  bool is_open_ = false;
  std::vector<Order> orders_;
};

namespace {

Plan plan_of(const Handle& world) { return Plan::of(world.space, world.options); }

void check_memory(Index count, std::size_t size) {
  constexpr std::size_t id_and_mark = 9;
  const double share_here = 1.0 * current_endpoint().nodes_on_host() / node_count();
  const double needed =
      share_here * static_cast<double>(count) * static_cast<double>(size + id_and_mark);
  const auto usable = static_cast<double>(net::detail::usable_memory());
  if (needed <= usable) return;
  throw std::invalid_argument(
      fmt::format("{} agents need {:.3g} GB on this host, where the job may use {:.3g} GB", count,
                  needed / 1e9, usable / 1e9));
}

/// A pair has to meet in a tile or with the next, which across a periodic face may be the same.
void check_pairs(const Handle& world) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!world.space.is_periodic(axis) || world.options.reach <= world.space.size()[axis]) continue;
    throw std::invalid_argument(
        fmt::format("the reach of pair forces, {}, is more than the period along {}, {}",
                    world.options.reach, "xyz"[axis], world.space.size()[axis]));
  }
}

void check_phases(const Handle& world, std::span<const AnyPhase> phases) {
  for (const AnyPhase& phase : phases) {
    const auto* const acts = std::get_if<ActPhase>(&phase.work);
    if (acts == nullptr) {
      check_pairs(world);
    } else if (acts->ground) {
      GroundWindow::check(plan_of(world), acts->ground->extent);
    }
  }
}

}  // namespace

Task<Handle> spawn_tiles(Space space, WorldOptions options, std::vector<Kind> kinds) {
  Plan plan = Plan::of(space, options);
  for (const Kind& kind : kinds) {
    if (kind.is_on_grid == space.is_grid()) continue;
    throw std::invalid_argument(fmt::format("in {}, the member `at` of {} has to be a {}",
                                            space.text(), name_of(kind.make.get()()->type()),
                                            space.is_grid() ? "Point" : "Position"));
  }
  plan.balances = options.balance && node_count() > 1 && !plan.is_one_tile();
  Task<Array<OrderDesk>> opening = spawn_array<OrderDesk>(node_count());
  Task<Domain<Tile>> spawning = domain_when_spawned(
      spawn_group<Tile>(tile_count_of(plan.tiling), plan, kinds), plan.tiling, plan.balances);
  const Domain<Tile> domain = co_await spawning;
  const Array<OrderDesk> desks = co_await opening;
  co_return Handle{domain, desks, space, options};
}

Task<> destroy_tiles(Handle world) {
  co_await world.desks.destroy();
  co_await world.domain.destroy();
}

void add_to(Checkpoint& checkpoint, const std::string& name, const Handle& world) {
  const Plan plan = plan_of(world);
  checkpoint.require("the space of " + name, plan.space.text());
  checkpoint.require("the reach of " + name, fmt::format("{}", plan.reach));
  checkpoint.require("the skin of " + name, fmt::format("{}", plan.skin));
  checkpoint.require("the seed of " + name, std::to_string(plan.seed));
  checkpoint.add(name, world.domain);
}

Task<std::uint64_t> add(Handle world, std::size_t kind, std::size_t size, Index count,
                        PackedKernel<MakeKernel> make) {
  constexpr Index surely_fits = 100'000;  // Asking for the memory takes longer than making a few.
  if (count > surely_fits) check_memory(count, size);
  const std::vector<std::uint64_t> first =
      co_await world.domain.run(&Tile::make, kind, count, make);
  co_return first[0];
}

Task<std::uint64_t> add(Handle world, std::size_t kind, std::unique_ptr<Population> agents) {
  const Plan plan = plan_of(world);
  const Places places = agents->places();
  std::vector<std::vector<Row>> by_tile(plan.tiling.tile_count());
  for (Row row = 0; row < agents->size(); ++row) {
    const Position at = plan.space.wrapped(places[row]);
    if (!plan.space.holds(at)) {
      throw std::out_of_range(fmt::format("the {} at index {} {}", name_of(agents->type()), row,
                                          objection_to(plan.space, places[row])));
    }
    if (plan.space.is_grid()) {
      places.as<Point>(row) = place_from<Point>(at);
    } else {
      places.as<Position>(row) = at;
    }
    by_tile[plan.owner_of(at)].push_back(row);
  }

  const Index count = agents->size();
  const std::vector<std::uint64_t> first = co_await world.domain.run(&Tile::reserve_ids, count);
  std::iota(agents->ids.begin(), agents->ids.end(), first[0]);
  agents->marks.resize(count);
  for (Index tile = 0; tile < by_tile.size(); ++tile) {
    if (by_tile[tile].empty()) continue;
    const Party party = agents->copy(by_tile[tile]);
    co_await world.domain.tiles()[tile].ask<Tile::Receive>(kind, party);
  }
  co_return first[0];
}

Task<> step(Handle world, std::vector<AnyPhase> phases, std::int64_t steps) {
  if (steps < 0) throw std::invalid_argument(fmt::format("a world cannot take {} steps", steps));
  check_phases(world, phases);
  while (steps > 0) {
    const std::optional<std::int64_t> most = steps;
    const std::vector<Tile::Progress> progress =
        co_await world.domain.run(&Tile::step, phases, most);
    steps -= progress[0].steps;
    if (progress[0].wants_balancing) co_await world.domain.balance();
  }
}

Task<> apply(Handle world, std::vector<AnyPhase> phases) {
  check_phases(world, phases);
  const std::optional<std::int64_t> no_steps;
  co_await world.domain.run(&Tile::step, phases, no_steps);
}

Task<std::int64_t> steps_taken(Handle world) {
  return world.domain.tiles().reduce(&Tile::steps_taken, maximum);
}

void place_order(const Handle& world, Order order) {
  order.array = current_context().actor.host;
  static_cast<OrderDesk*>(shard_of(world.desks.handle().id).at(0))->add(std::move(order));
}

Task<> follow(Handle world, std::function<Task<>()> run) {
  co_await world.desks.for_each(&OrderDesk::open);
  co_await run();
  std::vector<Order> orders = co_await world.desks.reduce(&OrderDesk::close, Concatenate{});
  if (orders.empty()) co_return;
  // Those of one element are in the order in which it gave them.
  std::ranges::stable_sort(orders, {}, [](const Order& order) {
    return std::tuple(order.time, order.array, order.sender);
  });
  co_await world.domain.run(&Tile::obey, orders);
}

Task<std::size_t> count(Handle world, std::size_t kind) {
  return world.domain.tiles().reduce(&Tile::count, sum, kind);
}

Task<std::vector<Packed>> survey(Handle world, std::size_t kind,
                                 const PackedKernel<SurveyKernel>& look) {
  return world.domain.tiles().reduce(&Tile::survey, Concatenate{}, kind, look);
}

Task<PairTotals> pair_totals(Handle world, std::size_t kind, PairPhase law) {
  check_pairs(world);
  const std::vector<PairTotals> tiles = co_await world.domain.run(&Tile::pair_totals, kind, law);
  PairTotals all;
  for (const PairTotals& tile : tiles) {
    all.energy += tile.energy;
    all.virial += tile.virial;
  }
  co_return all;
}

Task<> gather(Handle world, std::size_t kind, Population& into) {
  std::vector<Party> parties =
      co_await world.domain.tiles().reduce(&Tile::copy, Concatenate{}, kind);
  for (Party& party : parties) into.add(std::move(party));
  into.reorder(order_of(into.ids));
}

Task<std::string> state_hash(Handle world) {
  const std::string tiles = co_await world.domain.tiles().reduce(&Tile::state_hash, std::plus<>());
  io::StateHash hash;
  hash.add(std::as_bytes(std::span(tiles)));
  co_return hash.text();
}

}  // namespace orrery::detail::particles
