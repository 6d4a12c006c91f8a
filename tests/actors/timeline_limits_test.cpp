// Timelines at the edges of their rules: rounding, growth without end, runs much shorter than the
// lookahead, and windows too short for several nodes.

#include <malloc.h>

#include <orrery/actor.hpp>
#include <orrery/keyed.hpp>
#include <orrery/timeline.hpp>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

struct Tick {
  int number = 0;
};
struct Wake {};

struct Clock {
  int ticks = 0;
  double last = 0;

  void on(Tick tick, Event<Clock>& event) {
    if (event.now() < last) throw std::logic_error("time has gone back");
    last = event.now();
    ++ticks;
    const int next = tick.number + 1;
    if (next < 3000) event.at(next * 0.1, (event.index() + 1) % 6, Tick{next});
  }

  void on(Wake /*wake*/, Event<Clock>& event) {
    if (event.now() < last) throw std::logic_error("time has gone back");
    last = event.now();
    if (++ticks < 3) event.after(event.rng().exponential(20), Wake{});
  }
};

struct Hop {};
struct Retire {};
struct Break {};
struct Doze {};

constexpr Index hoppers = 16;
constexpr double slow_from = 300;

/// About two events fall in a window. On the switch they take long after `slow_from`.
template <bool is_pinned>
struct Hopper {
  static constexpr bool gathers = !is_pinned;

  std::uint64_t digest = 0;
  int hops_away = 0;
  int slow_hops_away = 0;

  void on(Hop hop, Event<Hopper>& event) {
    digest = (digest * 31) + std::bit_cast<std::uint64_t>(event.now());
    if (this_node() != self<Hopper>().node()) {
      ++(event.now() < slow_from ? hops_away : slow_hops_away);
    }
    if (event.now() >= slow_from) charge(std::chrono::microseconds(100));
    event.after(0.1 + event.rng().exponential(0.9), event.rng().below(hoppers), hop);
  }
  void on(Retire /*retire*/, Event<Hopper>& /*event*/) { stop(); }
  void on(Break /*message*/, Event<Hopper>& /*event*/) { throw std::runtime_error("broken"); }
  Task<> on(Doze /*doze*/) { co_await receive<Wake>({}); }
};

struct Hopping {
  std::uint64_t digest = 0;
  TimelineReport report;
  std::int64_t hops_away = 0;
  std::int64_t slow_hops_away = 0;
};

/// There is one more element, which takes no part.
template <bool pinned>
Task<Hopping> hop_about(std::optional<double> retirement = {}, bool one_is_busy = false) {
  using T = Hopper<pinned>;
  const auto array = co_await spawn_array<T>(hoppers + 1);
  Timeline time(array, {.lookahead = 0.1});
  for (Index i = 0; i < hoppers; ++i) time.schedule(0, i, Hop{});
  if (retirement) time.schedule(*retirement, hoppers - 1, Retire{});
  if (one_is_busy) array[hoppers].send(Doze{});
  Hopping result;
  result.report = co_await time.run_until(slow_from + 100);
  if (one_is_busy) post(array[hoppers], {}, Wake{});
  const auto away =
      co_await array.count([](T& /*hopper*/) { return self<T>().node() != this_node(); });
  CHECK((retirement || away == 0));
  result.digest = co_await array.reduce(&T::digest, std::plus<>());
  result.hops_away = co_await array.reduce(&T::hops_away, sum);
  result.slow_hops_away = co_await array.reduce(&T::slow_hops_away, sum);
  co_return result;
}

/// It has a child, and retires.
struct Mayfly {
  std::array<std::uint64_t, 16> body{};

  void on(Wake wake, Event<Mayfly>& event) {
    event.spawn<Mayfly>(1, wake);
    event.after(event.rng().exponential(3), Retire{});
  }
  void on(Retire retire, Event<Mayfly>& event) {
    event.after(1, retire);  // This finds it gone.
    stop();
  }
};

/// Such an element cannot move, and nobody has asked it to.
struct Heir : Clock {
  std::vector<int> more;
};
static_assert(!detail::moves_unasked<Heir>() && detail::moves_unasked<Clock>());

}  // namespace

