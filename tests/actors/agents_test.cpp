#include <orrery/lattice.hpp>
#include <orrery/timeline.hpp>

#include <set>

#include "actors/worlds.hpp"
#include "support/files.hpp"

namespace {

using namespace orrery;
using Catch::Contains;
using orrery::detail::particles::place_from;
using orrery::detail::particles::position_of;

constexpr int sight = 2;

/// It notes whom it sees, and then takes a step of up to its sight.
template <class At>
struct Watcher {
  At at;
  At before;
  int turns = 0;
  std::vector<std::uint64_t> seen;
  bool is_rare = false;
  bool is_common = false;

  static Watcher anywhere(Index number, Agent& me) {
    Position at = me.random_position();
    for (int axis = 0; axis < 3; ++axis) {
      // In a large space they crowd in the corners.
      const double size = me.space().size()[axis];
      if (size > 1000) at[axis] = at[axis] < size / 2 ? at[axis] / 500 : size - (at[axis] / 1000);
      if (me.space().edge(axis) == Edge::open) at[axis] = (1.5 * at[axis]) - 3;
    }
    return {.at = place_from<At>(at), .is_rare = number % 20 == 0, .is_common = number % 3 != 0};
  }

  /// A test has to pick just those that a loop over all would, in the same order.
  void check_tests(Agent& me) const {
    const auto check = [&](const auto& test, double radius) {
      auto wanted = me.nearby<Watcher>(radius) | std::views::filter(test);
      const auto address = [](const Watcher& other) { return &other; };
      if (std::ranges::equal(me.nearby<Watcher>(radius, test), wanted, {}, address, address))
        return;
      throw std::logic_error("a test has picked others");
    };
    check(&Watcher::is_rare, sight);
    check(&Watcher::is_rare, sight / 2.0);
    check(&Watcher::is_common, sight);
    check([](const Watcher& other) { return other.turns % 2 == 1; }, sight);
    check([this](const Watcher& other) { return other.is_common == is_common; }, sight);
  }

  void look(Agent& me) {
    check_tests(me);
    seen.clear();
    for (const Watcher& other : me.nearby<Watcher>()) seen.push_back(me.id_of(other));
    ++turns;
    before = at;
    Vector way;
    for (int axis = 0; axis < me.space().dimensions(); ++axis)
      way[axis] = me.rng().uniform(-sight, sight);
    const At next = at + place_from<At>(way);
    if (me.space().holds(me.space().wrapped(position_of(next)))) at = next;
  }
};

template <class At>
bool is_in_sight(const Space& space, At from, At to) {
  const Vector way = test::nearest_way(space, position_of(from), position_of(to));
  if (!space.is_grid()) return length(way) <= sight;
  return std::max({std::abs(way.x), std::abs(way.y), std::abs(way.z)}) <= sight;
}

/// Together, each sees the others where they were. In turn, of any two the later sees the earlier
/// where it has gone.
template <class At>
Task<> check_sightings(test::WorldShape shape, bool take_turns) {
  using T = Watcher<At>;
  constexpr Index count = 150;
  const auto world = co_await spawn_world<T>(shape.space, {.reach = sight, .tiles = shape.tiles});
  co_await world.add(count, &T::anywhere);
  const Phase<T> phase = take_turns ? in_turn(&T::look) : together(&T::look);
  co_await world.step(phase, 3);

  const auto all = co_await world.template read<T>();
  REQUIRE(all.size() == count);
  int faults = 0;
  for (const auto& [a, first] : all) {
    faults += first.turns != 3 || std::ranges::count(first.seen, a) != 0 ? 1 : 0;
    for (const auto& [b, second] : std::span(all).first(a)) {
      const auto explains = [&, a = a, b = b, &first = first, &second = second](At a_was,
                                                                                At b_was) {
        return std::ranges::count(first.seen, b) == is_in_sight(shape.space, first.before, b_was) &&
               std::ranges::count(second.seen, a) == is_in_sight(shape.space, second.before, a_was);
      };
      const bool fits = take_turns
                            ? explains(first.at, second.before) || explains(first.before, second.at)
                            : explains(first.before, second.before);
      faults += fits ? 0 : 1;
    }
  }
  CHECK(faults == 0);
}

/// It counts the others in its cell, and then jumps between two distant ones.
struct Commuter {
  Point at;
  int seen = -1;

