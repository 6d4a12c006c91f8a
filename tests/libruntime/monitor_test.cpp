// A job outlives a failure only if a monitor has really heard of it.

#include <orrery/actor.hpp>
#include <orrery/keyed.hpp>

#include <malloc.h>

#include "support/files.hpp"
#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using Catch::Contains;
using test::failure_of;
using test::last_node;
using test::with_every_network;

struct Throw {
  std::string text = "broken";
};
struct Get {};
struct StopWhenTold {};

struct Worker {
  struct ThrowWith {
    Ref<Worker> other;
  };

  void on(ThrowWith message) const {
    message.other.send(Throw{"second"});
    throw std::runtime_error("first");
  }
  void on(const Throw& message) const { throw std::runtime_error(message.text); }
  void on(const Down& /*down*/) { ++downs; }
  int on(Get /*get*/) const { return downs; }
  Task<> on(AnyRef other) const { co_await other.ended(); }
  Task<> on(StopWhenTold /*message*/) const {
    co_await receive<int>({});
    stop();
  }

  int downs = 0;
};

/// `arrange` gets an actor that is about to throw, and one that could watch it.
void check_unheard(const std::function<Task<>(Ref<Worker>, Ref<Worker>)>& arrange) {
  with_every_network([&](const Options& options) {
    const auto root = [](auto prepare) -> Task<> {
      const Ref<Worker> victim = spawn<Worker>(last_node());
      co_await prepare(victim, spawn<Worker>(node_count() / 2));
      victim.send(Throw{});
    };
    CHECK_THAT(failure_of(options, [&] { return root(arrange); }),
               Contains("handling Throw: broken") && !Contains("deadlock"));
  });
}

TEST_CASE("a watcher that has stopped does not hide a failure") {
  check_unheard([](Ref<Worker> victim, Ref<Worker> watcher) -> Task<> {
    monitor(watcher, victim);
    co_await quiescence();
    watcher.stop();
    co_await watcher.ended();
  });
  check_unheard([](Ref<Worker> victim, Ref<Worker> watcher) -> Task<> {
    watcher.stop();
    co_await watcher.ended();
    monitor(watcher, victim);
  });
}

TEST_CASE("a cancelled ended() does not hide a failure") {
  check_unheard([](Ref<Worker> victim, Ref<Worker> /*watcher*/) -> Task<> {
    const Task<Down> cancelled = victim.ended();
    co_await quiescence();
  });
  with_every_network([](const Options& options) {
    const auto cancelled_too_late = []() -> Task<> {
      const Ref<Worker> victim = spawn<Worker>(last_node());
      const Task<Down> cancelled = victim.ended();
      co_return victim.send(Throw{});
    };
    CHECK_THAT(failure_of(options, cancelled_too_late), Contains("broken"));
  });
}

TEST_CASE("a watcher that falls with the actor does not hide its failure") {
  check_unheard([](Ref<Worker> victim, Ref<Worker> watcher) -> Task<> {
    link(victim, watcher);
    monitor(watcher, victim);
    monitor(victim, watcher);
    monitor(victim, victim);
    watcher.send(AnyRef(victim));
    co_await quiescence();
  });
}

TEST_CASE("a Down that its watcher never takes is not heard") {
  with_every_network([](const Options& options) {
    const auto root = [](bool told) -> Task<> {
      const Ref<Worker> watcher = spawn<Worker>(0);
      watcher.send(StopWhenTold{});
      co_await quiescence();
      spawn_monitored<Worker>(watcher, last_node()).send(Throw{});
      co_await quiescence();
      if (told) post(watcher, {}, 0);
    };
    CHECK_THAT(failure_of(options, [&] { return root(true); }),
               Contains("broken") && !Contains("deadlock"));
    CHECK_THAT(failure_of(options, [&] { return root(false); }),
               Contains("broken") && Contains("deadlock"));
  });
}

TEST_CASE("one monitor that is left is enough, and each gives a Down, in a replay too") {
  const auto root = []() -> Task<> {
    const Ref<Worker> victim = spawn<Worker>(last_node());
    const Ref<Worker> leaves = spawn<Worker>(0);
    const Ref<Worker> stays = spawn<Worker>(node_count() / 2);
    for (const Ref<Worker>& watcher : {leaves, stays, stays}) monitor(watcher, victim);
    static_cast<void>(victim.ended());
    leaves.stop();
    victim.send(Throw{});
    co_await quiescence();
    const int downs = co_await stays.ask(Get{});
    CHECK(downs == 2);
  };
  test::run_everywhere(root);
  const test::ScratchFolder folder;
  with_every_network([&](Options options) {
    options.trace = folder / "trace";
    Runtime(options).run(root);
    Runtime({.shuffle = 1, .replay = options.trace}).run(root);
  });
}

TEST_CASE("of two linked actors that throw, neither exception vanishes") {
  with_every_network([](const Options& options) {
    const auto root = []() -> Task<> {
      const Ref<Worker> first = spawn<Worker>(0);
      const Ref<Worker> second = spawn<Worker>(last_node());
      link(first, second);
      Task<Down> end = first.ended();
      co_await quiescence();
      first.send(Worker::ThrowWith{second});
      co_await end;
    };
    // Its message is ahead of the first's failure, and the monitor has heard only of that.
    CHECK_THAT(failure_of(options, root), Contains("handling Throw: second"));
  });
}

TEST_CASE("monitors and links that are over take no memory") {
  Runtime({.nodes = 3, .transport = Transport::emulated_switch}).run([]() -> Task<> {
    const Ref<Worker> lasting = spawn<Worker>(1);
    constexpr int rounds = 60;
    constexpr int actors = 200;
    std::size_t before = 0;
    for (int round = 0; round < rounds; ++round) {
      if (round == 10) before = mallinfo2().uordblks;
      for (int i = 0; i < actors; ++i) {
        const Ref<Worker> brief = spawn<Worker>(i % 3);
        monitor(brief, lasting);
        monitor(lasting, brief);
        link(lasting, brief);
        static_cast<void>(lasting.ended());
        brief.stop();
      }
      co_await quiescence();
    }
    CHECK(mallinfo2().uordblks <= before + 100'000);
    const int downs = co_await lasting.ask(Get{});
    CHECK(downs == rounds * actors);
  });
}

}  // namespace
