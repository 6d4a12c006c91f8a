// Short windows among threads, with elements that cannot move: one thread runs all events, and
// nothing but the thread may show it.

#include <orrery/actor.hpp>
#include <orrery/keyed.hpp>
#include <orrery/process.hpp>
#include <orrery/timeline.hpp>
#include <thread>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

constexpr Index walkers = 15;

/// Notes where its events run. As a class, it is never moved unasked.
class Witness {
 public:
  int events_on_other_threads() const { return strangers_; }

 protected:
  void look_around() {
    if (this_node() != node_ || &detail::node_local<int>() != local_)
      throw std::logic_error("moved");
    strangers_ += std::this_thread::get_id() != thread_ ? 1 : 0;
  }

 private:
  int node_ = this_node();
  const int* local_ = &detail::node_local<int>();
  std::thread::id thread_ = std::this_thread::get_id();
  int strangers_ = 0;
};

struct Note {};

struct Log {
  std::int64_t notes = 0;

  void on(Note /*note*/) { ++notes; }
  std::int64_t on(std::monostate /*count*/) const { return notes; }
};

/// Too long to fit in an event.
struct Step {
  std::string text;
};
struct Decoy {};
struct Fall {};
struct Nap {};

struct Habits {
  double lookahead = 0.1;
  double napping = 0;  ///< The chance that an event has its element wait for a timer, as an actor.
  double retiring = 0;
  double breeding = 0;
};

class Walker : public Witness {
 public:
  Walker(const Habits& habits, Ref<Log> log) : habits_(habits), log_(log) {}

  void on(const Step& step, Event<Walker>& event) {
    look_around();
    mix(std::bit_cast<std::uint64_t>(event.now()) + std::hash<std::string>()(step.text));
    Random& rng = event.rng();
    // With no lookahead many events share a time, and only the rounds put them in order.
    const double delay = habits_.lookahead > 0 ? habits_.lookahead + rng.exponential(0.9)
                                               : static_cast<double>(rng.chance(0.25));
    EventId decoy;
    event.after(delay, rng.below(walkers), Decoy{}, {.id = &decoy});
    if (rng.chance(0.9)) event.cancel(decoy);
    if (rng.chance(habits_.breeding)) event.spawn<Walker>(delay, Decoy{});
    if (rng.chance(habits_.retiring)) event.spawn<Walker>(delay, Fall{});
    if (rng.chance(habits_.napping)) self<Walker>().send(Nap{});
    if (rng.chance(0.001)) log_.send(Note{});
    event.after(delay, rng.below(walkers), Step{std::to_string(digest_)});
  }
  void on(Decoy /*decoy*/, Event<Walker>& event) { mix(event.sender().value_or(0)); }
  void on(Fall fall, Event<Walker>& event) {
    if (event.index() < walkers) throw std::runtime_error("fallen");
    event.after(20, fall);  // This finds it gone.
    stop();
  }
  Task<> on(Nap /*nap*/) { co_await sleep_for(std::chrono::milliseconds(3)); }

  std::uint64_t digest() const { return digest_; }

 private:
  void mix(std::uint64_t value) { digest_ = (digest_ * 31) + value; }

  Habits habits_;
  Ref<Log> log_;
  std::uint64_t digest_ = 0;
};

struct Walk {
  std::array<std::uint64_t, 5> result{};
  std::int64_t on_other_threads = 0;
};

Task<Walk> walk(Habits habits) {
  const Ref<Log> log = spawn<Log>(test::last_node());
  const auto array = co_await spawn_array<Walker>(walkers, habits, log);
  Timeline time(array, {.lookahead = habits.lookahead});
  time.schedule_all(0, Step{});
  const TimelineReport report = co_await time.run_until(habits.lookahead > 0 ? 1500 : 400);
  co_await quiescence();
  const std::uint64_t digest = co_await array.reduce(&Walker::digest, std::plus<>());
  const auto notes = static_cast<std::uint64_t>(co_await log.ask(std::monostate()));
  const std::int64_t strangers = co_await array.reduce(&Walker::events_on_other_threads, sum);
  co_return Walk{{digest, notes, report.events, report.dropped, report.births}, strangers};
}

/// The clock decides whether one node stands in, so the run is repeated until one has.
void check_against_one_node(int nodes, const std::function<Task<Walk>()>& root) {
  const Walk alone = Runtime().run(root);
  Walk spread;
  for (int run = 0; run < 200 && spread.on_other_threads == 0; ++run) {
    spread = Runtime({.nodes = nodes}).run(root);
    REQUIRE(spread.result == alone.result);
  }
  CHECK(spread.on_other_threads > 0);
}

struct Job {};

/// A queue with one server, which passes each job on to another.
class Station : public Model, public Witness {
 public:
  Process on(Job job) {
    const auto turn = co_await server_.acquire();
    co_await hold(rng().exponential(0.5));
    look_around();
    digest_ = (digest_ * 31) + std::bit_cast<std::uint64_t>(now());
    after(0.1, array<Station>()[rng().below(walkers)], job);
  }