TEST_CASE("ticks at multiples of 0.1 keep a lookahead of 0.1") {
  Runtime({.nodes = GENERATE(1, 2, 3, 5)}).run([]() -> Task<> {
    const auto clocks = co_await spawn_array<Clock>(6);
    Timeline time(clocks, {.lookahead = 0.1});
    time.schedule_all(0, Tick{});
    const TimelineReport report = co_await time.run();
    CHECK((report.events == 6 * 3000 && time.now() == 2999 * 0.1));

    const auto early = co_await spawn_array<Clock>(6);
    Timeline stricter(early, {.lookahead = 0.1 + 1e-12});
    stricter.schedule_all(0, Tick{});
    const ActorError error = co_await test::error_of(stricter.run());
    CHECK_THAT(error.what(), Contains("inside the lookahead"));
  });
}

TEST_CASE("an array grows and migrates between its timeline's runs, and not during one",
          "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    const auto clocks = co_await spawn_array<Clock>(6);
    Timeline time(clocks, {.lookahead = 0.1});
    time.schedule_all(0, Tick{});
    co_await time.run_until(1);
    Task<TimelineReport> running = time.run_until(20);
    Task<Index> growing = clocks.grow(1);
    Task<> moving = clocks.migrate(0, test::last_node());
    const ActorError growth = co_await test::error_of(std::move(growing));
    const ActorError move = co_await test::error_of(std::move(moving));
    co_await running;
    CHECK_THAT(growth.what(), Contains("cannot grow while its timeline runs"));
    CHECK_THAT(move.what(), Contains("cannot migrate while its timeline runs"));

    co_await clocks.migrate(0, test::last_node());
    growing = clocks.grow(4);  // The run waits for it.
    time.schedule_all(20, Tick{2999});
    const TimelineReport report = co_await time.run_until(21);
    CHECK(report.events == (6 * 10) + 10);
    co_await growing;
  });
}

