// MPI programs under `orrery mpiexec`. A wrong setting makes an MPI bypass the provider and pass
// all the same, so every run counts the provider's messages.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using Words = std::vector<std::string>;

struct Mpi {
  Words options;
  std::string checks;
  std::string netpipe;
};

std::string needed(const fs::path& path) {
  if (!fs::exists(path)) test::skip(path.string() + " is absent; ./run test installs what it can");
  return path;
}

struct OpenMpi : Mpi {
  OpenMpi()
      : Mpi{{}, needed(test::in_build_tree("tests/mpi_checks_openmpi")), "/usr/bin/NPopenmpi"} {}
};

/// These programs are linked to Debian's MPICH, whose binary interface MPICH 5 has kept.
struct Mpich : Mpi {
  Mpich()
      : Mpi{{"--mpi", needed(test::in_build_tree("mpich"))},
            needed(test::in_build_tree("tests/mpi_checks_mpich")),
            "/usr/bin/NPmpich2"} {}
};

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

test::Outcome mpiexec(const Words& words, const fs::path& folder = ".") {
  setenv("ORRERY_FI_STATS", "1", 1);
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
  return test::run(Words{"env", "-C", folder, test::in_build_tree("bin/orrery"), "mpiexec"} +
                   words);
}

/// What follows `label` on each line that has it. One rank may write into another's line.
Words values_of(const std::string& text, const std::string& label) {
  std::istringstream lines(text);
  Words found;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t start = line.find(label);
    if (start != std::string::npos) found.push_back(line.substr(start + label.size()));
  }
  return found;
}

/// Runs a job that must succeed, with each rank sending at least `least` messages through us.
test::Outcome run_counted(int ranks, long least, const Words& words, const fs::path& folder = ".") {
  test::Outcome outcome = mpiexec(Words{"-n", std::to_string(ranks)} + words, folder);
  INFO(ranks << " ranks\n" << outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  const Words counts = values_of(outcome.err, "orrery-fi: sent ");
  REQUIRE(std::ssize(counts) == ranks);
  for (const std::string& count : counts) CHECK(std::stol(count) >= least);
  return outcome;
}

}  // namespace

TEMPLATE_TEST_CASE("Messages, wildcards, collectives and windows are right", "", OpenMpi, Mpich) {
  const TestType mpi;
  const int ranks = GENERATE(1, 2, 3, 4, 5);
  const long least = ranks == 1 ? 0 : 100;  // MPICH keeps a rank's messages to itself.
  CHECK(run_counted(ranks, least, mpi.options + Words{mpi.checks}).out == "all is well\n");
}

TEMPLATE_TEST_CASE("They are right at a fabric's pace too", "", OpenMpi, Mpich) {
  const TestType mpi;
  const Words fabric{"--fabric", "hypercube:2,startup=3us,bandwidth=1GB/s,slow=1-0:2"};
  CHECK(run_counted(4, 100, mpi.options + fabric + Words{mpi.checks}).out == "all is well\n");
}

TEMPLATE_TEST_CASE("Two threads of a rank may call MPI at once", "", OpenMpi, Mpich) {
  const TestType mpi;
  CHECK(run_counted(2, 60, mpi.options + Words{mpi.checks, "threads"}).out == "all is well\n");
}

// A loaded machine can only make this later. The benchmark measures how close it comes.
TEMPLATE_TEST_CASE("Paced messages queue for their receiver's port", "", OpenMpi, Mpich) {
  const TestType mpi;
  const Words job{"--fabric", "crossbar,startup=20ms,bandwidth=1MB/s", mpi.checks, "gather"};
  CHECK(std::stod(run_counted(3, 1, mpi.options + job).out) >= 2 * 0.02 + 2 * 0.1);
}

// Not under MPICH, whose own files would stay in /dev/shm.
TEST_CASE("A rank that the fabric kills ends the job") {
  const OpenMpi mpi;
  const test::Outcome outcome =
      mpiexec({"-n2", "--fabric=crossbar,kill=1@200ms", mpi.checks, "wait"});
  CHECK(outcome.status != 0);
  // The survivor may hear of it from the provider, and give up, before the launcher has heard.
  CHECK_THAT(outcome.out + outcome.err, Contains("signal 9") || Contains("OFI MTL is aborting"));
}

TEMPLATE_TEST_CASE("NetPIPE passes its integrity check", "", OpenMpi, Mpich) {
  const TestType mpi;
  const test::ScratchFolder folder;
  const test::Outcome outcome =
      run_counted(2, 100,
                  mpi.options + Words{needed(mpi.netpipe), "-i", "-n", "5", "-u", "3000000", "-o",
                                      folder / "o"});
  CHECK(values_of(outcome.err, "Integrity check passed").size() == 39);  // From 5 bytes to 2 MiB.
  CHECK_THAT(outcome.err, !Contains("failed"));
}

// With more ranks than cores, each of its many round trips would wait for the machine's other work.
TEST_CASE("HPC Challenge reports success") {
  const test::ScratchFolder folder;
  // A title of two lines, the output, and then HPL's choices: one problem of 200, on a 1 x 2 grid.
  folder.write(
      "hpccinf.txt",
      "\n\nHPL.out\n8\n1\n200\n1\n40\n0\n1\n1\n2\n16.0\n1\n2\n1\n4\n1\n2\n1\n1\n1\n1\n1\n1\n"
      "2\n64\n0\n0\n1\n8\n\n0\n0\n0\n0\n");
  run_counted(2, 1000, {needed("/usr/bin/hpcc")}, folder.path());
  const std::string report = test::read_file(folder / "hpccoutf.txt");
  CHECK(values_of(report, "Success=") == Words{"1"});
  CHECK(values_of(report, "HPL_N=") == Words{"200"});
  CHECK_THAT(report, !Contains("FAILED"));
}

