#include <orrery/domain/adaptive_tiling.hpp>
#include <orrery/random.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace orrery;

TEST_CASE("tiles follow points that span many decades, and each holds a box of them") {
  const int seed = GENERATE(range(0, 10));
  Random random(seed, 0);
  std::vector<Position> points(2000);
  for (Position& point : points) {
    point = Position{random.normal(), random.normal(), seed % 2 == 0 ? 0 : random.normal()} *
            std::pow(10, random.uniform(-6, 6));
  }
  const auto tiling = AdaptiveTiling::around(points, 16);
  const std::vector<std::uint32_t> tiles = tiling.tiles_of(points, std::identity{});

  std::vector<int> counts(tiling.tile_count());
  std::vector<Bounds> boxes(counts.size(), {{1e9, 1e9, 1e9}, {-1e9, -1e9, -1e9}});
  for (std::size_t i = 0; i < points.size(); ++i) {
    ++counts.at(tiles[i]);
    Bounds& box = boxes[tiles[i]];
    for (int axis = 0; axis < 3; ++axis) {
      box.low[axis] = std::min(box.low[axis], points[i][axis]);
      box.high[axis] = std::max(box.high[axis], std::nextafter(points[i][axis], 1e9));
    }
  }
  CHECK(std::ranges::min(counts) >= 1);
  CHECK(std::ranges::max(counts) <= 16);
  std::size_t held = 0;
  for (const Bounds& box : boxes) {
    held += std::ranges::count_if(points, [&](Position point) { return box.holds(point); });
  }
  CHECK(held == points.size());
}

TEST_CASE("points at one place share a tile, and one at no place is refused") {
  CHECK(AdaptiveTiling::around(std::vector(100, Position{1, 2, 3}), 4).tile_count() == 1);
  CHECK(AdaptiveTiling::around({}, 4).tile_count() == 1);
  CHECK_THROWS_WITH(AdaptiveTiling::around({{0, HUGE_VAL, 0}}, 4), Catch::Contains("(0, inf, 0)"));
}

TEST_CASE("a curve is cut where its load is shared most evenly") {
  const std::vector<double> loads{6, 1, 1, 1, 3, 0, 6};
  CHECK(stretches_of(loads, 3) == std::vector{0, 1, 1, 1, 1, 2, 2});
  CHECK_THROWS_AS(stretches_of(std::vector{1.0, HUGE_VAL}, 2), std::invalid_argument);
  CHECK(stretches_of(loads, 1) == std::vector(7, 0));
  CHECK(stretches_of(std::vector(3, 0.0), 2) == std::vector(3, 0));
}

TEST_CASE("only points at one place overfill a tile, however large or close the others are") {
  for (int seed = 0; seed < test::cases(300); ++seed) {
    Random random(seed, 1);
    const std::array marks{0.0, 1.0, -1e-300, 1e308, -1.5e308, 1.7e308, random.normal()};
    std::vector<Position> points(random.below(60));
    for (Position& point : points) {
      for (int axis = 0; axis <= seed % 3; ++axis) {
        point[axis] = marks[random.below(marks.size())];
        while (random.chance(0.3)) point[axis] = std::nextafter(point[axis], HUGE_VAL);
      }
    }
    const std::size_t most = 1 + random.below(4);
    const auto tiling = AdaptiveTiling::around(points, most);
    const std::vector<std::uint32_t> tiles = tiling.tiles_of(points, std::identity{});
    std::vector<std::vector<Position>> held(tiling.tile_count());
    for (std::size_t i = 0; i < points.size(); ++i) held.at(tiles[i]).push_back(points[i]);
    CAPTURE(seed);
    REQUIRE(std::ranges::all_of(held, [&](const std::vector<Position>& some) {
      if (some.empty()) return points.empty();
      return some.size() <= most || std::ranges::count(some, some[0]) == std::ssize(some);
    }));
  }
}
