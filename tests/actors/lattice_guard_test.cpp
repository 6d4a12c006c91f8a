// What a lattice refuses to compute in silence, its random streams, and its balancing.

#include <limits>
#include <numbers>
#include <set>

#include "actors/lattices.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <int X, int Y, int Z = 0>
struct StrayOnce {
  double operator()(const View<double>& u) const {
    return u.position() == Point{70, 33} && u.step() == 5 ? u(X, Y, Z) : u(1, 0);
  }
};

struct StrayBy {
  Point offset;
  std::uint8_t operator()(const View<std::uint8_t>& u) const {
    return u(u.position() == Point{70, 33} && u.step() == 5 ? offset : Point{0, -1});
  }
};

template <class Cell, class Rule>
Task<> check_strays(Rule rule, std::string offset, LatticeOptions options) {
  const auto field =
      co_await spawn_lattice<Cell>({90, 50}, Neighbourhood::von_neumann(), {}, options);
  co_await field.step(rule, 5);
  const ActorError error = co_await test::error_of(field.step(rule, 40));
  CHECK_THAT(error.what(), Contains("cell (70, 33, 0) reads the offset " + offset));
}

struct Draws {
  double first = 0;
  double second = 0;
  double wait = 0;
  double normal = 0;
  std::uint64_t die = 0;
};

Draws draw(const View<Draws>& at) {
  const double first = at.random().uniform();
  CellRandom random = at.random();
  return {first, random.uniform(), random.exponential(2), random.normal(), random.below(6)};
}

/// Takes 50 times as long in the top half, in virtual time.
struct Lopsided {
  void update(const Patch<std::uint64_t>& patch) const {
    const Point size = patch.box().size();
    for (int y = 0; y < size.y; ++y) {
      charge(Duration(size.x * (patch.box().begin.y + y < 128 ? 50e-8 : 1e-8)));
      for (int x = 0; x < size.x; ++x) {
        patch.out().row(y)[x] = test::mix(patch.in().row(y - 1)[x] + patch.in().row(y + 1)[x],
                                          patch.in().row(y)[x + 1]);
      }
    }
  }
};

Task<std::pair<double, std::string>> run_lopsided(bool balance) {
  const auto field = co_await spawn_lattice<std::uint64_t>({256, 256}, Neighbourhood::von_neumann(),
                                                           periodic, {.balance = balance});
  co_await field.fill([](Point at) { return test::mix(1, at); });
  const Duration start = now();
  co_await field.step(Lopsided{}, 150);
  const double seconds = (now() - start).count();
  std::string hash = co_await field.state_hash();
  co_return std::pair(seconds, hash);
}

}  // namespace

TEST_CASE("a stray read on a rare branch is an error that names cell and offset, for any tiles") {
  Runtime({.nodes = GENERATE(1, 2, 3, 5)}).run([]() -> Task<> {
    const std::array<LatticeOptions, 3> choices{
        {{}, {.tile = Extent(7, 3), .steps_per_halo = 2}, {.sync = Sync::global}}};
    for (const LatticeOptions& options : choices) {
      co_await check_strays<double>(StrayOnce<1, 1>{}, "(1, 1, 0)", options);
      co_await check_strays<double>(StrayOnce<-4, 4, 4>{}, "(-4, 4, 4)", options);
      co_await check_strays<double>(StrayOnce<0, 1000>{}, "(0, 1000, 0)", options);
      co_await check_strays<std::uint8_t>(StrayBy{{2, 0}}, "(2, 0, 0)", options);
      co_await check_strays<std::uint8_t>(StrayBy{{INT32_MIN, 9}}, "(-2147483648, 9, 0)", options);
    }
  });
}

TEST_CASE("a stray read gives a rule nothing by which it cannot divide") {
  Runtime().run([]() -> Task<> {
    const auto field = co_await spawn_lattice<int>({90, 50}, Neighbourhood::star(), fixed(1));
    co_await field.fill([](Point) { return 1; });
    const auto divide = [](const View<int>& u) {
      return u.position() == Point{70, 0} && u.step() == 2 ? 1 / u(0, -3) : u();
    };
    const ActorError error = co_await test::error_of(field.step(divide, 5));
    CHECK_THAT(error.what(), Contains("cell (70, 0, 0) reads the offset (0, -3, 0)"));
  });
}

