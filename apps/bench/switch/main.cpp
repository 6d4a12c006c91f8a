// How fast the emulated switch simulates. Every node holds an actor and starts a message, and each
// message walks from actor to actor at random. Also what the runtime costs as nodes are added.

#include <fmt/format.h>
#include <sys/resource.h>

#include <orrery/array.hpp>
#include <orrery/runtime.hpp>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/report.hpp"
#include "jobs.hpp"

namespace {

using orrery::Index;

struct Walker {
  std::uint64_t state = 0;
  int hops = 0;

  /// Moves on to any place but the present one.
  Index step(Index from, Index places) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    --hops;
    return (from + 1 + (state >> 33) % (places - 1)) % places;
  }
};

class Place {
 public:
  explicit Place(Index index) : index_(index) {}

  void start(int hops) { on(Walker{index_, hops}); }
  void on(Walker walker) {
    checksum_ += walker.state * (index_ + 1);
    if (walker.hops == 0) return;
    const Index next = walker.step(index_, orrery::node_count());
    orrery::this_array<Place>()[next].send(walker);
  }
  std::uint64_t checksum() const { return checksum_; }

 private:
  Index index_;
  std::uint64_t checksum_ = 0;
};

std::uint64_t serial_checksum(Index places, int hops) {
  std::uint64_t checksum = 0;
  for (Index start = 0; start < places; ++start) {
    Walker walker{start, hops};
    for (Index at = start;; at = walker.step(at, places)) {
      checksum += walker.state * (at + 1);
      if (walker.hops == 0) break;
    }
  }
  return checksum;
}

struct Measurement {
  double messages = 0;
  double seconds = 0;
};

/// Times the walks alone: starting the nodes would flatter the longer of two runs.
Measurement walk(const std::string& fabric, int nodes, int hops) {
  orrery::Runtime runtime(
      {.nodes = nodes, .transport = orrery::Transport::emulated_switch, .fabric = fabric});
  const auto places =
      runtime.run([&] { return orrery::spawn_array<Place>(static_cast<Index>(nodes)); });
  const auto start = [&] { return places.for_each(&Place::start, hops); };

  const std::uint64_t before = runtime.switch_report()->messages;
  const double seconds = bench::seconds_of([&] { runtime.run(start); });
  const std::uint64_t messages = runtime.switch_report()->messages - before;

  if (runtime.run([&] { return places.reduce(&Place::checksum, std::plus<>()); }) !=
      serial_checksum(nodes, hops)) {
    throw std::runtime_error(fabric + ": the walks differ from the serial ones");
  }
  return {static_cast<double>(messages), seconds};
}

double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

void report_rate(bench::Report& report, const std::string& fabric, int nodes, int hops) {
  const std::string name = fmt::format("{}, {} nodes", fabric, nodes);
  if (!report.wants(name)) return;
  std::vector<double> rates(3);
  for (double& rate : rates) {
    const Measurement run = walk(fabric, nodes, hops);
    rate = run.messages / run.seconds;
  }
  bench::Row row{.name = name, .figures = {{"messages_per_second", bench::median(rates)}}};
  if (nodes == 4096) row.figures["peak_megabytes"] = peak_megabytes();
  report.add(std::move(row));
}

/// The target is at most 12 times the time, which is 10/12 of the rate.
void report_scaling(bench::Report& report, const std::string& fabric) {
  const std::string name = "ten times the messages, " + fabric;
  if (!report.wants(name)) return;
  const auto seconds_per_message = [&](int hops) {
    return [&fabric, hops] {
      const Measurement run = walk(fabric, 256, hops);
      return run.seconds / run.messages;
    };
  };
  bench::Row row = bench::compare(name, 10.0 / 12, seconds_per_message(1500),
                                  {{"a tenth of them", seconds_per_message(150)}}, 5);
  row.figures["time_ratio"] = 10 / *row.speedup;
  report.add(std::move(row));
}

void report_cost(bench::Report& report, const jobs::Job& job, int nodes) {
  const std::string name = fmt::format("cost a node, {} nodes: {}", nodes, job.name);
  if (!report.wants(name)) return;
  jobs::Cost cost;
  const double seconds = bench::seconds_of([&] { cost = jobs::cost_a_node(job, nodes); });
  report.add({.name = name,
              .figures = {{"messages", cost.messages},
                          {"bytes", cost.bytes},
                          {"heap_bytes", cost.heap_bytes},
                          {"seconds", seconds / nodes}}});
}

}  // namespace

int main(int argc, char** argv) {
  bench::Report report(argc, argv);
  for (const char* fabric :
       {"crossbar", "multistage:4", "token:8", "ring", "mesh:8x8", "torus:8x8", "hypercube:6"}) {
    report_rate(report, fabric, 64, 2000);
  }
  for (const char* fabric : {"crossbar", "mesh:64x64", "hypercube:12"}) {
    report_rate(report, fabric, 4096, 40);
  }
  for (const char* fabric : {"crossbar", "mesh:16x16"}) report_scaling(report, fabric);
  for (const jobs::Job& job : jobs::all) {
    for (const int nodes : {256, 1024, 4096}) report_cost(report, job, nodes);
  }
  return report.finish();
}
