#include <orrery/graph/checker.hpp>
#include <orrery/graph/cost.hpp>
#include <orrery/graph/detail/itinerary.hpp>
#include <orrery/graph/detail/part.hpp>
#include <orrery/graph/repertoire.hpp>

#include <algorithm>
#include <array>
#include <bit>

#include "support/catch.hpp"

using namespace orrery::graph;
using Catch::Contains;

namespace {

using Figures = std::array<std::int64_t, 3>;

/// S, V and L.
Figures figures_on(Mesh mesh, const Schedule& schedule) {
  const Counts counts = count(schedule, Topology::mesh(mesh.rows, mesh.columns));
  return {counts.startups, counts.volume, counts.link_load};
}

/// The closed form of the radix family along one dimension.
Figures radix_line(int length, int radix) {
  Figures sums{};
  for (int w = 1; w < length; w *= radix) {
    for (int z = 1; z < radix && z * w < length; ++z) {
      const int blocks =
          w * (length / (w * radix)) + std::min(w, std::max(0, length % (w * radix) - z * w));
      sums = {sums[0] + 1, sums[1] + blocks, sums[2] + blocks * std::min(z * w, length - z * w)};
    }
  }
  return sums;
}

/// A direct exchange among three, but for what `fault` makes member 1 do in step 1.
Schedule exchange_with(const std::function<void(Moves&)>& fault) {
  return {"mine", {Collective::complete_exchange, 3}, 2, [=](int member, int step, Moves& moves) {
            if (member == 1 && step == 1) return fault(moves);
            const int peer = (member + step + 1) % 3;
            moves.send(peer, Block{member, peer});
            moves.receive((member + 2 - step) % 3);
          }};
}

}  // namespace

TEST_CASE("every candidate of every collective is sound, at 1 to 17 members and for every root") {
  for (int members = 1; members <= 17; ++members) {
    for (int kind = 0; kind <= static_cast<int>(Collective::scan); ++kind) {
      for (int root = 0; root < members; ++root) {
        const auto all = candidates(static_cast<Collective>(kind), {1, members}, root);
        REQUIRE(all.front().goal().pieces == 1);
        if (all.front().goal().root != root) break;
        for (const Schedule& schedule : all) {
          CAPTURE(members, kind, root);
          REQUIRE_NOTHROW(check(schedule));
          for (int member = 0; member < members; ++member) {
            const detail::Part part = detail::part_of(schedule, member);
            // Those that are commonly called in place should need no copy for it.
            if (kind == static_cast<int>(Collective::all_reduce)) REQUIRE(part.works_in_place);
          }
        }
      }
    }
  }
}

TEST_CASE("the radix family is sound on any mesh and meets its closed form") {
  for (int rows = 1; rows <= 7; ++rows) {
    for (int columns = 1; columns <= 9; ++columns) {
      for (int radix = 2; radix <= 10; ++radix) {
        CAPTURE(rows, columns, radix);
        const Schedule schedule = radix_exchange({rows, columns}, radix);
        REQUIRE_NOTHROW(check(schedule));
        const Figures row = radix_line(columns, radix);
        const Figures column = radix_line(rows, radix);
        REQUIRE(figures_on({rows, columns}, schedule) ==
                Figures{row[0] + column[0], rows * row[1] + columns * column[1],
                        rows * row[2] + columns * column[2]});
      }
    }
  }
}

TEST_CASE("the radix family has its known figures on 16x16") {
  const Mesh mesh{16, 16};
  CHECK(figures_on(mesh, radix_exchange(mesh, 2)) == Figures{8, 1024, 3840});
  CHECK(figures_on(mesh, radix_exchange(mesh, 4)) == Figures{12, 768, 2816});
  CHECK(figures_on(mesh, radix_exchange(mesh, 16)) == Figures{30, 480, 2048});
  CHECK(figures_on(mesh, direct_exchange(256))[0] == 255);
  CHECK(figures_on(mesh, direct_exchange(256))[1] == 255);
}

TEST_CASE("the cell family is sound, free of contention, and meets its closed form") {
  for (const Mesh mesh :
       {Mesh{2, 2}, {2, 6}, {4, 4}, {4, 12}, {12, 4}, {6, 10}, {8, 24}, {16, 16}}) {
    for (int side = 2; mesh.rows % side == 0 && mesh.columns % side == 0; side *= 2) {
      CAPTURE(mesh.rows, mesh.columns, side);
      const Schedule schedule = cell_exchange(mesh, side);
      REQUIRE_NOTHROW(check(schedule));
      const int bits = std::countr_zero(static_cast<unsigned>(side));
      const int length = std::max(mesh.rows, mesh.columns);
      const int volume = mesh.members() * (2 * length + side * (bits + 3) - 8) / 4;
      CHECK(figures_on(mesh, schedule) ==
            Figures{2 * length / side + 3 * bits - 3, volume, volume});
    }
  }
}