TEST_CASE("nor does a stray read of a real number, on a rare branch or in every cell") {
  Runtime().run([]() -> Task<> {
    const auto rarely = [](const View<float>& u) {
      const bool strays = u.position() == Point{70, 0} && u.step() == 2;
      const int share = strays ? 7 / static_cast<int>(u(1, -1)) : 1;
      return static_cast<float>(share);
    };
    const auto always = [](const View<float>& u) {
      const int share = 7 / static_cast<int>(u(1, -1));
      return static_cast<float>(share);
    };
    const auto one = [](Point) { return 1.0F; };
    const auto first = co_await spawn_lattice<float>({90, 50}, Neighbourhood::star());
    co_await first.fill(one);
    const ActorError rare = co_await test::error_of(first.step(rarely, 5));
    CHECK_THAT(rare.what(), Contains("cell (70, 0, 0) reads the offset (1, -1, 0)"));

    const auto second = co_await spawn_lattice<float>({90, 50}, Neighbourhood::star());
    co_await second.fill(one);
    const ActorError common = co_await test::error_of(second.step(always));
    CHECK_THAT(common.what(), Contains("cell (0, 0, 0) reads the offset (1, -1, 0)"));
  });
}

TEST_CASE("a search that leaves the neighbourhood ends, as an error") {
  Runtime().run([]() -> Task<> {
    const auto row = co_await spawn_lattice<int>(256, Neighbourhood::moore(5), periodic);
    co_await row.fill([](Point at) { return at.x < 128 ? 1 : 0; });
    const auto distance = [](const View<int>& at) {
      int way = 0;
      while (at(-way) == 0) ++way;
      return way;
    };
    const ActorError error = co_await test::error_of(row.step(distance));
    CHECK_THAT(error.what(), Contains("cell (133, 0, 0) reads the offset (-6, 0, 0)"));
  });
}

TEST_CASE("distant neighbours can be read, and the gaps between them cannot") {
  Runtime().run([]() -> Task<> {
    for (const int reach : {9, 3000}) {  // The second is too far for a table.
      const Neighbourhood distant = Neighbourhood::of({{reach, 0}, {0, -1}, {0, reach / 3}});
      const auto field =
          co_await spawn_lattice<std::uint8_t>({90, 50}, distant, {}, {.steps_per_halo = 1});
      co_await field.step(StrayBy{{reach, 0}}, 6);
      const auto other =
          co_await spawn_lattice<std::uint8_t>({90, 50}, distant, {}, {.steps_per_halo = 1});
      const ActorError error = co_await test::error_of(other.step(StrayBy{{reach - 1, 0}}, 6));
      CHECK_THAT(error.what(), Contains("not in the neighbourhood"));
    }
  });
}

TEST_CASE("a cell that becomes NaN ends the steps, but one that was given so does not") {
  Runtime({.nodes = GENERATE(1, 2, 3, 5)}).run([]() -> Task<> {
    const auto spoil = [](const View<float>& u) {
      return u.position().x >= 31 && u.position().y >= 17 && u.step() == 2 ? std::sqrt(u() - 1)
                                                                           : u();
    };
    for (const std::uint64_t steps : {3, 70, 5000}) {
      const auto field = co_await spawn_lattice<float>({40, 30}, Neighbourhood::moore());
      const auto error = co_await test::error_of<std::range_error>(field.step(spoil, steps));
      CHECK_THAT(error.what(),
                 Contains(fmt::format("cell (31, 17, 0) has become NaN by generation {}:",
                                      std::min<std::uint64_t>(steps, 1024))));
    }
    const auto meant =
        co_await spawn_lattice<float>({40, 30}, Neighbourhood::moore(), {}, {.allow_nan = true});
    co_await meant.step(spoil, 9);
    const std::size_t spoilt = co_await meant.count([](float u) { return std::isnan(u); });
    CHECK(spoilt == 9 * 13);

    const auto masked =
        co_await spawn_lattice<double>({40, 30}, Neighbourhood::moore(), {}, {.balance = true});
    co_await masked.fill([](Point at) { return at == Point{5, 5} ? not_a_number : 1.0; });
    co_await masked.step([](const View<double>& u) { return u() + 1; }, 40);
    co_await masked.step([](const View<double>& u) { return u(0, -1); }, 20);
    const std::vector<double> number{2.0};
    co_await masked.write(Box::at({5, 5}, 1), number);
    co_await masked.step([](const View<double>& u) { return u(); });
    const auto spread = co_await test::error_of<std::range_error>(
        masked.step([](const View<double>& u) { return u() + u(-1, 0); }));
    CHECK_THAT(spread.what(), Contains("cell (5, 25, 0)"));
  });
}

