// Actors on the mpi transport beside the plain MPI beneath them, between two hosts that are network
// namespaces. Every round's count or checksum is verified.

#include <fmt/format.h>

#include <stdexcept>

#include "actors/workloads.hpp"
#include "harness/process.hpp"
#include "harness/report.hpp"

namespace {

using bench::Command;

struct Job {
  Command arguments;
  std::uint64_t messages;
  std::uint64_t check;
};

Job ping_pong(std::uint64_t messages, std::size_t bytes) {
  return {{"ping-pong", std::to_string(messages), std::to_string(bytes)}, messages, messages};
}

Job stream(std::uint64_t messages) {
  Job job{{"stream", std::to_string(messages)}, messages, 0};
  workload::Random random(0);
  for (std::uint64_t i = 0; i < messages; ++i) {
    const workload::Update update = workload::next_update(random);
    job.check += workload::weighted(update.index, update.value);
  }
  return job;
}

/// Times are per message.
bench::Round on_two_hosts(const std::string& mpi, const std::string& program, const Job& job) {
  Command command{bench::beside_this_program("on_hosts.sh"), mpi, "2", "1",
                  bench::beside_this_program(program)};
  command.insert(command.end(), job.arguments.begin(), job.arguments.end());
  return [command, job] {
    const std::vector<double> numbers = bench::numbers_from(command);
    if (numbers.at(1) != static_cast<double>(job.check)) {
      throw std::runtime_error(fmt::format("a run gave {}, not {}", numbers.at(1), job.check));
    }
    return numbers.at(0) / static_cast<double>(job.messages);
  };
}

bool can_make_hosts() {
  try {
    bench::output_of({bench::beside_this_program("on_hosts.sh"), "mpich", "1", "1", "/bin/true"});
    return true;
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "cluster: skipped, because {}\n", error.what());
    return false;
  }
}

}  // namespace

int main(int argc, char** argv) {
  bench::Report report(argc, argv);
  if (!can_make_hosts()) return report.finish();

  for (const auto& names : {std::pair("openmpi", "Open MPI"), std::pair("mpich", "MPICH")}) {
    const std::string mpi = names.first;
    const auto row = [&](const char* work, std::optional<double> target, int rounds,
                         const Job& ours, const Job& theirs) {
      const std::string name = fmt::format("{}, two hosts, {}", work, names.second);
      if (!report.wants(name)) return;
      report.add(bench::compare(name, target, on_two_hosts(mpi, "cluster_actors", ours),
                                {{names.second, on_two_hosts(mpi, "cluster_peer_" + mpi, theirs)}},
                                rounds));
    };
    row("8-byte ping-pong", 1 / 1.2, 21, ping_pong(10'000, 8), ping_pong(10'000, 8));
    row("array sends", 20, 7, stream(4'096'000), stream(25'600));
    row("1 MiB ping-pong", {}, 7, ping_pong(200, 1 << 20), ping_pong(200, 1 << 20));
  }
  return report.finish();
}
