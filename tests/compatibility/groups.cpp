// Groups and their collectives, and the schedules, topologies and costs behind them.

#include <orrery/graph/checker.hpp>
#include <orrery/graph/cost.hpp>
#include <orrery/graph/fabric.hpp>
#include <orrery/graph/link_picture.hpp>
#include <orrery/graph/repertoire.hpp>
#include <orrery/orrery.hpp>

#include <array>

#include "expect.hpp"

namespace {

namespace graph = orrery::graph;
using namespace std::chrono_literals;
using graph::Topology;
using orrery::Collective;
using orrery::Member;
using orrery::Task;
using orrery::Tour;
using Numbers = std::vector<int>;

/// A complete exchange among four, by each of the ways to send.
orrery::Schedule pairwise() {
  const graph::Schedule::Rule rule = [](int member, int step, graph::Moves& moves) {
    const int partner = member ^ (step + 1);
    const graph::Block block{.origin = member, .index = partner, .span = 1};
    if (step == 0) moves.send(partner, block);
    if (step == 1) moves.send(partner, std::span(&block, 1));
    if (step == 2) moves.send(partner, 1, [&](auto& list) { list.push_back(block); });
    moves.receive(partner);
  };
  const graph::Goal goal{
      .collective = Collective::complete_exchange, .members = 4, .root = 0, .pieces = 1};
  return {"pairwise", goal, 3, rule};
}

Task<> between_ranges(Member me) {
  const int rank = me.rank();
  const Numbers own(1, rank + 1);
  const std::array<int, 4> row{rank, 10 + rank, 20 + rank, 30 + rank};
  Numbers one(1);
  Numbers four(4);
  co_await me.all_gather(own, four);
  expect(four == Numbers{1, 2, 3, 4});
  co_await me.complete_exchange(row, four);
  expect(four == Numbers{10 * rank, (10 * rank) + 1, (10 * rank) + 2, (10 * rank) + 3});
  const orrery::Schedule schedule = pairwise();
  co_await me.complete_exchange(four, four, schedule);
  expect(std::ranges::equal(four, row));
  co_await me.broadcast(std::span(own), std::span(one), 2);
  expect(one[0] == 3);
  co_await me.scatter(row, one, 1);
  expect(one[0] == (10 * rank) + 1);
  co_await me.gather(own, four, 3);
  expect(rank != 3 || four == Numbers{1, 2, 3, 4});
  co_await me.reduce(own, one, orrery::maximum, 1);
  expect(rank != 1 || one[0] == 4);
  co_await me.all_reduce(own, one, orrery::sum);
  expect(one[0] == 10);
  co_await me.scan(own, one, orrery::sum);
  expect(one[0] == (rank + 1) * (rank + 2) / 2);
}

Task<> of_values(Member me) {
  using Words = std::vector<std::string>;
  const int rank = me.rank();
  const Words letters{"a", "b", "c", "d"};
  const std::string& letter = letters[rank];
  const orrery::Schedule schedule = graph::bruck_broadcast(4);
  Words words = co_await me.all_gather(letter, schedule);
  expect(words == letters);
  words = co_await me.complete_exchange(letters);
  expect(words == Words(4, letter));
  words = co_await me.gather(letter, 0);
  expect(words == (rank == 0 ? letters : Words()));
  std::string word = co_await me.broadcast(letter, 2);
  expect(word == "c");
  word = co_await me.scatter(letters, 1);
  expect(word == letter);
  word = co_await me.scan(letter, orrery::sum);
  expect(word == std::string("abcd", rank + 1));
  const auto bracket = [](const std::string& left, const std::string& right) {
    return std::string("(").append(left).append(right).append(")");
  };
  word = co_await me.all_reduce(letter, bracket);
  expect(word == "((ab)(cd))");
  const std::optional<int> least = co_await me.reduce(rank + 5, orrery::minimum, 3);
  expect(rank == 3 ? least == 5 : !least);

  std::map<int, std::string> mail;
  mail[(rank + 1) % 4] = letter;
  const std::map<int, std::string> arrived = co_await me.sparse_exchange(mail);
  expect(arrived.size() == 1 && arrived.at((rank + 3) % 4) == letters[(rank + 3) % 4]);

  const std::array<double, 2> terms{rank % 2 == 0 ? 1e100 : -1e100, 0.25};
  expect(co_await me.exact_sum(terms) == 1);
}

/// The group's items are 0 to 7, two a member.
Task<> visits(Member me, Tour tour) {
  const Numbers items{2 * me.rank(), (2 * me.rank()) + 1};
  int total = 0;
  const auto see = [&](orrery::Visitor<int> visitor) {
    expect(visitor.items[0] == (2 * visitor.origin) + static_cast<int>(visitor.first));
    for (const int item : visitor.items) total += item;
  };
  co_await me.visit(items, see, tour);
  expect(total == 28);

  Numbers sums(2);
  const auto present = [&](std::size_t own, const int& other) { sums[own] += other; };
  co_await me.virtual_broadcast(items, present, tour);
  expect(sums == Numbers{28 - items[0], 28 - items[1]});

  const auto meet = [&](orrery::Meeting<int, int> meeting) {
    for (std::size_t i = 0; i < meeting.own.size(); ++i) {
      expect(meeting.own[i] == items[meeting.own_first + i]);
      for (std::size_t j = meeting.at_home ? i + 1 : 0; j < meeting.visitors.size(); ++j) {
        const auto position = static_cast<int>(meeting.visitors_first + j);
        expect(meeting.visitors[j] == (2 * meeting.origin) + position);
        meeting.own_sums[i] -= meeting.visitors[j];
        meeting.visitor_sums[j] -= meeting.own[i];
      }
    }
  };
  co_await me.symmetric_visit(items, sums, meet, tour);
  expect(sums == Numbers{0, 0});
}

struct Player {
  explicit Player(const int& shared) : bonus(shared) {}

