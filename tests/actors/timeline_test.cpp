#include <malloc.h>

#include <cmath>
#include <map>
#include <orrery/orrery.hpp>

#include "support/runtimes.hpp"

namespace {

using Catch::Contains;
using orrery::Event;
using orrery::Index;
using orrery::Random;
using orrery::Task;
using orrery::Timeline;
using orrery::TimelineReport;
using test::error_of;

constexpr double infinity = std::numeric_limits<double>::infinity();

// A model that is sensitive to every part of the promise. Its times are multiples of a quarter, so
// most events tie; and it has both small messages and long ones.
constexpr std::uint64_t seed = 99;
constexpr Index few = 23;
constexpr Index many = 12'000;  // Their windows are split, and their events are sent early.

constexpr double closing_for(Index talkers) { return talkers == few ? 40 : 5; }

struct Word {
  std::uint32_t value = 0;
};
struct Speech {
  std::vector<std::uint32_t> words;
};

template <Index talkers>
struct Talker {
  std::uint64_t digest = 0;

  void on(const Speech& speech, auto& event) {
    for (const std::uint32_t word : speech.words) digest = (digest * 33) + word;
    on(Word{}, event);
  }

  void on(Word word, auto& event) {
    Random& random = event.rng();
    digest = (digest * 1'000'003) + word.value + event.sender().value_or(777) + random() +
             static_cast<std::uint64_t>(event.now() * 4);
    const Word next{static_cast<std::uint32_t>(digest >> 8U)};
    // The low indices get most of the events, which gives a balancer something to do.
    const Index target = random.below(1 + random.below(talkers));
    const double delay = 0.25 * static_cast<double>(random.below(random.chance(0.1) ? 400 : 3));
    if (random.chance(0.3)) {
      event.after(delay, event.index(), next);
    } else if (random.chance(0.3)) {
      event.after(1 + delay, target, Speech{std::vector(random.below(90), next.value)});
    } else {
      event.after(1 + delay, target, next);
      if (random.chance(0.1)) event.after(1 + delay, target, Word{1});
    }
  }
};

/// The promise, written down as one ordered map.
template <Index talkers>
struct Reference {
  std::vector<Talker<talkers>> elements{talkers};
  std::vector<std::uint64_t> scheduled = std::vector<std::uint64_t>(talkers);
  std::vector<std::uint64_t> handled = scheduled;
  std::map<std::tuple<double, Index, std::uint64_t>, std::pair<Index, std::variant<Word, Speech>>>
      pending;
  std::uint64_t events = 0;

  double time = 0;
  Index current = 0;
  Index from = 0;
  Random random{0, 0};

  double now() const { return time; }
  Index index() const { return current; }
  std::optional<Index> sender() const {
    return from < talkers ? std::optional(from) : std::nullopt;
  }
  Random& rng() { return random; }
  void after(double delay, Index target, const auto& message) {
    pending[{time + delay, current, scheduled[current]++}] = {target, message};
  }

  Reference() {
    for (Index i = 0; i < talkers; ++i) {
      pending[{0, talkers, i}] = {i, Word{5}};
      pending[{2, talkers, i}] = {i, Speech{{1, 2, 3}}};
    }
    pending[{2, talkers, talkers}] = {3, Word{6}};
    for (; std::get<0>(pending.begin()->first) < closing_for(talkers); ++events) {
      const auto first = pending.extract(pending.begin());
      std::tie(time, from, std::ignore) = first.key();
      current = first.mapped().first;
      random = Random(seed, current, handled[current]++);
      std::visit([&](const auto& message) { elements[current].on(message, *this); },
                 first.mapped().second);
    }
  }
};

template <Index talkers = few>
Task<> compare_with_reference(orrery::Layout layout, bool balance) {
  static const Reference<talkers> reference;
  const auto array = co_await orrery::spawn_array<Talker<talkers>>(layout);
  Timeline timeline(array, {.lookahead = 1, .seed = seed});
  timeline.schedule_all(0, Word{5});
  timeline.schedule_all(2, Speech{{1, 2, 3}});
  timeline.schedule(2, 3, Word{6});
  std::uint64_t events = 0;
  std::size_t moved = 0;
  TimelineReport report;
  for (const double share : {0.0, 0.01, 0.05, 0.23, 0.23, 0.4, 1.0}) {
    report = co_await timeline.run_until(share * closing_for(talkers));
    events += report.events;
    if (balance) moved += co_await timeline.balance();
  }
  CHECK(events == reference.events);
  CHECK(report.next == std::get<0>(reference.pending.begin()->first));
  CHECK((moved > 0) == (balance && orrery::node_count() > 1));

  std::uint64_t expected = 0;
  for (const auto& talker : reference.elements) expected += talker.digest;
  const std::uint64_t digest = co_await array.reduce(&Talker<talkers>::digest, std::plus<>());
  CHECK(digest == expected);
  co_await array.destroy();
}

struct Tick {
  double delay = 0;
  Index target = 0;
  int left = 0;
};
struct Forever {};
struct Quit {};
struct Nap {};
struct Times {};

struct Ticker {
  std::vector<double> times;
  bool napping = false;