TEST_CASE("the cell family has its known figures on 32x32") {
  const Mesh mesh{32, 32};
  CHECK(figures_on(mesh, cell_exchange(mesh, 2)) == Figures{32, 16384, 16384});
  CHECK(figures_on(mesh, cell_exchange(mesh, 4)) == Figures{19, 19456, 19456});
  CHECK(figures_on(mesh, cell_exchange(mesh, 8)) == Figures{14, 26624, 26624});
  CHECK(figures_on(mesh, cell_exchange(mesh, 16)) == Figures{13, 43008, 43008});
  CHECK_NOTHROW(check(cell_exchange(mesh, 8)));
}

TEST_CASE("the cube puts one piece on every link in every step") {
  for (int d = 1; d <= 7; ++d) {
    const int members = 1 << d;
    const Schedule schedule = tour_broadcast(Tour::cube, members);
    REQUIRE_NOTHROW(check(schedule));
    const Counts counts = count(schedule, Topology::hypercube(d));
    CHECK(counts.pieces == d);
    CHECK(counts.link_load == members - 1);
    const int piece = (1000 + d - 1) / d;
    CHECK(predict_seconds(counts, {.startup = 3, .per_byte = 2}, 1000) ==
          (members - 1) * (3 + 2 * piece));
  }

  const detail::Itinerary cube(Tour::cube, 8);
  std::array<std::string, 3> dimensions;
  for (int lane = 0; lane < 3; ++lane) {
    for (int step = 1; step < 8; ++step) {
      const auto across = static_cast<unsigned>(5 ^ cube.next(5, step, lane));
      dimensions.at(lane) += std::to_string(std::countr_zero(across));
    }
  }
  CHECK(dimensions == std::array<std::string, 3>{"0102010", "1210121", "2021202"});
}

TEST_CASE("the cheapest exchange moves from few start-ups to few bytes as blocks grow") {
  const auto all = survey(Collective::complete_exchange, {16, 16}, Topology::mesh(16, 16));
  const auto pick = [&](std::size_t bytes) {
    return all[cheapest(all, {.startup = 100e-6, .per_byte = 1e-8}, bytes)].schedule.name();
  };
  CHECK(pick(1) == "radix-2");
  CHECK(pick(48) == "cells-4");
  CHECK(pick(512) == "cells-2");
}

TEST_CASE("an estimate from two nodes is near the count of all, on a crossbar") {
  const int members = GENERATE(65, 96, 100, 128, 129);
  const int crowd = members % 4 == 0 ? GENERATE(1, 4) : 1;
  std::vector<int> nodes(members);
  for (int member = 0; member < members; ++member) nodes[member] = member / crowd;
  const Speed speed{.startup = 1e-6, .per_byte = 1e-9};
  for (int collective = 0; collective <= static_cast<int>(Collective::scan); ++collective) {
    for (const auto& [schedule, counts] : survey(static_cast<Collective>(collective), {1, members},
                                                 Topology::crossbar(members / crowd), nodes)) {
      for (const std::size_t bytes : {8, 1'000'000}) {
        CAPTURE(members, crowd, collective, schedule.name(), bytes);
        const double share = predict_seconds(detail::estimate(schedule, crowd), speed, bytes) /
                             predict_seconds(counts, speed, bytes);
        CHECK((share > 0.8 && share <= 1));
      }
    }
  }
}

TEST_CASE("members that share a node share its port") {
  const std::array nodes{0, 0, 1, 1};
  const Counts counts = count(direct_exchange(4), Topology::crossbar(2), nodes);
  CHECK(counts.startups == 3);
  CHECK(counts.turns == 6);
  CHECK(counts.link_load == 4);
  CHECK_THROWS_WITH(count(direct_exchange(4), Topology::crossbar(2)), Contains("of the 2 nodes"));
}

TEST_CASE("a member finds its part without the rule of members that it never meets") {
  const Schedule bruck = bruck_broadcast(2048);
  int calls = 0;
  const Schedule counted("counted", bruck.goal(), bruck.steps(),
                         [&](int member, int step, Moves& out) {
                           ++calls;
                           bruck.moves(member, step, out);
                         });
  const detail::Part part = detail::part_of(counted, 700);
  CHECK(calls == 2 * 11);
  CHECK(part.scratch_slots == 0);
  CHECK(part.runs.size() < 50);
}

