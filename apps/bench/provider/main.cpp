// MPI over our libfabric provider, beside the same MPI over libfabric's shm provider, over TCP and
// over its own shared memory; and NetPIPE's measure of a paced network.

#include <unistd.h>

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

Command our_provider() {
  return {"FI_PROVIDER=orrery", "FI_PROVIDER_PATH=" + in_build_tree("lib").string(),
          "ORRERY_FI_STATS=1"};
}

/// These start two ranks, each on a core of its own, once a program is appended.
Command open_mpi(const Command& environment) {
  return Command{"env"} + environment +
         Command{"mpiexec.openmpi", "--allow-run-as-root", "--bind-to", "core", "-n", "2"};
}

Command open_mpi_over_us(const Command& environment = {}) {
  return open_mpi(our_provider() + environment +
                  Command{"OMPI_MCA_pml=cm", "OMPI_MCA_mtl=ofi", "OMPI_MCA_btl=self"});
}

/// MPICH 5 stands in for Debian's, which the programs are linked to and which has no OFI.
Command mpich(const Command& environment, bool yields = true) {
  std::string preloaded = in_build_tree("mpich/lib/libmpi.so.12");
  if (!yields) preloaded.append(":").append(beside_this_program("libprovider_no_yield.so"));
  return Command{"env", "MPIR_CVAR_CH4_NETMOD=ofi", "MPIR_CVAR_NOLOCAL=1"} + environment +
         Command{in_build_tree("mpich/bin/mpiexec"), "-bind-to", "core", "-genv", "LD_PRELOAD",
                 preloaded, "-n", "2"};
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
  const Command path{beside_this_program(program)};
  Contestant own("Orrery", ours + path);
  std::list<Contestant> others;
  for (const Entrant& entrant : entrants) others.emplace_back(entrant.name, entrant.launcher + path);

  for (const Race& race : races) {
    std::vector<Peer> peers;
    for (Contestant& other : others) {
      peers.push_back({other.name(), [&] { return other.run(race.order); }});
    }
    report.add(compare(race.name, race.target, [&] { return own.run(race.order); }, peers, rounds));
  }
}

std::vector<Race> usual_races(std::optional<double> target) {
  return {{"8 bytes", {.size = 8, .count = 5000}, target},
          {"1 MiB", {.size = mib, .count = 40}, target},
          {"1 MiB rewritten", {.rewrite = true, .size = mib, .count = 40}}};
}

/// What NetPIPE takes for latency and bandwidth: the time of one byte, and the rate at 1 MiB.
void measure_pace(Report& report, const std::string& name, const Command& netpipe) {
  if (!report.wants(name)) return;
  const fs::path file = fs::temp_directory_path() / ("orrery-netpipe-" + std::to_string(getpid()));
  const auto seconds_for = [&](std::uint64_t size, int repeats) {
    const std::string bytes = std::to_string(size);
    output_of(netpipe + Command{"-l", bytes, "-u", bytes, "-p", "0", "-n", std::to_string(repeats),
                                "-o", file});
    double reported_size = 0;
    double rate = 0;
    double seconds = 0;
    if (!(std::ifstream(file) >> reported_size >> rate >> seconds)) {
      throw std::runtime_error("NetPIPE wrote no result");
    }
    fs::remove(file);
    return seconds;
  };
  report.add({.name = name,
              .figures = {{"startup_us", seconds_for(1, 500) * 1e6},
                          {"bandwidth_MB_per_s", mib / seconds_for(mib, 5) / 1e6}}});
}

void measure(Report& report) {
  const Command paced{"ORRERY_FI_FABRIC=crossbar,startup=50us,bandwidth=100MB/s"};
  const auto with_btl = [](const std::string& btl, const std::string& setting) {
    return open_mpi({"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self," + btl, "OMPI_MCA_btl_" + setting});
  };
  hold(report, "Open MPI beside TCP", "transport_mpi_openmpi", open_mpi_over_us(),
       {{"TCP on loopback", with_btl("tcp", "tcp_if_include=lo")}},
       {{"8 bytes", {.size = 8, .count = 2000}, 20}});
  hold(report, "Open MPI beside itself", "transport_mpi_openmpi", open_mpi_over_us(),
       {{"vader", with_btl("vader", "vader_single_copy_mechanism=cma")},
        {"vader, two copies", with_btl("vader", "vader_single_copy_mechanism=none")}},
       usual_races({}));
  measure_pace(report, "Open MPI paced at 50 us and 100 MB/s",
               open_mpi_over_us(paced) + Command{"NPopenmpi"});

  if (!fs::exists(in_build_tree("mpich"))) {
    std::cerr << "MPICH 5 is left out: ./run bench needs micromamba to install it\n";
    return;
  }
  for (const bool yields : {true, false}) {
    hold(report, yields ? "MPICH beside shm" : "MPICH without yields", "transport_mpi_mpich",
         mpich(our_provider(), yields),
         {{"shm provider", mpich({"FI_PROVIDER=shm"}, yields)},
          {"shm provider, two copies", mpich({"FI_PROVIDER=shm", "FI_SHM_DISABLE_CMA=1"}, yields)}},
         usual_races(1));
  }
  measure_pace(report, "MPICH paced at 50 us and 100 MB/s",
               mpich(our_provider() + paced) + Command{"NPmpich2"});
}

}  // namespace
}  // namespace bench::provider

int main(int argc, char** argv) {
  try {
    bench::Report report(argc, argv);
    bench::provider::measure(report);
    return report.finish();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