  void travel(Agent& me) {
    // Some have left before anybody looks.
    if (me.id() % 2 == 0) seen = static_cast<int>(me.nearby<Commuter>(0).size());
    if (me.id() != 0) at.x = (at.x + 20) % 40;
  }
};

Task<> check_jumps(Extent tiles, std::uint64_t seed) {
  const auto world = co_await spawn_world<Commuter>(Space::grid({40, 10}, Edge::periodic),
                                                    {.seed = seed, .tiles = tiles});
  co_await world.add(20, [](Index number, Agent&) { return Commuter{{number < 10 ? 5 : 25, 2}}; });
  co_await world.step(in_turn(&Commuter::travel));
  const auto all = co_await world.read<Commuter>();
  REQUIRE(all.size() == 20);
  for (const auto& [id, one] : all) {
    CHECK(one.at == Point{id == 0 || id >= 10 ? 5 : 25, 2});
    CHECK(one.seen == (id % 2 == 0 ? 9 : -1));
  }
}

TEST_CASE("an agent that jumps to a distant tile is seen where it was until the phase ends") {
  for (const int nodes : {1, 2, 3, 5}) {
    for (const Extent tiles : {Extent(2, 1), Extent(4, 2), Extent(5, 1)}) {
      test::run_on(nodes, [&] { return check_jumps(tiles, nodes); });
    }
  }
}

TEST_CASE("agents see just those within reach, in any space and tiling") {
  const bool take_turns = GENERATE(false, true);
  const bool on_grid = GENERATE(false, true);
  std::vector<test::WorldShape> shapes = test::some_shapes(on_grid, 5, 36);
  for (const Edge edge : {Edge::periodic, Edge::walled, Edge::open}) {
    shapes.push_back(
        {on_grid ? Space::grid({9001, 7000}, edge) : Space::box({9001, 7000}, edge), {1, 2}});
  }
  int number = 0;
  for (const test::WorldShape& shape : shapes) {
    INFO(shape.text() << (take_turns ? ", in turn" : ", together"));
    test::run_on(std::array{1, 2, 3, 5}[number++ % 4], [&] {
      return on_grid ? check_sightings<Point>(shape, take_turns)
                     : check_sightings<Position>(shape, take_turns);
    });
  }
}

// An economy in which nothing may be lost: grain passes from cells to mice, their young and cats.

struct Mouse {
  Point at;
  std::int64_t grain = 0;

  void live(Agent& me) {
    grain += std::exchange(me.change_cell<int>(me.rng().pick(me.cells_around())), 0);
    if (const auto others = me.nearby<Mouse>(1); others && grain > 0) {
      ++me.change(me.rng().pick(others)).grain;
      --grain;
    }
    if (grain >= 8) me.give_birth(Mouse{me.random_cell(), (grain -= 4, 4)});
    at = me.rng().pick(me.cells_around());
    if (me.rng().chance(0.05)) me.move_to_empty_cell();
  }
};

struct Cat {
  Point at;
  std::int64_t grain = 0;

  void live(Agent& me) { at = me.rng().chance(0.1) ? me.random_cell() : at; }
  void hunt(Agent& me) {
    at = me.rng().pick(me.cells_around());
    if (const auto prey = me.nearby<Mouse>(0)) {
      const Mouse& mouse = me.rng().pick(prey);
      grain += mouse.grain;
      me.kill(mouse);
    }
    if (grain > 10) me.change_cell<int>() += static_cast<int>(std::exchange(grain, 0));
  }
};

struct Barn {
  static Task<Barn> make(std::uint64_t seed = 1) {
    const auto floor = co_await spawn_lattice<int>({41, 30}, Neighbourhood::moore());
    co_await floor.fill([](Point) { return 2; });
    const auto world =
        co_await spawn_world<Mouse, Cat>(Space::grid({41, 30}, {Edge::periodic, Edge::walled}),
                                         {.seed = seed, .tiles = Extent(5, 3)});
    co_await world.add(200, [](Index, Agent& me) { return Mouse{me.random_cell()}; });
    co_await world.add(40, [](Index, Agent& me) { return Cat{me.random_cell()}; });
    co_return Barn{floor, world};
  }

  Task<> run(std::int64_t steps) const {
    return world.step(
        phases(in_turn(&Mouse::live, floor), in_turn(&Cat::hunt, floor), each(&Cat::live)), steps);
  }
  Task<std::string> hash() const {
    const std::string agents = co_await world.state_hash();
    co_return agents + co_await floor.state_hash();
  }
  Checkpoint checkpoint() const {
    Checkpoint all("barn");
    all.add("floor", floor);
    all.add("world", world);
    return all;
  }

