// The workloads on CAF. Usage: actors_peer_caf WORKLOAD SETTING THREADS [MESSAGES]
// Prints the seconds that it took, and the check.

#include <unistd.h>
#include <caf/all.hpp>
#include <caf/io/middleman.hpp>

#include <array>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "workloads.hpp"

namespace {

using namespace caf;
using namespace workload;
using Self = event_based_actor*;
using Start = atom_constant<atom("start")>;
using Ping = atom_constant<atom("ping")>;
using Pong = atom_constant<atom("pong")>;
using Meet = atom_constant<atom("meet")>;
using Done = atom_constant<atom("done")>;
using Denied = atom_constant<atom("denied")>;

/// Starts a workload whose actors report counts to `sink`, and returns how many reports are due.
using Workload = int (*)(actor_system& system, const actor& sink);

int messages = 0;

behavior player(Self self, const actor& sink) {
  return {[=](int strokes) {
    if (strokes + 1 < messages) {
      self->send(actor_cast<actor>(self->current_sender()), strokes + 1);
    } else {
      self->send(sink, strokes + 1);
    }
  }};
}

int ping_pong(actor_system& system, const actor& sink) {
  send_as(system.spawn(player, sink), system.spawn(player, sink), 0);
  return 1;
}

int thread_ring(actor_system& system, const actor& sink) {
  std::array<actor, ring_actors> ring;
  for (actor& member : ring) {
    member = system.spawn([=](Self self) -> behavior {
      return {[=](const actor& next) {
        self->become([=](int hops) {
          hops < ring_hops ? self->send(next, hops + 1) : self->send(sink, hops);
        });
      }};
    });
  }
  for (int i = 0; i < ring_actors; ++i) anon_send(ring[i], ring[(i + 1) % ring_actors]);
  anon_send(ring.front(), 0);
  return 1;
}

int counting(actor_system& system, const actor& sink) {
  const actor counter = system.spawn([=](stateful_actor<int>* self) -> behavior {
    self->state = 0;
    return {[=](add_atom) { ++self->state; }, [=](get_atom) { self->send(sink, self->state); }};
  });
  system.spawn([=](Self self) {
    for (int i = 0; i < increments; ++i) self->send(counter, add_atom::value);
    self->send(counter, get_atom::value);
  });
  return 1;
}

/// The reports are added up by an actor, which is cheaper than waking the main thread for each.
int fork_join(actor_system& system, const actor& sink) {
  const actor join = system.spawn([=](Self self) -> behavior {
    return {[=, reports = 0, total = 0](int count) mutable {
      total += count;
      if (++reports == forks) self->send(sink, total);
    }};
  });
  const auto fork = [=](Self self) -> behavior {
    return {[=](double angle) {
      self->send(join, computation_succeeds(angle) ? 1 : 0);
      self->quit();
    }};
  };
  for (int i = 0; i < forks; ++i) anon_send(system.spawn<lazy_init>(fork), 37.2);
  return 1;
}

behavior big_member(Self self, const actor& sink, int id) {
  return {[=](const std::vector<actor>& all) {
    self->become([=](Ping, int from) { self->send(all[from], Pong::value); },
                 [=, pings = 0, random = Random(id)](Pong) mutable {
                   if (pings == big_pings) {
                     self->send(sink, pings);
                   } else {
                     ++pings;
                     self->send(all[random.next() % big_actors], Ping::value, id);
                   }
                 });
  }};
}

int big(actor_system& system, const actor& sink) {
  std::vector<actor> all(big_actors);
  for (int id = 0; id < big_actors; ++id) all[id] = system.spawn(big_member, sink, id);
  for (const actor& member : all) anon_send(member, all);
  for (const actor& member : all) anon_send(member, Pong::value);
  return big_actors;
}

struct CreatureState {
  int colour = 0;
  int met = 0;
};

behavior creature(stateful_actor<CreatureState>* self, const actor& sink, const actor& mall,
                  int first_colour) {
  self->state.colour = first_colour;
  self->send(mall, Meet::value, actor(self), first_colour);
  const auto change = [=](int colour) {
    self->state = {colour, self->state.met + 1};
    self->send(mall, Meet::value, actor(self), colour);
  };
  return {[=](Meet, const actor& other, int colour) {
            const int both = complement(self->state.colour, colour);
            self->send(other, both);
            change(both);
          },
          change, [=](Done) { self->send(sink, self->state.met); }};
}

int chameneos(actor_system& system, const actor& sink) {
  const actor mall = system.spawn([](Self self) -> behavior {
    return {[=, held = 0, waiting = actor()](Meet, const actor& visitor, int colour) mutable {
      if (held == meetings) {
        self->send(visitor, Done::value);
      } else if (waiting) {
        ++held;
        self->send(std::exchange(waiting, nullptr), Meet::value, visitor, colour);
      } else {
        waiting = visitor;
      }
    }};
  });
  for (int i = 0; i < creatures; ++i) system.spawn(creature, sink, mall, i % 3);
  return creatures;
}

behavior arbitrator(stateful_actor<std::array<bool, philosophers>>* self) {
  self->state = {};
  return {
      [=](Start, int seat) {
        bool& left = self->state[seat];
        bool& right = self->state[(seat + 1) % philosophers];
        const auto philosopher = actor_cast<actor>(self->current_sender());
        if (left || right) {
          self->send(philosopher, Denied::value);
        } else {
          left = right = true;
          self->send(philosopher, ok_atom::value);
        }
      },
      [=](Done, int seat) { self->state[seat] = self->state[(seat + 1) % philosophers] = false; }};
}

behavior philosopher(Self self, const actor& sink, const actor& table, int seat) {
  self->send(self, Start::value);
  return {[=](Start) { self->send(table, Start::value, seat); },
          [=](Denied) { self->send(table, Start::value, seat); },
          [=, eaten = 0](ok_atom) mutable {
            self->send(table, Done::value, seat);
            ++eaten < meals ? self->send(self, Start::value) : self->send(sink, eaten);
          }};
}

int dining_philosophers(actor_system& system, const actor& sink) {
  const actor table = system.spawn(arbitrator);
  for (int seat = 0; seat < philosophers; ++seat) system.spawn(philosopher, sink, table, seat);
  return philosophers;
}

/// The actors are left to the end of the process, so that tidying up is in nobody's time.
[[noreturn]] void report(const scoped_actor& sink, int reports, const Stopwatch& stopwatch) {
  std::uint64_t total = 0;
  for (int i = 0; i < reports; ++i) sink->receive([&](int count) { total += count; });
  std::cout << stopwatch.seconds() << ' ' << total << '\n' << std::flush;
  std::_Exit(0);
}

[[noreturn]] void ping_pong_between_processes(actor_system_config& config) {
  std::array<int, 2> port_pipe{};
  std::array<int, 2> life_pipe{};
  if (pipe(port_pipe.data()) != 0 || pipe(life_pipe.data()) != 0) std::_Exit(1);
  const bool child = fork() == 0;
  actor_system system(config.load<io::middleman>());
  std::uint16_t port = 0;
  if (child) {
    close(life_pipe[1]);
    port = *system.middleman().publish(system.spawn(player, actor()), 0, "127.0.0.1");
    // The read returns when the parent has gone.
    std::_Exit(write(port_pipe[1], &port, sizeof port) < 0 || read(life_pipe[0], &port, 1) < 0);
  }
  close(port_pipe[1]);
  if (read(port_pipe[0], &port, sizeof port) != sizeof port) std::_Exit(1);
  const actor remote = *system.middleman().remote_actor("127.0.0.1", port);
  const scoped_actor sink(system);
  const Stopwatch stopwatch;
  send_as(system.spawn(player, actor(sink)), remote, 0);
  report(sink, 1, stopwatch);
}

/// A stock worker that finds nothing to do naps for 50 µs at a time, and the network hands what it
/// reads to further threads. Each other setting spares the hand-over, and the naps in its own way.
void tune(actor_system_config& config, const std::string& setting) {
  if (setting == "stock") return;
  config.set("middleman.workers", 0);
  if (setting == "sharing") {
    config.set("scheduler.policy", atom("sharing"));  // One queue, on which workers sleep.
  } else if (setting == "spinning") {
    config.set("work-stealing.aggressive-poll-attempts", 1'000'000'000);
    config.set("work-stealing.aggressive-steal-interval", 1000);
  } else if (setting == "prompt") {
    config.set("work-stealing.moderate-poll-attempts", 0);  // Straight to a sleep that a job ends.
  } else {
    throw std::invalid_argument("there is no setting " + setting);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  if (argc > 4) messages = std::stoi(words[4]);
  actor_system_config config;
  config.set("scheduler.max-threads", std::stoi(words.at(3)));
  tune(config, words[2]);
  if (words[1] == "remote ping-pong") ping_pong_between_processes(config);

  const std::map<std::string, Workload> workloads{{"ping-pong", ping_pong},
                                                  {"thread ring", thread_ring},
                                                  {"counting", counting},
                                                  {"fork-join creation", fork_join},
                                                  {"big", big},
                                                  {"chameneos", chameneos},
                                                  {"dining philosophers", dining_philosophers}};
  actor_system system(config);
  const scoped_actor sink(system);
  const Stopwatch stopwatch;
  report(sink, workloads.at(words[1])(system, actor(sink)), stopwatch);
}