// Were each run to pass over every event, this would take minutes.
TEST_CASE("many short runs under an infinite lookahead equal one long one") {
  const auto run = [](int runs) -> Task<double> {
    const auto clocks = co_await spawn_array<Clock>(200'000);
    Timeline time(clocks, {.lookahead = std::numeric_limits<double>::infinity()});
    time.schedule_all(0, Wake{});
    for (int i = 1; i <= runs; ++i) co_await time.run_until(10.0 * i / runs);
    co_await time.run();
    co_return co_await clocks.reduce(&Clock::last, sum);
  };
  const double expected = Runtime().run([&] { return run(1); });
  CHECK(Runtime().run([&] { return run(200'000); }) == expected);
  CHECK(Runtime({.nodes = 2}).run([&] { return run(300); }) == expected);
}

TEST_CASE("short windows are run by one node, and long ones by all") {
  const auto run = [](auto root) {
    Runtime runtime({.nodes = 2, .transport = Transport::emulated_switch});
    const Hopping hopping = runtime.run(root);
    return std::pair(hopping, runtime.switch_report()->messages);
  };
  const auto [spread, many_messages] = run([] { return hop_about<true>(); });
  const auto [gathered, few_messages] = run([] { return hop_about<false>(); });
  // Of about 4,800 and 1,600 hops, half are by the elements of each node.
  CHECK(spread.hops_away == 0);
  CHECK(gathered.hops_away > 2000);
  CHECK(gathered.slow_hops_away < 300);
  CHECK(few_messages < many_messages / 3);
}

TEST_CASE("gathering changes no result", "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    constexpr std::array<std::optional<double>, 3> retirements{std::nullopt, 0, 100};
    for (const std::optional<double> retirement : retirements) {
      const Hopping spread = co_await hop_about<true>(retirement);
      const Hopping gathered = co_await hop_about<false>(retirement, retirement == 0);
      CHECK(gathered.digest == spread.digest);
      CHECK(gathered.report.events == spread.report.events);
      CHECK(gathered.report.dropped == spread.report.dropped);
      CHECK(gathered.report.next == spread.report.next);
    }

    const auto array = co_await spawn_array<Hopper<false>>(hoppers);
    Timeline time(array, {.lookahead = 0.1});
    time.schedule_all(0, Hop{});
    time.schedule(100, hoppers - 1, Break{});
    const ActorError error = co_await test::error_of(time.run());
    CHECK_THAT(error.what(), Contains("[15]") && Contains("at time 100: broken"));
    const int node = co_await array.node_of(hoppers - 1);
    CHECK(node == test::last_node());
  });
}

TEST_CASE("nor does it among nodes too many to be told of every move") {
  const std::optional<double> retirement = GENERATE(std::optional<double>(), 100);
  const Hopping alone = Runtime().run([&] { return hop_about<true>(retirement); });
  Runtime many({.nodes = detail::few_nodes + 1, .transport = Transport::emulated_switch});
  const Hopping gathered = many.run([&] { return hop_about<false>(retirement); });
  CHECK((gathered.digest == alone.digest && gathered.report.dropped == alone.report.dropped));
  CHECK(gathered.hops_away > 0);
}

/// Its events wait in standard containers.
struct Sorter {
  struct Tree {
    double leaf = 0;
    std::vector<Tree> branches;
  };

  std::queue<double> line;
  std::unordered_map<Index, std::optional<std::string>> seen;
  std::priority_queue<std::pair<double, int>> heap;
  std::array<Tree, 2> trees;
  int hops_away = 0;

  void on(Hop hop, Event<Sorter>& event) {
    line.push(event.now());
    seen[event.sender().value_or(0)] = std::to_string(line.size());
    heap.emplace(event.rng().uniform(), 0);
    trees[line.size() % 2].branches.push_back({heap.top().first});
    hops_away += this_node() != self<Sorter>().node() ? 1 : 0;
    event.after(0.1 + event.rng().exponential(0.9), event.rng().below(hoppers), hop);
  }
  std::string summary() const {
    std::string text = std::to_string(line.front() + trees[0].branches.back().leaf);
    for (const auto& [sender, note] : seen) text += std::to_string(sender) + *note;
    return text;
  }
};

TEST_CASE("an aggregate of standard containers is gathered, and stays whole") {
  const auto root = []() -> Task<std::string> {
    const auto sorters = co_await spawn_array<Sorter>(hoppers);
    Timeline time(sorters, {.lookahead = 0.1});
    time.schedule_all(0, Hop{});
    co_await time.run_until(300);
    const auto hops_away = co_await sorters.reduce(&Sorter::hops_away, sum);
    CHECK((node_count() == 1 || hops_away > 2000));
    co_return co_await sorters.reduce(&Sorter::summary, std::plus<>());
  };
  CHECK(Runtime({.nodes = 2, .transport = Transport::emulated_switch}).run(root) ==
        Runtime().run(root));
}

struct Counted {
  Array<Counted> others;
  std::array<Ref<Counted>, 2> friends;
  std::int64_t saved = 0;
};

struct Forgetful : Counted {
  std::int64_t left_out = 0;

  void serialize(auto& archive) { archive(saved); }
};

class Hidden {
 public:
  double first() const { return *table_; }

 private:
  const double* table_ = nullptr;
};

struct WithHiddenPointer {
  struct Part {
    double plain = 0;
    Hidden hidden;
  };

  Part part;
};

struct WithBitField {
  unsigned state : 3;
  std::vector<int> queue;
};

struct WithVolatile {
  volatile int sink = 0;
  std::vector<int> queue;
};

struct WithDestructor {
  std::vector<int> descriptors;

  ~WithDestructor() { descriptors.clear(); }
};

template <class T>
struct Holding {
  std::vector<T> held;
};

TEST_CASE("only an element that is plainly whole is moved unasked") {
  STATIC_REQUIRE(detail::moves_unasked<Counted>());
  STATIC_REQUIRE(!detail::moves_unasked<Forgetful>());
  STATIC_REQUIRE(!detail::moves_unasked<WithHiddenPointer>());
  STATIC_REQUIRE(!detail::moves_unasked<WithBitField>());
  STATIC_REQUIRE(!detail::moves_unasked<WithVolatile>());
  STATIC_REQUIRE(!detail::moves_unasked<WithDestructor>());
  STATIC_REQUIRE(detail::moves_unasked<Holding<std::variant<int, Counted>>>());
  STATIC_REQUIRE(!detail::moves_unasked<Holding<Forgetful>>());
  STATIC_REQUIRE(!detail::moves_unasked<Holding<Hidden>>());
  STATIC_REQUIRE(!detail::moves_unasked<Holding<WithBitField>>());
}

TEST_CASE("elements that come and go leave less than a byte each") {
  Runtime({.nodes = GENERATE(1, 3), .transport = Transport::emulated_switch}).run([]() -> Task<> {
    const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
    const auto mayflies = co_await spawn_array<Mayfly>(200);
    Timeline time(mayflies, {.lookahead = 1});
    time.schedule_all(0, Wake{});
    co_await time.run_until(200);
    const std::size_t early = heap();
    const TimelineReport report = co_await time.run_until(2200);
    CHECK((report.births == 400'000 && report.dropped > 390'000));
    CHECK(heap() < early + report.births);
  });
}