  Lattice<int> floor;
  World<Mouse, Cat> world;
};

Task<> check_barn(std::string& hash) {
  const Barn barn = co_await Barn::make();
  co_await barn.run(12);
  std::int64_t grain = co_await barn.floor.reduce(std::identity{}, sum);
  CHECK(grain < 2 * 41 * 30 / 2);
  grain += co_await barn.world.reduce(&Mouse::grain, sum);
  grain += co_await barn.world.reduce(&Cat::grain, sum);
  CHECK(grain == 2 * 41 * 30);

  std::set<std::uint64_t> ids;
  const auto mice = co_await barn.world.read<Mouse>();
  const auto cats = co_await barn.world.read<Cat>();
  for (const auto& mouse : mice) ids.insert(mouse.first);
  for (const auto& cat : cats) ids.insert(cat.first);
  CHECK(ids.size() == mice.size() + 40);
  CHECK(*ids.rbegin() >= 240);
  const std::uint64_t later = co_await barn.world.add(std::vector<Cat>());
  CHECK(later > *ids.rbegin());

  const std::string own = co_await barn.hash();
  if (hash.empty()) hash = own;
  CHECK(own == hash);
}

TEST_CASE("agents that eat, breed and move lose nothing, and have the same bits on any nodes",
          "[everywhere]") {
  std::string hash;
  test::run_everywhere([&] { return check_barn(hash); });
}

Task<> run_barn(std::filesystem::path folder, bool resumes, std::string& hash) {
  const Barn barn = co_await Barn::make();
  const Checkpoint checkpoint = barn.checkpoint();
  if (resumes) {
    co_await checkpoint.restore(folder);
    for (int step = 0; step < 6; ++step) co_await barn.run(1);
  } else {
    co_await barn.run(5);
    co_await checkpoint.save(folder);
    co_await barn.run(6);
  }
  const std::int64_t steps = co_await barn.world.steps_taken();
  CHECK(steps == 11);
  hash = co_await barn.hash();
}

Task<> restore_with_other_seed(std::filesystem::path folder) {
  const Barn barn = co_await Barn::make(2);
  const Checkpoint checkpoint = barn.checkpoint();
  const auto error = co_await test::error_of<CheckpointError>(checkpoint.restore(folder));
  CHECK_THAT(error.what(), Contains("the seed of world"));
}

TEST_CASE("a world resumes on other nodes to the same bits") {
  const test::ScratchFolder folder;
  std::string unbroken;
  test::run_on(2, [&] { return run_barn(folder / "saved", false, unbroken); });
  for (const int nodes : {1, 3, 5}) {
    std::string resumed;
    test::run_on(nodes, [&] { return run_barn(folder / "saved", true, resumed); });
    CHECK(resumed == unbroken);
  }
  test::run_on(1, [&] { return restore_with_other_seed(folder / "saved"); });
}

struct Tenant {
  Point at;
  bool is_fixed = false;

  static Tenant homeless(Index /*number*/, Agent& me) {
    me.move_to_empty_cell();
    return {};
  }
  void move(Agent& me) const {
    if (!is_fixed) me.move_to_empty_cell();
  }
  void shuffle_along(Agent& me) {
    if (const Point cell = me.rng().pick(me.cells_around()); me.is_empty(cell)) at = cell;
  }
};

Task<> check_claims() {
  constexpr int rounds = 600;
  const auto town =
      co_await spawn_world<Tenant>(Space::grid({9, 7}, Edge::periodic), {.tiles = Extent(3, 2)});
  const std::vector<Tenant> fixed{{{0, 0}, true}, {{4, 3}, true}, {{8, 6}, true}};
  co_await town.add(fixed);
  co_await town.add(50, &Tenant::homeless);
  std::array<int, 63> visits{};
  for (int round = 0; round <= rounds; ++round) {
    const Phase<Tenant> phase =
        round < rounds ? each(&Tenant::move) : in_turn(&Tenant::shuffle_along);
    co_await town.step(phase, round < rounds ? 1 : 20);
    const auto all = co_await town.read<Tenant>();
    std::set<int> cells;
    for (const auto& [id, tenant] : all) cells.insert(tenant.at.x + (9 * tenant.at.y));
    REQUIRE(cells.size() == 53);
    if (round < rounds) ++visits[all[10].second.at.x + (9 * all[10].second.at.y)];
  }
  // One tenant is equally often in each of the 60 free cells: chi-squared is 59, give or take 11.
  CHECK(visits[0] + visits[31] + visits[62] == 0);
  double chi2 = -3 * rounds / 60.0;
  for (const int count : visits) chi2 += std::pow(count - (rounds / 60.0), 2) / (rounds / 60.0);
  CHECK(chi2 == Approx(59).margin(35));

  co_await town.add(10, &Tenant::homeless);
  const ActorError full = co_await test::error_of(town.add(1, &Tenant::homeless));
  CHECK_THAT(full.what(), Contains("1 agents ask for an empty cell, but there are 0"));
}

TEST_CASE("claims give each agent an empty cell of its own, and each with the same chance") {
  test::run_on(1, check_claims);
}

/// Leaves a trace on a lattice that is finer than its tiles are wide.
struct Snail {
  Position at;
  int found = 0;

