// PHOLD beside a sequential loop over a heap, on two nodes, and balanced; and the memory of an
// epidemic. Every run of PHOLD has to give the sequential loop's checksum.

#include <fmt/format.h>
#include <sys/resource.h>

#include <bit>
#include <future>
#include <orrery/runtime.hpp>
#include <orrery/timeline.hpp>
#include <queue>

#include "harness/process.hpp"
#include "harness/report.hpp"

namespace {

constexpr int rounds = 11;
constexpr std::uint64_t seed = 1;

/// Each event schedules one more, for any of the active processes, after the lookahead and an
/// exponential delay that together average 1.
struct Phold {
  std::uint32_t active = 0;
  std::uint32_t idle = 0;  ///< Processes after the active ones, which never have an event.
  int events_each = 16;
  double lookahead = 0.1;
  int work = 0;  ///< Further rounds of hashing for each event.
  double end = 0;
  bool settled = false;  ///< Only what follows the last pause is timed.
  bool moves = true;
  orrery::Transport transport = orrery::Transport::threads;
};

/// The model itself, which both sides share.
struct Process {
  std::uint64_t checksum = 0;

  void hop(const Phold& model, double now, orrery::Random& random, auto schedule) {
    checksum = (checksum * 31) + std::bit_cast<std::uint64_t>(now);
    for (int i = 0; i < model.work; ++i) {
      checksum = (checksum ^ checksum >> 29U) * 0xbf58476d1ce4e5b9U;
    }
    const double delay = model.lookahead + random.exponential(1 - model.lookahead);
    schedule(now + delay, static_cast<std::uint32_t>(random.below(model.active)));
  }
};

struct Result {
  double seconds_an_event = 0;
  std::uint64_t checksum = 0;
};

/// The first events are scheduled before the clock starts, here and in `on_timeline`. No two times
/// are equal, so the heap is spared the sender and the counter.
Result on_heap(const Phold& model) {
  struct Event {
    double time;
    std::uint32_t target;
    bool operator<(const Event& other) const { return time > other.time; }
  };
  struct Counted {
    Process process;
    std::uint64_t handled = 1;
  };
  std::priority_queue<Event> events;
  std::vector<Counted> processes(model.active);
  const auto schedule = [&](double time, std::uint32_t target) { events.push({time, target}); };
  for (std::uint32_t index = 0; index < model.active; ++index) {
    orrery::Random random(seed, index, 0);
    for (int i = 0; i < model.events_each; ++i) {
      processes[index].process.hop(model, 0, random, schedule);
    }
  }
  double handled = 0;
  const double seconds = bench::seconds_of([&] {
    for (; events.top().time < model.end; ++handled) {
      const Event event = events.top();
      events.pop();
      Counted& counted = processes[event.target];
      orrery::Random random(seed, event.target, counted.handled++);
      counted.process.hop(model, event.time, random, schedule);
    }
  });
  Result result{.seconds_an_event = seconds / handled};
  for (const Counted& counted : processes) result.checksum += counted.process.checksum;
  return result;
}

struct Start {};
struct Hop {};

/// A class like most, which says nothing about moves, and so stays on its node unless it is
/// balanced.
class Stays {};
/// It allows the timeline to move it.
class Moves {
 public:
  static constexpr bool gathers = true;
};

template <class Habit>
class Element : public Habit {
 public:
  explicit Element(const Phold& model) : model_(model) {}

  void on(Start /*start*/, orrery::Event<Element>& event) {
    if (event.index() >= model_.active) return;
    for (int i = 0; i < model_.events_each; ++i) on(Hop{}, event);
  }
  void on(Hop hop, orrery::Event<Element>& event) {
    process_.hop(model_, event.now(), event.rng(),
                 [&](double time, std::uint32_t target) { event.at(time, target, hop); });
  }
  std::uint64_t checksum() const { return process_.checksum; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(process_);
  }

 private:
  const Phold& model_;
  Process process_;
};

/// The run pauses a few times, early on, where it may be balanced.
template <class Element>
orrery::Task<Result> on_timeline(Phold model, bool balance) {
  const auto elements = co_await orrery::spawn_array<Element>(model.active + model.idle, model);
  orrery::Timeline timeline(elements, {.lookahead = model.lookahead, .seed = seed});
  timeline.schedule_all(0, Start{});
  co_await timeline.run_until(model.lookahead);

  orrery::Duration start = orrery::now();
  std::uint64_t events = 0;
  for (const double share : {0.02, 0.05, 0.2, 1.0}) {
    if (model.settled) {
      start = orrery::now();
      events = 0;
    }
    const orrery::TimelineReport report = co_await timeline.run_until(share * model.end);
    events += report.events;
    if (balance && share < 1) co_await timeline.balance();
  }
  const double seconds = (orrery::now() - start).count();
  const std::uint64_t checksum = co_await elements.reduce(&Element::checksum, std::plus<>());
  co_return Result{seconds / static_cast<double>(events), checksum};
}

/// Gives rounds of one model that are checked against the heap.
class Contest {
 public:
  explicit Contest(const Phold& model) : model_(model), expected_(on_heap(model).checksum) {}

