#include "actors/worlds.hpp"
#include "support/cases.hpp"
#include "support/files.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

constexpr double reach = 2;

struct Ball {
  Position at;
  Vector velocity;
  Vector force;
  double charge = 1;
};

/// It has a jump at the reach, so that a pair that is missed there shows.
constexpr auto soft = [](double r2) { return PairTerms{2 / (1 + r2), -std::log(1 + r2)}; };
constexpr auto smooth = [](double r2) {
  const double overlap = 1 - (r2 / (reach * reach));
  return PairTerms{6 * overlap * overlap / (reach * reach), overlap * overlap * overlap};
};
constexpr auto charged = [](const Pair<Ball>& pair) {
  const PairTerms terms = soft(dot(pair.way, pair.way));
  const double product = pair.first.charge * pair.second.charge;
  return PairTerms{product * terms.force_over_r, product * terms.energy};
};

struct Scatter {
  Ball operator()(Index number, Agent& me) const {
    Ball ball{.at = me.random_position(), .charge = has_charges ? me.rng().uniform(-1, 1) : 1};
    for (int axis = 0; axis < me.space().dimensions(); ++axis) {
      ball.at[axis] *= share;
      ball.velocity[axis] = me.rng().normal(0, number == 0 ? speed_of_first : 1);
    }
    return ball;
  }

  bool has_charges = false;
  double speed_of_first = 1;
  double share = 1;
};

constexpr double dt = 0.02;
constexpr auto kick = [](Ball& ball) { ball.velocity += ball.force * (dt / 2); };
constexpr auto drift = [](Ball& ball, Agent& me) {
  ball.at += ball.velocity * dt;
  me.space().bounce(ball.at, ball.velocity);
};

template <class Law>
auto verlet(Law law) {
  return phases(each(kick), each(drift), pairs(&Ball::force, law), each(kick));
}

/// Adds up every pair and every image, and compares.
template <class Law>
Task<> check_forces(World<Ball> world, Law law) {
  const Space& space = world.space();
  const auto all = co_await world.read<Ball>();
  const PairTotals totals = co_await world.pair_totals<Ball>(law);
  Box images{{}, {1, 1, 1}};
  for (int axis = 0; axis < 3; ++axis) {
    if (space.is_periodic(axis)) images.begin[axis] = -1;
    if (space.is_periodic(axis)) images.end[axis] = 2;
  }
  PairTotals expected;
  double worst = 0;
  for (const auto& own : all) {
    Vector force;
    for_each_point(images, [&](Point image) {
      const Vector shift{image.x * space.size().x, image.y * space.size().y,
                         image.z * space.size().z};
      for (const auto& other : all) {
        const Vector way = other.second.at + shift - own.second.at;
        const double r2 = dot(way, way);
        if (r2 >= reach * reach || r2 == 0) continue;
        const double product = own.second.charge * other.second.charge;
        force -= way * (product * 2 / (1 + r2));
        expected.energy -= product * std::log(1 + r2) / 2;
        expected.virial += product * r2 / (1 + r2);
      }
    });
    worst = std::max(worst, length(force - own.second.force));
  }
  CHECK(worst < 1e-9);
  CHECK(totals.energy == Approx(expected.energy).epsilon(1e-11).margin(1e-9));
  CHECK(totals.virial == Approx(expected.virial).epsilon(1e-11).margin(1e-9));
}

template <class Law>
Task<> check_run(test::WorldShape shape, Law law, Scatter scatter) {
  constexpr std::size_t count = 120;
  const auto world =
      co_await spawn_world<Ball>(shape.space, {.reach = reach, .skin = 0.6, .tiles = shape.tiles});
  co_await world.add(count, scatter);
  for (int round = 0; round < 3; ++round) {
    co_await world.step(verlet(law), 4);
    co_await check_forces(world, law);
  }
  const std::size_t left = co_await world.template count<Ball>();
  CHECK(left == count);
}

TEST_CASE("pair forces are those of a sum over all pairs, in any space and tiling") {
  std::vector<test::WorldShape> shapes = test::some_shapes(false, 5, 36);
  shapes.push_back({Space::box({2.1, 3, 2}, Edge::periodic), {1, 1, 1}});
  shapes.push_back({Space::box({8.2, 8.2}, Edge::periodic), {2, 2}});
  int number = 0;
  for (const test::WorldShape& shape : shapes) {
    INFO(shape.text());
    // The first of some is so fast that it passes several tiles in a step.
    const Scatter scatter{number % 2 == 1, number % 5 == 0 ? 900.0 : 1.0};
    test::run_on(std::array{1, 2, 3, 5}[number++ / 2 % 4], [&] {
      return scatter.has_charges ? check_run(shape, charged, scatter)
                                 : check_run(shape, soft, scatter);
    });
  }
}

