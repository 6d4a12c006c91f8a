#include <orrery/actor.hpp>
#include <orrery/runtime.hpp>

#include <optional>
#include <vector>

#include "ours.hpp"

namespace ours {

namespace {

using namespace orrery;
using namespace workload;

/// Adds up what the actors of a workload report.
struct Sink {
  struct Total {};
  void on(int count) { total += count; }
  std::uint64_t on(Total /*total*/) const { return total; }

  std::uint64_t total = 0;
};

Task<Result> measure(void (*start)(Ref<Sink>)) {
  const Stopwatch stopwatch;
  const Ref<Sink> sink = spawn<Sink>(0);
  start(sink);
  co_await quiescence();
  const std::uint64_t total = co_await sink.ask(Sink::Total{});
  co_return Result{stopwatch.seconds(), total};
}

Result on_one_node(void (*start)(Ref<Sink>)) {
  return Runtime().run([=] { return measure(start); });
}

struct Start {};

struct RingMember {
  void on(Ref<RingMember> given) { next = given; }
  void on(int hops) const { hops < ring_hops ? next.send(hops + 1) : sink.send(hops); }

  Ref<Sink> sink;
  Ref<RingMember> next;
};

struct Counter {
  struct Increment {};
  void on(Increment /*increment*/) { ++count; }
  void on(Ref<Sink> sink) const { sink.send(count); }

  int count = 0;
};

struct Producer {
  void on(Ref<Sink> sink) const {
    const Ref<Counter> counter = spawn<Counter>(0);
    for (int i = 0; i < increments; ++i) counter.send(Counter::Increment{});
    counter.send(sink);
  }
};

struct Fork {
  void on(double angle) const {
    sink.send(computation_succeeds(angle) ? 1 : 0);
    stop();
  }

  Ref<Sink> sink;
};

struct BigMember {
  struct Ping {
    int from = 0;
  };
  struct Pong {};

  void on(std::vector<Ref<BigMember>> given) { all = std::move(given); }
  void on(Ping ping) const { all[ping.from].send(Pong{}); }
  void on(Pong /*pong*/) {
    if (pings == big_pings) {
      sink.send(pings);
    } else {
      ++pings;
      all[random.next() % big_actors].send(Ping{id});
    }
  }

  Ref<Sink> sink;
  int id = 0;
  Random random{static_cast<std::uint64_t>(id)};
  std::vector<Ref<BigMember>> all;
  int pings = 0;
};

struct Creature;
struct Meet {
  Ref<Creature> creature;
  int colour = 0;
};

struct Mall {
  void on(Meet meet);

  std::optional<Meet> waiting;
  int held = 0;
};

struct Creature {
  struct Change {
    int colour = 0;
  };
  struct Fade {};

  void on(Start /*start*/) const { mall.send(Meet{self<Creature>(), colour}); }
  void on(Meet other) {
    const int both = complement(colour, other.colour);
    other.creature.send(Change{both});
    on(Change{both});
  }
  void on(Change change) {
    colour = change.colour;
    ++met;
    on(Start{});
  }
  void on(Fade /*fade*/) const { sink.send(met); }

  Ref<Sink> sink;
  Ref<Mall> mall;
  int colour = 0;
  int met = 0;
};

void Mall::on(Meet meet) {
  if (held == meetings) {
    meet.creature.send(Creature::Fade{});
  } else if (waiting) {
    ++held;
    std::exchange(waiting, {})->creature.send(meet);
  } else {
    waiting = meet;
  }
}

struct Philosopher;

struct Arbitrator {
  struct Hungry {
    Ref<Philosopher> philosopher;
    int seat = 0;
  };
  struct Done {
    int seat = 0;
  };

  void on(Hungry hungry);
  void on(Done done) { taken[done.seat] = taken[(done.seat + 1) % philosophers] = false; }

  std::array<bool, philosophers> taken{};
};

struct Philosopher {
  struct Eat {};
  struct Denied {};

  void on(Start /*start*/) const { table.send(Arbitrator::Hungry{self<Philosopher>(), seat}); }
  void on(Denied /*denied*/) const { on(Start{}); }
  void on(Eat /*eat*/) {
    table.send(Arbitrator::Done{seat});
    ++eaten < meals ? self<Philosopher>().send(Start{}) : sink.send(eaten);
  }

  Ref<Sink> sink;
  Ref<Arbitrator> table;
  int seat = 0;
  int eaten = 0;
};

void Arbitrator::on(Hungry hungry) {
  bool& left = taken[hungry.seat];
  bool& right = taken[(hungry.seat + 1) % philosophers];
  if (left || right) {
    hungry.philosopher.send(Philosopher::Denied{});
  } else {
    left = right = true;
    hungry.philosopher.send(Philosopher::Eat{});
  }
}

}  // namespace

Result thread_ring() {
  return on_one_node([](Ref<Sink> sink) {
    std::array<Ref<RingMember>, ring_actors> ring;
    for (Ref<RingMember>& member : ring) member = spawn<RingMember>(0, sink);
    for (int i = 0; i < ring_actors; ++i) ring[i].send(ring[(i + 1) % ring_actors]);
    ring.front().send(0);
  });
}

Result counting() {
  return on_one_node([](Ref<Sink> sink) { spawn<Producer>(0).send(sink); });
}

Result fork_join() {
  return on_one_node([](Ref<Sink> sink) {
    for (int i = 0; i < forks; ++i) spawn<Fork>(0, sink).send(37.2);
  });
}

Result big() {
  return on_one_node([](Ref<Sink> sink) {
    std::vector<Ref<BigMember>> all(big_actors);
    for (int id = 0; id < big_actors; ++id) all[id] = spawn<BigMember>(0, sink, id);
    for (const Ref<BigMember>& member : all) member.send(all);
    for (const Ref<BigMember>& member : all) member.send(BigMember::Pong{});
  });
}

Result chameneos() {
  return on_one_node([](Ref<Sink> sink) {
    const Ref<Mall> mall = spawn<Mall>(0);
    for (int i = 0; i < creatures; ++i) spawn<Creature>(0, sink, mall, i % 3).send(Start{});
  });
}

Result dining_philosophers() {
  return on_one_node([](Ref<Sink> sink) {
    const Ref<Arbitrator> table = spawn<Arbitrator>(0);
    for (int seat = 0; seat < philosophers; ++seat) {
      spawn<Philosopher>(0, sink, table, seat).send(Start{});
    }
  });
}

}  // namespace ours