  void on(Tick tick, Event<Ticker>& event) {
    test::expect(!napping, "a busy element takes no event");
    test::expect(orrery::this_index() == event.index(), "the element is the running actor");
    times.push_back(event.now());
    if (tick.left > 0)
      event.after(tick.delay, tick.target, Tick{tick.delay, event.index(), tick.left - 1});
  }
  void on(Forever forever, Event<Ticker>& event) { event.after(1, forever); }
  void on(Quit /*quit*/, Event<Ticker>& /*event*/) { orrery::stop(); }
  Task<> on(Nap /*nap*/) {
    napping = true;
    co_await orrery::sleep_for(std::chrono::milliseconds(2));
    napping = false;
  }
  std::vector<double> on(Times /*times*/) const { return times; }
};

Task<std::string> refusal_of(double start, Tick tick) {
  const auto array = co_await orrery::spawn_array<Ticker>(8);
  Timeline timeline(array, {.lookahead = 0.5});
  timeline.schedule(start, 6, tick);
  const orrery::ActorError error = co_await error_of(timeline.run());
  CHECK(error.actor() == "Ticker[6]");
  CHECK_THROWS_WITH(timeline.schedule(start, 0, tick), Contains("cannot go on"));
  co_return error.text();
}

Task<std::uint64_t> replicate(int node, int ticks) {
  const auto array = co_await orrery::spawn_array<Ticker>(orrery::Layout::on(node, 2));
  Timeline timeline(array, {.lookahead = 1});
  timeline.schedule(0, 0, Tick{1, 1, ticks - 1});
  const TimelineReport report = co_await timeline.run();
  co_await array.destroy();
  co_return report.events;
}

}  // namespace

TEST_CASE("random streams are Philox4x64-10") {
  // The first known answer of Random123's own tests.
  Random zero(0, 0);
  for (const std::uint64_t word :
       {0x16554d9eca36314cU, 0xdb20fe9d672d0fdcU, 0xd7e772cee186176bU, 0x7e68b68aec7ba23bU}) {
    CHECK(zero() == word);
  }
  // From its Philox4x64, for the counters {0, 3, 0, 0} to {2, 3, 0, 0} under the key {1, 2}.
  Random random(1, 2, 3);
  for (const std::uint64_t word : std::initializer_list<std::uint64_t>{
           0x3a7bd930370c326fU, 0x7649c28e406cb278U, 0xcabbc0bf6e193b9eU, 0x0e5d7aa554518f3dU,
           0x23278960bbd21e3dU, 0x39a88273926b8f36U, 0x41567896ec753ad6U, 0xd642f2f40243945fU,
           0xa29f1f59ab30c12aU, 0x2293aad62fd9221fU, 0x89e2b85d36d803f7U, 0x591c7f887b84c97cU}) {
    CHECK(random() == word);
  }
}

TEST_CASE("the distributions keep their bits") {
  // Worked out by a separate program.
  Random random(1, 2, 3);
  CHECK(random.uniform() == 0x1.d3dec981b8618p-3);
  CHECK(random.below(1000) == 462);
  CHECK(random.exponential(2) == 0x1.ddc4d496b2d32p-2);
  CHECK(random.normal(3, 2) == 0x1.58a68900bbe19p+0);
}

