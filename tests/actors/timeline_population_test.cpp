// Several arrays, births, priorities and cancellations, with and without a lookahead, against one
// ordered map.

#include <orrery/actor.hpp>
#include <orrery/shuffle.hpp>
#include <orrery/timeline.hpp>

#include <map>

#include "support/files.hpp"
#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

constexpr std::uint64_t seed = 3;
constexpr double closing = 24;
constexpr std::array<Index, 2> first_sizes{7, 4};

struct Poke {
  std::uint64_t value = 0;
};
struct Wave {};
struct Welcome {
  std::string name;
};

/// What a creature does, in terms that both a timeline and the reference can give it. Times are
/// multiples of a quarter, so most events tie.
template <class Id>
struct Behaviour {
  std::uint64_t digest = 0;
  std::array<std::optional<Id>, 2> kept{};
  std::array<double, 2> kept_times{};

  void act(std::uint64_t value, double gap, auto& world) {
    Random& random = world.rng();
    digest = (digest * 1'000'003) + value + world.sender() + random() +
             static_cast<std::uint64_t>(world.now() * 4);
    const int kind = static_cast<int>(random.below(2));
    const int priority = static_cast<int>(random.below(3)) - 1;
    const double delay = 0.25 * static_cast<double>(random.below(5));
    const Index target = random.below(world.size(kind));
    world.poke(gap + delay, kind, target, digest, priority);
    if (random.chance(0.04)) world.give_birth(gap + delay, kind);
    if (random.chance(0.5) && kept[0]) world.cancel(*kept[0]);
    if (random.chance(0.3)) kept[0] = world.remind(delay, priority);
    if (kept_times[1] >= world.now() + gap + 0.25) world.cancel(*kept[1]);
    if (random.chance(0.2)) {
      kept[1] = world.poke(gap + (4 * delay), kind, target, 1, 0);
      kept_times[1] = world.now() + gap + (4 * delay);
    }
  }
};

/// The promise. Without a lookahead, an event for another element at the present time waits for
/// the next round.
struct Reference {
  using Key = std::tuple<double, int, int, std::uint32_t, std::uint64_t>;
  struct Creature {
    Behaviour<Key> behaviour;
    std::uint64_t scheduled = 0;
    std::uint64_t handled = 0;
  };
  struct Delivery {
    std::uint32_t target = 0;
    std::uint64_t value = 0;
  };

  static std::uint32_t id_of(int kind, Index index) {
    return static_cast<std::uint32_t>((Index{1} << 28U) * kind + index);
  }
  Creature& creature(std::uint32_t id) { return creatures[id >> 28U][id % (1U << 28U)]; }

  double now() const { return std::get<0>(key); }
  std::uint64_t sender() const { return std::get<3>(key); }
  Random& rng() { return random; }
  Index size(int kind) const { return creatures[kind].size(); }
  Key key_of(double delay, bool is_own, int priority) {
    const int round = delay > 0 ? 0 : std::get<1>(key) + (is_own ? 0 : 1);
    return {now() + delay, round, priority, current, creature(current).scheduled++};
  }
  Key poke(double delay, int kind, Index index, std::uint64_t value, int priority) {
    const std::uint32_t target = id_of(kind, index);
    const Key made = key_of(delay, target == current, priority);
    pending[made] = {target, value};
    return made;
  }
  Key remind(double delay, int priority) {
    return poke(delay, static_cast<int>(current >> 28U), current % (1U << 28U), 2, priority);
  }
  void give_birth(double delay, int kind) { births[key_of(delay, false, 0)] = kind; }
  void cancel(const Key& made) { pending.erase(made); }

  /// A lookahead's worth at a time, from the earliest on.
  void admit_births(double gap) {
    const auto instant = [](const Key& of) { return std::pair(std::get<0>(of), std::get<1>(of)); };
    if (births.empty() || instant(births.begin()->first) > instant(pending.begin()->first)) return;
    const auto first = instant(births.begin()->first);
    for (auto birth = births.begin();
         birth != births.end() &&
         (instant(birth->first) == first || std::get<0>(birth->first) < first.first + gap);
         birth = births.erase(birth)) {
      pending[birth->first] = {id_of(birth->second, creatures[birth->second].size()), 4};
      creatures[birth->second].emplace_back();
    }
  }

