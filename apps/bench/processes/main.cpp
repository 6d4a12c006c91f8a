// M/M/10 beside SimPy, its replications on two nodes, and the memory of a million waiting
// processes. Every run of the queue has to agree with Erlang's formula.

#include <fmt/format.h>
#include <sys/resource.h>

#include <cmath>
#include <future>
#include <orrery/experiment.hpp>

#include "harness/python.hpp"
#include "harness/report.hpp"

namespace {

using namespace orrery;

constexpr int servers = 10;
constexpr double load = 9;  // Arrivals in the mean time of one service.

struct Queue : Model {
  Resource desks{"desks", servers};
  Tally stay{"stay"};

  Process customer() {
    const double arrival = now();
    const Claim desk = co_await desks.acquire();
    co_await hold(rng().exponential());
    stay.add(now() - arrival);
  }

  Process run() {
    for (;;) {
      co_await hold(rng().exponential(1 / load));
      start(customer());
    }
  }
};

/// The error of a mean stay falls as the root of the number of customers.
void check_stay(double stay, double customers) {
  double blocking = 1;
  for (int n = 1; n <= servers; ++n) blocking = load * blocking / (n + (load * blocking));
  const double waiting = servers * blocking / (servers - (load * (1 - blocking)));
  const double expected = 1 + (waiting / (servers - load));
  if (std::abs(stay - expected) < 100 / std::sqrt(customers)) return;
  throw std::runtime_error(fmt::format("the mean stay was {}, not {}", stay, expected));
}

Task<double> serve_alone() {
  Simulation<Queue> queue;
  const double seconds = bench::seconds_of([&] { queue.run_until(1.5e5); });
  const auto customers = static_cast<double>(queue->stay.count());
  check_stay(queue->stay.mean(), customers);
  co_return seconds / customers;
}

Task<double> serve_in_replications() {
  constexpr int replications = 200;
  const Duration start = now();
  const Study study = co_await replicate<Queue>(replications, {.warm_up = 200, .until = 1200});
  const double seconds = (now() - start).count();
  check_stay(study.estimate("stay").mean, replications * study.estimate("stay.count").mean);
  co_return seconds / replications;
}

void add_simpy(bench::Report& report) {
  const std::string name = "M/M/10, one core";
  if (!report.wants(name)) return;
  const bench::Command command{bench::python_with("simpy", {"simpy==4.1.1"}),
                               bench::beside_this_program("simpy_peer.py"), std::to_string(servers),
                               std::to_string(load), "4000"};
  const auto simpy = [&] {
    const std::vector<double> result = bench::numbers_from(command);
    check_stay(result.at(2), result.at(1));
    return result[0] / result[1];
  };
  report.add(
      bench::compare(name, 60, [] { return Runtime().run(serve_alone); }, {{"SimPy", simpy}}, 11));
}

void add_replications(bench::Report& report) {
  const std::string name = "200 replications, two nodes";
  if (!report.wants(name)) return;
  const auto on = [](int nodes) {
    return [nodes] { return Runtime({.nodes = nodes}).run(serve_in_replications); };
  };
  report.add(bench::compare(name, 1.8, on(2), {{"one node", on(1)}}, 11));
  // Two separate runs at once are the most that two cores can give.
  const auto side_by_side = [&] {
    std::future<double> other = std::async(std::launch::async, on(1));
    const double own = on(1)();
    return std::max(own, other.get()) / 2;
  };
  report.add(bench::compare("200 replications, two separate runs", std::nullopt, side_by_side,
                            {{"one node", on(1)}}, 5));
}

/// The same customers, all at once.
struct Rush : Queue {
  explicit Rush(bool impatient) {
    for (int i = 0; i < 1'000'000 + servers; ++i) start(impatient ? hasty_customer() : customer());
  }

  void run() {}  // NOLINT(bugprone-derived-method-shadowing-base-method): no more arrive.

  Process hasty_customer() {
    const double arrival = now();
    const Claim desk = co_await desks.acquire({.patience = rng().uniform(1, 2)});
    if (!desk) co_return;
    co_await hold(rng().exponential());
    stay.add(now() - arrival);
  }
};

Task<double> queue_in_a_rush(bool impatient) {
  Simulation<Rush> rush(1, impatient);
  rush.run_until(1e-9);
  co_return rush->desks.queue().value();
}

/// It takes the peak of the whole program, so these rows come first, in the order of their size.
void add_memory(bench::Report& report, const std::string& name, bool impatient,
                std::optional<double> target) {
  if (!report.wants(name)) return;
  const double waiting = Runtime().run([&] { return queue_in_a_rush(impatient); });
  if (waiting != 1e6) throw std::runtime_error("a million did not wait");
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const double megabytes = static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
  report.add({.name = name,
              .peer = "a budget of 300 MB",
              .speedup = 300 / megabytes,
              .target = target,
              .figures = {{"peak_megabytes", megabytes}}});
}

}  // namespace

int main(int argc, char** argv) {
  bench::Report report(argc, argv);
  add_memory(report, "a million waiting processes", false, 1);
  add_memory(report, "a million, each with a deadline", true, std::nullopt);
  add_simpy(report);
  add_replications(report);
  return report.finish();
}
