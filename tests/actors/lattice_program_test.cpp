// Reductions on the tiles, transfers between lattices, and programs that fail.

#include <cmath>

#include "actors/lattices.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

/// Of either sign, and over so many powers of two.
struct Noise {
  int range = 0;

  double operator()(Point at) const {
    Random random(3, at.x, at.y);
    const double value = random.normal();
    return std::ldexp(value, static_cast<int>(random.below(range)) - (range / 2));
  }
};

Task<std::array<double, 4>> statistics(Tiles<double> tiles) {
  const auto itself = [](double u) { return u; };
  const auto powers = [](double u) { return std::array{u, std::abs(u)}; };
  const std::array<double, 2> sums = co_await tiles.reduce(powers, sum);
  const double least = co_await tiles.reduce(itself, minimum);
  const double most = co_await tiles.reduce(itself, maximum);
  co_return std::array{sums[0], sums[1], least, most};
}

struct Pair {
  float other = 7;
  double value = 0;
};

/// A plane, where the lattice's faces are at 0 and 1. They lie `inset` before the first cell.
struct Slope {
  Extent extent;
  double inset = 0;

  double operator()(Point at, std::uint64_t /*step*/ = 0) const {
    const auto place = [&](int axis) {
      return (at[axis] + inset) / (extent.size()[axis] - 1 + (2 * inset));
    };
    return 1 + (2 * place(0)) - (3 * place(1));
  }
};

Task<std::vector<double>> resampled(std::vector<double> values, int cells,
                                    Boundaries<double> faces) {
  const auto from =
      co_await spawn_lattice<double>(static_cast<int>(values.size()), Neighbourhood::star(), faces);
  const auto to = co_await spawn_lattice<double>(cells, Neighbourhood::star(), faces);
  co_await from.write(Box::at({}, from.extent()), values);
  co_await to.fill_from(from);
  co_return co_await to.read(Box::at({}, to.extent()));
}

Task<> fail_on_the_last_node(Tiles<double> tiles) {
  if (this_node() == test::last_node()) throw std::runtime_error("it has diverged");
  co_await statistics(tiles);
}

}  // namespace

TEST_CASE("a program's sums are exact, whatever the tiles and the range of the terms") {
  const Extent extent(1100, 9);
  const Noise noise{GENERATE(1, 60, 2000)};
  ExactSum total;
  ExactSum size;
  std::vector<double> values;
  for (const Point at : test::points_of(extent)) {
    total += values.emplace_back(noise(at));
    size += std::abs(values.back());
  }
  const std::array expected{total.value(), size.value(), std::ranges::min(values),
                            std::ranges::max(values)};
  const auto run = [](Extent cells, Noise start,
                      LatticeOptions options) -> Task<std::array<double, 4>> {
    const auto field = co_await spawn_lattice<double>(cells, Neighbourhood::star(), {}, options);
    co_await field.fill(start);
    co_return co_await field.run(statistics);
  };
  for (const int nodes : {1, 2, 3, 5}) {
    for (const LatticeOptions& options : {LatticeOptions{}, {.tile = Extent(77, 4)}}) {
      CHECK(Runtime({.nodes = nodes}).run([&] { return run(extent, noise, options); }) == expected);
    }
  }
}

TEST_CASE("no bit of a term is lost, however good or bad the guess at their sizes") {
  const Noise noise{GENERATE(1, 20, 50, 70, 100, 2000)};
  std::vector<double> terms;
  for (const Point at : test::points_of(Extent(5003))) terms.push_back(noise(at));
  for (const double scale : {0x1p-900, 0x1p-20, 1.0, 0x1p10, 0x1p25, 0x1p35, 0x1p900}) {
    for (const bool vary_widely : {false, true}) {
      ExactSum difference;
      detail::lattice::add_terms(difference, terms, {scale, vary_widely});
      for (const double term : terms) difference += -term;
      CHECK(difference.value() == 0);
    }
  }
}

TEST_CASE("a sum with an infinity or a NaN among its terms says so") {
  for (const double odd : {HUGE_VAL, std::nan("")}) {
    std::vector<double> terms(100, 1.0);
    terms[40] = odd;
    ExactSum total;
    detail::lattice::add_terms(total, terms);
    CHECK(std::fpclassify(total.value()) == std::fpclassify(odd));
  }
}