TEST_CASE("a box need not name the axes that a lattice lacks") {
  Runtime({.nodes = 3}).run([]() -> Task<> {
    const auto plane = co_await spawn_lattice<int>({8, 8}, Neighbourhood::moore());
    const std::vector<int> values{1, 2, 3, 4};
    co_await plane.write(Box{{3, 3}, {5, 5}}, values);
    const std::vector<int> square = co_await plane.read(Box{{2, 2}, {6, 6}});
    CHECK(square == std::vector{0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4, 0, 0, 0, 0, 0});

    const auto solid = co_await spawn_lattice<int>({8, 8, 8}, Neighbourhood::moore());
    const auto flat = co_await test::error_of<std::out_of_range>(solid.read(Box{{2, 2}, {6, 6}}));
    CHECK_THAT(flat.what(), Contains("leaves out an axis of a lattice of 8x8x8"));
  });
}

TEST_CASE("a cell's streams are those of Random123's Threefry, named as the manual says") {
  // The words are from Random123's Threefry2x32_R<16>, for the counter {5, 3}. The key is that of
  // seed 42, step 1 and z = 2, with (word, call) = (0, 0), (0, 1), (2, 1) and (3, 1) added.
  const auto uniform = [](std::uint64_t word) {
    return static_cast<double>(word >> 11U) * 0x1p-53;
  };
  const Draws found = Runtime({.nodes = GENERATE(1, 3)}).run([]() -> Task<Draws> {
    const auto field =
        co_await spawn_lattice<Draws>({9, 9, 9}, Neighbourhood::moore(), {}, {.seed = 42});
    co_await field.step(draw, 2);
    const std::vector<Draws> cell = co_await field.read(Box::at({5, 3, 2}, 1));
    co_return cell.front();
  });
  CHECK(found.first == uniform(0x058d03181976b98aU));
  CHECK(found.second == uniform(0x4f0ab62b77f01cdfU));
  const double angle = std::numbers::pi * (uniform(0x28ab573da9035b49U) - 0.5);
  CHECK(found.normal ==
        Approx(std::sqrt(-2 * std::log(uniform(0x2aef0cc2ecf02d40U))) * std::sin(angle))
            .epsilon(1e-13));
}

TEST_CASE("a cell's draws follow their laws, and are not a timeline's") {
  const std::vector<Draws> cells = Runtime().run([]() -> Task<std::vector<Draws>> {
    const auto field = co_await spawn_lattice<Draws>({300, 300}, Neighbourhood::moore());
    co_await field.step(draw);
    co_return co_await field.read(Box::at({}, field.extent()));
  });
  const auto mean = [&](auto measure) {
    double total = 0;
    for (const Draws& cell : cells) total += measure(cell);
    return total / static_cast<double>(cells.size());
  };
  // Each margin is five standard errors.
  CHECK(mean([](Draws d) { return d.first; }) == Approx(0.5).margin(0.005));
  CHECK(mean([](Draws d) { return d.first * d.second; }) == Approx(0.25).margin(0.004));
  CHECK(mean([](Draws d) { return d.wait > 2; }) == Approx(std::exp(-1)).margin(0.008));
  CHECK(mean([](Draws d) { return d.normal * d.normal; }) == Approx(1).margin(0.024));
  for (const std::uint64_t face : {0, 5}) {
    CHECK(mean([&](Draws d) { return d.die == face; }) == Approx(1.0 / 6).margin(0.0063));
  }
  std::set<double> seen;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    seen.insert({cells[i].first, cells[i].second, Random(1, i, 0).uniform()});
  }
  CHECK(seen.size() == 3 * cells.size());
}

TEST_CASE("a balanced lattice has the same bits, and takes less virtual time") {
  const auto run = [](const Options& options, bool balance) {
    return Runtime(options).run([&] { return run_lopsided(balance); });
  };
  const Options emulated{.nodes = 2, .transport = Transport::emulated_switch};
  const auto [uneven, hash] = run(emulated, false);
  const auto [even, balanced_hash] = run(emulated, true);
  CHECK(balanced_hash == hash);
  CHECK(uneven / even > 1.6);
  test::with_every_network(
      [&, &hash = hash](const Options& options) { CHECK(run(options, true).second == hash); });
}