  bench::Round heap() const {
    return [this] { return checked(on_heap(model_)); };
  }
  bench::Round timeline(int nodes, bool balance = false) const {
    return [this, nodes, balance] {
      const auto run = model_.moves ? on_timeline<Element<Moves>> : on_timeline<Element<Stays>>;
      orrery::Runtime runtime({.nodes = nodes, .transport = model_.transport});
      return checked(runtime.run([&] { return run(model_, balance); }));
    };
  }
  /// Two runs of one node at once, which is the most that two cores can give.
  bench::Round side_by_side() const {
    return [this] {
      std::future<double> other = std::async(std::launch::async, timeline(1));
      const double own = timeline(1)();
      return std::max(own, other.get()) / 2;
    };
  }

 private:
  double checked(const Result& result) const {
    if (result.checksum == expected_) return result.seconds_an_event;
    throw std::runtime_error(fmt::format("PHOLD gave {}, not {}", result.checksum, expected_));
  }

  Phold model_;
  std::uint64_t expected_;
};

void add_phold(bench::Report& report, const std::string& name, const Phold& model,
               std::optional<double> two_nodes) {
  const std::string one = name + ", one node";
  const std::string two = name + ", two nodes";
  if (!report.wants(one) && !report.wants(two)) return;
  const Contest contest(model);
  if (report.wants(one)) {
    report.add(bench::compare(one, 1, contest.timeline(1),
                              {{"std::priority_queue", contest.heap()}}, rounds));
  }
  if (report.wants(two)) {
    report.add(bench::compare(two, two_nodes, contest.timeline(2),
                              {{"one node", contest.timeline(1)}}, rounds));
  }
}

void add_ceiling(bench::Report& report, const std::string& name, const Phold& model) {
  if (!report.wants(name)) return;
  const Contest contest(model);
  report.add(bench::compare(name, std::nullopt, contest.side_by_side(),
                            {{"one node", contest.timeline(1)}}, rounds));
}

void add_balanced(bench::Report& report, const std::string& name, const Phold& model,
                  std::optional<double> target) {
  if (!report.wants(name)) return;
  const Contest contest(model);
  report.add(bench::compare(
      name, target, contest.timeline(2, true),
      {{"two nodes, unbalanced", contest.timeline(2)}, {"one node", contest.timeline(1)}}, rounds));
}

/// Certain transmission is the hardest case: more than half of the people fall ill on one day.
void add_epidemic(bench::Report& report) {
  const std::string name = "epidemic of ten million";
  if (!report.wants(name)) return;
  std::string output;
  const double seconds = bench::seconds_of([&] {
    output = bench::output_of({bench::beside_this_program("../orrery"), "epidemic", "--generate",
                               "10000000", "--transmission", "1", "--infectious-days", "1",
                               "--nodes", "2"});
  });
  const std::size_t total = output.find("total cases");
  if (total == std::string::npos ||
      std::stod(output.substr(output.find_first_of("0123456789", total))) != 1e7) {
    throw std::runtime_error("the epidemic did not reach everybody:\n" + output);
  }
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const double gigabytes = static_cast<double>(usage.ru_maxrss) * 1024 / 1e9;
  report.add({.name = name,
              .peer = "a budget of 2 GB",
              .speedup = 2 / gigabytes,
              .target = 1,
              .figures = {{"peak_gigabytes", gigabytes}, {"seconds", seconds}}});
}

}  // namespace

int main(int argc, char** argv) {
  bench::Report report(argc, argv);
  add_phold(report, "PHOLD 1,024 x 16", {.active = 1024, .end = 60}, 1.6);
  add_ceiling(report, "PHOLD 1,024 x 16, two separate runs", {.active = 1024, .end = 60});
  add_phold(report, "PHOLD 16,384 x 16", {.active = 16384, .end = 6}, 1.6);
  add_ceiling(report, "PHOLD 16,384 x 16, two separate runs", {.active = 16384, .end = 6});
  Phold small{.active = 64, .events_each = 1, .end = 3000};
  add_phold(report, "PHOLD 64 x 1", small, 1 / 1.3);
  small.transport = orrery::Transport::shm;
  add_phold(report, "PHOLD 64 x 1 in processes", small, 1 / 1.3);
  small.moves = false;
  add_phold(report, "PHOLD 64 x 1 that cannot move, in processes", small, 1 / 1.3);
  small.transport = orrery::Transport::threads;
  add_phold(report, "PHOLD 64 x 1 that cannot move", small, 1 / 1.3);
  Phold lopsided{.active = 4096, .idle = 4096, .events_each = 4, .work = 200, .end = 40};
  add_balanced(report, "lopsided, with the balancing", lopsided, 1.6);
  add_ceiling(report, "lopsided, two separate runs", lopsided);
  lopsided.settled = true;
  add_balanced(report, "lopsided, once balanced", lopsided, 1.6);
  lopsided.work = 0;
  add_balanced(report, "lopsided and bare, once balanced", lopsided, std::nullopt);
  add_epidemic(report);
  return report.finish();
}
