#include "lattices.hpp"

namespace {

using namespace orrery;
using Catch::Contains;
using test::mix;
using test::Shape;

/// The state is narrower than a message, so that a proxel has padding.
template <std::size_t Neighbours>
using Gossip = Proxel<std::uint16_t, std::uint64_t, Neighbours>;

template <std::size_t Neighbours>
Gossip<Neighbours> first_proxel(Point at) {
  Gossip<Neighbours> proxel{static_cast<std::uint16_t>(mix(1, at))};
  for (std::size_t i = 0; i < Neighbours; ++i) proxel.from[i] = mix(i, at);
  return proxel;
}

/// Depends on all that an inbox shows.
struct Scramble {
  template <std::size_t Neighbours>
  std::uint64_t message(const Inbox<std::uint16_t, std::uint64_t, Neighbours>& inbox) const {
    std::uint64_t digest = mix(mix(inbox.random()(), inbox.position()), inbox.addressee());
    digest = mix(mix(digest, inbox.state()), inbox.step());
    for (std::size_t i = 0; i < Neighbours - 1; ++i) {
      digest = mix(mix(digest, inbox.sender(i)), inbox.others()[i].get());
    }
    return digest;
  }
};

/// The proxel and the slot that a message reaches, unless it would cross a fixed face.
std::optional<std::pair<Point, std::size_t>> destination(const Shape& shape, Point from,
                                                         std::size_t to) {
  Point at = from + shape.offsets[to];
  bool bounces = false;
  for (int axis = 0; axis < 3; ++axis) {
    const int length = shape.extent.size()[axis];
    if (at[axis] >= 0 && at[axis] < length) continue;
    const BoundaryKind face = shape.faces[(2 * axis) + (at[axis] < 0 ? 0 : 1)];
    if (face == BoundaryKind::fixed) return std::nullopt;
    bounces = bounces || face == BoundaryKind::reflecting;
    at[axis] = (at[axis] + (8 * length)) % length;
  }
  if (bounces) return std::pair(from, to);
  return std::pair(at,
                   std::ranges::find(shape.offsets, -shape.offsets[to]) - shape.offsets.begin());
}

template <std::size_t Neighbours>
std::vector<Gossip<Neighbours>> passed_serially(const Shape& shape, int steps) {
  const std::vector<Point> points = test::points_of(shape.extent);
  std::vector<Gossip<Neighbours>> proxels(points.size());
  std::ranges::transform(points, proxels.begin(), first_proxel<Neighbours>);
  for (int step = 0; step < steps; ++step) {
    const auto old = proxels;
    for (std::size_t edge = 0; edge < points.size() * Neighbours; ++edge) {
      const std::size_t i = edge / Neighbours;
      const std::size_t to = edge % Neighbours;
      std::uint64_t digest =
          mix(mix(CellRandom(test::step_key(shape.options.seed + test::proxel_tag, step, to),
                             points[i], 0)(),
                  points[i]),
              shape.offsets[to]);
      digest = mix(mix(digest, old[i].state), step);
      for (std::size_t other = 0; other < Neighbours; ++other) {
        if (other != to) digest = mix(mix(digest, shape.offsets[other]), old[i].from[other]);
      }
      if (const auto found = destination(shape, points[i], to)) {
        proxels[shape.extent.index_of(found->first)].from[found->second] = digest;
      }
    }
  }
  return proxels;
}

template <std::size_t Neighbours>
Task<Lattice<Gossip<Neighbours>>> spawn_gossips(Shape shape) {
  const auto blank = [](int) { return Gossip<Neighbours>{}; };
  const auto lattice = co_await spawn_lattice<Gossip<Neighbours>>(
      shape.extent, Neighbourhood::of(shape.offsets), shape.boundaries(+blank), shape.options);
  co_await lattice.fill(&first_proxel<Neighbours>);
  co_return lattice;
}

template <std::size_t Neighbours>
Task<> check_against_serial(Shape shape, int first_steps, int more_steps) {
  const auto lattice = co_await spawn_gossips<Neighbours>(shape);
  co_await lattice.step(Scramble{}, first_steps);
  co_await lattice.step(Scramble{}, more_steps);
  const auto proxels = co_await lattice.read(shape.whole());
  co_await lattice.destroy();
  const auto equal = [](const auto& a, const auto& b) {
    return a.state == b.state && a.from == b.from;
  };
  INFO(shape.text());
  CHECK(std::ranges::equal(proxels, passed_serially<Neighbours>(shape, first_steps + more_steps),
                           equal));
}

Shape grid(Extent extent, const LatticeOptions& options) {
  return {extent, Neighbourhood::von_neumann().offsets(extent.dimensions()), {}, options};
}

struct Outcome {
  LatticeCounts counts;
  Duration time{};
  std::string hash;
};

Task<Outcome> gossip(Shape shape, int steps) {
  const auto lattice = co_await spawn_gossips<4>(shape);
  const auto start = now();
  co_await lattice.step(Scramble{}, steps);
  Outcome outcome{.time = now() - start};
  outcome.counts = co_await lattice.counts();
  outcome.hash = co_await lattice.state_hash();
  co_return outcome;
}

/// Tells a neighbour how many proxels lie on this side of it.
struct CountHeads {
  std::uint64_t message(const Inbox<std::uint16_t, std::uint64_t, 2>& inbox) const {
    return 1 + inbox.others()[0];
  }
};

Task<> count_a_chain(LatticeOptions options) {
  const auto chain =
      co_await spawn_lattice<Gossip<2>>(50, Neighbourhood::von_neumann(), {}, options);
  const Convergence outcome = co_await chain.converge(CountHeads{}, {.check_every = 7});
  CHECK(outcome.converged);
  // The last news takes 49 generations to cross, and the check after that is at 56.
  CHECK((options.read_latest ? outcome.steps <= 56 : outcome.steps == 56));
  const auto knows_all = [](const Gossip<2>& proxel) {
    return proxel.from[0] + proxel.from[1] == 49 ? 1 : 0;
  };
  const std::int64_t knowing = co_await chain.reduce(knows_all, sum);
  CHECK(knowing == 50);
}

Task<> check_random_shapes(test::ShapeSource& source) {
  for (int checked = 0; checked < 6;) {
    Shape shape = source.next();
    for (const Point offset : std::vector(shape.offsets)) {
      if (std::ranges::count(shape.offsets, -offset) == 0) shape.offsets.push_back(-offset);
    }
    const std::size_t neighbours = shape.offsets.size();
    if (neighbours > 6) continue;
    const auto check = std::array{check_against_serial<2>, check_against_serial<4>,
                                  check_against_serial<6>}[(neighbours / 2) - 1];
    co_await check(shape, source.between(0, 9), 2);
    ++checked;
  }
}

}  // namespace

