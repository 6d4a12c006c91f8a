// Orrery's collectives beside MPI's, and the rates of the all-to-all broadcast.

#include <fmt/format.h>

#include <array>

#include "harness/process.hpp"
#include "harness/report.hpp"
#include "players.hpp"
#include "workload.hpp"

namespace bench::collectives {
namespace {

std::string name_of(Case what, int nodes) {
  constexpr std::array names{"alltoall", "allgather", "allreduce"};
  return fmt::format("{} nodes, {}, {}", nodes, names.at(static_cast<std::size_t>(what.kind)),
                     what.bytes < 1024 ? fmt::format("{} B", what.bytes)
                                       : fmt::format("{} KiB", what.bytes / 1024));
}

/// Starting MPI takes longer than all the cases do, so one round of a program times them all.
class Rounds {
 public:
  void add(std::vector<double> seconds) { rounds_.push_back(std::move(seconds)); }
  Round replay(std::size_t column) const {
    return
        [this, column, round = std::size_t{0}]() mutable { return rounds_.at(round++).at(column); };
  }

 private:
  std::vector<std::vector<double>> rounds_;
};

void compare_with_mpi(Report& report, int nodes, int rounds) {
  std::vector<int> cases;
  Command arguments;
  for (int number = 0; number < case_count; ++number) {
    if (!report.wants(name_of(case_at(number), nodes))) continue;
    cases.push_back(number);
    arguments.push_back(std::to_string(number));
  }
  if (cases.empty()) return;

  const auto time_peer = [&](Mpi mpi, const std::string& setting) {
    Command command = under_mpi(mpi, nodes, "collectives_mpi", arguments);
    command.insert(command.begin(), {"env", setting});
    return numbers_from(command);
  };
  // Which way of copying is faster depends on the size, so Open MPI runs with both.
  const std::string copying = "OMPI_MCA_btl_vader_single_copy_mechanism=";
  Rounds ours;
  Rounds one_copy;
  Rounds two_copies;
  Rounds mpich;
  for (int round = 0; round < rounds; ++round) {
    one_copy.add(time_peer(Mpi::open_mpi, copying + "cma"));
    ours.add(time_cases(nodes, cases));
    two_copies.add(time_peer(Mpi::open_mpi, copying + "none"));
    mpich.add(time_peer(Mpi::mpich, "UCX_TLS=sm,self"));
  }
  for (std::size_t column = 0; column < cases.size(); ++column) {
    const Case what = case_at(cases[column]);
    report.add(compare(name_of(what, nodes), nodes == 2 ? 1.2 : 1.0, ours.replay(column),
                       {{"Open MPI", one_copy.replay(column)},
                        {"Open MPI, two copies", two_copies.replay(column)},
                        {"MPICH", mpich.replay(column)}},
                       rounds));
  }
}

void report_broadcast_rates(Report& report) {
  constexpr int rounds = 7;
  if (const std::string name = "physical broadcast, 64 KiB blocks"; report.wants(name)) {
    constexpr std::size_t length = 16 << 10;
    Row row =
        compare(name, {}, [] { return time_broadcast(Broadcast::physical, length); }, {}, rounds);
    row.figures["bytes_per_second"] = 2 * length * sizeof(float) / row.figures["seconds"];
    report.add(row);
  }
  if (const std::string name = "virtual broadcast, 4,096 floats"; report.wants(name)) {
    constexpr std::size_t length = 2048;
    Row row = compare(
        name, {}, [] { return time_broadcast(Broadcast::indexed, length); },
        {{"local motion", [] { return time_broadcast(Broadcast::moved, length); }}}, rounds);
    constexpr std::size_t presented = 2 * length * (2 * length - 1) * sizeof(float);
    row.figures["bytes_per_second"] = presented / row.figures["seconds"];
    report.add(row);
  }
}

}  // namespace
}  // namespace bench::collectives

int main(int argc, char** argv) {
  using namespace bench::collectives;
  bench::Report report(argc, argv);
  compare_with_mpi(report, 2, 15);
  for (const int nodes : {4, 8}) compare_with_mpi(report, nodes, 3);
  report_broadcast_rates(report);
  return report.finish();
}
