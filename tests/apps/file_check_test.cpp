// No output of any command may take the place of another file that its command line names.

#include <filesystem>
#include <map>

#include "apps/program.hpp"

namespace {

namespace fs = std::filesystem;
using Catch::Contains;

/// Holds an input for each command, and runs command lines as a shell does.
struct Folder : test::ScratchFolder {
  Folder() {
    write("pair.csv", "m,x,y,z,vx,vy,vz\n1,0,0,0,0,0,0\n0.001,1,0,0,0,1,0\n");
    write("glider.rle", "x = 3, y = 3\nbo$2bo$3o!\n");
    write("edges.txt", "1 2\n2 3\n3 4\n");
    write("view.pgm", "P2 2 2 255 1 2 3 4\n");
    fs::copy_file(test::in_source_tree("apps/examples/sieve.grammar"), *this / "sieve");
  }

  test::Outcome run(const std::string& line) const {
    return test::run({"env", "-C", path(), "sh", "-c", R"(PATH="$0:$PATH"; )" + line,
                      test::in_build_tree("bin")});
  }

  void prepare(const std::string& line) const {
    const test::Outcome outcome = run(line);
    INFO(line << '\n' << outcome.err);
    REQUIRE(outcome.status == 0);
  }

  std::map<fs::path, std::string> contents() const {
    std::map<fs::path, std::string> files;
    for (const fs::path& file : fs::recursive_directory_iterator(path())) {
      if (fs::is_regular_file(file)) files[file] = test::read_file(file);
    }
    return files;
  }

  void check_refused(const std::string& line, const std::string& cause) const {
    const auto before = contents();
    const test::Outcome outcome = run(line);
    INFO(line);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, Contains(cause));
    CHECK((contents() == before));
  }
};

const std::string orbit = "orrery nbody pair.csv --dt 0.01 --steps 2 ";
const std::string heat = "orrery heat --size 8x8 --steps 2 ";

TEST_CASE_METHOD(Folder, "the runtime's outputs spare every command's input, by any name") {
  const auto [command, input] = GENERATE(table<std::string, std::string>({
      {orbit, "pair.csv"},
      {"orrery life glider.rle --steps 1 ", "glider.rle"},
      {"orrery epidemic edges.txt ", "edges.txt"},
      {"orrery stereo view.pgm view.pgm --labels 1 --steps 1 --out depth.pgm ", "view.pgm"},
      {"orrery grammar run sieve ", "sieve"},
  }));
  fs::create_symlink(input, *this / "soft");
  fs::create_hard_link(*this / input, *this / "hard");
  const std::string traced = command + "--trace ";
  for (const std::string& name : {"./" + input, std::string("soft"), std::string("hard")}) {
    check_refused(traced + name, "would be overwritten");
  }
  check_refused(command + "--transport switch --link-load soft", "by --link-load soft");
  check_refused("ORRERY_TRACE=hard " + command, "(ORRERY_TRACE)");
}

TEST_CASE_METHOD(Folder, "outputs spare one another, and the trace that is replayed") {
  fs::create_symlink("new.npy", *this / "ahead");
  check_refused(heat + "--out new.npy --trace ahead", "named twice");
  prepare(orbit + "--trace run");
  check_refused(orbit + "--replay run --out run", "named twice");
  check_refused("ORRERY_REPLAY=run " + orbit + "--link-load run", "named twice");
  prepare("ORRERY_TRACE=run orrery trace run");
  prepare(orbit + "--out /dev/null --log /dev/null");
}

TEST_CASE_METHOD(Folder, "a series of files spares the others, and its own name is free") {
  check_refused(orbit + "--snapshots s.csv --trace s_0001.csv", "would overwrite s_0001.csv");
  check_refused(orbit + "--snapshots s.pvd --log s.pvd", "would overwrite s.pvd");
  check_refused("orrery grammar run sieve --steps s.dot --after s-002.dot",
                "would overwrite s-002");
  fs::create_symlink("pair.csv", *this / "s_0002.csv");
  check_refused(orbit + "--snapshots s.csv", "would overwrite pair.csv");
  prepare(orbit + "--snapshots pair.csv --frames 1");
}

TEST_CASE_METHOD(Folder, "--out carries a table or a pattern on") {
  const auto before = contents();
  prepare(orbit + "--out pair.csv && orrery life glider.rle --steps 1 --out glider.rle");
  CHECK(test::read_file(*this / "pair.csv") != before.at(*this / "pair.csv"));
  CHECK(test::read_file(*this / "glider.rle") != before.at(*this / "glider.rle"));
}

TEST_CASE_METHOD(Folder, "outputs may lie beside a checkpoint, but not in it") {
  prepare("mkdir saved && " + heat + "--checkpoint saved --every 2 --trace saved/run");
  prepare("ln saved/orrery-checkpoint-*/manifest hard && ln -s saved/orrery-checkpoint-* soft");
  for (const char* const file :
       {"soft/manifest", "soft/new", "hard", "saved/orrery-checkpoint-9"}) {
    check_refused(heat + "--resume saved --trace " + file, "would overwrite a checkpoint");
  }
  // This is refused only once the nodes have started, and have read the checkpoint.
  check_refused("orrery heat --size 9x9 --steps 4 --resume saved --nodes 2 --trace saved/run",
                "saved");
  check_refused(
      "orrery heat --size 9x9 --steps 4 --resume saved --transport switch --link-load view.pgm",
      "saved");
}

TEST_CASE_METHOD(Folder, "an output follows a link ahead, and adds to a stream that is a file") {
  fs::create_symlink("later.csv", *this / "ahead");
  prepare("echo first >log && " + orbit + "--out ahead --log /dev/fd/3 3>>log");
  CHECK(fs::is_symlink(*this / "ahead"));
  CHECK(fs::exists(*this / "later.csv"));
  CHECK_THAT(test::read_file(*this / "log"), Catch::StartsWith("first\n") && Contains("energy"));
}

TEST_CASE_METHOD(Folder, "a result that ulimit -f does not let through is an error") {
  write("full", std::string(2000, 'x'));
  const test::Outcome outcome = run("prlimit --fsize=2000 " + heat + ">>full");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Contains("cannot write standard output: File too large"));
}

}  // namespace