  double next() const {
    return std::min(std::get<0>(pending.begin()->first),
                    births.empty() ? INFINITY : std::get<0>(births.begin()->first));
  }

  explicit Reference(double gap) {
    for (int kind = 0; kind < 2; ++kind) {
      creatures[kind].resize(first_sizes[kind]);
      for (Index i = 0; i < first_sizes[kind]; ++i) {
        pending[{0, 0, 0, UINT32_MAX, id_of(kind, i) + 1}] = {id_of(kind, i), 0};
      }
    }
    for (; next() < end_for(gap); ++events) {
      admit_births(gap);
      const auto first = pending.extract(pending.begin());
      key = first.key();
      current = first.mapped().target;
      random = Random(seed, current, creature(current).handled++);
      creature(current).behaviour.act(first.mapped().value, gap, *this);
    }
  }

  static double end_for(double gap) { return gap > 0 ? closing : closing / 4; }

  std::array<std::vector<Creature>, 2> creatures;
  std::map<Key, Delivery> pending;
  std::map<Key, int> births;
  std::uint64_t events = 0;
  Key key;
  std::uint32_t current = 0;
  Random random{0, 0};
};

template <int kind>
class Creature;
using Hare = Creature<0>;
using Lynx = Creature<1>;

template <class T>
struct OnTimeline {
  double now() const { return event.now(); }
  std::uint64_t sender() const {
    if (!event.sender()) return UINT32_MAX;
    const Ref<Lynx> lynx = event.template sender<Lynx>();
    test::expect(!lynx || lynx == event.template array<Lynx>()[*event.sender()],
                 "the sender's Ref");
    return Reference::id_of(lynx ? 1 : 0, *event.sender());
  }
  Random& rng() { return event.rng(); }
  Index size(int kind) const {
    return kind == 0 ? event.template array<Hare>().size() : event.template array<Lynx>().size();
  }
  EventId poke(double delay, int kind, Index index, std::uint64_t value, int level) {
    EventId id;
    const EventOptions options{.priority = level, .id = &id};
    kind == 0 ? event.after(delay, event.template array<Hare>()[index], Poke{value}, options)
              : event.after(delay, event.template array<Lynx>()[index], Poke{value}, options);
    return id;
  }
  EventId remind(double delay, int level) {
    EventId id;
    event.after(delay, Poke{2}, {.priority = level, .id = &id});
    return id;
  }
  void give_birth(double delay, int kind) {
    const Welcome welcome{"born"};
    kind == 0 ? event.template spawn<Hare>(delay, welcome)
              : event.template spawn<Lynx>(delay, welcome);
  }
  void cancel(const EventId& id) { event.cancel(id); }

  Event<T>& event;
};

template <int kind>
class Creature {
 public:
  explicit Creature(const double& gap) : gap_(gap) {
    // A newborn is the last of its array as it is made, so this leaves the digest at 0.
    const Index size = std::max(first_sizes[kind], this_index() + 1);
    behaviour_.digest = this_array<Creature>().size() - size;
  }

  void on(Poke poke, Event<Creature>& event) {
    OnTimeline<Creature> world{event};
    behaviour_.act(poke.value, gap_, world);
    // This may reach the youngest's node before that has made it.
    const Array<Creature> all = event.template array<Creature>();
    all[all.size() - 1].send(Wave{});
  }
  void on(Wave /*wave*/) {}
  void on(const Welcome& welcome, Event<Creature>& event) { on(Poke{welcome.name.size()}, event); }
  std::uint64_t digest() const { return behaviour_.digest * (this_index() + 1); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(behaviour_);
  }

