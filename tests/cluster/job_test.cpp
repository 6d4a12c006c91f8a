#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using test::in_build_tree;
using test::Outcome;
using Words = std::vector<std::string>;

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Words mpis() {
  std::istringstream names(ORRERY_MPIS);
  return {std::istream_iterator<std::string>(names), {}};
}

/// The launcher as a user calls it, but for what root and a small machine need. Open MPI 5
/// ignores the variable, and would not start with the same as an option.
Words launcher(const std::string& mpi) {
  return mpi == "openmpi" ? Words{"env",
                                  "OMPI_MCA_oob_tcp_if_include=lo",
                                  "mpiexec.openmpi",
                                  "--allow-run-as-root",
                                  "--oversubscribe",
                                  "--mca",
                                  "btl",
                                  "self,vader"}
                          : Words{"mpiexec.mpich", "-iface", "lo", "-genv", "UCX_TLS", "self,sm"};
}

Outcome on_this_host(const std::string& mpi, int ranks, const Words& command) {
  return test::run(launcher(mpi) + Words{"-n", std::to_string(ranks)} + command);
}

Outcome on_hosts(const std::string& mpi, int hosts, int each, const Words& command) {
  const Outcome outcome = test::run(Words{test::in_source_tree("apps/bench/cluster/on_hosts.sh"),
                                          mpi, std::to_string(hosts), std::to_string(each)} +
                                    command);
  if (outcome.status == 77) test::skip(outcome.err);
  return outcome;
}

/// Has one rank run another command. Debian 13's launcher of Open MPI crashes at the usual `:`.
Words but_on_rank(int rank, const Words& other, const Words& usual) {
  const std::string script =
      R"(if [ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = $0 ]; then exec "${@:2:$1}"; fi; )"
      R"(exec "${@:$1+2}")";
  return Words{"bash", "-c", script, std::to_string(rank), std::to_string(other.size())} + other +
         usual;
}

Words ranks(const Words& arguments) {
  return Words{in_build_tree("tests/cluster_ranks")} + arguments;
}
Words orrery(const Words& arguments) { return Words{in_build_tree("bin/orrery")} + arguments; }

int count(const std::string& part, const std::string& text) {
  int found = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++found;
  return found;
}

void check_success(const Outcome& outcome) {
  INFO(outcome.out << outcome.err);
  CHECK(outcome.status == 0);
}

void check_failure(const Outcome& outcome, int status, const std::string& cause) {
  INFO(outcome.out << outcome.err);
  CHECK(outcome.status == status);
  CHECK(count(cause, outcome.err) == 1);
}

/// Every rank runs the whole suite, and so has to pass it.
void check_conformance(int size, const std::function<Outcome(const Words&)>& launch) {
  setenv("TEST_RANKS", std::to_string(size).c_str(), 1);
  for (const char* const suite : {"tests/test_net_conformance", "tests/test_net_port"}) {
    const Outcome outcome = launch({in_build_tree(suite)});
    check_success(outcome);
    CHECK(count("assertions: - none -", outcome.out) == 0);
  }
}

/// The output has to be one JSON object, and so comes from one rank.
nlohmann::json field(const char* name, const Outcome& outcome) {
  check_success(outcome);
  return nlohmann::json::parse(outcome.out).at(name);
}

/// A texture, as seen from `shift` pixels to the right.
std::string view(int shift) {
  std::string image = "P2 48 32 255\n";
  for (int pixel = 0; pixel < 48 * 32; ++pixel) {
    image += fmt::format("{}\n", (pixel + shift) * (pixel + shift) * 7919LL % 251);
  }
  return image;
}

