#include <orrery/domain.hpp>
#include <orrery/shuffle.hpp>

#include <set>
#include <thread>

#include "actors/awkward.hpp"
#include "actors/groups.hpp"
#include "support/cases.hpp"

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

/// Grains that look around, and then move to their targets.
struct Shuffle {
  Tiling tiling;
  double range = 0;
  std::vector<Grain> grains;
  std::vector<Position> targets;
};

/// What one tile has seen of that, and been left with.
struct Shuffled {
  std::vector<Grain> ghosts;
  std::vector<Grain> grains;

  bool operator==(const Shuffled&) const = default;
};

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

  Task<Shuffled> take_part(const Subdomain& here, const Shuffle& shuffle) {
    std::ranges::copy_if(shuffle.grains, std::back_inserter(grains),
                         [&](const Grain& grain) { return here.bounds().holds(grain.at); });
    Shuffled result;
    result.ghosts = co_await here.ghosts(grains, &Grain::at, shuffle.range);
    for (Grain& grain : grains) grain.at = shuffle.targets[grain.id];
    co_await here.hand_over(grains, &Grain::at);
    result.grains = grains;
    co_return result;
  }

  Task<std::vector<Grain>> show(const Subdomain& /*here*/) const { co_return grains; }

  /// How many neighbours this tile's messages would reach by way of another node.
  Task<int> count_detours(const Subdomain& here) const {
    std::vector<int> nodes(here.neighbours().size(), this_node());
    nodes = co_await here.exchange(nodes);
    const detail::ArrayShard& tiles = detail::shard_of(this_array<Heap>().handle().id);
    int detours = 0;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      detours += tiles.node_of(here.neighbours()[i].index) == nodes[i] ? 0 : 1;
    }
    co_return detours;
  }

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

/// Of cells in ragged tiles, or of space whose sides may differ by many decades.
Tiling any_tiling(Random& random, bool of_cells) {
  const int dimensions = 1 + static_cast<int>(random.below(3));
  const double unit = std::pow(10, random.uniform(-100, 100));
  Point counts;
  Point cells;
  Position lengths;
  for (int axis = 0; axis < dimensions; ++axis) {
    counts[axis] = 1 + static_cast<int>(random.below(dimensions == 3 ? 3 : 5));
    cells[axis] = 1 + static_cast<int>(random.below(3 * counts[axis]));
    lengths[axis] = unit * std::pow(10, random.uniform(0, random.chance(0.3) ? 12 : 1));
  }
  const Periodicity periodicity{random.chance(0.5), random.chance(0.5), random.chance(0.5)};
  const Extent extent = test::extent_of(counts, dimensions);
  const Tiling tiling =
      of_cells ? Tiling::of_cells(test::extent_of(cells, dimensions), extent, periodicity)
               : Tiling::of_space(lengths, extent, periodicity);
  return random.chance(0.2) ? tiling.by_rows() : tiling;
}

Shuffle any_shuffle(Random& random) {
  Shuffle shuffle{any_tiling(random, random.chance(0.3))};
  const Tiling& tiling = shuffle.tiling;
  const Bounds last = tiling.bounds_of(tiling.index_at(tiling.counts() - Point{1, 1, 1}));
  const Position sides = last.high - last.low;
  const std::array shares{0.0, 1.0, 0.5, random.uniform()};
  shuffle.range = std::min({sides.x, sides.y, sides.z}) * shares[random.below(shares.size())];
  for (const Position at : test::awkward_positions(tiling, shuffle.range, 30, random)) {
    shuffle.grains.push_back({at, shuffle.grains.size()});
    const Bounds own = tiling.bounds_of(tiling.index_at(tiling.place_at(at)));
    Position& target = shuffle.targets.emplace_back();
    for (int axis = 0; axis < tiling.cells().dimensions(); ++axis) {
      const std::array places{at[axis], own.high[axis], std::nextafter(own.low[axis], -HUGE_VAL),
                              at[axis] + (sides[axis] * random.uniform(-0.9, 0.9))};
      target[axis] = places[random.below(places.size())];
      const bool is_outside = target[axis] < 0 || target[axis] >= tiling.size()[axis];
      if (is_outside && !tiling.is_periodic(axis)) target[axis] = at[axis];
    }
  }
  return shuffle;
}

Task<std::vector<Shuffled>> carry_out(const Shuffle& shuffle) {
  const auto heaps = co_await spawn_domain<Heap>(shuffle.tiling);
  co_return co_await heaps.run(&Heap::take_part, shuffle);
}