  Task<int> play(Member me, int stake) const {
    expect(me.size() == 4 && me.mesh() == orrery::Mesh{.rows = 2, .columns = 2});
    expect(me.rank() == (2 * me.row()) + me.column());
    expect(me.pick(Collective::broadcast, 8, 1).goal().root == 1);
    co_await between_ranges(me);
    co_await of_values(me);
    co_await visits(me, Tour::ring);
    co_await visits(me, Tour::cube);
    co_await me.barrier();
    const Member column = co_await me.split(me.column(), -me.row());
    expect(column.size() == 2 && column.rank() == 1 - me.row());
    co_return bonus + (stake * me.rank());
  }
  Task<> disagree(Member me) const { co_await me.broadcast(1, me.rank()); }
  int on(int number) const { return number + bonus; }

  int bonus;
};

Task<> groups() {
  orrery::Group<Player> group;
  group = co_await orrery::spawn_group<Player>(orrery::Mesh{2, 2}, 100);
  expect(group.size() == 4 && group.mesh().members() == 4 && group[3] == group.members()[3]);
  expect(co_await group[3].ask(1) == 101);
  const Numbers winnings = co_await group.run(&Player::play, 10);
  expect(winnings == Numbers{100, 110, 120, 130});
  co_await group.destroy();

  group = co_await orrery::spawn_group<Player>(3, 0);
  expect(group.mesh() == orrery::Mesh{1, 3} && group.mesh() < orrery::Mesh{2, 2});
  expect(co_await ends_in<orrery::CollectiveMismatch>(group.run(&Player::disagree)));
  auto players = co_await orrery::spawn_array<Player>(6, 0);
  group = co_await orrery::make_group(players);
  expect(group.size() == 6 && group[5] == players[5]);
  players = co_await orrery::spawn_array<Player>(6, 0);
  group = co_await orrery::make_group(players, orrery::Mesh{2, 3});
  expect(group.mesh().columns == 3);

  orrery::ExactSum exact(std::array{1e100, 1.0});
  exact += -1e100;
  exact += exact + orrery::ExactSum();
  expect(exact.value() == 2);
}

void topologies() {
  const auto is = [](const Topology& topology, graph::Shape shape, int nodes, std::size_t links) {
    return topology.shape() == shape && topology.node_count() == nodes &&
           topology.route(0, nodes - 1).size() == links;
  };
  expect(is(Topology::crossbar(5), graph::Shape::crossbar, 5, 2));
  expect(is(Topology::multistage(16, 4, 1), graph::Shape::multistage, 16, 3));
  expect(is(Topology::token(4, 8), graph::Shape::token, 4, 2));
  expect(is(Topology::ring(7), graph::Shape::ring, 7, 1));
  expect(is(Topology::mesh(3, 4), graph::Shape::mesh, 12, 5));
  expect(is(Topology::torus(3, 4), graph::Shape::torus, 12, 2));
  expect(is(Topology::hypercube(3), graph::Shape::hypercube, 8, 3));
}

void schedules() {
  const graph::Schedule schedule = pairwise();
  expect(schedule.name() == "pairwise" && schedule.steps() == 3 && schedule != pairwise());
  graph::check(schedule);
  graph::Moves moves;
  schedule.moves(1, 2, moves);
  const graph::Moves::Message message = moves.messages()[0];
  expect(message.destination == 2 && message.count == 1 && moves.sources()[0] == 2);
  expect(moves.blocks(message)[0] == graph::Block{1, 2});
  const graph::Schedule idle("idle", schedule.goal(), 1, [](int, int, graph::Moves&) {});
  expect(throws<graph::ScheduleError>([&] { graph::check(idle); }));

  // On a line of four, the last two steps each put two blocks on the middle link.
  const Topology line = Topology::mesh(1, 4);
  const graph::Counts counts = graph::count(schedule, line);
  expect(counts.pieces == 1 && counts.startups == 3 && counts.volume == 3);
  expect(counts.link_load == 5 && counts.turns == 3 && counts.bottleneck == 5 && counts.hops == 6);
  expect(graph::count(schedule, line, Numbers(4, 2)).link_load == 0);
  const graph::Speed speed{.startup = 1000, .per_byte = 1, .per_hop = 100};
  expect(graph::predict_seconds(counts, speed, 2) == 3610);

  expect(graph::tour_broadcast(Tour::ring, 5).steps() == 4);
  expect(graph::tour_broadcast(Tour::cube, 8).goal().pieces == 3);
  expect(graph::doubling_broadcast(8).steps() == 3 && graph::bruck_broadcast(9).steps() == 4);
  expect(graph::direct_exchange(6).steps() == 5 &&
         graph::radix_exchange({16, 16}, 4).steps() == 12);
  expect(graph::cell_exchange({16, 16}, 4).steps() == 11);
  for (const Collective collective :
       {Collective::all_to_all_broadcast, Collective::complete_exchange, Collective::broadcast,
        Collective::gather, Collective::scatter, Collective::reduce, Collective::all_reduce,
        Collective::scan}) {
    const std::vector<graph::Schedule> all = graph::candidates(collective, {2, 3}, 0);
    expect(!all.empty() && !graph::name_of(collective).empty());
    for (const graph::Schedule& each : all) graph::check(each);
  }
}

Task<> everything() {
  topologies();
  schedules();
  return groups();
}

}  // namespace

int main(int argc, char** argv) { return orrery::run(argc, argv, everything); }