void check_demos(const std::function<Outcome(const Words&)>& launch) {
  const test::ScratchFolder folder;
  const std::string acorn = folder.write("acorn.rle", "x = 7, y = 3\nbo$3bo$2o2b3o!\n");
  for (const Words& demo :
       {Words{"nbody", "--generate", "galaxies", "--bodies", "300", "--steps", "5"},
        Words{"life", acorn, "--size", "256x256", "--steps", "100"},
        Words{"heat", "--size", "200x200", "--steps", "20"},
        Words{"stereo", folder.write("left.pgm", view(0)), folder.write("right.pgm", view(3)),
              "--labels", "8", "--steps", "6", "--out", folder / "depth.png"},
        Words{"epidemic", "--generate", "3000", "--days", "12", "--balance"}}) {
    INFO(demo.front());
    CHECK(field("state_hash", launch(orrery(demo + Words{"--json"}))) ==
          field("state_hash", test::run(orrery(demo + Words{"--json", "--nodes", "2"}))));
  }
  const Words sieve = orrery({"grammar", "run", test::in_source_tree("apps/examples/sieve.grammar"),
                              "--set", "n=40", "--json"});
  CHECK(field("rewrites", launch(sieve)) == field("rewrites", test::run(sieve)));
}

TEST_CASE("mpi conforms on one host") {
  const std::string mpi = GENERATE(from_range(mpis()));
  check_conformance(3, [&](const Words& suite) { return on_this_host(mpi, 3, suite); });
}

TEST_CASE("every collective equals its serial reference under mpirun") {
  setenv("TEST_RANKS", "3", 1);
  const Words suite{in_build_tree("tests/test_actors_collectives"), "*every real transport"};
  const Outcome outcome = on_this_host(mpis().front(), 3, suite);
  check_success(outcome);
  CHECK(count("All tests passed", outcome.out) == 1);
}

TEST_CASE("the actor suites pass under mpirun") {
  setenv("TEST_RANKS", "3", 1);
  const std::string suite =
      GENERATE("libruntime_actor", "libruntime_message", "actors_array", "actors_array_balance",
               "actors_grammar_run", "actors_domain", "actors_timeline", "actors_migration",
               "actors_lattice_stencil", "actors_lattice_passing", "actors_checkpoint",
               "actors_agents", "actors_pairs");
  CAPTURE(suite);
  const Outcome outcome =
      on_this_host(mpis().front(), 3, {in_build_tree("tests/test_" + suite), "[everywhere]"});
  check_success(outcome);
  CHECK(count("All tests passed", outcome.out) == 1);
}

TEST_CASE("collectives carry long blocks between two hosts") {
  setenv("TEST_RANKS", "2", 1);
  const Words suite{in_build_tree("tests/test_actors_collectives"), "*long*"};
  const Outcome outcome = on_hosts(mpis().front(), 2, 1, suite);
  check_success(outcome);
  CHECK(count("All tests passed", outcome.out) == 1);
}

TEST_CASE("mpi conforms across two hosts") {
  const std::string mpi = GENERATE(from_range(mpis()));
  CAPTURE(mpi);
  check_conformance(2, [&](const Words& suite) { return on_hosts(mpi, 2, 1, suite); });
}

TEST_CASE("mpi conforms across three hosts with two ranks each") {
  const std::string mpi = GENERATE(from_range(mpis()));
  CAPTURE(mpi);
  check_conformance(6, [&](const Words& suite) { return on_hosts(mpi, 3, 2, suite); });
}

TEST_CASE("every demo gives its usual result under mpirun") {
  check_demos([](const Words& demo) { return on_this_host(mpis().front(), 3, demo); });
}

TEST_CASE("every demo gives its usual result across three hosts") {
  const std::string mpi = GENERATE(from_range(mpis()));
  CAPTURE(mpi);
  check_demos([&](const Words& demo) { return on_hosts(mpi, 3, 2, demo); });
}

TEST_CASE("a run saved across three hosts resumes on threads, and the other way round") {
  const test::ScratchFolder folder;
  const auto heat = [&](const char* steps) {
    return orrery({"heat", "--size", "200x200", "--json", "--steps", steps, "--every", "10",
                   "--checkpoint", folder.path(), "--resume", folder.path()});
  };
  check_success(on_hosts(mpis().front(), 3, 2, heat("15")));
  CHECK(field("resumed_from", test::run(heat("25"))) == 10);
  const Outcome last = on_hosts(mpis().back(), 3, 2, heat("35"));
  CHECK(field("resumed_from", last) == 20);
  CHECK(field("state_hash", last) ==
        field("state_hash",
              test::run(orrery({"heat", "--size", "200x200", "--json", "--steps", "35"}))));
}

