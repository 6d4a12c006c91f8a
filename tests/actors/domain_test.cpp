#include <orrery/domain.hpp>

#include <set>
#include <thread>

#include "actors/groups.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

struct Grain {
  Position at;
  std::uint64_t id = 0;
  int crowd = 0;  ///< The sum over its steps of the others within reach.

  bool operator==(const Grain&) const = default;
};

constexpr Position size{9, 6, 4};
constexpr double reach = 1.5;

Position step_of(std::uint64_t id, int step) {
  Random random(5, id, step);
  return {random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)};
}

std::vector<Grain> first_grains() {
  std::vector<Grain> grains(60);
  for (std::uint64_t id = 0; id < 60; ++id) grains[id] = {step_of(id, 99) + Position{1, 1, 1}, id};
  return grains;
}

/// By nearest images, without tiles.
std::vector<Grain> serial_walk(int steps) {
  std::vector<Grain> grains = first_grains();
  for (int step = 0; step < steps; ++step) {
    for (Grain& grain : grains) {
      for (const Grain& other : grains) {
        Position way = other.at - grain.at;
        for (int axis = 0; axis < 3; ++axis) way[axis] = std::remainder(way[axis], size[axis]);
        grain.crowd += length(way) < reach ? 1 : 0;
      }
    }
    for (Grain& grain : grains) {
      grain.at += step_of(grain.id, step);
      for (int axis = 0; axis < 3; ++axis)
        grain.at[axis] -= size[axis] * std::floor(grain.at[axis] / size[axis]);
    }
  }
  return grains;
}

struct Heap {
  std::vector<Grain> grains;

  Task<> walk(const Subdomain& here, int step) {
    const Bounds own = here.bounds();
    if (step == 0) {
      std::ranges::copy_if(first_grains(), std::back_inserter(grains),
                           [&](const Grain& grain) { return own.holds(grain.at); });
    }
    std::vector<Grain> around = co_await here.ghosts(grains, &Grain::at, reach);
    around.insert(around.end(), grains.begin(), grains.end());
    charge(Duration(1e-6 * static_cast<double>(grains.size() * around.size())));
    // Real nodes are balanced by the clock, on which so few grains would not show.
    if (step == 0 && here.index() < 2) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    for (Grain& grain : grains) {
      for (const Grain& other : around) grain.crowd += length(other.at - grain.at) < reach ? 1 : 0;
      grain.at += step_of(grain.id, step);
    }
    co_await here.hand_over(grains, &Grain::at);
    for (const Grain& grain : grains) EXPECT(own.holds(grain.at));
  }

  Task<std::vector<Grain>> show(const Subdomain& /*here*/) const { co_return grains; }

  Task<> throw_to(const Subdomain& here, Position target) {
    grains.assign(here.index() == 0 ? 1 : 0, Grain{target});
    return here.hand_over(grains, &Grain::at);
  }

  /// Each tile writes to each neighbour a letter whose length tells who wrote it, and to whom.
  Task<std::size_t> greet(const Subdomain& here, std::size_t unit) const {
    const auto letter = [unit](Index from, Point offset) {
      return std::string(unit * from,
                         static_cast<char>('N' + offset.x + (3 * offset.y) + (9 * offset.z)));
    };
    std::vector<std::string> letters;
    for (const Neighbour& to : here.neighbours())
      letters.push_back(letter(here.index(), to.offset));
    letters = co_await here.exchange(letters);
    for (std::size_t i = 0; i < letters.size(); ++i) {
      EXPECT(letters[i] == letter(here.neighbours()[i].index, -here.neighbours()[i].offset));
    }
    co_return letters.size();
  }
};

}  // namespace

