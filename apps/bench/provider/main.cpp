// MPI over our libfabric provider, beside the same MPI over libfabric's shm provider, over TCP and
// over its own shared memory; and NetPIPE's measure of a paced network.

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <list>
#include <stdexcept>

#include "harness/report.hpp"
#include "transport/contestant.hpp"

namespace bench::provider {
namespace {

namespace fs = std::filesystem;
using transport::Contestant;
using transport::Order;

constexpr std::uint64_t mib = 1 << 20;
constexpr int rounds = 15;

Command operator+(Command first, const Command& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

fs::path in_build_tree(const std::string& name) {
  return beside_this_program("../../" + name).lexically_normal();
}

// Each of the launchers below starts two ranks, on a core each, once a program is appended.

Command orrery_mpiexec(const Command& options = {}) {
  return Command{"env",
                 "ORRERY_FI_STATS=1",
                 "OMPI_MCA_hwloc_base_binding_policy=core",
                 "HYDRA_BINDING=core",
                 in_build_tree("bin/orrery"),
                 "mpiexec",
                 "-n2"} +
         options;
}

Command open_mpi(const std::string& transport, const std::string& setting) {
  return {"env",
          "OMPI_MCA_pml=ob1",
          "OMPI_MCA_btl=self," + transport,
          "OMPI_MCA_btl_" + transport + "_" + setting,
          "mpiexec.openmpi",
          "--allow-run-as-root",
          "--bind-to",
          "core",
          "-n",
          "2"};
}

/// MPICH 5 stands in for Debian's, which the programs are linked to and which has no OFI.
Command mpich_over_shm(const std::string& preloaded, const std::string& setting) {
  return {"env",
          "MPIR_CVAR_CH4_NETMOD=ofi",
          "MPIR_CVAR_NOLOCAL=1",
          "FI_PROVIDER=shm",
          "FI_SHM_" + setting,
          "HYDRA_BINDING=core",
          in_build_tree("mpich/bin/mpiexec"),
          "-genv",
          "LD_PRELOAD",
          preloaded + ":" + in_build_tree("mpich/lib/libmpi.so.12").string(),
          "-n",
          "2"};
}

fs::path scratch_file(const std::string& name) {
  return fs::temp_directory_path() / ("orrery-" + name + "-" + std::to_string(getpid()));
}

/// Has `run` run `job` to its end, and throws unless each rank sent at least `least` messages
/// through the provider: with one wrong setting, an MPI leaves it out and says nothing.
void counted(const Command& job, std::uint64_t least, std::invocable<Command> auto run) {
  const fs::path path = scratch_file("errors");
  std::fstream errors(path, std::ios::in | std::ios::out | std::ios::trunc);
  try {
    run(Command{"sh", "-c", R"(exec 2>>"$0"; rm "$0"; exec "$@")", path} + job);
  } catch (...) {
    std::cerr << errors.rdbuf();
    throw;
  }
  const std::string label = "orrery-fi: sent ";
  int ranks = 0;
  for (std::string line; std::getline(errors, line);) {
    const std::size_t found = line.find(label);
    if (found != std::string::npos && std::stoull(line.substr(found + label.size())) >= least) {
      ++ranks;
    }
  }
  if (ranks != 2) throw std::runtime_error("the messages did not go through the provider");
}

struct Entrant {
  std::string name;
  Command launcher;
};

struct Race {
  std::string name;
  Order order;
  std::optional<double> target;
};

/// Runs `program` over us and over each peer, and reports each race against the fastest peer.
void hold(Report& report, const std::string& title, const std::string& program, const Command& ours,
          const std::vector<Entrant>& entrants, std::vector<Race> races) {
  for (Race& race : races) race.name = title + ", " + race.name;
  std::erase_if(races, [&](const Race& race) { return !report.wants(race.name); });
  if (races.empty()) return;
  std::uint64_t messages = 0;
  for (const Race& race : races) messages += rounds * race.order.count;

  const Command path{beside_this_program(program)};
  std::list<Contestant> others;
  for (const Entrant& entrant : entrants)
    others.emplace_back(entrant.name, entrant.launcher + path);
  counted(ours + path, messages, [&](const Command& job) {
    Contestant own("Orrery", job);
    for (const Race& race : races) {
      std::vector<Peer> peers;
      for (Contestant& other : others) {
        peers.push_back({other.name(), [&] { return other.run(race.order); }});
      }
      const Round round = [&] { return own.run(race.order); };
      report.add(compare(race.name, race.target, round, peers, rounds));
    }
  });
}

std::vector<Race> usual_races(std::optional<double> target) {
  return {{"8 bytes", {.size = 8, .count = 5000}, target},
          {"1 MiB", {.size = mib, .count = 40}, target},
          {"1 MiB rewritten", {.rewrite = true, .size = mib, .count = 40}}};
}

/// The time that NetPIPE gives for a message of one size.
double netpipe_seconds(const Command& netpipe, std::uint64_t size, int repeats) {
  const fs::path file = scratch_file("netpipe");
  const std::string bytes = std::to_string(size);
  const Command range{"-l", bytes, "-u", bytes, "-p", "0", "-n", std::to_string(repeats)};
  counted(netpipe + range + Command{"-o", file}, repeats, output_of);
  double reported_size = 0;
  double rate = 0;
  double seconds = 0;
  if (!(std::ifstream(file) >> reported_size >> rate >> seconds)) {
    throw std::runtime_error("NetPIPE wrote no result");
  }
  fs::remove(file);
  return seconds;
}

struct Pace {
  std::string fabric;
  double microseconds;
  double megabytes_per_second;
  std::optional<double> percent_allowed;
};

/// Latency is the time of one byte, and bandwidth the rate at 1 MiB.
void measure_paces(Report& report, const std::string& mpi, const Command& netpipe) {
  for (const Pace& pace : {Pace{"crossbar,startup=50us,bandwidth=100MB/s", 50, 100, 10},
                           Pace{"fibre-channel", 1.46, 989.0 / 8}}) {
    Row row{.name = mpi + " paced as " + pace.fabric};
    if (!report.wants(row.name)) continue;
    const Command job = orrery_mpiexec({"--fabric", pace.fabric}) + netpipe;
    const double latency = netpipe_seconds(job, 1, 500) * 1e6;
    const double bandwidth = mib / netpipe_seconds(job, mib, 5) / 1e6;
    const double error = std::max(std::abs(latency / pace.microseconds - 1),
                                  std::abs(bandwidth / pace.megabytes_per_second - 1));
    row.figures = {
        {"latency_us", latency}, {"bandwidth_MB_per_s", bandwidth}, {"error_percent", 100 * error}};
    if (pace.percent_allowed) row.figures["error_percent_allowed"] = *pace.percent_allowed;
    report.add(std::move(row));
  }
}

// Open MPI refuses libfabric's shm provider, which does not claim to reach other hosts.
void measure_open_mpi(Report& report) {
  hold(report, "Open MPI beside TCP", "transport_mpi_openmpi", orrery_mpiexec(),
       {{"TCP on loopback", open_mpi("tcp", "if_include=lo")}},
       {{"8 bytes", {.size = 8, .count = 2000}, 20}});
  hold(report, "Open MPI beside itself", "transport_mpi_openmpi", orrery_mpiexec(),
       {{"vader", open_mpi("vader", "single_copy_mechanism=cma")},
        {"vader, two copies", open_mpi("vader", "single_copy_mechanism=none")}},
       usual_races({}));
  measure_paces(report, "Open MPI", {"NPopenmpi"});
}

void measure_mpich(Report& report) {
  if (!fs::exists(in_build_tree("mpich"))) {
    std::cerr << "MPICH 5 is left out: ./run bench needs micromamba to install it\n";
    return;
  }
  const Command mpich{"--mpi", in_build_tree("mpich")};
  const std::string no_yield = beside_this_program("libprovider_no_yield.so");
  for (const auto& [title, preloaded] :
       {std::pair{"MPICH beside shm", std::string()}, {"MPICH without yields", no_yield}}) {
    hold(report, title, "transport_mpi_mpich",
         Command{"env", "LD_PRELOAD=" + preloaded} + orrery_mpiexec(mpich),
         {{"shm provider", mpich_over_shm(preloaded, "DISABLE_CMA=0")},
          {"shm provider, two copies", mpich_over_shm(preloaded, "DISABLE_CMA=1")}},
         usual_races(1));
  }
  measure_paces(report, "MPICH", mpich + Command{"NPmpich2"});
}

}  // namespace
}  // namespace bench::provider

int main(int argc, char** argv) {
  try {
    bench::Report report(argc, argv);
    bench::provider::measure_open_mpi(report);
    bench::provider::measure_mpich(report);
    return report.finish();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