TEST_CASE("the distributions are what they claim to be") {
  constexpr int draws = 200'000;
  Random random(5, 6);
  std::array<int, 7> counts{};
  double squares = 0;
  int within_one = 0;
  double worst = 0;
  for (int i = 0; i < draws; ++i) {
    ++counts.at(random.below(counts.size()));
    const double normal = random.normal(3, 2) - 3;
    squares += normal * normal;
    within_one += std::abs(normal) < 2 ? 1 : 0;
    const double u = static_cast<double>(Random(random)() >> 11U | 1U) * 0x1p-53;
    worst = std::max(worst, std::abs((random.exponential(2) / (-2 * std::log(u))) - 1));
  }
  for (const int count : counts) CHECK(count == Approx(draws / 7.0).epsilon(0.02));
  CHECK(squares / draws == Approx(4).epsilon(0.01));
  CHECK(within_one == Approx(0.6827 * draws).epsilon(0.005));
  CHECK(worst < 1e-15);
  CHECK_THROWS_AS(random.below(0), std::invalid_argument);
}

TEST_CASE("a timeline gives the sequential result on every network, balanced or not",
          "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    co_await compare_with_reference(few, false);
    co_await compare_with_reference(few, true);
    co_await compare_with_reference(orrery::Layout::cyclic(few), true);
    co_await compare_with_reference(orrery::Layout::on(test::last_node(), few), true);
  });
}

TEST_CASE("windows of many thousand events give the sequential result too") {
  for (const int nodes : {1, 2, 3, 5}) {
    INFO(nodes << " nodes");
    orrery::Runtime({.nodes = nodes}).run([]() -> Task<> {
      co_await compare_with_reference<many>(many, false);
      co_await compare_with_reference<many>(orrery::Layout::on(0, many), true);
    });
  }
}

TEST_CASE("the order of delivery changes nothing, nor does a timeline alongside") {
  for (std::uint64_t shuffle = 0; shuffle < 20; ++shuffle) {
    INFO("shuffle " << shuffle);
    orrery::Runtime(
        {.nodes = 5, .transport = orrery::Transport::emulated_switch, .shuffle = shuffle})
        .run([]() -> Task<> {
          co_await orrery::when_all(compare_with_reference(few, true),
                                    compare_with_reference(few, false));
        });
  }
}

TEST_CASE("nodes that are too many to hear from each other give the sequential result") {
  const int nodes = GENERATE(17, 64, 70);
  orrery::Runtime({.nodes = nodes, .transport = orrery::Transport::emulated_switch, .shuffle = 1})
      .run([]() -> Task<> {
        co_await compare_with_reference(few, false);
        co_await compare_with_reference<many>(orrery::Layout::on(0, many), true);
      });
}

TEST_CASE("idle stretches are skipped, and a run stops short of its end", "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    const auto array = co_await orrery::spawn_array<Ticker>(5);
    Timeline timeline(array, {.lookahead = 1e-3});
    timeline.schedule(1, 0, Tick{1e9, 4, 9});
    const TimelineReport first = co_await timeline.run_until(1 + 3e9);
    CHECK(first.events == 3);
    CHECK(first.windows == 3);
    CHECK(first.next == 1 + 3e9);
    timeline.schedule(1e300, 2, Tick{});
    timeline.schedule(timeline.now(), 2, Tick{1e-4, 2, 5000});
    const TimelineReport rest = co_await timeline.run();
    CHECK(rest.events == 7 + 1 + 5001);
    CHECK(rest.next == infinity);
    CHECK(timeline.now() == 1e300);
    const std::vector<double> times = co_await array[2].ask(Times{});
    CHECK(std::ranges::is_sorted(times));
  });
}

TEST_CASE("an event that breaks the rules is an error that names both elements") {
  for (const int nodes : {1, 3}) {
    orrery::Runtime({.nodes = nodes}).run([]() -> Task<> {
      std::string text = co_await refusal_of(2, {0.25, 1, 1});
      CHECK_THAT(text, Contains("handling Tick at time 2: Ticker[6] cannot schedule Tick for "
                                "Ticker[1] at time 2.25, which is inside the lookahead of 0.5"));
      text = co_await refusal_of(2, {-1, 6, 1});
      CHECK_THAT(text, Contains("in the past"));
      text = co_await refusal_of(2, {std::nan(""), 6, 1});
      CHECK_THAT(text, Contains("not a number"));
      text = co_await refusal_of(1e30, {0.5, 1, 1});
      CHECK_THAT(text, Contains("lost in rounding"));
      text = co_await refusal_of(2, {1, 8, 1});
      CHECK_THAT(text, Contains("index 8 is beyond the end of an array of 8"));
    });
  }
}

