// Five models give the histories that they do in SimPy, which simpy/make.py has recorded.

#include <orrery/process.hpp>

#include <fmt/format.h>
#include <boost/crc.hpp>

#include <cmath>
#include <fstream>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

using namespace orrery;

struct World : Model {
  World(std::uint64_t seed, int ticks) : state(seed), grain(ticks) {}

  int below(int bound) {
    state = (state * 6364136223846793005U) + 1442695040888963407U;
    return static_cast<int>((state >> 33U) % bound);
  }
  double time(int bound) { return below(bound * grain) / static_cast<double>(grain); }
  void note(const char* what, int who) {
    history += fmt::format("{} {} {}\n", std::llround(now() * grain), what, who);
  }

  std::uint64_t state;
  int grain;
  std::string history;
};

struct Bank : World {
  using World::World;

  Process customer(int who) {
    note("arrives", who);
    const int priority = below(3);
    const Claim teller = co_await tellers.acquire({.priority = priority, .patience = 1 + time(8)});
    if (!teller) co_return note("reneges", who);
    note("is served", who);
    co_await hold(time(9));
    note("leaves", who);
  }

  Process run() {
    for (int who = 0;; ++who) {
      start(customer(who));
      co_await hold(time(4));
    }
  }

  Resource tellers{"tellers", 2};
};

struct Shop : World {
  using World::World;

  Process use_fitter(int who, int priority, double work) {
    for (;;) {
      try {
        const Claim fitter = co_await fitters.acquire({.priority = priority, .preempt = true});
        note("has a fitter", who);
        co_await hold(work);
        co_return;
      } catch (const Interrupted& interrupt) {
        note(interrupt.lost() == &fitters ? "is pre-empted" : "is astray", who);
        work -= now() - interrupt.held_since();
      }
    }
  }

  Process machine(int who) {
    for (;;) {
      const auto breakdown = co_await interruptible(hold(1 + time(9)));
      note(breakdown ? "breaks" : "makes a part", who);
      if (!breakdown) continue;
      broken[who] = true;
      co_await use_fitter(who, who % 2, time(8));
      broken[who] = false;
    }
  }

  Process wear(int who, ProcessHandle worn) {
    for (;;) {
      co_await hold(1 + time(25));
      if (!broken[who]) worn.interrupt();
    }
  }

  Process run() {
    for (int who = 0; who < 5; ++who) start(wear(who, start(machine(who))));
    for (;;) {
      co_await use_fitter(9, 2, 1 + time(10));
      note("ends a chore", 9);
    }
  }

  Resource fitters{"fitters", 2};
  std::array<bool, 5> broken{};
};

struct Line : World {
  using World::World;

  Process maker(int who) {
    for (int part = who;; part += 2) {
      co_await hold(time(4));
      co_await belt.put(part);
      note("is made", part);
    }
  }

  Process painter() {
    for (;;) {
      const int part = co_await belt.get();
      note("is taken", part);
      co_await hold(time(6));
      co_await shelf.put(part);
    }
  }

  Process packer(int kind) {
    for (;;) {
      const int part = co_await shelf.get([kind](int one) { return one % 3 == kind; });
      note("is packed", part);
      co_await hold(time(5));
    }
  }

  void run() {
    for (int who = 0; who < 2; ++who) start(maker(who));
    for (int who = 0; who < 3; ++who) {
      start(painter());
      start(packer(who));
    }
  }

  Store<int> belt{"belt", 2};
  Store<int> shelf;
};

struct Station : World {
  using World::World;

  Process car(int who) {
    Claim pump = co_await pumps.acquire();
    co_await tank.get(5 + below(30));
    note("fills", who);
    if (tank.amount() < 40) running_low.notify();
    co_await hold(time(6));
    pump.release();
    note("leaves", who);
  }

  Process tanker() {
    for (;;) {
      if (tank.amount() >= 40) co_await running_low.wait();
      note("is called", static_cast<int>(tank.amount()));
      co_await hold(time(7));
      co_await tank.put(65);
      note("delivers", static_cast<int>(tank.amount()));
    }
  }

  Process run() {
    start(tanker());
    for (int who = 0;; ++who) {
      start(car(who));
      co_await hold(time(5));
    }
  }

  Resource pumps{"pumps", 3};
  Level tank{"tank", {.capacity = 100, .initial = 60}};
  Condition running_low;
};

struct Project : World {
  using World::World;

  ProcessOf<int> task(int who) {
    {
      const Claim worker = co_await crew.acquire();
      co_await hold(time(7));
    }
    note("is done", who);
    co_return who;
  }

  Process job(int who) {
    const auto a = start(task(who));
    const auto b = start(task(who + 1));
    const auto first = co_await first_of(a, b);
    note("is first", std::visit([](int result) { return result; }, first));
    const auto both = co_await all_of(all_of(a, b), hold(time(3)));
    note("has both", std::apply(std::plus(), std::get<0>(both)));
    const auto c = start(task(who + 2));
    const std::optional<int> result = co_await within(time(6) + (1. / 4096), c);
    note(result ? "is in time" : "is late", who);
  }

  Process run() {
    for (int who = 0;; who += 3) {
      start(job(who));
      co_await hold(time(9));
    }
  }

  Resource crew{"crew", 3};
};

template <class M>
std::string history_of(std::uint64_t seed, int grain) {
  Simulation<M> simulation(1, seed, grain);
  simulation.run_until(400);
  return simulation->history;
}

}  // namespace

TEST_CASE("five models give SimPy's histories, in the same order where times are equal") {
  Runtime().run([]() -> Task<> {
    const std::map<std::string, std::string (*)(std::uint64_t, int)> models{
        {"bank", history_of<Bank>},
        {"shop", history_of<Shop>},
        {"line", history_of<Line>},
        {"station", history_of<Station>},
        {"project", history_of<Project>}};
    std::ifstream recorded(test::in_source_tree("tests/actors/simpy/histories.txt"));
    std::string name;
    int seed = 0;
    int grain = 0;
    long length = 0;
    std::uint32_t checksum = 0;
    int compared = 0;
    for (; recorded >> name >> seed >> grain >> length >> checksum; ++compared) {
      const std::string history = models.at(name)(seed, grain);
      boost::crc_32_type crc;
      crc.process_bytes(history.data(), history.size());
      INFO("make.py " << name << ' ' << seed << ' ' << grain << " does not give\n" << history);
      CHECK((std::ranges::count(history, '\n') == length && crc.checksum() == checksum));
    }
    CHECK(compared == 100);
    return {};
  });
}
