// What becomes of a user's program's files, when it is refused, fails or meets a limit.

#include <orrery/graph/computation.hpp>

#include <csignal>
#include <filesystem>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using Words = std::vector<std::string>;

struct Folder : test::ScratchFolder {
  test::Outcome run(const std::string& transport, const Words& words,
                    const std::string& limit = "--core=0") const {
    Words command{"env",     "-C",  path(),
                  "prlimit", limit, test::in_build_tree("tests/writer_program"),
                  "--nodes", "3",   "--transport",
                  transport};
    command.insert(command.end(), words.begin(), words.end());
    return test::run(command);
  }
  std::string read(const std::string& name) const { return test::read_file(*this / name); }
  std::ptrdiff_t files() const { return std::distance(fs::directory_iterator(path()), {}); }
};

TEST_CASE("a run that its root task refuses leaves the earlier trace") {
  const std::string transport = GENERATE("threads", "shm", "switch");
  const auto [deed, status] = GENERATE(table<std::string, int>(
      {{"exit", 2}, {"usage", 2}, {"input", 2}, {"return", 2}, {"argument", 1}}));
  CAPTURE(transport, deed);
  const Folder folder;
  const fs::path trace = folder.write("trace", "earlier");
  const auto written = fs::last_write_time(trace) - std::chrono::hours(1);
  fs::last_write_time(trace, written);
  CHECK(folder.run(transport, {deed, "--trace", "trace"}).status == status);
  CHECK(folder.read("trace") == "earlier");
  CHECK(fs::last_write_time(trace) == written);
  CHECK(folder.files() == 1);
}

TEST_CASE("a refused run draws nothing, and leaves no new file") {
  const Folder folder;
  folder.write("load.svg", "earlier");
  const Words refused =
      GENERATE(Words{"exit"}, Words{"usage"}, Words{"end", "--fabric", "mesh:2x2"});
  Words words{"--trace", "trace", "--link-load", "load.svg"};
  words.insert(words.end(), refused.begin(), refused.end());
  CHECK(folder.run("switch", words).status == 2);
  CHECK(folder.read("load.svg") == "earlier");
  CHECK(folder.files() == 1);
}

TEST_CASE("a run that ends, fails or is killed leaves its own trace, and nothing else") {
  const std::string transport = GENERATE("threads", "shm", "switch");
  const auto [deed, status] =
      GENERATE(table<std::string, int>({{"end", 0}, {"fail", 1}, {"kill", 128 + SIGKILL}}));
  const Folder folder;
  fs::create_hard_link(folder.write("trace", "earlier"), folder / "kept");
  CHECK(folder.run(transport, {deed, "--trace", "trace"}).status == status);
  CHECK(orrery::graph::read_trace(folder / "trace").events.size() > 600);
  CHECK(folder.read("kept") == "earlier");
  CHECK(folder.files() == 2);
}

TEST_CASE("the runtime's outputs replace neither an argument nor one another") {
  const Folder folder;
  fs::create_symlink(folder.write("data", "input"), folder / "link");
  const auto [words, cause] = GENERATE(table<Words, std::string>({
      {{"end", "data", "--trace", "link"}, "--trace would overwrite data"},
      {{"end", "--in=data", "--link-load", "./data"}, "--link-load would overwrite data"},
      {{"end", "--trace", "new", "--link-load", "./new"}, "--link-load would overwrite new"},
      {{"end", "--link-load", "absent/load.svg"}, "--link-load: cannot write absent/load.svg"},
  }));
  const test::Outcome outcome = folder.run("switch", words);
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, Contains(cause));
  CHECK(folder.read("data") == "input");
  CHECK(folder.files() == 2);
}

TEST_CASE("under ulimit -f a job runs, and an output that is too large is an error") {
  const std::string transport = GENERATE("threads", "shm");
  const std::string limit = "--fsize=20000";
  const Folder folder;
  CHECK(folder.run(transport, {"end"}, limit).status == 0);

  folder.write("result", "earlier");
  const test::Outcome result = folder.run(transport, {"write", "result"}, limit);
  CHECK(result.status == 1);
  CHECK_THAT(result.err, Contains("cannot write result: File too large"));
  CHECK(folder.read("result") == "earlier");

  const test::Outcome traced = folder.run(transport, {"end", "--trace", "trace"}, limit);
  CHECK(traced.status == 1);
  CHECK_THAT(traced.err, Contains("trace: File too large"));
  CHECK_FALSE(orrery::graph::read_trace(folder / "trace").events.empty());

  // It could not have been put back.
  folder.write("long", std::string(30'000, 'x'));
  CHECK(folder.run(transport, {"usage", "--trace", "long"}, limit).status == 2);
  CHECK(folder.read("long") == std::string(30'000, 'x'));
}

TEST_CASE("running out of memory, on any node, is said in plain words") {
  const std::string transport = GENERATE("threads", "shm", "switch");
  const std::string deed = GENERATE("allocate here", "allocate", "exhaust", "exhaust all");
  CAPTURE(transport, deed);
  const test::Outcome outcome = Folder().run(transport, {deed}, "--as=419430400");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Contains("out of memory") && !Contains("bad_alloc"));
  if (deed.starts_with("allocate")) CHECK_THAT(outcome.err, Contains("at most 400 MiB"));
  if (deed == "allocate") CHECK_THAT(outcome.err, Contains("node 2"));
}

}  // namespace