TEST_CASE("a timeline refuses what it cannot do, and goes on") {
  orrery::Runtime({.nodes = 2}).run([]() -> Task<> {
    const auto array = co_await orrery::spawn_array<Ticker>(4);
    CHECK_THROWS_WITH(Timeline(array, {.lookahead = -1}), Contains("lookahead cannot be -1"));
    Timeline timeline(array, {.lookahead = infinity});
    co_await timeline.run_until(5);
    CHECK_THROWS_WITH(timeline.schedule(4, 0, Tick{}), Contains("the timeline is at 5"));
    CHECK_THROWS_AS(timeline.schedule(5, 4, Tick{}), std::out_of_range);
    co_await error_of<std::invalid_argument>(timeline.run_until(4));
    co_await error_of<std::out_of_range>(timeline.migrate(0, 2));
    co_await error_of<std::out_of_range>(timeline.migrate(4, 0));

    Timeline second(array, {.lookahead = 1});
    const orrery::ActorError error = co_await error_of(second.run());
    CHECK_THAT(error.text(), Contains("has a timeline already"));

    timeline.schedule(5, 3, Tick{1, 3, 2});
    Task<TimelineReport> running = timeline.run();
    co_await error_of<std::logic_error>(timeline.run());
    const TimelineReport report = co_await running;
    CHECK(report.events == 3);
    CHECK(report.windows == 1);

    co_await array.destroy();
    const std::logic_error gone = co_await error_of<std::logic_error>(timeline.run());
    CHECK_THAT(gone.what(), Contains("destroyed"));
  });
}

TEST_CASE("events wait for a busy element, pass over one that has stopped, and reach a new one",
          "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    const auto array = co_await orrery::spawn_array<Ticker>(6);
    Timeline timeline(array, {.lookahead = 1});
    array[5].send(Nap{});
    timeline.schedule(0, 5, Tick{});
    timeline.schedule(0, 1, Tick{0.25, 1, 100});
    timeline.schedule(0.6, 1, Quit{});
    TimelineReport report = co_await timeline.run();
    CHECK(report.events == 1 + 3 + 1);
    CHECK(report.dropped == 1);

    const Index added = co_await array.grow(7);
    timeline.schedule(1, 0, Tick{1, added + 6, 3});
    timeline.schedule_all(9, Tick{});
    report = co_await timeline.run();
    CHECK(report.events == 4 + 12);
  });
}

TEST_CASE("a short replicate does not wait for an endless one on the same node") {
  for (const int nodes : {1, 2}) {
    orrery::Runtime({.nodes = nodes}).run([]() -> Task<> {
      const int node = test::last_node();
      const auto array = co_await orrery::spawn_array<Ticker>(orrery::Layout::on(node, 1));
      Timeline timeline(array, {.lookahead = 1});
      timeline.schedule(0, 0, Forever{});
      Task<TimelineReport> endless = timeline.run();
      const std::uint64_t events = co_await replicate(node, 10'000);
      CHECK(events == 10'000);
      CHECK(!endless.done());
      array[0].stop();
      const TimelineReport report = co_await endless;
      CHECK(report.events > 0);
      CHECK(report.dropped == 1);
    });
  }
}

TEST_CASE("replicates that are over leave no memory behind") {
  orrery::Runtime runtime({.nodes = 3, .transport = orrery::Transport::emulated_switch});
  const auto bytes_after = [&](int replicates) {
    runtime.run([replicates] {
      return [](int count) -> Task<> {
        for (int i = 0; i < count; ++i) co_await replicate(i % 3, 20);
      }(replicates);
    });
    return mallinfo2().uordblks;
  };
  const std::size_t early = bytes_after(100);
  CHECK(bytes_after(1000) < early + 30'000);
  CHECK(runtime.dead_letters() == 0);
}
