#include <fmt/format.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <ext/atomicity.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <system_error>
#include <thread>
#include <vector>

#include "launch/crew.hpp"
#include "mpi/rank_map.hpp"

#if defined(__SANITIZE_THREAD__)
#define ORRERY_SANITIZER_THREADS 1
#elif defined(__has_feature)
#define ORRERY_SANITIZER_THREADS __has_feature(thread_sanitizer)
#else
#define ORRERY_SANITIZER_THREADS 0
#endif

namespace orrery::net {
namespace {

using namespace std::chrono_literals;

std::ptrdiff_t listed_threads() {
  std::error_code unknown;
  return std::distance(std::filesystem::directory_iterator("/proc/self/task", unknown), {});
}

/// The first, and those that the C library has not made: an emulator's, which sees to its own.
const std::ptrdiff_t harmless_threads = __gnu_cxx::__is_single_threaded() ? listed_threads() : 1;

/// A child would inherit the locks of other threads, but not the threads to open them.
void require_single_thread() {
  const auto others = [] {
    return listed_threads() - std::max<std::ptrdiff_t>(harmless_threads, 1) -
           (ORRERY_SANITIZER_THREADS ? 1 : 0);
  };
  // The kernel still lists a thread for a moment after it has been joined.
  const auto patience = HostClock::now() + 1s;
  for (auto count = others(); count > 0; count = others()) {
    if (HostClock::now() > patience) {
      throw std::runtime_error(fmt::format(
          "the shm transport forks, which is unsafe while this process has {} other thread{}; "
          "start it before any thread, or use the threads transport",
          count, count == 1 ? "" : "s"));
    }
    std::this_thread::sleep_for(100us);
  }
}

void flush_streams() {
  std::cout.flush();
  std::clog.flush();
  std::fflush(nullptr);
}

std::string describe_death(int node, const siginfo_t& end) {
  if (end.si_pid == 0) return fmt::format("node {} ended before its work was done", node);
  if (end.si_code == CLD_EXITED) {
    return fmt::format("node {} exited with status {}", node, end.si_status);
  }
  const char* const name = sigabbrev_np(end.si_status);
  return name != nullptr ? fmt::format("node {} was killed by SIG{}", node, name)
                         : fmt::format("node {} was killed by signal {}", node, end.si_status);
}

std::string program_identity() {
  return std::to_string(mpi::Identity::of_this_process(true).program);
}

/// SIGINT is blocked in the child, so that none can come before it has been ignored.
pid_t execute(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGINT);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0], nullptr, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::system_category(), command[0]);
  return child;
}

class ProcessCrew final : public Crew {
 public:
  ProcessCrew(const Segment& segment, std::vector<std::string> command)
      : segment_(segment), command_(std::move(command)) {
    if (command_.empty() && segment.geometry().nodes > 1) require_single_thread();
    children_.reserve(segment.geometry().nodes);
  }

  void start(int node, const Work& work) override {
    flush_streams();
    const pid_t parent = getpid();
    if (!command_.empty()) {
      std::vector<std::string> words = command_;
      words.insert(words.end(), {segment_.name(), std::to_string(node), std::to_string(parent),
                                 program_identity()});
      return children_.push_back({node, execute(std::move(words))});
    }
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::system_category(), "fork");
    if (child > 0) return children_.push_back({node, child});

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    work(node);
    flush_streams();
    mark_ended(segment_, node);
    // Static objects and exit handlers are the parent's to run.
    _exit(0);
  }

  void find_dead() override { reap(WNOHANG); }
  void join() override { reap(0); }

  void kill() override {
    for (const Child& child : children_) ::kill(child.id, SIGKILL);
  }

 private:
  struct Child {
    int node;
    pid_t id;
  };

  void reap(int flags) {
    std::erase_if(children_, [&](const Child& child) {
      siginfo_t end{};
      int result = 0;
      do {
        result = waitid(P_PID, child.id, &end, WEXITED | flags);
      } while (result != 0 && errno == EINTR);
      // An error means that the child is gone, and the program ignores or handles SIGCHLD.
      if (result == 0 && end.si_pid == 0) return false;
      if (!segment_.node(child.node).ended || end.si_status != 0) {
        segment_.fail(segment_.supervisor(), describe_death(child.node, end));
        mark_ended(segment_, child.node);
      }
      return true;
    });
  }

  const Segment& segment_;
  std::vector<std::string> command_;
  std::vector<Child> children_;
};

}  // namespace

std::unique_ptr<Crew> make_process_crew(const Segment& segment, std::vector<std::string> command) {
  return std::make_unique<ProcessCrew>(segment, std::move(command));
}

Assignment accept_assignment(std::span<const std::string> words) {
  if (words.size() != 4) throw std::invalid_argument("a node is started by its job, not by hand");
  if (words[3] != program_identity()) {
    throw std::runtime_error("Orrery has been replaced since node 0 loaded it; start that again");
  }
  std::signal(SIGINT, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  // The kernel's signal for a parent's death would come with the end of the thread that has started
  // this process, and an interpreter's threads come and go.
  std::thread([parent = std::stoi(words[2])] {
    while (getppid() == parent) std::this_thread::sleep_for(200ms);
    _exit(1);
  }).detach();
  return {words[0], std::stoi(words[1])};
}

}  // namespace orrery::net
