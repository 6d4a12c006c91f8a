#include <orrery/actor.hpp>
#include <orrery/keyed.hpp>
#include <orrery/when_all.hpp>

#include <numeric>
#include <unordered_set>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using namespace std::chrono_literals;
using Catch::Contains;
using test::error_of;
using test::last_node;
using test::run_everywhere;

struct Get {};
struct Where {};
struct Throw {};
struct Quit {};
struct Nap {
  double seconds = 0;
};

class Log;
struct Holder {
  Ref<Log> of_an_incomplete_type;
};
static_assert(std::is_trivially_copyable_v<Holder>);

/// Records the numbers that it is sent.
class Log {
 public:
  Log() = default;
  Log(const std::string& name, std::vector<int> first) : numbers_(std::move(first)) {
    numbers_.push_back(static_cast<int>(name.size()));
  }

  void on(int number) { numbers_.push_back(number); }
  std::vector<int> on(Get /*get*/) const { return numbers_; }
  int on(Where /*where*/) const { return this_node(); }
  void on(Throw /*message*/) const { throw std::domain_error("no such luck"); }
  void on(Quit /*quit*/) const { stop(); }

  Task<int> on(Nap nap) {
    numbers_.push_back(-1);
    co_await sleep_for(Duration(nap.seconds));
    numbers_.push_back(-2);
    co_return 7;
  }

  Task<ActorError::Kind> on(Holder holder) {
    const ActorError error = co_await error_of(holder.of_an_incomplete_type.ask(Get{}));
    co_return error.kind();
  }

 private:
  std::vector<int> numbers_;
};

TEST_CASE("an actor is spawned on any node, with its arguments", "[everywhere]") {
  run_everywhere([]() -> Task<> {
    std::unordered_set<Ref<Log>> distinct;
    for (int node = 0; node < node_count(); ++node) {
      const std::vector<int> first{node, 10};
      const Ref<Log> log = spawn<Log>(node, "four", first);
      const int where = co_await log.ask(Where{});
      const std::vector<int> numbers = co_await log.ask(Get{});
      const std::vector<int> expected{node, 10, 4};
      CHECK(where == node);
      CHECK(numbers == expected);
      CHECK(distinct.insert(log).second);
    }
    CHECK_THROWS_WITH(spawn<Log>(node_count()), Contains("the nodes are 0 to"));
    CHECK_THROWS_WITH(Ref<Log>().send(1), Contains("empty Ref"));
  });
}

TEST_CASE("sends and asks arrive once and in order, and wait while a coroutine handler does",
          "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Ref<Log> log = spawn<Log>(last_node());
    std::vector<int> expected;
    std::vector<Task<>> asks;
    for (int i = 0; i < 3000; ++i) {
      if (i % 1000 == 500) {
        log.send(Nap{1e-4});
        expected.insert(expected.end(), {-1, -2});
      }
      if (i % 7 == 0) {
        asks.push_back(log.ask(i));
      } else {
        log.send(i);
      }
      expected.push_back(i);
    }
    co_await when_all(std::move(asks));
    const std::vector<int> numbers = co_await log.ask(Get{});
    CHECK(numbers == expected);
  });
}

struct Forwarder {
  void on(Ref<Log> log) const { log.send(this_node()); }
};

TEST_CASE("a message that overtakes its actor's spawn waits for it") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Runtime({.nodes = 3, .transport = Transport::emulated_switch, .shuffle = seed})
        .run([]() -> Task<> {
          const Ref<Forwarder> third = spawn<Forwarder>(1);
          // The spawn is long, so that it is slow.
          const Ref<Log> log = spawn<Log>(2, std::string(100'000, 'x'), std::vector<int>());
          third.send(log);
          co_await quiescence();
          const std::vector<int> numbers = co_await log.ask(Get{});
          const std::vector<int> expected{100'000, 1};
          CHECK(numbers == expected);
        });
  }
}

TEST_CASE("an exception reaches the asker with its text, actor and node, and the actor lives on",
          "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Ref<Log> log = spawn<Log>(last_node());
    const ActorError error = co_await error_of(log.ask(Throw{}));
    CHECK(error.kind() == ActorError::Kind::threw);
    CHECK(error.text() == "no such luck");
    CHECK(error.actor() == "Log");
    CHECK(error.node() == last_node());
    const int where = co_await log.ask(Where{});
    CHECK(where == last_node());
  });
}