 private:
  double gap_;
  Behaviour<EventId> behaviour_;
};

struct Plan {
  double gap = 1;
  bool on_one_node = false;
  bool balances = false;
  bool scatters = false;
  double from = 0;  ///< These are shares of the whole run.
  double to = 1;
};

/// Moves about half of the elements to anywhere.
template <class T>
Task<> scatter(Array<T> array, Random& random) {
  std::vector<Migration> moves;
  for (Index i = 0; i < array.size(); ++i) {
    if (random.chance(0.5)) moves.push_back({i, static_cast<int>(random.below(node_count()))});
  }
  return array.migrate(moves);
}

Task<> compare_with_reference(Plan plan, std::filesystem::path folder) {
  const auto layout = [&](Index size) {
    return plan.on_one_node ? Layout::on(test::last_node(), size) : Layout(size);
  };
  const auto hares = co_await spawn_array<Hare>(layout(first_sizes[0]), plan.gap);
  const auto lynxes = co_await spawn_array<Lynx>(layout(first_sizes[1]), plan.gap);
  Timeline timeline(hares, lynxes, {.lookahead = plan.gap, .seed = seed});
  timeline.schedule_all(0, Poke{});
  timeline.schedule_all(0, lynxes, Poke{});
  EventId never_comes;
  timeline.schedule(0.75 * Reference::end_for(plan.gap), lynxes[1], Poke{}, {.id = &never_comes});
  Checkpoint checkpoint("wood");
  checkpoint.add<Poke, Welcome>("wood", timeline);
  Random random(seed, 0);
  if (plan.scatters) co_await scatter(hares, random);
  if (plan.from > 0) co_await checkpoint.restore(folder);

  TimelineReport total;
  for (const double share : {0.02, 0.3, 0.5, 0.61, 1.0}) {
    if (share <= plan.from || share > plan.to) continue;
    const TimelineReport report = co_await timeline.run_until(share * Reference::end_for(plan.gap));
    total = {.events = total.events + report.events,
             .next = report.next,
             .births = total.births + report.births};
    if (plan.balances) co_await timeline.balance();
    if (plan.scatters) {
      co_await scatter(hares, random);
      co_await scatter(lynxes, random);
    }
    if (share == 0.5) timeline.cancel(never_comes);
  }
  if (plan.to < 1) co_return co_await checkpoint.save(folder);

  static const std::array references{Reference(0), Reference(1)};
  const Reference& reference = references[plan.gap > 0 ? 1 : 0];
  std::uint64_t expected = 0;
  for (const auto& kind : reference.creatures) {
    for (Index i = 0; i < kind.size(); ++i) expected += kind[i].behaviour.digest * (i + 1);
  }
  std::uint64_t digest = co_await hares.reduce(&Hare::digest, std::plus<>());
  digest += co_await lynxes.reduce(&Lynx::digest, std::plus<>());
  CHECK(digest == expected);
  CHECK(total.next == reference.next());
  CHECK((hares.size() == reference.creatures[0].size() && hares.size() > 2 * first_sizes[0]));
  if (plan.from == 0) {
    CHECK(total.events == reference.events);
    CHECK(total.births == hares.size() + lynxes.size() - first_sizes[0] - first_sizes[1]);
  }
  co_await quiescence();
  co_await hares.destroy();
  co_await lynxes.destroy();
}

struct Rearm {
  int left = 0;
};
struct Ring {};
struct Regret {};
struct Rush {};

struct Alarm {
  EventId pending;
  int rings = 0;

  void on(Rearm rearm, Event<Alarm>& event) {
    event.cancel(pending);
    event.after(1e9, Ring{}, {.id = &pending});
    if (rearm.left > 0) event.after(1, Rearm{rearm.left - 1});
    if (rearm.left == 0) event.cancel(pending);
  }
  void on(Ring /*ring*/, Event<Alarm>& /*event*/) { ++rings; }
  void on(Regret /*regret*/, Event<Alarm>& event) {
    if (event.sender()) return event.cancel(pending);
    event.after(1.25, 1, Ring{}, {.id = &pending});
    event.after(0.5, Regret{});
  }
  void on(Rush /*rush*/, Event<Alarm>& event) { event.spawn<Alarm>(0.5, Ring{}); }
};