TEST_CASE("tiles are numbered along Morton's curve, once each, for any shape") {
  const Tiling square = Tiling::of_space({1, 1}, {8, 8});
  for_each_point(Box::at({}, {8, 8}), [&](Point place) {
    Index interleaved = 0;
    for (int bit = 0; bit < 3; ++bit) {
      interleaved |= ((place.x >> bit & 1) + (2 * (place.y >> bit & 1))) << (2 * bit);
    }
    CHECK(square.index_at(place) == interleaved);
  });
  const Tiling ragged = Tiling::of_cells({23, 10, 7}, {4, 3, 3});
  std::size_t cells = 0;
  for (Index index = 0; index < ragged.tile_count(); ++index) {
    CHECK(ragged.index_at(ragged.place_of(index)) == index);
    cells += ragged.box_of(index).cells();
  }
  CHECK(cells == 23 * 10 * 7);
}

TEST_CASE("a position on an edge belongs to the tile whose bounds hold it") {
  const Tiling line = Tiling::of_space({0.7}, 49, true);
  for (Index index = 0; index < 49; ++index) {
    const Bounds bounds = line.bounds_of(index);
    CHECK(line.index_at(line.place_at(bounds.low)) == index);
    CHECK(line.index_at(line.place_at({std::nextafter(bounds.high.x, 0.0)})) == index);
  }
  CHECK(line.wrapped({-1e-30}) == Position{});
  CHECK_THROWS_WITH(Tiling::of_space({1, 1}, 4), Contains("along no other"));
}

TEST_CASE("neighbours exchange values of any size, on short periodic axes too", "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    const auto walled = co_await spawn_domain<Heap>(Tiling::of_space({1, 1}, {3, 3}));
    const std::vector<std::size_t> counts = co_await walled.run(&Heap::greet, std::size_t{40'000});
    CHECK(std::multiset(counts.begin(), counts.end()) ==
          std::multiset<std::size_t>{3, 3, 3, 3, 5, 5, 5, 5, 8});

    const auto torus = co_await spawn_domain<Heap>(Tiling::of_space({1, 1, 1}, {3, 2, 1}, true));
    const std::vector<std::size_t> all = co_await torus.run(&Heap::greet, std::size_t{3});
    CHECK(all == std::vector<std::size_t>(6, 26));
  });
}

TEST_CASE("ghosts and crossings on a balanced domain equal a serial program", "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    const auto heaps = co_await spawn_domain<Heap>(Tiling::of_space(size, {6, 2, 1}, true));
    std::size_t moved = 0;
    for (int step = 0; step < 12; ++step) {
      co_await heaps.run(&Heap::walk, step);
      moved += co_await heaps.balance();
    }
    CHECK((moved > 0) == (node_count() > 1));
    const std::vector<std::vector<Grain>> tiles = co_await heaps.run(&Heap::show);
    std::vector<Grain> grains;
    for (const std::vector<Grain>& tile : tiles)
      grains.insert(grains.end(), tile.begin(), tile.end());
    std::ranges::sort(grains, {}, &Grain::id);
    CHECK((grains == serial_walk(12)));
  });
}

TEST_CASE("an item that leaves the domain or outruns the neighbours is an error, and is kept") {
  Runtime({.nodes = GENERATE(1, 3)}).run([]() -> Task<> {
    const auto heaps = co_await spawn_domain<Heap>(Tiling::of_space({4, 4}, {4, 4}));
    const std::array<std::pair<Position, const char*>, 3> cases{
        {{{-0.5, 0.5}, "(-0.5, 0.5, 0) is not within a domain"},
         {{std::nan(""), 0.5}, "(nan, 0.5, 0) is not within a domain"},
         {{2.5, 0.5}, "has passed the neighbours of its tile"}}};
    for (const auto& one : cases) {
      const ActorError error = co_await test::error_of(heaps.run(&Heap::throw_to, one.first));
      CHECK_THAT(error.what(), Contains(one.second));
      const auto kept = co_await heaps.tiles().count([](Heap& heap) { return heap.grains.size(); });
      CHECK(kept == 1);
    }
    co_await heaps.run(&Heap::greet, std::size_t{1});  // Nothing of the failed runs is in its way.
    const ActorError wide = co_await test::error_of(heaps.run(&Heap::walk, 1));
    CHECK_THAT(wide.what(), Contains("a reach is from 0 to the side of a tile, 1, and not 1.5"));
  });
}
