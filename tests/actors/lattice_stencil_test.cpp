#include <orrery/actor.hpp>

#include <cmath>

#include "lattices.hpp"

namespace {

using namespace orrery;
using Catch::Contains;
using test::mix;
using test::Shape;

/// Fields of three sizes, with padding between them.
struct Cell {
  std::uint8_t small = 0;
  std::uint64_t digest = 0;
  std::array<float, 2> pair{};

  bool operator==(const Cell&) const = default;
};
using Ground = std::uint16_t;

Cell cell_of(std::uint64_t digest) {
  return {static_cast<std::uint8_t>(digest),
          digest,
          {static_cast<float>(digest % 1000), static_cast<float>(digest % 77)}};
}
Cell first_cell(Point at) { return cell_of(mix(1, at)); }
Cell beyond(int face) { return cell_of(mix(2, face)); }
Ground ground_at(Point at) { return static_cast<Ground>(mix(3, at)); }

std::uint64_t digest_of(std::uint64_t state, const Cell& cell, Ground ground) {
  const auto floats = static_cast<std::uint64_t>((100 * cell.pair[0]) + cell.pair[1]);
  return mix(mix(mix(mix(state, cell.digest), cell.small), floats), ground);
}

/// Depends on all that a view shows, and has no symmetry.
struct Scramble {
  Cell operator()(const View<Cell, Ground>& at) const {
    std::uint64_t digest = mix(mix(at.random()(), at.position()), at.step());
    digest = digest_of(digest, at(), at.terrain());
    for (const Point offset : at.offsets())
      digest = digest_of(digest, at(offset), at.terrain(offset));
    return cell_of(digest);
  }
};

/// The cell that is seen at a place, or else the fixed face that the place is beyond.
std::variant<Point, int> resolve(const Shape& shape, Point at) {
  for (int axis = 0; axis < 3; ++axis) {
    const int length = shape.extent.size()[axis];
    int& place = at[axis];
    if (place >= 0 && place < length) continue;
    const int face = (2 * axis) + (place < 0 ? 0 : 1);
    if (shape.faces[face] == BoundaryKind::fixed) return face;
    const int mirrored = place < 0 ? -1 - place : (2 * length) - 1 - place;
    place =
        shape.faces[face] == BoundaryKind::periodic ? (place + (8 * length)) % length : mirrored;
  }
  return at;
}

std::vector<Cell> scrambled_serially(const Shape& shape, int steps) {
  const std::vector<Point> points = test::points_of(shape.extent);
  std::vector<Cell> cells(points.size());
  std::ranges::transform(points, cells.begin(), first_cell);
  for (int step = 0; step < steps; ++step) {
    const std::vector<Cell> old = cells;
    for (std::size_t i = 0; i < points.size(); ++i) {
      std::uint64_t digest = mix(
          mix(CellRandom(test::step_key(shape.options.seed + test::cell_tag, step), points[i], 0)(),
              points[i]),
          step);
      digest = digest_of(digest, old[i], ground_at(points[i]));
      for (const Point offset : shape.offsets) {
        const auto seen = resolve(shape, points[i] + offset);
        const Point* const at = std::get_if<Point>(&seen);
        digest = at != nullptr ? digest_of(digest, old[shape.extent.index_of(*at)], ground_at(*at))
                               : digest_of(digest, beyond(std::get<int>(seen)), 0);
      }
      cells[i] = cell_of(digest);
    }
  }
  return cells;
}

Task<> check_against_serial(Shape shape, int first_steps, int more_steps) {
  const auto lattice = co_await spawn_lattice<Cell, Ground>(
      shape.extent, Neighbourhood::of(shape.offsets), shape.boundaries(beyond), shape.options);
  co_await lattice.fill(first_cell);
  co_await lattice.terrain().fill(ground_at);
  co_await lattice.step(Scramble{}, first_steps);
  co_await lattice.step(Scramble{}, more_steps);
  const std::vector<Cell> cells = co_await lattice.read(shape.whole());
  co_await lattice.destroy();
  INFO(shape.text());
  CHECK((cells == scrambled_serially(shape, first_steps + more_steps)));
}

struct Shift {
  Point by;
  Point operator()(const View<Point>& at) const { return at(by); }
};

struct Diffuse {
  double operator()(const View<double>& u) const {
    return (0.3 * u()) + (0.1 * u(-1)) + (0.2 * u(1)) + (0.15 * u(0, -1)) + (0.25 * u(0, 1));
  }
};

double noise(Point at) { return Random(7, at.x, at.y).normal(); }

Task<Lattice<double>> noisy_plate(Extent extent, LatticeOptions options = {}) {
  const auto plate = co_await spawn_lattice<double>(
      extent, Neighbourhood::von_neumann(), {periodic, periodic, reflecting, fixed(1)}, options);
  co_await plate.fill(noise);
  co_return plate;
}

/// Moves two fields in opposite directions, and adds the terrain to a third.
struct ByHand {
  void update(const Patch<Cell, Ground>& patch) const {
    for (int y = 0; y < patch.box().size().y; ++y) {
      for (int x = 0; x < patch.box().size().x; ++x) {
        patch.out<0>().row(y)[x] = patch.in<0>().row(y)[x - 1];
        patch.out<1>().row(y)[x] =
            patch.random(patch.box().begin + Point{x, y})() + patch.terrain().row(y - 1)[x];
        patch.out<2>().row(y)[x] = patch.in<3>().row(y + 1)[x];
        patch.out<3>().row(y)[x] = static_cast<float>(patch.step());
      }
    }
  }
  static Cell plainly(const View<Cell, Ground>& at) {
    return {at(-1).small,
            at.random()() + at.terrain(0, -1),
            {at(0, 1).pair[1], static_cast<float>(at.step())}};
  }
};

/// Keeps the most bytes that have waited for the network while a step was computed.
struct NoteBacklog {
  void update(const Patch<double>& patch) const {
    const auto waiting = static_cast<double>(detail::current_endpoint().backlog());
    const double most = std::max(waiting, *patch.in().row(0));
    std::fill_n(patch.out().row(0), patch.box().size().x, most);
  }
};

std::string refusal_of(Extent extent, const Neighbourhood& neighbourhood,
                       const Boundaries<double>& boundaries = {},
                       const LatticeOptions& options = {}) {
  try {
    Runtime().run(
        [&] { return spawn_lattice<double>(extent, neighbourhood, boundaries, options); });
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "it was not refused";
}

}  // namespace

TEST_CASE("neighbourhoods have the sizes that geometry gives them") {
  CHECK(Neighbourhood::von_neumann().offsets(2) ==
        std::vector<Point>{{0, -1}, {-1, 0}, {1, 0}, {0, 1}});
  CHECK(Neighbourhood::von_neumann(3).offsets(1).size() == 6);
  CHECK(Neighbourhood::von_neumann(3).offsets(2).size() == 24);
  CHECK(Neighbourhood::von_neumann(2).offsets(3).size() == 24);
  CHECK(Neighbourhood::moore(2).offsets(3).size() == 124);
  CHECK(Neighbourhood::hexagonal().offsets(2) ==
        std::vector<Point>{{0, -1}, {1, -1}, {-1, 0}, {1, 0}, {-1, 1}, {0, 1}});
  CHECK(Neighbourhood::hexagonal(3).offsets(2).size() == 36);
}

TEST_CASE("a stencil equals a serial one, whatever the shape, tiles, halos and network",
          "[everywhere]") {
  test::ShapeSource source(1);
  test::run_everywhere(
      [&]() -> Task<> {  // NOLINT(*-capturing-lambda-coroutines): it outlives the run.
        for (int round = 0; round < 8; ++round) {
          Shape shape = source.next();
          if (shape.options.sync != Sync::global)
            shape.options.steps_per_halo = source.between(0, 3);
          co_await check_against_serial(shape, source.between(0, 5), 2);
        }
      });
}

TEST_CASE("blocks of several steps, shared among workers, equal single steps") {
  using enum BoundaryKind;
  const auto [extent, radius, steps] = GENERATE(table<Extent, int, int>(
      {{Extent(35'011), 3, 9}, {Extent(701, 67), 2, 7}, {Extent(41, 23, 61), 1, 7}}));
  const Shape shape{
      extent,
      Neighbourhood::von_neumann(radius).offsets(extent.dimensions()),
      GENERATE(test::Faces{periodic, periodic, reflecting, fixed, fixed, reflecting},
               test::Faces{reflecting, reflecting, periodic, periodic, periodic, periodic}),
      {.steps_per_halo = 6}};
  for (const Options& options : {Options{.nodes = 1, .workers = 3}, Options{.nodes = 3}}) {
    Runtime(options).run([&, steps = steps] { return check_against_serial(shape, steps, 1); });
  }
}

TEST_CASE("every ghost is right on a periodic axis of one or two tiles, corners too") {
  Runtime({.nodes = GENERATE(1, 2, 3)}).run([]() -> Task<> {
    const Extent extent(4, 4, 4);
    for (const Extent tile : {extent, Extent(2, 2, 2), Extent(3, 4, 2)}) {
      const auto lattice =
          co_await spawn_lattice<Point>(extent, Neighbourhood::moore(), periodic, {.tile = tile});
      for (const Point by : Neighbourhood::moore().offsets(3)) {
        co_await lattice.fill([](Point at) { return at; });
        co_await lattice.step(Shift{by});
        const std::vector<Point> seen = co_await lattice.read(Box::at({}, extent));
        std::vector<Point> expected = test::points_of(extent);
        for (Point& at : expected) at = {(at.x + by.x) & 3, (at.y + by.y) & 3, (at.z + by.z) & 3};
        CHECK((seen == expected));
      }
    }
  });
}

TEST_CASE("vectorised arithmetic and sums have the same bits for any tile and synchronisation") {
  std::optional<std::pair<std::string, double>> expected;
  const auto run = [](LatticeOptions options) -> Task<std::pair<std::string, double>> {
    const Lattice<double> plate = co_await noisy_plate({77, 21}, options);
    co_await plate.step(Diffuse{}, 40);
    const double total = co_await plate.reduce(std::identity{}, sum);
    std::string hash = co_await plate.state_hash();
    co_return std::pair(hash, total);
  };
  for (const int nodes : {1, 2, 3, 5}) {
    Runtime runtime({.nodes = nodes, .transport = Transport::shm});
    for (const LatticeOptions& options :
         {LatticeOptions{.balance = true},
          {},
          {.sync = Sync::global},
          {.tile = Extent(1)},
          {.sync = Sync::async, .tile = Extent(19, 5), .steps_per_halo = 7}}) {
      const auto result = runtime.run([&] { return run(options); });
      if (!expected) expected = result;
      CHECK(result == *expected);
    }
  }
}

TEST_CASE("a tile computes only once its long halo has left the node") {
  Runtime({.nodes = 2}).run([]() -> Task<> {
    constexpr int width = 1 << 19;  // A row is several times what a ring holds.
    const Lattice<double> strip = co_await noisy_plate({width, 2}, {.tile = Extent(width, 1)});
    co_await strip.step(NoteBacklog{}, 12);
    const double bytes = co_await strip.reduce(std::identity{}, maximum);
    CHECK(bytes < 1000);
  });
}

TEST_CASE("a kernel for patches equals the plain rule") {
  Runtime({.nodes = 3}).run([]() -> Task<> {
    std::vector<std::string> hashes;
    for (const bool by_hand : {false, true}) {
      const auto lattice = co_await spawn_lattice<Cell, Ground>(
          {23, 17}, Neighbourhood::von_neumann(), periodic, {.steps_per_halo = 3});
      co_await lattice.fill(first_cell);
      co_await lattice.terrain().fill(ground_at);
      Task<> stepping = by_hand ? lattice.step(ByHand{}, 5) : lattice.step(ByHand::plainly, 5);
      co_await stepping;
      hashes.push_back(co_await lattice.state_hash());
    }
    CHECK(hashes[0] == hashes[1]);
  });
}

TEST_CASE("a rod converges to the straight line between its ends") {
  Runtime({.nodes = GENERATE(1, 2, 3, 5)}).run([]() -> Task<> {
    const auto rod =
        co_await spawn_lattice<double>(19, Neighbourhood::von_neumann(), {fixed(0), fixed(20)});
    const auto relax = [](const View<double>& u) { return (u(-1) + (2 * u()) + u(1)) / 4; };
    const Convergence early = co_await rod.converge(relax, {.max_steps = 1});
    CHECK((!early.converged && early.steps == 1 && early.change == 5));

    const Convergence late = co_await rod.converge(relax, {.tolerance = 1e-12, .check_every = 100});
    CHECK((late.converged && late.change <= 1e-12));
    // The slowest mode starts at cot(π/40), and each step takes sin²(π/40) of it: 4,062 steps.
    CHECK(late.steps == 4100);
    const double error =
        co_await rod.reduce([](double u, Point at) { return std::abs(u - (at.x + 1)); }, maximum);
    CHECK(error < 1e-9);

    const Convergence lost =
        co_await rod.converge([](const View<double>& u) { return u() * u(); }, {});
    CHECK((!lost.converged && lost.steps == 64 && std::isinf(lost.change)));
    CHECK((co_await rod.counts()).generation == 1 + 4100 + 64);
  });
}

TEST_CASE("a withheld halo is a deadlock that names the tile, the step and the neighbour") {
  const std::string failure = test::failure_of({.nodes = 2}, []() -> Task<> {
    const Lattice<double> plate = co_await noisy_plate({4, 8}, {.tile = Extent(4, 4)});
    co_await plate.step(Diffuse{}, 17);
    co_await plate.fill([](Point at) {
      if (at.y == 7) stop();
      return 0.0;
    });
    co_await plate.step(Diffuse{});
  });
  CHECK_THAT(failure, Contains("deadlock") && Contains("Tile[0] on node 0") &&
                          Contains("the halo of step 17 from source 1"));
}

TEST_CASE("a rule's mistake is reported, and the lattice stops") {
  Runtime({.nodes = GENERATE(1, 3)}).run([]() -> Task<> {
    const auto stray = [](const View<double>& u) {
      return u.position() == Point{5, 6} ? u(1, 1) : 0;
    };
    const Lattice<double> plate = co_await noisy_plate({9, 9}, {});
    const ActorError outside = co_await test::error_of(plate.step(stray, 100));
    CHECK_THAT(outside.what(), Contains("cell (5, 6, 0) reads the offset (1, 1, 0)"));
    const ActorError again = co_await test::error_of(plate.step(Diffuse{}));
    CHECK_THAT(again.what(), Contains("an earlier step failed"));

    const auto points = co_await spawn_lattice<Point>({9, 9}, Neighbourhood::moore());
    const ActorError far = co_await test::error_of(points.step(Shift{{2, 0}}));
    CHECK_THAT(far.what(), Contains("offset (2, 0, 0), which is not in the neighbourhood"));
    const auto beyond_end =
        co_await test::error_of<std::out_of_range>(points.read(Box::at({8, 8}, 2)));
    CHECK_THAT(beyond_end.what(), Contains("not within a lattice of 9x9"));
  });
}

TEST_CASE("a lattice that makes no sense is refused") {
  const Neighbourhood moore = Neighbourhood::moore();
  CHECK_THAT(refusal_of({4, 0}, moore), Contains("not 4x0"));
  CHECK_THAT(refusal_of({1 << 20, 1 << 20}, moore), Contains("GB on this host"));
  CHECK_THAT(refusal_of({4, 4}, moore, {.top = periodic}), Contains("only one face of the y axis"));
  CHECK_THAT(refusal_of(2, Neighbourhood::moore(3), reflecting), Contains("shorter than"));
  CHECK_THAT(refusal_of(4, Neighbourhood::hexagonal()), Contains("two dimensions"));
  CHECK_THAT(refusal_of(4, Neighbourhood::of({{0, 1}})), Contains("(0, 1, 0)"));
  CHECK_THAT(refusal_of(4, moore, {}, {.read_latest = true}), Contains("for message passing"));
  CHECK_THAT(refusal_of(4, moore, {}, {.sync = Sync::global, .steps_per_halo = 2}),
             Contains("at every step"));
}
