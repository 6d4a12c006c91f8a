#include "actors/checkpoint_world.hpp"

#include <fmt/format.h>

namespace world {
namespace {

namespace fs = std::filesystem;

Assortment assortment() {
  return {true,
          '\xe9',
          Mood::low,
          {0, 23, 24, -24, -25, 255, 256, 65536, 1LL << 32, INT64_MAX, INT64_MIN},
          UINT64_MAX,
          1e-42F,
          std::string("a\0\xff", 3),
          7,
          std::nullopt,
          "held",
          {{"flags", {true, false}}, {"none", {}}},
          {{3, 1}, {-1, 2}},
          {1, -2},
          std::chrono::milliseconds(1500)};
}

struct Stir {
  Cell operator()(const orrery::View<Cell, int>& cell) const {
    const std::uint64_t sum = cell(0, 1).small + (3 * cell(1, 0).small) + cell.terrain();
    orrery::Random random(1, cell.position().x + (9 * cell.position().y), cell.step());
    return {static_cast<std::uint8_t>(sum + random()), cell(-1, 0).odd};
  }
};

Task<std::string> unbroken() {
  World world = co_await World::make();
  co_await world.first_half();
  co_return co_await world.second_half();
}

}  // namespace

Task<World> World::make() {
  const auto traders = co_await orrery::spawn_array<Trader>(Trader::count);
  const auto relays = co_await orrery::spawn_array<Relay>(orrery::Layout::cyclic(7));
  const auto field = co_await orrery::spawn_lattice<Cell, int>(
      {9, 7}, orrery::Neighbourhood::von_neumann(), orrery::periodic);
  co_return World{traders, {traders, {.lookahead = 1, .seed = 3}}, relays, field};
}

Checkpoint World::checkpoint() {
  Checkpoint all("world");
  all.require("weather", "fine");
  all.add<Tick, Gift, Leave>("traders", days);
  all.add("relays", relays);
  all.add("field", field);
  all.add_variable("values", values);
  return all;
}

Task<> World::first_half() {
  values = assortment();
  days.schedule_all(0, Tick{});
  days.schedule(2, 4, Leave{});
  days.schedule(7, 5, Leave{});
  co_await days.migrate(4, orrery::node_count() - 1);
  co_await days.run_until(5);
  co_await days.migrate(0, orrery::node_count() - 1);
  const Gift gift{odd_double(0), {1, 2}};
  days.schedule(6, 1, gift);
  days.schedule_all(6, gift);

  co_await field.fill([](orrery::Point at) { return Cell{1, odd_double(at.x + at.y)}; });
  co_await field.terrain().fill([](orrery::Point at) { return at.x * at.y; });
  co_await field.step(Stir{}, 3);

  co_await relays.grow(3);
  co_await relays.for_each(&Relay::link);
  relays[8].stop();
  relays[9].send(Nudge{30});
}

Task<std::string> World::second_half() {
  const Gift gift{odd_double(1), {}};
  days.schedule(6, 1, gift);
  const orrery::TimelineReport report = co_await days.run_until(12);
  co_await field.step(Stir{}, 4);
  relays[7].send(Nudge{30});
  co_await orrery::quiescence();
  const std::uint64_t traded = co_await traders.reduce(&Trader::hash, std::plus<>());
  const std::uint64_t relayed = co_await relays.reduce(&Relay::hash, std::plus<>());
  const std::string stirred = co_await field.state_hash();
  co_return fmt::format("{} {} {:x} {:x} {} {}", report.events, report.dropped, traded, relayed,
                        stirred, values == assortment());
}

Task<std::string> saving(fs::path directory) {
  World world = co_await World::make();
  co_await world.first_half();
  co_await world.checkpoint().save(directory);
  co_return co_await world.second_half();
}

Task<std::string> resumed(fs::path directory) {
  World world = co_await World::make();
  world.days.schedule(1, 0, Leave{});  // The saved events take its place.
  try {
    co_await world.checkpoint().restore(directory);
  } catch (const orrery::CheckpointError& error) {
    co_return error.what();
  }
  co_return co_await world.second_half();
}

std::string run(Task<std::string> (*root)(fs::path), const fs::path& directory, int nodes,
                Transport transport) {
  return orrery::Runtime({.nodes = nodes, .transport = transport}).run([&] {
    return root(directory);
  });
}

std::string expected() { return orrery::Runtime().run(unbroken); }

std::vector<std::string> names_in(const fs::path& directory) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(directory)) {
    if (entry.path().filename() != ".orrery-lock") names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace world
