#include <sched.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <thread>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Clock = std::chrono::steady_clock;

std::vector<std::string> troubled(const std::string& transport, std::vector<std::string> words) {
  words.insert(words.begin(), {test::in_build_tree("tests/troubled_program"), "--nodes", "3",
                               "--transport", transport});
  return words;
}

TEST_CASE("each kind of failure ends the program with status 1 and names actor and node") {
  const std::string transport = GENERATE("threads", "shm", "switch");
  const auto [kind, message] = GENERATE(table<std::string, std::string>({
      {"exception", "Worker on node 2, handling Fail: out of luck"},
      {"deadlock", "Worker on node 2, handling Wait, waits for int"},
      {"halo", "the halo of step 5 from source 1"},
      {"flood", "from the root task on node 0 to Worker on node 2"},
      {"root", "the root gave up"},
  }));
  const test::Outcome outcome = test::run(troubled(transport, {kind, "--memory-cap", "1MB"}));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Contains(message));
  if (transport == "switch") CHECK_THAT(outcome.err, Contains("--transport switch --nodes 3"));
}

TEST_CASE("the root task's value is the exit status, and bad usage is 2") {
  CHECK(test::run(troubled("shm", {"status", "7"})).status == 7);
  const test::Outcome outcome = test::run(troubled("carrier pigeon", {"status", "0"}));
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, Contains("--transport is 'carrier pigeon'"));
}

TEST_CASE("dead letters are reported") {
  const test::Outcome outcome = test::run(troubled("shm", {"dead letter"}));
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, Contains("warning: 1 message was sent to actors that had ended"));
}

TEST_CASE("a failed job ends although another node is stuck in a handler") {
  const std::string transport = GENERATE("threads", "shm");
  const std::string stuck_node = GENERATE("0", "1");
  const Clock::time_point start = Clock::now();
  const test::Outcome outcome = test::run(troubled(transport, {"blocked", stuck_node}));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Contains("out of luck"));
  CHECK(Clock::now() - start < 30s);
}

TEST_CASE("a job runs in the little address space that a batch system may allow") {
  const std::string limit = GENERATE("-v", "-d");
  std::vector<std::string> command = troubled(GENERATE("threads", "shm"), {"status", "7"});
  command.insert(command.begin(),
                 {"sh", "-c", "ulimit " + limit + " 1000000 && exec \"$@\"", "sh"});
  CHECK(test::run(command).status == 7);
}

TEST_CASE("a program that has used its workers ends on one core") {
  std::vector<std::string> command = troubled("threads", {"workers"});
  command.insert(command.begin(), {"taskset", "--cpu-list", std::to_string(sched_getcpu())});
  for (int run = 0; run < 20; ++run) REQUIRE(test::run(command).status == 0);
}

std::vector<pid_t> processes_of(const test::Process& program) {
  while (!program.out().ends_with('\n')) std::this_thread::sleep_for(5ms);
  std::istringstream line(program.out());
  return {std::istream_iterator<pid_t>(line), {}};
}

bool is_running(pid_t process) {
  std::error_code gone;
  return !std::filesystem::read_symlink("/proc/" + std::to_string(process) + "/exe", gone).empty();
}

TEST_CASE("a killed node, or Ctrl-C, ends every node") {
  const auto [victim, signal] =
      GENERATE(table<int, int>({{2, SIGKILL}, {0, SIGKILL}, {0, SIGINT}, {0, SIGTERM}}));
  test::Process program(troubled("shm", {"linger"}));
  const std::vector<pid_t> nodes = processes_of(program);
  REQUIRE(nodes.size() == 3);
  kill(nodes[victim], signal);

  const test::Outcome outcome = program.wait();
  CHECK(outcome.status == (victim == 0 ? 128 + signal : 1));
  if (victim != 0) CHECK_THAT(outcome.err, Contains("node 2") && Contains("SIGKILL"));
  const Clock::time_point deadline = Clock::now() + 5s;
  while (std::ranges::any_of(nodes, is_running) && Clock::now() < deadline) {
    std::this_thread::sleep_for(5ms);
  }
  CHECK(std::ranges::none_of(nodes, is_running));
}

}  // namespace