TEST_CASE("A LAMMPS melt gives the energies that it gives without the provider") {
  const test::ScratchFolder folder;
  const std::string script = folder.write("melt", R"(
lattice fcc 0.8442
region box block 0 6 0 6 0 6
create_box 1 box
create_atoms 1 box
mass 1 1
velocity all create 3.0 4711 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
fix move all nve
variable potential equal pe
variable kinetic equal ke
fix show all print 20 "energies ${potential} ${kinetic}"
thermo 20
run 100
)");
  const Words job{needed("/usr/bin/lmp"), "-log", "none", "-in", script};
  const Words ours = values_of(run_counted(4, 500, job).out, "energies ");
  const test::Outcome plain = test::run(
      Words{"mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "4"} + job);
  CHECK_THAT(plain.err, !Contains("orrery-fi"));
  REQUIRE(ours.size() >= 5);
  CHECK(ours == values_of(plain.out, "energies "));
}

TEST_CASE("The MPI that a program was built with is found wherever it is") {
  const test::ScratchFolder folder;
  const std::string source = folder.write("barrier.c", R"(
  #include <mpi.h>
  int main(void) { return MPI_Init(0, 0) + MPI_Barrier(MPI_COMM_WORLD) + MPI_Finalize(); }
)");
  const std::string program = "it's a $program";
  const std::string prefix = needed(test::in_build_tree("mpich"));
  const Words compiler{prefix + "/bin/mpicc", "-cc=cc", "-Wl,-rpath," + prefix + "/lib"};
  REQUIRE(test::run(compiler + Words{source, "-o", folder / "plain"}).status == 0);
  fs::rename(folder / "plain", folder / program);
  run_counted(2, 1, {program}, folder.path());
}

TEST_CASE("The words after the program are its own") {
  const OpenMpi mpi;
  const test::Outcome outcome =
      mpiexec({"-np", "1", "/bin/sh", "-c", R"(printf '<%s>' "$@"; exit 7)", "sh", "--json",
               "--nodes", "x", "--", "[a,b]", "", "-n"});
  CHECK(outcome.out == "<--json><--nodes><x><--><[a,b]><><-n>");
  CHECK(outcome.status == 7);
}

TEST_CASE("A dry run prints a command that a shell can run") {
  const OpenMpi mpi;
  const test::Outcome dry = mpiexec({"--dry-run", "-n", "2", mpi.checks, "it's"});
  CHECK_THAT(test::run({"sh", "-c", dry.out}).err, Contains("orrery-fi: sent "));
  CHECK_THAT(mpiexec({"--dry-run", "--json", "--fabric", "mesh:2x3", mpi.checks}).out,
             Contains(R"("ORRERY_FI_FABRIC":"mesh:2x3")") && Contains(R"("-n","6")"));
}

TEST_CASE("An Open MPI without pt2pt, as version 5 is, keeps its shared memory for windows") {
  const auto [parts, btl] = GENERATE(table<std::string, std::string>(
      {{"mca:mtl:ofi: mca:osc:pt2pt:", "self"}, {"mca:mtl:ofi: mca:osc:rdma:", "self,sm"}}));
  const test::ScratchFolder folder;
  fs::create_directory(folder / "bin");
  for (const fs::path& script : {folder.write("bin/mpiexec", "#!/bin/sh\necho Open MPI\n"),
                                 folder.write("bin/ompi_info", "#!/bin/sh\necho " + parts)}) {
    fs::permissions(script, fs::perms::owner_all);
  }
  CHECK_THAT(mpiexec({"--dry-run", "--json", "-n", "2", "--mpi", folder.path(), "true"}).out,
             Contains(R"("OMPI_MCA_btl":")" + btl + '"'));
}

TEST_CASE("orrery mpiexec says why it cannot run a job") {
  const std::string debians = needed(test::in_build_tree("tests/mpi_checks_mpich"));
  const auto [words, cause] = GENERATE_COPY(table<Words, std::string>({
      {{"-n", "2", debians}, "has no OFI support (mpichversion gives its device as ch4:ucx)"},
      {{"-n", "2", "--mpi", "/usr", debians}, "has no OFI support"},
      {{"-n", "2", "--mpi", "/usr/bin/mpiexec.openmpi", debians}, "is linked to MPICH, but"},
      {{"-n", "2", "--mpi", "/bin/true", "true"}, "neither Open MPI's launcher nor MPICH's"},
      {{"-n", "2", "--mpi", "/nowhere", "true"}, "--mpi /nowhere: there is no bin/mpiexec"},
      {{"-n", "2", "./nothing"}, "./nothing: there is no such program"},
      {{"-n", "2"}, "PROGRAM is required"},
      {{"true"}, "-n N is required"},
      {{"--fabric", "cm-200", "true"}, "2048 ranks: the provider joins at most 1024"},
      {{"-n", "0", "true"}, "-n 0: expected a whole number"},
      {{"-n", "2", "--fabric", "mesh:2x2", "true"}, "has 4 nodes, not 2"},
      {{"-n", "2", "--fabric", "crossbar,startup=5", "true"}, "expected a time"},
      {{"-n", "2", "--json", "true"}, "--json needs --dry-run"},
  }));
  const test::Outcome outcome = mpiexec(words);
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, Contains(cause));
}
