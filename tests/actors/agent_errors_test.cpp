#include <orrery/lattice.hpp>

#include "actors/worlds.hpp"
#include "support/files.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

struct Snail {
  Position at;
};

struct Pawn {
  Point at;
};

enum class Mistake {
  wall,
  nan,
  reach,
  moved_first,
  shove,
  copy,
  alone,
  unsynchronous,
  no_lattice,
  child,
  no_choice
};

struct Blunder {
  void operator()(Snail& snail, Agent& me) const {
    if (me.id() != 1 || me.step() != 2) return;
    if (mistake == Mistake::wall) snail.at.x = 21;
    if (mistake == Mistake::nan) snail.at.y = std::nan("");
    if (mistake == Mistake::reach) me.nearby<Snail>(1.5);
    if (mistake == Mistake::moved_first) snail.at.x += 0.5;
    if (mistake == Mistake::no_lattice) me.cell<int>();
    if (mistake == Mistake::no_choice) me.rng().pick(me.nearby<Snail>(0));
    if (mistake == Mistake::child) me.give_birth(Snail{{-1, 0}});
    if (mistake == Mistake::wall || mistake == Mistake::nan) return;
    const auto others = me.nearby<Snail>();
    const Snail& other = others.front();
    if (mistake == Mistake::copy) me.kill(Snail(other));
    me.change(other).at.x += 0.1;
  }

  Mistake mistake{};
};

Task<> check_mistake(Mistake mistake, std::string message, std::filesystem::path folder) {
  const auto garden = co_await spawn_world<Snail>(
      Space::box({20, 20}, {Edge::walled, Edge::periodic}), {.tiles = Extent(2, 2)});
  const std::vector<Snail> snails{{{9.8, 5}}, {{10.2, 5}}};
  co_await garden.add(snails);
  Phase<Snail> phase = in_turn(Blunder{mistake});
  if (mistake == Mistake::alone) phase = each(Blunder{mistake});
  if (mistake == Mistake::unsynchronous) phase = together(Blunder{mistake});
  const ActorError error = co_await test::error_of(garden.step(phase, 5));
  CHECK_THAT(error.what(), Contains("in step 3, Snail 1 " + message));

  const ActorError again = co_await test::error_of(garden.count<Snail>());
  CHECK_THAT(again.what(), Contains("has failed part of the way"));
  Checkpoint checkpoint("garden");
  checkpoint.add("garden", garden);
  co_await test::error_of<CheckpointError>(checkpoint.save(folder));
  CHECK_FALSE(has_checkpoint(folder));
}

TEST_CASE("an agent's mistake names it, and the world is not used or saved again") {
  const std::map<Mistake, std::string> messages{
      {Mistake::wall,
       "is at (21, 5, 0), outside a box of 20x20, walled along x and periodic along y"},
      {Mistake::nan, "is at (10.2, nan, 0), which is no position"},
      {Mistake::reach, "began at (10.2, 5, 0) and looks 1.5 around"},
      {Mistake::moved_first, "began at (10.2, 5, 0) and looks 1 around (10.7, 5, 0)"},
      {Mistake::shove, "has moved Snail 0"},
      {Mistake::copy, "names a copy"},
      {Mistake::alone, "looks for others, which needs"},
      {Mistake::unsynchronous, "changes another, which needs"},
      {Mistake::no_lattice, "asks for a cell, but its phase was given no lattice"},
      {Mistake::no_choice, "has failed: there is nothing to pick from"},
      {Mistake::child, "has a child that is at (-1, 0, 0), outside"}};
  const test::ScratchFolder folder;
  for (const auto& entry : messages) {
    test::run_on(3, [&] { return check_mistake(entry.first, entry.second, folder / "saved"); });
  }
}

Task<> check_refusals() {
  using Refusal = std::invalid_argument;
  const Space box = Space::box({20, 20}, Edge::walled);
  CHECK_THROWS_AS(Space::box({0, 20}, Edge::walled), Refusal);
  Refusal error = co_await test::error_of<Refusal>(
      spawn_world<Snail>(box, {.reach = 3, .tiles = Extent(4, 1)}));
  CHECK_THAT(error.what(), Contains("more than twice the reach"));
  error = co_await test::error_of<Refusal>(spawn_world<Pawn>(box));
  CHECK_THAT(error.what(), Contains("`at` of Pawn has to be a Position"));

  const auto garden = co_await spawn_world<Snail>(box);
  const std::vector<Snail> snails{{{1, 1}}, {{1, 21}}};
  const auto outside = co_await test::error_of<std::out_of_range>(garden.add(snails));
  CHECK_THAT(outside.what(), Contains("the Snail at index 1 is at (1, 21, 0)"));
  error = co_await test::error_of<Refusal>(
      garden.add(Index{1} << 50U, [](Index, Agent&) { return Snail{}; }));
  CHECK_THAT(error.what(), Contains("GB on this host"));
  const auto line = co_await spawn_lattice<int>(20, Neighbourhood::moore());
  error = co_await test::error_of<Refusal>(garden.step(in_turn([](Snail&, Agent&) {}, line)));
  CHECK_THAT(error.what(), Contains("does not cover"));
  const std::size_t count = co_await garden.count<Snail>();
  CHECK(count == 0);
}

TEST_CASE("a world that makes no sense is refused, and a refusal changes nothing") {
  test::run_on(2, check_refusals);
}

}  // namespace