TEST_CASE("asking oneself throws", "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Ref<Log> log = spawn<Log>(last_node());
    const ActorError::Kind kind = co_await log.ask(Holder{log});
    CHECK(kind == ActorError::Kind::asked_self);
    CHECK_THROWS_WITH(self<Log>(), "self<Log>() was called by the root task");
  });
}

TEST_CASE("asking a dead actor throws, and sends to one are counted", "[everywhere]") {
  test::with_every_network([](const Options& options) {
    Runtime runtime(options);
    runtime.run([]() -> Task<> {
      const Ref<Log> from_within = spawn<Log>(last_node());
      const Ref<Log> from_without = spawn<Log>(last_node());
      from_within.send(Quit{});
      Task<int> earlier = from_without.ask(Nap{1e-4});
      from_without.stop();
      for (const Ref<Log>& log : std::array{from_within, from_without}) {
        log.send(1);
        const ActorError error = co_await error_of(log.ask(Get{}));
        CHECK(error.kind() == ActorError::Kind::dead);
      }
      const int answer = co_await earlier;
      CHECK(answer == 7);
    });
    CHECK(runtime.dead_letters() == 2);
    CHECK_THAT(runtime.warnings().at(0), Contains("int from the root task on node 0 to Log"));
  });
}

TEST_CASE("timers fire in order, unless they are cancelled", "[everywhere]") {
  struct Canceller {
    void on(Timer timer) const { timer.cancel(); }
  };
  run_everywhere([]() -> Task<> {
    const Ref<Log> log = spawn<Log>(last_node());
    const Duration start = now();
    log.send_after(1ms, 1);
    log.send_after(1h, 9).cancel();
    log.send_after(1ms, 2);
    log.send_after(3ms, 3);
    spawn<Canceller>(last_node()).send(log.send_after(1h, 9));
    co_await quiescence();
    const std::vector<int> numbers = co_await log.ask(Get{});
    const std::vector<int> expected{1, 2, 3};
    CHECK(numbers == expected);
    CHECK(now() - start >= 3ms);
  });
}

TEST_CASE("on the switch, timers and charges pass in virtual time") {
  Runtime({.nodes = 2, .transport = Transport::emulated_switch}).run([]() -> Task<> {
    co_await spawn<Log>(1).ask(Nap{86400});
    charge(1h);
    CHECK(now().count() == Approx(90000).margin(1e-3).epsilon(0));
  });
}

struct Listener {
  Task<std::string> on(Key key) const { return receive<std::string>(key); }
};

TEST_CASE("an ask gives up after its timeout, and the late answer is dropped", "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Ref<Listener> listener = spawn<Listener>(last_node());
    const ActorError error = co_await error_of(listener.ask_within(1ms, Key{}));
    CHECK(error.kind() == ActorError::Kind::timed_out);
    CHECK(error.actor() == "Listener");
    post(listener, Key{}, "late");
    post(listener, Key{}, "in time");
    const std::string answer = co_await listener.ask_within(1h, Key{});
    CHECK(answer == "in time");
  });
}

TEST_CASE("a keyed value reaches a suspended handler, or waits for one", "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Ref<Listener> listener = spawn<Listener>(last_node());
    post(listener, {1, 2, 4}, "early");
    Task<std::string> first = listener.ask(Key{1, 2, 3});
    Task<std::string> second = listener.ask(Key{1, 2, 4});
    post(listener, {1, 2, 3}, "awaited");
    const auto both = co_await when_all(std::move(first), std::move(second));
    CHECK(std::get<0>(both) == "awaited");
    CHECK(std::get<1>(both) == "early");

    post(listener, Key{}, 1.5);
    const ActorError error = co_await error_of(listener.ask(Key{}));
    CHECK_THAT(error.text(), Contains("but was posted a double"));
  });
}

TEST_CASE("when_all throws the first exception without waiting for the rest", "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const ActorError error =
        co_await error_of(when_all(sleep_for(1h), spawn<Log>(last_node()).ask(Throw{})));
    CHECK(error.text() == "no such luck");
  });
}

Task<int> one_more_than(Task<int> task) { co_return co_await task + 1; }
Task<int> ready(int value) { co_return value; }

TEST_CASE("long chains of tasks do not grow the stack") {
  const int total = Runtime().run([]() -> Task<int> {
    int sum = 0;
    for (int i = 0; i < 1'000'000; ++i) sum += co_await ready(1);
    Task<int> chain = spawn<Log>(0).ask(Where{});
    for (int i = 0; i < 5'000; ++i) chain = one_more_than(std::move(chain));
    co_return sum + co_await chain;
  });
  CHECK(total == 1'005'000);
}

}  // namespace