TEST_CASE("the checker names each kind of fault") {
  const auto verdict = [](const std::function<void(Moves&)>& fault) {
    try {
      check(exchange_with(fault));
    } catch (const ScheduleError& error) {
      return std::string(error.what());
    }
    return std::string("sound");
  };
  const auto sending = [](int destination, const std::vector<Block>& blocks) {
    return [=](Moves& moves) {
      moves.send(destination, blocks);
      moves.receive(2);
    };
  };
  CHECK(verdict(sending(0, {{1, 0}})) == "sound");
  CHECK(verdict(sending(0, {})) == "schedule 'mine', at its end: member 0 lacks block {1, 0}");
  CHECK(verdict(sending(0, {{1, 2}})) ==
        "schedule 'mine', step 1: member 1 sends block {1, 2}, which it does not hold");
  CHECK_THAT(verdict(sending(0, {{1, 0}, {1, 0}})), Contains("does not hold"));
  CHECK_THAT(verdict(sending(0, {{1, 0}, {1, 1}})), Contains("member 1 lacks block {1, 1}"));
  CHECK_THAT(verdict(sending(0, {{1, 7}})), Contains("does not hold"));
  CHECK_THAT(verdict(sending(1, {{1, 0}})), Contains("names 1 as a peer"));
  CHECK_THAT(verdict(sending(3, {{1, 0}})), Contains("names 3 as a peer"));
  CHECK_THAT(verdict([](Moves& moves) { moves.receive(2); }),
             Contains("member 0 waits for a message that member 1 does not send"));
  CHECK_THAT(verdict([](Moves& moves) { moves.send(0, Block{1, 0}); }),
             Contains("member 2 sends to member 1, which does not receive from it"));
  CHECK_THAT(verdict([](Moves& moves) {
               moves.send(0, Block{1, 0});
               moves.send(0, Block{1, 1});
             }),
             Contains("two messages"));
  CHECK_THAT(verdict([](Moves& moves) { moves.send(0, 2, [](std::vector<Block>&) {}); }),
             Contains("than it counts"));
}

TEST_CASE("the checker refuses a second copy, and a fold in another order") {
  const Schedule twice("twice", {Collective::broadcast, 2}, 2, [](int member, int, Moves& moves) {
    if (member == 0) moves.send(1, Block{0, 0});
    if (member == 1) moves.receive(0);
  });
  CHECK_THROWS_WITH(check(twice), Contains("step 1: member 1 is sent block {0, 0}, which it has"));
  CHECK_THROWS_AS(detail::part_of(twice, 1), ScheduleError);

  // a + (b + c), where the fixed order is (a + b) + c.
  const Schedule chain("chain", {Collective::reduce, 3}, 2, [](int member, int step, Moves& moves) {
    if (member == 2 - step) moves.send(member - 1, Block{member, 0, step + 1});
    if (member == 1 - step) moves.receive(member + 1);
  });
  CHECK_THROWS_WITH(check(chain), Contains("member 0 lacks block {0, 0, 3}"));
}

TEST_CASE("a part says when its input has to outlast its output") {
  // Member 0 has the total after step 0, and only then sends its own block.
  const Schedule late(
      "late", {Collective::all_reduce, 3}, 3, [](int member, int step, Moves& moves) {
        if (step == 0 && member > 0) moves.send(0, Block{member});
        if (step == 0 && member == 0)
          std::ranges::for_each(std::array{1, 2}, [&](int from) { moves.receive(from); });
        if (step > 0 && member == step) moves.receive(0);
        if (step == 1 && member == 0) moves.send(1, Block{0, 0, 3});
        if (step == 2 && member == 0) moves.send(2, std::array{Block{0}, Block{1}});
      });
  REQUIRE_NOTHROW(check(late));
  CHECK_FALSE(detail::part_of(late, 0).works_in_place);
  CHECK(detail::part_of(late, 2).works_in_place);
}

TEST_CASE("shapes and parameters that make no sense are refused") {
  CHECK_THROWS_WITH(tour_broadcast(Tour::cube, 6), Contains("power of two"));
  CHECK_THROWS_WITH(doubling_broadcast(6), Contains("power of two"));
  CHECK_THROWS_WITH(cell_exchange({4, 6}, 4), Contains("do not tile 4x6"));
  CHECK_THROWS_WITH(radix_exchange({4, 6}, 1), Contains("radix 1"));
  CHECK_THROWS_WITH(direct_exchange(0), Contains("a member or more"));
  CHECK_THROWS_WITH(candidates(Collective::gather, {1, 4}, 4), Contains("the root is 4"));
}