TEST_CASE("transfers have the weights of the textbooks") {
  using Values = std::vector<double>;
  Runtime runtime({.nodes = GENERATE(1, 2, 3, 5)});
  const auto from = [&](const Values& values, int cells, const Boundaries<double>& faces) {
    return runtime.run([&] { return resampled(values, cells, faces); });
  };
  CHECK(from({0, 0, 4, 8, 0, 0, 0}, 3, {}) == Values{1, 5, 0});
  CHECK(from({2, 4, 0}, 7, fixed(6)) == Values{4, 2, 3, 4, 2, 0, 3});
  CHECK(from({8, 0, 0, 0, 0, 0}, 3, periodic) == Values{3, 0, 1});
  CHECK(from({8, 0, 0, 0, 0, 0}, 3, reflecting) == Values{4, 0, 0});
  CHECK(from({4, 0, 0}, 6, periodic) == Values{3, 3, 1, 0, 0, 1});
  CHECK(from({1, 2, 3}, 3, periodic) == Values{1, 2, 3});
}

TEST_CASE("interpolation between any sizes keeps a plane, and has the same bits on any tiles") {
  const auto run = [](LatticeOptions options) -> Task<std::string> {
    const Slope coarse_slope{{7, 10}, 0.5};
    const Slope fine_slope{{31, 23}, 0.5};
    const auto coarse = co_await spawn_lattice<double>(coarse_slope.extent, Neighbourhood::star(),
                                                       prescribed(coarse_slope), options);
    const auto fine =
        co_await spawn_lattice<Pair>(fine_slope.extent, Neighbourhood::star(), reflecting);
    co_await coarse.fill(coarse_slope);
    co_await fine.fill_from<&Pair::value>(coarse);
    co_await fine.add_from<&Pair::value>(coarse);
    for (int y = 0; y < 23; y += 11) {
      const std::vector<Pair> row = co_await fine.read_slice(1, y);
      for (int x = 0; x < 31; ++x) {
        CHECK(row.at(x).value == Approx(2 * fine_slope({x, y})).margin(1e-13));
        CHECK(row.at(x).other == 7);
      }
    }
    co_await coarse.fill_from<&Pair::value>(fine);
    co_return co_await coarse.state_hash();
  };
  const std::string hash = Runtime().run([&] { return run({}); });
  for (const int nodes : {2, 3, 5}) {
    CHECK(Runtime({.nodes = nodes}).run([&] { return run({.tile = Extent(nodes + 1, 7)}); }) ==
          hash);
  }
}

TEST_CASE("a program that fails on one node says why, and its lattice stops") {
  Runtime({.nodes = GENERATE(1, 3)}).run([]() -> Task<> {
    const auto field = co_await spawn_lattice<double>({9, 9}, Neighbourhood::star());
    const auto row = co_await spawn_lattice<double>(9, Neighbourhood::star());
    const auto flat = co_await test::error_of<std::invalid_argument>(row.fill_from(field));
    CHECK_THAT(flat.what(), Contains("the same number of axes"));
    CHECK_THROWS_WITH(field.read_slice(2, 0), Contains("has no slice 0 along axis 2"));

    const ActorError error = co_await test::error_of(field.run(fail_on_the_last_node));
    CHECK_THAT(error.what(), Contains("it has diverged"));
    const ActorError again = co_await test::error_of(field.run(statistics));
    CHECK_THAT(again.what(), Contains("an earlier step failed"));

    const auto spoil = [](Tiles<double> tiles) {
      return tiles.step([](double u) { return u / (2 * u); });
    };
    const auto spoilt = co_await test::error_of<std::range_error>(row.run(spoil));
    CHECK_THAT(spoilt.what(), Contains("cell (0, 0, 0) has become NaN"));
  });
}

TEST_CASE("a step that writes in place converges, and tells its last change") {
  Runtime({.nodes = GENERATE(1, 3)}).run([]() -> Task<> {
    const auto rod =
        co_await spawn_lattice<double>(19, Neighbourhood::von_neumann(), {fixed(0), fixed(20)});
    const auto relax = red_black([](const View<double>& u) { return (u(-1) + u(1)) / 2; });
    const Convergence first = co_await rod.converge(relax, {.max_steps = 1});
    CHECK(first.change == 10);
    const Convergence last = co_await rod.converge(relax, {.tolerance = 1e-12});
    const double error =
        co_await rod.reduce([](double u, Point at) { return std::abs(u - (at.x + 1)); }, maximum);
    CHECK((last.converged && error < 1e-9));
  });
}