TEST_CASE("several hosts are refused a trace on NFS, and one host is not") {
  const test::ScratchFolder folder;
  const std::string trace = folder.write("run.nfs", "an earlier one");
  const Outcome refused = on_hosts(mpis().front(), 2, 1, ranks({"where", "--trace", trace}));
  CHECK((refused.status == 2 && refused.out.empty()));
  CHECK(count("run.nfs is on NFS", refused.err) == 1);
  CHECK(test::read_file(trace) == "an earlier one");
  check_success(on_hosts(mpis().front(), 1, 2, ranks({"where", "--trace", trace})));
  check_success(on_hosts(mpis().front(), 2, 1, ranks({"where", "--trace", folder / "local"})));
}

TEST_CASE("a node is a rank, one runtime follows another, and node 0 alone prints") {
  const Outcome outcome = on_hosts(GENERATE(from_range(mpis())), 3, 2, ranks({"again"}));
  INFO(outcome.err);
  CHECK(outcome.status == 7);
  CHECK_THAT(outcome.out,
             Catch::EndsWith("out of luck\nhost1\nhost1\nhost2\nhost2\nhost3\nhost3\n"));
  CHECK(count("out of luck", outcome.out + outcome.err) == 1);
}

TEST_CASE("help and bad usage are printed once under mpirun") {
  const std::string mpi = GENERATE(from_range(mpis()));
  const Outcome help = on_this_host(mpi, 2, orrery({"heat", "--help"}));
  check_success(help);
  CHECK(count("Usage:", help.out) == 1);
  check_failure(on_this_host(mpi, 2, orrery({"life", "absent.rle", "--steps", "1"})), 2,
                "absent.rle");
  check_failure(on_this_host(mpi, 2, orrery({"heat", "--workers", "no"})), 2, "--workers is");
  check_failure(on_this_host(mpi, 2, ranks({"where", "--nodes", "3"})), 2, "this job has 2");
}

TEST_CASE("different binaries in one job refuse to start") {
  const Words both = but_on_rank(1, orrery({"heat"}), ranks({"where"}));
  const Outcome outcome = on_this_host(GENERATE(from_range(mpis())), 2, both);
  check_failure(outcome, 2, "rank 1 runs a different binary");
  CHECK(outcome.out.empty());
}

TEST_CASE("ranks that are given different arguments refuse to start") {
  const std::string mpi = GENERATE(from_range(mpis()));
  const auto job = [&](const char* steps) {
    const Words heat = orrery({"heat", "--size", "9x9", "--steps"});
    return on_this_host(mpi, 3, but_on_rank(2, heat + Words{steps}, heat + Words{"1"}));
  };
  check_success(job("1"));
  const Outcome outcome = job("2");
  check_failure(outcome, 2, R"(but rank 2 was given "heat" "--size" "9x9" "--steps" "2";)");
  CHECK(outcome.out.empty());
}

TEST_CASE("a launcher that does not say how many ranks there are starts one job") {
  if (count("mpich", ORRERY_MPIS) == 0) test::skip("MPICH is not installed");
  const Outcome outcome = on_this_host("mpich", 3, Words{"-pmi-port"} + ranks({"neighbours", "2"}));
  check_success(outcome);
  CHECK(outcome.out == "3\n");
}

TEST_CASE("an MPI that does not see the launcher's job says how to build for another") {
  const Words rank_1 = GENERATE(Words{"env", "PRTE_LAUNCHED=1", "PMIX_RANK=1"},
                                Words{"env", "PMI_SIZE=2", "PMI_RANK=0"});
  check_failure(test::run(rank_1 + ranks({"where"})), 2, "-DORRERY_MPI_PREFIX=DIR");
}

