// Spawned actors: messages, tasks, timers, failure and threads.

#include <orrery/orrery.hpp>

#include <array>
#include <atomic>
#include <complex>
#include <map>
#include <numeric>
#include <thread>
#include <unordered_set>

#include "expect.hpp"

namespace {

using namespace std::chrono_literals;
using orrery::Ref;
using orrery::Task;
using Kind = orrery::ActorError::Kind;

int last_node() { return orrery::node_count() - 1; }

struct Add {
  int amount;
};
struct Get {};
struct Where {};
struct Break {};
struct Quit {};
struct AskSelf {};
struct Await {
  orrery::Key key;
};
struct Counter;

class Secret {
 public:
  Secret() = default;
  explicit Secret(std::string word) : word_(std::move(word)) {}
  bool operator==(const Secret&) const = default;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(word_);
  }

 private:
  std::string word_;
};

enum class Colour { red, green };

struct Parcel {
  Colour colour;
  std::map<std::string, std::vector<double>> table;
  std::optional<std::variant<int, std::string>> choice;
  std::tuple<std::complex<float>, std::array<short, 2>> numbers;
  Secret secret;
  Ref<Counter> counter;

  bool operator==(const Parcel&) const = default;
};

struct Counter {
  explicit Counter(int first = 0) : count(first) {
    if (first < 0) throw std::runtime_error("negative");
  }

  void on(Add add) { count += add.amount; }
  int on(Get /*get*/) const { return count; }
  int on(Where /*where*/) const { return orrery::this_node(); }
  void on(Break /*message*/) const { throw std::runtime_error("broken"); }
  void on(Quit /*quit*/) const { orrery::stop(); }
  void on(orrery::Timer timer) const { timer.cancel(); }
  Parcel on(const Parcel& parcel) const { return parcel; }
  int on(const orrery::Buffer<int>& numbers) const {
    return std::accumulate(numbers.begin(), numbers.end(), 0);
  }
  Task<std::string> on(Await wish) const {
    co_return co_await orrery::receive<std::string>(wish.key);
  }
  Task<bool> on(AskSelf /*message*/) const {
    try {
      co_await orrery::self<Counter>().ask(Get{});
    } catch (const orrery::ActorError& error) {
      co_return error.kind() == Kind::asked_self;
    }
    co_return false;
  }

  int count;
};

struct Watcher {
  void on(const orrery::Down& down) { heard.push_back(down); }
  std::vector<orrery::Down> on(Get /*get*/) { return std::exchange(heard, {}); }

  std::vector<orrery::Down> heard;
};

template <class R>
Task<orrery::ActorError> error_of(Task<R> task) {
  try {
    co_await task;
  } catch (const orrery::ActorError& error) {
    co_return error;
  }
  throw std::logic_error("there was an answer");
}

Task<> messages() {
  static_assert(std::is_trivially_copyable_v<Ref<Counter>>);
  const Ref<Counter> counter = orrery::spawn<Counter>(last_node(), 10);
  const orrery::AnyRef any = counter;
  expect(any && !Ref<Counter>() && any == counter && any.node() == last_node());
  expect((any < orrery::AnyRef()) != (orrery::AnyRef() < any));
  expect(std::unordered_set<Ref<Counter>>{counter, counter}.size() == 1);
  expect(std::unordered_set<orrery::AnyRef>{any, {}}.size() == 2);

  counter.send(Add{1});
  co_await counter.room();
  counter.send<Add>(2);
  co_await counter.ask<Add>(3);
  expect(co_await counter.ask(Get{}) == 16);
  expect(co_await counter.ask_within(1h, Where{}) == last_node() && orrery::this_node() == 0);
  expect(co_await counter.ask_within<Get>(1h) == 16);

  Parcel parcel{Colour::green};
  parcel.table["tiny"].push_back(1e-310);
  parcel.choice = "text";
  parcel.numbers = {{1, 2}, {3, 4}};
  parcel.secret = Secret("word");
  parcel.counter = counter;
  const Parcel echo = co_await counter.ask(parcel);
  expect(echo == parcel);

  orrery::Buffer<int> numbers = orrery::make_buffer<int>(100);
  std::iota(numbers.begin(), numbers.end(), 1);
  expect(co_await counter.ask(numbers) == 5050 && numbers[99] == 100);
  expect(co_await counter.ask(std::move(numbers)) == 5050);
}