/// Tries every image of every grain. One that is within rounding of the range may be seen or not.
bool are_right_ghosts(const Shuffle& shuffle, const Bounds& tile, std::vector<Grain> ghosts) {
  for (const Position shift : test::image_shifts(shuffle.tiling)) {
    for (Grain image : shuffle.grains) {
      if (shift == Position{} && tile.holds(image.at)) continue;
      image.at += shift;
      std::size_t least = 1;
      std::size_t most = 1;
      for (int axis = 0; axis < 3; ++axis) {
        const double at = image.at[axis];
        const double excess = std::max(tile.low[axis] - at, at - tile.high[axis]) - shuffle.range;
        const double rounding = 1e-15 * shuffle.tiling.size()[axis];
        if (excess > -rounding) least = 0;
        if (excess > rounding) most = 0;
      }
      const std::size_t seen = std::erase(ghosts, image);
      if (seen < least || seen > most) return false;
    }
  }
  return ghosts.empty();
}

bool has_arrived(const Shuffle& shuffle, const Bounds& tile, const Grain& grain) {
  const Position period = shuffle.tiling.size();
  const Position miss = grain.at - shuffle.targets.at(grain.id);
  for (int axis = 0; axis < shuffle.tiling.cells().dimensions(); ++axis) {
    if (std::abs(std::remainder(miss[axis], period[axis])) > 1e-15 * period[axis]) return false;
  }
  return tile.holds(grain.at);
}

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

TEST_CASE("among nodes too many to be told of every move, exchanges still go straight") {
  run_shuffled({.nodes = detail::few_nodes + 3}, 2, []() -> Task<> {
    const auto heaps = co_await spawn_domain<Heap>(Tiling::of_space({1, 1}, {14, 10}, true));
    Random random(7, 0);
    for (int round = 0; round < 8; ++round) {
      std::vector<Migration> moves;
      for (Index i = 0; i < 140; ++i) {
        const int home = heaps.tiles()[i].node();
        const auto anywhere = static_cast<int>(random.below(node_count()));
        if (random.chance(0.3)) moves.push_back({i, random.chance(0.2) ? home : anywhere});
      }
      co_await heaps.tiles().migrate(moves);
      const std::vector<int> detours = co_await heaps.run(&Heap::count_detours);
      CHECK(detours == std::vector<int>(140));
    }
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

TEST_CASE("the regions of any box hold each of its cells once, and lead to that cell's tile") {
  for (int seed = 0; seed < test::cases(200); ++seed) {
    Random random(seed, 0);
    const Tiling tiling = any_tiling(random, true);
    const Point cells = tiling.cells().size();
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
      box.begin[axis] = static_cast<int>(random.below(4 * cells[axis])) - (2 * cells[axis]);
      box.end[axis] = box.begin[axis] + 1 + static_cast<int>(random.below(3 * cells[axis]));
    }
    std::set<std::array<int, 3>> seen;
    int faults = 0;
    for (const Region& region : tiling.regions(box)) {
      faults += (region.box & box) == region.box ? 0 : 1;
      for_each_point(region.box, [&](Point cell) {
        Point home = cell;
        Point beyond;
        for (int axis = 0; axis < 3; ++axis) {
          if (tiling.is_periodic(axis)) home[axis] = (cell[axis] + (2 * cells[axis])) % cells[axis];
          if (home[axis] < 0 || home[axis] >= cells[axis]) beyond[axis] = home[axis] < 0 ? -1 : 1;
        }
        const bool is_held = !(tiling.box_of(region.tile) & Box::at(home, 1)).empty();
        const bool is_right =
            region.beyond == beyond && cell - region.shift == home && is_held == region.inside();
        faults += seen.insert({cell.x, cell.y, cell.z}).second && is_right ? 0 : 1;
      });
    }
    INFO("seed " << seed << ": " << tiling.text());
    REQUIRE(faults == 0);
    REQUIRE(seen.size() == box.cells());
  }
}

TEST_CASE(
    "on any tiling and nodes, awkward items are seen from just the tiles in reach, and kept") {
  for (int seed = 0; seed < test::cases(100); ++seed) {
    Random random(seed, 1);
    const Shuffle shuffle = any_shuffle(random);
    INFO("seed " << seed << ": " << shuffle.tiling.text() << ", within " << shuffle.range);
    const auto outcome_on = [&](int nodes) {
      return Runtime({.nodes = nodes, .transport = Transport::emulated_switch}).run([&] {
        return carry_out(shuffle);
      });
    };
    const std::vector<Shuffled> tiles = outcome_on(1);
    std::vector<int> copies(shuffle.grains.size());
    for (Index index = 0; index < tiles.size(); ++index) {
      const Bounds bounds = shuffle.tiling.bounds_of(index);
      REQUIRE(are_right_ghosts(shuffle, bounds, tiles[index].ghosts));
      for (const Grain& grain : tiles[index].grains) {
        REQUIRE(has_arrived(shuffle, bounds, grain));
        ++copies[grain.id];
      }
    }
    REQUIRE(std::ranges::count(copies, 1) == std::ssize(copies));
    for (const int nodes : {2, 3, 5}) REQUIRE((outcome_on(nodes) == tiles));
  }
}