TEST_CASE("a program that is executable but not readable runs as a job") {
  namespace fs = std::filesystem;
  const test::ScratchFolder folder;
  fs::copy_file(ranks({}).front(), folder / "program");
  fs::permissions(folder / "program", fs::perms(0111));
  fs::permissions(folder.path(), fs::perms::all);
  Words user{"env", "-C", folder.path(), "HOME=" + folder.path().string()};
  if (geteuid() == 0)
    user = user + Words{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"};
  const Outcome outcome = test::run(user + launcher(GENERATE(from_range(mpis()))) +
                                    Words{"-n", "2", "./program", "where"});
  check_success(outcome);
  CHECK(count("\n", outcome.out) == 2);
}

TEST_CASE("ranks share memory under a limit on the size of files") {
  const Words limited{"prlimit", "--fsize=200000000"};  // The MPIs need files of their own.
  const Outcome outcome = on_this_host(GENERATE(from_range(mpis())), 3, limited + ranks({"where"}));
  check_success(outcome);
  CHECK(count("\n", outcome.out) == 3);
}

TEST_CASE("a build without MPI says so under mpirun, and runs without it") {
  const Words program{in_build_tree("tests/cluster_ranks_without_mpi"), "where"};
  const Outcome outcome = on_this_host(GENERATE(from_range(mpis())), 3, program);
  check_failure(outcome, 2, "built without MPI");
  CHECK(outcome.out.empty());
  check_success(test::run(program));
}

TEST_CASE("a program that no launcher has started does not load MPI") {
  const auto loads_mpi = [](const Words& flags) {
    const Outcome outcome = test::run(Words{"env", "LD_DEBUG=files"} + ranks({"where"}) + flags);
    CHECK(outcome.status == 0);
    return count("libmpi", outcome.err) > 0;
  };
  CHECK_FALSE(loads_mpi({}));
  CHECK(loads_mpi({"--transport", "mpi"}));
}

TEST_CASE("an MPI program lends its ranks and their data, and carries on") {
  const std::string mpi = GENERATE(from_range(mpis()));
  const Outcome example = on_this_host(mpi, 3, {in_build_tree("bin/examples/degrees_" + mpi)});
  check_success(example);
  CHECK(example.out == test::read_file(test::in_source_tree("apps/examples/mpi/degrees.expected")));
  // Across hosts, the program's own MPI_Finalize would now and then hang inside MPICH 4.0.
  const Words halves{in_build_tree("tests/cluster_attached_" + mpi)};
  check_success(mpi == "mpich" ? on_this_host(mpi, 5, halves) : on_hosts(mpi, 3, 2, halves));
}

TEST_CASE("an idle rank leaves its core alone") {
  const Outcome outcome = on_hosts(GENERATE(from_range(mpis())), 2, 1, ranks({"idle", "1"}));
  check_success(outcome);
  CHECK(std::stod(outcome.out) < 0.2);
}

TEST_CASE("a long handler is not taken for a lost host") {
  check_success(
      on_hosts(GENERATE(from_range(mpis())), 2, 1, ranks({"compute", "1", "--host-timeout", "2"})));
}

TEST_CASE("a signal to every rank is left to the handler on rank 0") {
  const Outcome outcome = on_hosts(GENERATE(from_range(mpis())), 2, 1, ranks({"outlast"}));
  check_success(outcome);
  CHECK(outcome.out == "host1\nhost2\n");
}

TEST_CASE("a lost rank or host ends the job with a cause") {
  const std::string mpi = GENERATE(from_range(mpis()));
  const auto [deed, node, cause] = GENERATE(table<std::string, std::string, std::string>({
      // The launcher is often the first to say so. MPI itself is, if a send finds the rank gone.
      {"kill", "3", "signal 9|EXIT CODE: 9|was killed|Socket closed|Connection reset"},
      {"exit", "3", "node 3 called exit"},
      {"terminate", "3", "node 3 .* was sent SIGTERM"},
      {"hang", "0", "on node 5, handling .* out of luck"},
      {"unplug", "4", "nothing has been heard from node 4 .* on host3. for 3 s"},
  }));
  const Clock::time_point start = Clock::now();
  const Outcome outcome = on_hosts(mpi, 3, 2, ranks({deed, node, "--host-timeout", "3"}));
  CAPTURE(mpi, deed);
  CHECK(Clock::now() - start < 40s);  // The program would otherwise wait for a minute.
  CHECK(outcome.status != 0);
  CHECK(outcome.status != 99);
  CHECK_THAT(outcome.out + outcome.err, Catch::Matches("[^]*(" + cause + ")[^]*"));
}

}  // namespace