Task<> tasks_and_time() {
  const Ref<Counter> counter = orrery::spawn<Counter>(last_node());
  const orrery::Duration start = orrery::now();
  counter.send_after(1ms, Add{5});
  counter.send_after<Add>(2ms, 6);
  counter.send_after(1h, Add{100}).cancel();
  counter.send(counter.send_after(1h, Add{100}));
  orrery::Timer().cancel();
  orrery::charge(1us);
  co_await orrery::sleep_for(3ms);
  expect(orrery::now() - start > 2.9ms);
  co_await orrery::quiescence();

  const auto [count, nothing] = co_await orrery::when_all(counter.ask(Get{}), counter.ask(Add{1}));
  expect(count == 11 && nothing == std::monostate());
  std::vector<Task<>> additions(1);
  additions[0] = counter.ask(Add{1});
  co_await orrery::when_all(std::move(additions));
  std::vector<Task<int>> questions;
  questions.push_back(counter.ask(Get{}));
  questions.push_back(counter.ask(Where{}));
  const std::vector<int> answers = co_await orrery::when_all(std::move(questions));
  expect(answers == std::vector{13, last_node()});

  const orrery::Key key{.operation = 1, .source = 2, .step = 3};
  expect(key != orrery::Key());
  Task<std::string> waiting = counter.ask<Await>(key);
  const orrery::ActorError late = co_await error_of(counter.ask_within(1ms, Get{}));
  expect(late.kind() == Kind::timed_out && !waiting.done());
  orrery::post(counter, key, std::string("here"));
  const std::string word = co_await waiting;
  expect(word == "here" && waiting.done());

  // If it were not cancelled, the job would wait for it.
  const Task<> cancelled = orrery::sleep_for(1h);
}

Task<> failure() {
  const Ref<Counter> counter = orrery::spawn<Counter>(last_node());
  const orrery::ActorError error = co_await error_of(counter.ask(Break{}));
  expect(error.kind() == Kind::threw && error.text() == "broken" && error.node() == last_node());
  expect(mentions(error.actor(), "Counter") && mentions(error.what(), "broken"));
  expect(orrery::ActorError(Kind::dead, 1, "Mock", "text").actor() == "Mock");
  expect(co_await counter.ask(AskSelf{}));

  Task<orrery::Down> end = counter.ended();
  counter.send(Quit{});
  const orrery::Down down = co_await end;
  expect(down.actor == counter && !down.failed);
  const orrery::ActorError dead = co_await error_of(counter.ask(Get{}));
  expect(dead.kind() == Kind::dead);

  const Ref<Watcher> watcher = orrery::spawn<Watcher>(0);
  const Ref<Counter> stillborn = orrery::spawn_monitored<Counter>(watcher, last_node(), -1);
  co_await orrery::quiescence();
  std::vector<orrery::Down> heard = co_await watcher.ask(Get{});
  expect(heard.size() == 1 && heard[0].actor == stillborn && heard[0].failed);
  expect(mentions(heard[0].reason, "negative"));

  const Ref<Counter> one = orrery::spawn<Counter>(0);
  const Ref<Counter> other = orrery::spawn<Counter>(last_node());
  orrery::link(one, other);
  orrery::monitor(watcher, other);
  co_await orrery::quiescence();
  one.send(Break{});
  co_await orrery::quiescence();
  heard = co_await watcher.ask(Get{});
  expect(heard.size() == 1 && heard[0].actor == other && heard[0].failed);
}

Task<> supervision() {
  const orrery::Supervisor<Counter> supervisor = orrery::spawn_supervisor<Counter>(0, 1);
  expect(co_await supervisor.start(last_node(), 7) == 0);
  const Ref<Counter> first = co_await supervisor.child(0);
  first.send(Add{1});
  first.send(Break{});
  co_await orrery::quiescence();
  const Ref<Counter> second = co_await supervisor.child(0);
  expect(second != first);
  expect(co_await second.ask(Get{}) == 7);
  supervisor.stop();
  const orrery::Down down = co_await second.ended();
  expect(!down.failed);
}

Task<> threads() {
  std::atomic<std::size_t> covered = 0;
  orrery::parallel_for(1000, [&](std::size_t begin, std::size_t end) { covered += end - begin; });
  expect(covered == 1000 && orrery::worker_count() >= 1);
  co_await orrery::offload([&] { covered = 6; });
  expect(co_await orrery::offload([&] { return covered * 7; }) == 42);

  const Ref<Counter> counter = orrery::spawn<Counter>(last_node());
  const std::jthread outsider([portal = orrery::Portal<Counter>(counter)] {
    portal.send(Add{1});
    portal.send<Add>(2);
  });
  co_await orrery::quiescence();
  expect(co_await counter.ask(Get{}) == 3);
}

Task<int> everything() {
  co_await messages();
  co_await tasks_and_time();
  co_await failure();
  co_await supervision();
  co_await threads();
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) { return orrery::run(argc, argv, everything); }
