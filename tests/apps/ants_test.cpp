// The example of a model on a domain, as its user would run it.

#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::vector<std::string> ants(const fs::path& saved, const char* nodes, const char* transport) {
  return {test::in_build_tree("bin/examples/ants"),
          "--nodes",
          nodes,
          "--transport",
          transport,
          "--checkpoint",
          saved,
          "--every",
          "150",
          "--resume",
          saved};
}

/// Starts a run, and gives it a signal once it has saved anew.
test::Outcome interrupt(const std::vector<std::string>& command, const fs::path& awaited,
                        int signal) {
  test::Process process(command);
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!fs::exists(awaited) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(200us);
  }
  kill(-process.id(), signal);
  return process.wait();
}

}  // namespace

TEST_CASE("the ants are stopped, killed, resume on other node counts, and end in the same bits") {
  const test::ScratchFolder folder;
  const fs::path saved = folder / "saved";
  const test::Outcome stopped =
      interrupt(ants(saved, "2", "shm"), saved / "orrery-checkpoint-1", SIGUSR1);
  CHECK(stopped.status == 128 + SIGUSR1);
  CHECK_THAT(stopped.err, Catch::Contains("stopped by SIGUSR1 at step ") &&
                              Catch::Contains("; carry on with --resume"));
  CHECK(interrupt(ants(saved, "5", "threads"), saved / "orrery-checkpoint-4", SIGKILL).status ==
        128 + SIGKILL);

  const test::Outcome resumed = test::run(ants(saved, "3", "shm"));
  CHECK(resumed.status == 0);
  CHECK(resumed.out == test::run({test::in_build_tree("bin/examples/ants")}).out);
  CHECK_THAT(resumed.out, Catch::StartsWith("mean distance from the nest: "));
}

TEST_CASE("the ants take at most 60 lines") {
  CHECK(std::ranges::count(test::read_file(test::in_source_tree("apps/examples/ants.cpp")), '\n') <=
        60);
}