/// Balls on each other and on the edges of tiles, in a box whose sides may be anything from less
/// than the reach to a trillion times that.
struct AwkwardGas {
  explicit AwkwardGas(int seed) {
    Random random(seed, 2);
    const int dimensions = 1 + (seed % 3);
    Point counts;
    Position size;
    std::array<Edge, 3> edges{};
    for (int axis = 0; axis < dimensions; ++axis) {
      edges[axis] = static_cast<Edge>(random.below(4) % 3);
      counts[axis] = 1 + static_cast<int>(random.below(dimensions == 3 ? 2 : 4));
      const double least = counts[axis] > 1 ? 2.1 * reach : reach;
      const bool may_be_thin = counts[axis] == 1 && edges[axis] != Edge::periodic;
      const std::array sides{may_be_thin ? 1e-6 : least, least * random.uniform(1, 2),
                             least * std::pow(10, random.uniform(0, 11.5))};
      size[axis] = counts[axis] * sides[random.below(sides.size())];
    }
    space = Space::box(size, {edges[0], edges[1], edges[2]});
    const std::array skins{0.0, 0.3, 5.0};
    options = {.reach = reach,
               .skin = skins[random.below(skins.size())],
               .tiles = test::extent_of(counts, dimensions)};
    tiling = Tiling::of_space(size, *options.tiles,
                              {space.is_periodic(0), space.is_periodic(1), space.is_periodic(2)});
    const double far = random.chance(0.5) ? -1e3 : 1e14;
    for (const Position at : test::awkward_positions(tiling, reach, 40, random)) {
      Ball& ball = balls.emplace_back(Ball{at});
      for (int axis = 0; axis < dimensions; ++axis) {
        ball.velocity[axis] = random.normal(0, seed % 2 == 0 ? 1 : 100);
        if (edges[axis] == Edge::open && balls.size() % 4 == 0) ball.at[axis] += far;
      }
    }
  }

  Space space;
  WorldOptions options;
  Tiling tiling;
  std::vector<Ball> balls;
};

/// Whether a ball's force, and its count of others that `charge` holds, are those of trying every
/// pair. An image is rounded to the period's last digit, and so is given that much room.
bool has_met_all(const AwkwardGas& gas, const Ball& own, std::span<const Ball> all) {
  const std::vector<Vector> shifts = test::image_shifts(gas.tiling);
  const double rounding = 1e-12 + (1e-15 * length(shifts.front()));
  Vector force;
  double tolerance = 0;
  int surely_near = -1;
  int perhaps_near = -1;
  for (const Ball& other : all) {
    double nearest = HUGE_VAL;
    for (const Vector shift : shifts) {
      const Vector way = other.at - own.at + shift;
      nearest = std::min(nearest, length(way));
      if (length(way) < reach) force -= way * smooth(dot(way, way)).force_over_r;
      if (length(way) < reach + rounding) tolerance += 2 * rounding;
    }
    surely_near += nearest < reach - rounding ? 1 : 0;
    perhaps_near += nearest < reach + rounding ? 1 : 0;
  }
  return length(force - own.force) <= tolerance && own.charge >= surely_near &&
         own.charge <= perhaps_near;
}

/// Gives the hash of its end. Only one node is checked further, since the others have to agree.
Task<std::string> run_awkward(const AwkwardGas& gas) {
  const auto count_others = together(
      [](Ball& ball, Agent& me) { ball.charge = static_cast<double>(me.nearby<Ball>().size()); });
  const auto world = co_await spawn_world<Ball>(gas.space, gas.options);
  co_await world.add(gas.balls);
  co_await world.apply(pairs(&Ball::force, smooth));
  for (const int steps : {0, 3}) {
    co_await world.step(verlet(smooth), steps);
    co_await world.apply(count_others);
    if (node_count() > 1) continue;
    const auto rows = co_await world.read<Ball>();
    std::vector<Ball> balls;
    for (const auto& row : rows) {
      if (row.first == balls.size()) balls.push_back(row.second);
    }
    CHECK(rows.size() == gas.balls.size());
    CHECK(balls.size() == gas.balls.size());
    CHECK(
        std::ranges::all_of(balls, [&](const Ball& own) { return has_met_all(gas, own, balls); }));
  }
  co_return co_await world.state_hash();
}

TEST_CASE("awkward particles keep their ids, meet all in reach, and have the same bits anywhere") {
  for (int seed = 0; seed < test::cases(320); ++seed) {
    const AwkwardGas gas(seed);
    INFO("seed " << seed << ": " << gas.space.text() << " in " << gas.options.tiles->text());
    const auto hash_on = [&](int nodes) {
      return Runtime({.nodes = nodes, .transport = Transport::emulated_switch}).run([&] {
        return run_awkward(gas);
      });
    };
    const std::string alone = hash_on(1);
    CHECK(hash_on(std::array{2, 3, 5}[seed / 3 % 3]) == alone);
  }
}

