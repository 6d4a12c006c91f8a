// Actors beside CAF, Erlang and MPI. Every round's count or checksum is verified.

#include <fmt/format.h>

#include <stdexcept>
#include <thread>

#include "harness/process.hpp"
#include "harness/report.hpp"
#include "ours.hpp"
#include "work_pool.hpp"

namespace {

using namespace workload;
using bench::Peer;
using bench::Round;

constexpr int rounds = 5;

/// Times are per message, or per update. A Savina program is one unit.
Round checked(std::function<Result()> run, std::uint64_t expected, double units) {
  return [run = std::move(run), expected, units] {
    const Result result = run();
    if (result.check != expected) {
      throw std::runtime_error(fmt::format("a run gave {}, not {}", result.check, expected));
    }
    return result.seconds / units;
  };
}

Round checked(const bench::Command& command, std::uint64_t expected, double units) {
  const auto run = [command] {
    const std::vector<double> numbers = bench::numbers_from(command);
    return Result{numbers.at(0), static_cast<std::uint64_t>(numbers.at(1))};
  };
  return checked(run, expected, units);
}

/// CAF with each of `settings`, which caf_peer.cpp explains, on one thread and on more.
std::vector<Peer> caf(const std::vector<std::string>& settings, const std::string& name,
                      std::uint64_t expected, double units) {
  std::vector<Peer> peers;
  for (const std::string& setting : settings) {
    for (unsigned threads = 1; threads <= std::thread::hardware_concurrency(); threads *= 2) {
      peers.push_back(
          {fmt::format("{} CAF, {} thread{}", setting, threads, threads == 1 ? "" : "s"),
           checked({bench::beside_this_program("actors_peer_caf"), name, setting,
                    std::to_string(threads), std::to_string(expected)},
                   expected, units)});
    }
  }
  return peers;
}

std::vector<Peer> stock_caf(const std::string& name, std::uint64_t expected, double units) {
  return caf({"stock"}, name, expected, units);
}

std::vector<Peer> tuned_caf(const std::string& name, std::uint64_t expected, double units) {
  return caf({"sharing", "spinning"}, name, expected, units);
}

std::vector<Peer> mpis(const bench::Command& arguments, std::uint64_t expected, double units) {
  const auto round = [&](bench::Mpi mpi) {
    return checked(bench::under_mpi(mpi, 2, "actors_peer", arguments), expected, units);
  };
  return {{"Open MPI", round(bench::Mpi::open_mpi)}, {"MPICH", round(bench::Mpi::mpich)}};
}

std::uint64_t table_checksum() {
  std::uint64_t checksum = 0;
  for (int node = 0; node < 2; ++node) {
    Random random(node);
    for (int i = 0; i < updates_a_node; ++i) {
      const Update update = next_update(random);
      checksum += weighted(update.index, update.value);
    }
  }
  return checksum;
}

void row(bench::Report& report, const std::string& name, std::optional<double> target,
         const Round& ours, const std::vector<Peer>& peers) {
  if (report.wants(name)) report.add(bench::compare(name, target, ours, peers, rounds));
}

void messaging(bench::Report& report) {
  constexpr int many = 200'000;
  constexpr int few = 1000;
  const Round remote = checked([] { return ours::ping_pong(2, many); }, many, many);
  const Round local = checked([] { return ours::ping_pong(1, many); }, many, many);
  const std::string count = std::to_string(many);
  row(report, "ping-pong, two processes, MPI", 1.5, remote, mpis({"ping-pong", count}, many, many));
  row(report, "ping-pong, two processes, CAF", 200, remote,
      stock_caf("remote ping-pong", few, few));
  // Workers that spin would keep the two network threads from the cores.
  row(report, "ping-pong, two processes, tuned CAF", {}, remote,
      caf({"sharing", "prompt"}, "remote ping-pong", few, few));
  if (const std::string name = "ping-pong, an idle third process"; report.wants(name)) {
    constexpr double at_most = 1.5;
    bench::Row crowded = bench::compare(
        name, 1 / at_most, checked([] { return ours::ping_pong(3, many); }, many, many),
        {{"two processes", remote}}, 3 * rounds);
    crowded.figures["times_the_time"] = 1 / *crowded.speedup;
    crowded.figures["at_most"] = at_most;
    report.add(crowded);
  }
  row(report, "ping-pong, one node, CAF", 10, local, stock_caf("ping-pong", many, many));
  row(report, "ping-pong, one node, tuned CAF", {}, local, tuned_caf("ping-pong", many, many));
  row(report, "ping-pong, one node, Erlang", 5, local,
      {{"Erlang",
        checked({"escript", bench::beside_this_program("ping_pong.escript"), count}, many, many)}});

  const std::uint64_t checksum = table_checksum();
  constexpr double updates = 2.0 * updates_a_node;
  const Round updating = checked(ours::random_updates, checksum, updates);
  row(report, "random updates, two processes", 5, updating, mpis({"updates"}, checksum, updates));
  row(report, "random updates, MPI in batches", {}, updating, mpis({"batches"}, checksum, updates));

  const auto raw = [](std::size_t bytes, int messages) {
    return std::vector<Peer>{
        {"orrery::net alone",
         checked([=] { return ours::raw_ping_pong(bytes, messages); }, messages, messages)}};
  };
  constexpr std::size_t mebibyte = 1U << 20U;
  row(report, "the layer's cost, 8 bytes", {}, remote, raw(8, many));
  row(report, "the layer's cost, 1 MiB as a vector", 0.8,
      checked([] { return ours::vector_ping_pong(mebibyte, few); }, few, few), raw(mebibyte, few));
  row(report, "the layer's cost, 1 MiB as a Buffer", {},
      checked([] { return ours::buffer_ping_pong(mebibyte, few); }, few, few), raw(mebibyte, few));
}

void savina(bench::Report& report, bool tuned) {
  struct Program {
    std::string name;
    Result (*run)();
    int expected;
    double target = 1;
  };
  const std::vector<Program> programs{
      {"thread ring", ours::thread_ring, ring_hops},
      {"counting", ours::counting, increments},
      {"fork-join creation", ours::fork_join, forks, 15},
      {"big", ours::big, big_actors * big_pings},
      {"chameneos", ours::chameneos, 2 * meetings},
      {"dining philosophers", ours::dining_philosophers, philosophers * meals}};
  const std::string prefix = tuned ? "tuned CAF: Savina" : "Savina";
  const auto against_stock = [&](double target) {
    return tuned ? std::nullopt : std::optional(target);
  };
  double product = 1;
  std::size_t measured = 0;
  for (const Program& program : programs) {
    const std::string name = fmt::format("{} {}", prefix, program.name);
    if (!report.wants(name)) continue;
    const bench::Row result = bench::compare(
        name, against_stock(program.target), checked(program.run, program.expected, 1),
        (tuned ? tuned_caf : stock_caf)(program.name, program.expected, 1), rounds);
    product *= *result.speedup;
    ++measured;
    report.add(result);
  }
  if (measured < programs.size()) return;
  report.add({prefix + ", geometric mean", tuned ? "tuned CAF" : "stock CAF",
              std::pow(product, 1 / static_cast<double>(measured)), against_stock(5)});
}

}  // namespace

int main(int argc, char** argv) {
  bench::Report report(argc, argv);
  messaging(report);
  for (const bool tuned : {false, true}) savina(report, tuned);
  work_pool(report);
  return report.finish();
}