  std::uint64_t digest() const { return digest_; }

 private:
  Resource server_{"server", 1};
  std::uint64_t digest_ = 0;
};

struct Breed {
  int priority = 0;
};
struct Born {
  Index parent = 0;
};

class Parent : public Witness {
 public:
  void on(Job job, Event<Parent>& event) {
    look_around();
    event.after(1, job);
  }
  void on(Breed breed, Event<Parent>& event) {
    event.spawn<Parent>(0, Born{event.index()}, Priority(breed.priority));
  }
  void on(Born born, Event<Parent>& event) { lineage_ = born.parent * event.index(); }
  Task<> on(Nap /*nap*/) { co_await sleep_for(std::chrono::milliseconds(30)); }

  std::uint64_t lineage() const { return lineage_; }

 private:
  std::uint64_t lineage_ = 0;
};

struct Rooted : Witness {
  static constexpr bool gathers = false;

  void on(Job job, Event<Rooted>& event) {
    look_around();
    event.after(0.1 + event.rng().exponential(0.9), event.rng().below(walkers), job);
  }
};

}  // namespace

TEST_CASE("a node that stands in for the others changes no result") {
  const Habits habits =
      GENERATE(Habits{}, Habits{.lookahead = 0}, Habits{.napping = 3e-4},
               Habits{.lookahead = 0, .napping = 3e-4}, Habits{.retiring = 1e-4, .breeding = 1e-4});
  CAPTURE(habits.lookahead, habits.napping, habits.retiring);
  check_against_one_node(GENERATE(2, 3, 5), [&] { return walk(habits); });
}

TEST_CASE("nor does it for elements that have processes") {
  check_against_one_node(GENERATE(2, 3, 5), []() -> Task<Walk> {
    const auto stations = co_await spawn_array<Station>(Layout::cyclic(walkers));
    Timeline time(stations, {.lookahead = 0.1});
    time.schedule_all(0, Job{});
    const TimelineReport report = co_await time.run_until(1000);
    const std::uint64_t digest = co_await stations.reduce(&Station::digest, std::plus<>());
    const std::int64_t strangers = co_await stations.reduce(&Station::events_on_other_threads, sum);
    co_return Walk{{digest, report.events}, strangers};
  });
}

TEST_CASE("the newborns of a round that a busy element cuts short are numbered together") {
  check_against_one_node(GENERATE(2, 3, 5), []() -> Task<Walk> {
    const auto parents = co_await spawn_array<Parent>(walkers);
    Timeline time(parents);
    for (Index i = 1; i < walkers; i += 2) time.schedule(0, i, Job{});
    // The one that acts later has the first child.
    time.schedule(3000, 2, Breed{.priority = 1}, {.priority = -1});
    time.schedule(3000, 4, Breed{.priority = -1}, {.priority = 1});
    parents[4].send(Nap{});
    co_await time.run_until(3001);
    const std::uint64_t lineage = co_await parents.reduce(&Parent::lineage, std::plus<>());
    CHECK(lineage == (4 * walkers) + (2 * (walkers + 1)));
    const std::int64_t strangers = co_await parents.reduce(&Parent::events_on_other_threads, sum);
    co_return Walk{{lineage}, strangers};
  });
}

TEST_CASE("a failure names its element's own node, whichever thread has run it") {
  const auto root = [](Index fallen) -> Task<> {
    const auto array = co_await spawn_array<Walker>(walkers, Habits{}, spawn<Log>(0));
    Timeline time(array, {.lookahead = 0.1});
    time.schedule_all(0, Step{});
    time.schedule(500, fallen, Fall{});
    const ActorError error = co_await test::error_of(time.run());
    CHECK_THAT(error.what(), Contains("at time 500: fallen"));
    CHECK(error.node() == array[fallen].node());
  };
  const Index fallen = GENERATE(Index{0}, walkers - 1);
  Runtime({.nodes = 3}).run([&] { return root(fallen); });
}

TEST_CASE("two timelines with short windows run side by side") {
  const Walk alone = Runtime().run([] { return walk({}); });
  const auto [first, second] =
      Runtime({.nodes = GENERATE(2, 3)}).run([] { return when_all(walk({}), walk({})); });
  CHECK((first.result == alone.result && second.result == alone.result));
}

TEST_CASE("an element that does not gather keeps its thread") {
  Runtime({.nodes = 2}).run([]() -> Task<> {
    const auto array = co_await spawn_array<Rooted>(walkers);
    Timeline time(array, {.lookahead = 0.1});
    time.schedule_all(0, Job{});
    co_await time.run_until(1500);
    const std::int64_t strangers = co_await array.reduce(&Rooted::events_on_other_threads, sum);
    CHECK(strangers == 0);
  });
}
