// Writes a schedule, proves it, counts it on a network, and plays it.

#include <orrery/graph/checker.hpp>
#include <orrery/graph/cost.hpp>
#include <orrery/orrery.hpp>

#include <iostream>

namespace graph = orrery::graph;

/// A complete exchange in which members swap blocks in pairs. `members` is a power of two.
graph::Schedule pairwise(int members) {
  return {"pairwise",
          {graph::Collective::complete_exchange, members},
          members - 1,
          [](int member, int step, graph::Moves& moves) {
            const int partner = member ^ (step + 1);
            moves.send(partner, graph::Block{.origin = member, .index = partner});
            moves.receive(partner);
          }};
}

struct Dealer {
  graph::Schedule schedule = pairwise(4);

  orrery::Task<std::string> deal(orrery::Member me) const {
    const std::string cards(me.size(), static_cast<char>('A' + me.rank()));
    std::string hand(me.size(), '?');
    co_await me.complete_exchange(cards, hand, schedule);
    co_return hand;
  }
};

orrery::Task<> deal_cards() {
  graph::check(pairwise(4));
  const graph::Counts counts = graph::count(pairwise(4), graph::Topology::mesh(1, 4));
  std::cout << "S = " << counts.startups << ", V = " << counts.volume
            << ", L = " << counts.link_load << '\n';

  const auto group = co_await orrery::spawn_group<Dealer>(4);
  const auto hands = co_await group.run(&Dealer::deal);
  for (const std::string& hand : hands) std::cout << hand << '\n';
}

int main(int argc, char** argv) { return orrery::run(argc, argv, deal_cards); }
