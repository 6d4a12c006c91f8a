// Sums, extremes and counts, over arrays, groups and lattices.

#include <orrery/lattice.hpp>

#include <complex>
#include <limits>

#include "actors/groups.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();

struct Nobody {};

struct Moments {
  double first = 0;
  double second = 0;

  friend Moments operator+(Moments a, Moments b) {
    return {a.first + b.first, a.second + b.second};
  }
  bool operator==(const Moments&) const = default;
};

double noise_at(Point at) { return Random(7, at.x, (100 * at.z) + at.y).normal(); }

/// The tree that a reduction promises, by recursion: the largest power of two, and then the rest.
Moments along_tree(std::span<const Moments> values) {
  Moments total;
  for (bool first = true; !values.empty(); first = false) {
    const auto whole = values.first(std::bit_floor(values.size()));
    const std::size_t half = whole.size() / 2;
    const Moments tree =
        half == 0 ? whole[0] : along_tree(whole.first(half)) + along_tree(whole.last(half));
    total = first ? tree : total + tree;
    values = values.subspan(whole.size());
  }
  return total;
}

Task<> widen_among(test::Player& /*player*/, Member me) {
  const std::int64_t members = me.size();
  EXPECT(co_await me.all_reduce(true, sum) == members);
  EXPECT(co_await me.all_reduce(std::uint8_t{200}, sum) == 200 * std::uint64_t{7});
  EXPECT(co_await me.scan(2'000'000'000, sum) == std::int64_t{2'000'000'000} * (me.rank() + 1));
  const auto at_root = co_await me.reduce(-2'000'000'000, sum, 0);
  EXPECT(me.rank() != 0 || at_root == -2'000'000'000 * members);

  const std::vector<std::uint8_t> bytes{200, 1};
  std::vector<std::uint64_t> totals(2);
  co_await me.all_reduce(bytes, totals, sum);
  EXPECT(totals[0] == 200 * std::uint64_t{7} && totals[1] == 7);

  const double own = me.rank() == 3 ? not_a_number : 1.0;
  EXPECT(std::isnan(co_await me.all_reduce(own, maximum)));
  EXPECT(std::isnan(co_await me.all_reduce(own, minimum)));
}

Task<> overflow_in_place(test::Player& /*player*/, Member me) {
  std::vector<std::uint8_t> bytes{200};
  co_await me.all_reduce(bytes, bytes, sum);
}

Task<> overflow_widest(test::Player& /*player*/, Member me) { co_await me.all_reduce(most, sum); }

}  // namespace

TEST_CASE("a sum over an array widens, and throws only if its total does not fit") {
  Runtime({.nodes = GENERATE(1, 2, 3, 5)}).run([]() -> Task<> {
    const auto all = co_await spawn_array<Nobody>(700);
    const auto truths = co_await all.reduce([](Nobody&) { return true; }, sum);
    const auto bytes = co_await all.reduce([](Nobody&) { return std::uint8_t{3}; }, sum);
    const auto large = co_await all.reduce([](Nobody&) { return 2'000'000'000; }, sum);
    const auto floats = co_await all.reduce([](Nobody&) { return 0x1p127F; }, sum);
    CHECK(
        (truths == 700 && bytes == 2100 && large == 1'400'000'000'000 && floats == 700 * 0x1p127));

    const auto halves = [](Nobody&) { return this_index() < 350 ? most : -most; };
    const auto cancelled = co_await all.reduce(halves, sum);
    CHECK(cancelled == 0);
    const auto error =
        co_await test::error_of<std::overflow_error>(all.reduce([](Nobody&) { return most; }, sum));
    CHECK_THAT(error.what(), Contains("does not fit in a signed 64-bit integer"));
    const auto wrapped = co_await all.reduce([](Nobody&) { return UINT64_MAX; }, std::plus<>());
    CHECK(wrapped == UINT64_MAX - 699);

    const auto multiples =
        co_await all.count([](Nobody&, int n) { return this_index() % n == 0; }, 7);
    CHECK(multiples == 100);
  });
}

TEST_CASE("a sum among members widens, or throws") {
  Runtime runtime({.nodes = GENERATE(1, 2, 3, 5)});
  test::play(runtime, 7, widen_among);
  runtime.run([]() -> Task<> {
    const ActorError narrow = co_await test::error_of(test::play({1, 2}, overflow_in_place));
    CHECK_THAT(narrow.what(), Contains("unsigned 8-bit integer: make the output's elements"));
    const ActorError wide = co_await test::error_of(test::play({1, 2}, overflow_widest));
    CHECK_THAT(wide.what(), Contains("signed 64-bit integer"));
  });
}

TEST_CASE("an extreme is NaN if any value is, in either order") {
  CHECK((std::isnan(minimum(1.0, not_a_number)) && std::isnan(minimum(not_a_number, 1.0))));
  CHECK((std::isnan(maximum(1.0, not_a_number)) && std::isnan(maximum(not_a_number, 1.0))));
  CHECK(maximum(std::pair(1.0, 0), std::pair(not_a_number, 5)).second == 5);
  CHECK((std::signbit(minimum(0.0, -0.0)) && std::signbit(minimum(-0.0, 0.0))));
  CHECK((!std::signbit(maximum(0.0, -0.0)) && !std::signbit(maximum(-0.0, 0.0))));
}

TEST_CASE("a lattice's reductions widen, keep NaN, and do not depend on the tiles") {
  Runtime({.nodes = GENERATE(1, 2, 3, 5)}).run([]() -> Task<> {
    const Extent extent(37, 11, 5);
    std::vector<Moments> moments;
    for_each_point(Box::at({}, extent), [&](Point at) {
      moments.push_back({noise_at(at), noise_at(at) * noise_at(at)});
    });
    const Moments expected = along_tree(moments);

    const std::array<std::optional<Extent>, 3> tiles{{{}, Extent(9, 4, 2), Extent(1)}};
    for (const std::optional<Extent>& tile : tiles) {
      const auto field =
          co_await spawn_lattice<double>(extent, Neighbourhood::moore(), {}, {.tile = tile});
      co_await field.fill(noise_at);
      const Moments found = co_await field.reduce([](double u) { return Moments{u, u * u}; }, sum);
      CHECK(found == expected);
      const auto complex =
          co_await field.reduce([](double u) { return std::complex(u, u * u); }, sum);
      CHECK(complex == std::complex(expected.first, expected.second));

      const auto bytes = co_await field.reduce([](double) { return std::uint8_t{200}; }, sum);
      const auto column = co_await field.count([](double, Point at) { return at.x == 4; });
      CHECK((bytes == 200 * extent.cells() && column == 55));
      const auto spoilt = [](double u, Point at) {
        return at == Point{20, 6, 3} ? not_a_number : u;
      };
      const double greatest = co_await field.reduce(spoilt, maximum);
      CHECK(std::isnan(greatest));
    }
  });
}