Task<> check_long_rows() {
  constexpr int length = 70'000;
  const auto world =
      co_await spawn_world<Ball>(Space::box({1.9 * length, 10}, {Edge::periodic, Edge::walled}),
                                 {.reach = reach, .tiles = Extent(1, 1)});
  co_await world.add(2 * length, [](Index n, Agent&) {
    const Index column = n / 2;
    return Ball{{1.9 * static_cast<double>(column), n % 2 == 0 ? 1 : 2.5}};
  });
  const PairTotals totals = co_await world.pair_totals<Ball>(soft);
  CHECK(totals.energy ==
        Approx(-length * ((2 * std::log(1 + 3.61)) + std::log(1 + 2.25))).epsilon(1e-9));
}

TEST_CASE("neighbours are found that lie far apart in the lists' order") {
  test::run_on(1, check_long_rows);
}

Task<World<Ball>> gas_in_corner() {
  const auto world = co_await spawn_world<Ball>(
      Space::box({24, 18, 12}, {Edge::periodic, Edge::walled, Edge::periodic}),
      {.reach = reach, .tiles = Extent(4, 3, 1)});
  co_await world.add(400, Scatter{.share = 0.5});
  co_await world.apply(pairs(&Ball::force, smooth));
  co_return world;
}

Task<double> total_energy(World<Ball> world) {
  const PairTotals totals = co_await world.pair_totals<Ball>(smooth);
  co_return totals.energy +
      co_await world.reduce([](const Ball& ball) { return dot(ball.velocity, ball.velocity) / 2; },
                            sum);
}

Task<> check_gas(std::string& hash) {
  const World<Ball> world = co_await gas_in_corner();
  const double before = co_await total_energy(world);
  co_await world.step(verlet(smooth), 40);
  const double after = co_await total_energy(world);
  CHECK(after == Approx(before).epsilon(1e-3));
  const std::string own = co_await world.state_hash();
  if (hash.empty()) hash = own;
  CHECK(own == hash);
}

TEST_CASE("a gas keeps its energy, and has the same bits on any nodes", "[everywhere]") {
  std::string hash;
  test::run_everywhere([&] { return check_gas(hash); });
}

enum class Interruption { none, measured, saved, resumed };

Task<> interrupt_gas(Interruption how, std::filesystem::path folder, std::string& hash) {
  const World<Ball> world = co_await gas_in_corner();
  Checkpoint checkpoint("gas");
  checkpoint.add("gas", world);
  // It drifts last, so that a measurement may find the lists out of date.
  const auto step = phases(pairs(&Ball::force, smooth), each(kick), each(kick), each(drift));
  if (how == Interruption::resumed) co_await checkpoint.restore(folder);
  for (std::int64_t done = co_await world.steps_taken(); done < 12; ++done) {
    co_await world.step(step);
    if (how == Interruption::measured) co_await total_energy(world);
    if (how == Interruption::saved && done == 3) co_await checkpoint.save(folder);
  }
  hash = co_await world.state_hash();
}

TEST_CASE("measuring, saving and resuming change no bit of a gas") {
  const test::ScratchFolder folder;
  std::string unbroken;
  test::run_on(1, [&] { return interrupt_gas(Interruption::none, {}, unbroken); });
  int nodes = 0;
  for (const auto how : {Interruption::measured, Interruption::saved, Interruption::resumed}) {
    std::string hash;
    test::run_on(std::array{2, 3, 5}[nodes++],
                 [&] { return interrupt_gas(how, folder / "saved", hash); });
    CHECK(hash == unbroken);
  }
}

Task<> check_pair_faults() {
  const auto forces = pairs(&Ball::force, [](double r2) { return PairTerms{1 / r2}; });
  const auto small =
      co_await spawn_world<Ball>(Space::box({9, 1.5}, Edge::periodic), {.reach = reach});
  const auto refusal = co_await test::error_of<std::invalid_argument>(small.step(forces));
  CHECK_THAT(refusal.what(), Contains("more than the period along y"));

  const auto world =
      co_await spawn_world<Ball>(Space::box({9, 9}, Edge::periodic), {.reach = reach});
  const std::vector<Ball> balls{{{1, 1}}, {{5, 5}}, {{5, 5}}};
  co_await world.add(balls);
  const ActorError error = co_await test::error_of(world.step(forces));
  CHECK_THAT(error.what(), Contains("the force on Ball 1, at (5, 5, 0)"));
}

TEST_CASE("a reach beyond the period, and particles in one place, are errors") {
  test::run_on(2, check_pair_faults);
}

}  // namespace