  void crawl(Agent& me) {
    ++me.change_cell<int>(at + Vector{0.9, -0.9});
    at += Vector{0.7, 0.4};
  }
};

Task<> check_trails() {
  const auto slime = co_await spawn_lattice<int>({37, 23}, Neighbourhood::moore());
  const Space space = Space::box({20, 15}, Edge::periodic);
  const auto garden = co_await spawn_world<Snail>(space, {.tiles = Extent(3, 2)});
  co_await garden.add(300, [](Index, Agent& me) { return Snail{me.random_position()}; });
  auto snails = co_await garden.read<Snail>();
  co_await garden.step(in_turn(&Snail::crawl, slime), 9);
  co_await garden.apply(each([](Snail& snail, Agent& me) { snail.found = me.cell<int>(); }, slime));

  const auto cell_at = [&](Position at) {
    at = space.wrapped(at);
    return static_cast<int>(at.x * 37 / 20) + (37 * static_cast<int>(at.y * 23 / 15));
  };
  std::vector<int> expected(std::size_t{37} * 23);
  for (auto& [id, snail] : snails) {
    for (int step = 0; step < 9; ++step, snail.at += Vector{0.7, 0.4})
      ++expected[cell_at(snail.at + Vector{0.9, -0.9})];
  }
  const std::vector<int> cells = co_await slime.read(Box::at({}, slime.extent()));
  CHECK(cells == expected);
  snails = co_await garden.read<Snail>();
  CHECK(std::ranges::all_of(
      snails, [&](auto& one) { return one.second.found == expected[cell_at(one.second.at)]; }));
}

TEST_CASE("agents in a box change a lattice of any resolution as a serial loop does") {
  for (const int nodes : {1, 2, 3, 5}) test::run_on(nodes, check_trails);
}

struct Patient {
  Position at;
  std::int64_t doses = 0;
};

struct Dose {
  void operator()(Patient& patient) const { patient.doses = (10 * patient.doses) + clinic; }

  std::int64_t clinic = 0;
};

struct Opening {};

struct Clinic {
  explicit Clinic(const World<Patient>& town) : town_(town) {}

  void on(Opening /*opening*/, Event<Clinic>& event) const {
    town_.order(event, 1, Dose{static_cast<std::int64_t>(event.index()) + 1});
    town_.order(event, 999, Dose{});
    town_.order_birth(event, Patient{{event.now(), 1}});
  }

 private:
  World<Patient> town_;
};

Task<> check_orders() {
  const auto town =
      co_await spawn_world<Patient>(Space::box({20, 20}, Edge::walled), {.tiles = Extent(2, 2)});
  co_await town.add(3, [](Index, Agent& me) { return Patient{me.random_position()}; });
  const auto clinics = co_await spawn_array<Clinic>(4, town);
  Timeline days(clinics, {.lookahead = 1});
  for (const auto& [time, clinic] :
       std::array<std::pair<double, Index>, 5>{{{2, 3}, {2, 1}, {1, 2}, {15, 0}, {19, 0}}}) {
    days.schedule(time, clinic, Opening{});
  }
  co_await town.follow(days, 16);
  const auto all = co_await town.read<Patient>();
  REQUIRE(all.size() == 7);
  CHECK(all[1].second.doses == 3241);
  const std::size_t late =
      co_await town.count([](const Patient& one) { return one.at == Position{15, 1}; });
  CHECK(late == 1);
  const ActorError unheard = co_await test::error_of(days.run());
  CHECK_THAT(unheard.what(), Contains("world.follow"));
}

TEST_CASE("a timeline's orders are carried out by their times and elements") {
  for (const int nodes : {1, 2, 3, 5}) test::run_on(nodes, check_orders);
}

TEST_CASE("an agent's random numbers are those of SplitMix64") {
  AgentRandom random(1234567, 0);
  CHECK(random() == 6457827717110365317U);
  CHECK(random() == 3203168211198807973U);
}

}  // namespace