template <class M>
Task<std::string> refusal_of(M message) {
  const auto alarms = co_await spawn_array<Alarm>(2);
  Timeline timeline(alarms, {.lookahead = 1});
  timeline.schedule(0, 0, message);
  const ActorError error = co_await test::error_of(timeline.run());
  co_return error.text();
}

}  // namespace

TEST_CASE("arrays that grow, with priorities and cancellations, give the sequential result",
          "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    co_await compare_with_reference({}, {});
    co_await compare_with_reference({.balances = true}, {});
    co_await compare_with_reference({.on_one_node = true}, {});
  });
}

TEST_CASE("a model without a lookahead gives it too, on one node or spread over several") {
  Runtime({.nodes = GENERATE(1, 2, 3, 5)}).run([]() -> Task<> {
    co_await compare_with_reference({.gap = 0, .on_one_node = true}, {});
    co_await compare_with_reference({.gap = 0, .balances = true}, {});
  });
}

TEST_CASE("so do nodes too many to be told of every birth and move") {
  const test::ScratchFolder folder;
  const Options many{.nodes = detail::few_nodes + 3, .transport = Transport::emulated_switch};
  run_shuffled(many, 2, []() -> Task<> {
    co_await compare_with_reference({}, {});
    co_await compare_with_reference({.scatters = true}, {});
    co_await compare_with_reference({.on_one_node = true}, {});
    co_await compare_with_reference({.gap = 0, .on_one_node = true, .scatters = true}, {});
  });
  Options traced = many;
  traced.trace = folder / "trace";
  Runtime(traced).run([] { return compare_with_reference({.scatters = true}, {}); });
  for (const Plan& half :
       {Plan{.scatters = true, .to = 0.5}, Plan{.scatters = true, .from = 0.5}}) {
    Runtime(many).run([&] { return compare_with_reference(half, folder / "saved"); });
  }
}

TEST_CASE("births, priorities and cancellations that are pending survive a checkpoint") {
  const double gap = GENERATE(0, 1);
  const test::ScratchFolder folder;
  Runtime({.nodes = 2}).run([&] {
    return compare_with_reference({.gap = gap, .to = 0.5}, folder.path());
  });
  for (const int nodes : {1, 3, 5}) {
    Runtime({.nodes = nodes}).run([&] {
      return compare_with_reference({.gap = gap, .from = 0.5}, folder.path());
    });
  }
}

TEST_CASE("a cancelled event is neither the next nor the last, and some mistakes are refused") {
  Runtime({.nodes = GENERATE(1, 2)}).run([]() -> Task<> {
    const auto alarms = co_await spawn_array<Alarm>(2);
    Timeline timeline(alarms, {.lookahead = 1});
    timeline.schedule_all(0, Rearm{5000});
    TimelineReport report = co_await timeline.run_until(6000);
    CHECK((report.events == 2 * 5001 && report.next == INFINITY));
    EventId ring;
    timeline.schedule(7000, 1, Ring{}, {.id = &ring});
    timeline.cancel(ring);
    report = co_await timeline.run();
    CHECK((report.events == 0 && timeline.now() == 6000));

    CHECK_THROWS_WITH(Priority(64), Contains("from -63 to 63"));
    CHECK_THROWS_WITH(timeline.schedule(7000, Ref<Alarm>(), Ring{}), Contains("empty Ref"));
    std::string text = co_await refusal_of(Regret{});
    CHECK_THAT(text, Contains("Alarm[0] cannot cancel the event for Alarm[1] at time 1.25"));
    text = co_await refusal_of(Rush{});
    CHECK_THAT(text, Contains("cannot schedule Ring for a new Alarm at time 0.5, which is inside"));
  });
}