TEST_CASE("message passing equals a serial run, whatever the shape, tiles, mode and network",
          "[everywhere]") {
  test::ShapeSource source(2);
  test::run_everywhere([&] { return check_random_shapes(source); });
}

TEST_CASE("asynchronous proxels keep generations apart in any order of delivery") {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    Runtime runtime({.nodes = 12, .transport = Transport::emulated_switch, .shuffle = seed});
    const LatticeOptions options{.sync = Sync::async, .tile = Extent(1)};
    runtime.run([&] { return check_against_serial<4>(grid({4, 3}, options), 50, 1); });
    runtime.run([&] { return check_against_serial<2>(grid(12, options), 100, 1); });
  }
}

TEST_CASE("workers share the proxels of a tile") {
  Runtime({.nodes = 2, .workers = 3}).run([] {
    return check_against_serial<4>(grid({150, 90}, {}), 3, 2);
  });
}

TEST_CASE("long bundles of messages arrive in every mode, on every network", "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    for (const Sync sync : {Sync::global, Sync::local, Sync::async}) {
      Shape shape = grid({2100, 2}, {.sync = sync, .tile = Extent(2100, 1)});
      shape.faces[2] = shape.faces[3] = BoundaryKind::periodic;
      co_await check_against_serial<4>(shape, 3, 1);
    }
  });
}

TEST_CASE("every edge carries one message a generation, in all three modes") {
  constexpr int rows = 5;
  constexpr int columns = 7;
  constexpr int generations = 11;
  constexpr int expected = generations * ((4 * rows * columns) - (2 * rows) - (2 * columns));
  Runtime runtime({.nodes = GENERATE(1, 2, 3, 5)});
  for (const Sync sync : {Sync::global, Sync::local, Sync::async}) {
    for (const int side : {1, 3}) {
      for (const bool latest : {false, true}) {
        const Shape shape = grid({columns, rows},
                                 {.sync = sync, .tile = Extent(side, side), .read_latest = latest});
        const LatticeCounts counts = runtime.run([&] { return gossip(shape, generations); }).counts;
        CHECK(counts.proxel_messages == expected);
        // Three tiles by two have seven borders.
        CHECK(counts.tile_messages == (side == 1 ? expected : generations * 14));
      }
    }
  }
}

TEST_CASE("on uneven links, the less a mode waits for, the sooner it ends") {
  const auto run = [](Sync sync, bool latest) {
    Runtime runtime({.transport = Transport::emulated_switch,
                     .fabric = "mesh:3x3,hop=10us,slow=4-5:9,slow=5-4:9,slow=0-3:5"});
    const Shape shape = grid({3, 3}, {.sync = sync, .tile = Extent(1), .read_latest = latest});
    return runtime.run([&] { return gossip(shape, 100); });
  };
  const Outcome global = run(Sync::global, false);
  const Outcome local = run(Sync::local, false);
  const Outcome async = run(Sync::async, false);
  CHECK(local.time < global.time * 0.9);
  CHECK(async.time < local.time * 0.9);
  CHECK((global.hash == local.hash && local.hash == async.hash));
  CHECK(run(Sync::async, true).hash != async.hash);
}

TEST_CASE("messages on a chain converge to its length") {
  Runtime runtime({.nodes = 3});
  for (const Sync sync : {Sync::global, Sync::local, Sync::async}) {
    for (const bool latest : {false, true}) {
      runtime.run(
          [&] { return count_a_chain({.sync = sync, .tile = Extent(1), .read_latest = latest}); });
      runtime.run([&] { return count_a_chain({.sync = sync, .read_latest = latest}); });
    }
  }
}

TEST_CASE("proxels that do not suit their neighbourhood are refused") {
  const auto refusal_of = [](const Neighbourhood& neighbourhood) -> std::string {
    return Runtime()
        .run([&] {
          return test::error_of<std::invalid_argument>(
              spawn_lattice<Gossip<2>>({4, 4}, neighbourhood));
        })
        .what();
  };
  CHECK_THAT(refusal_of(Neighbourhood::moore()),
             Contains("2 messages, but there are 8 neighbours"));
  CHECK_THAT(refusal_of(Neighbourhood::of({{1, 0}, {0, 1}})), Contains("needs one at (-1, 0, 0)"));
}
