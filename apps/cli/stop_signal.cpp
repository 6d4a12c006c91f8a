#include "cli/stop_signal.hpp"

#include <atomic>
#include <chrono>
#include <csignal>

namespace cli {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<int> noted = 0;
std::atomic<Clock::rep> noted_at = 0;

// Launchers often deliver one signal twice, to the process and to its group.
void note(int signal) {
  const Clock::duration now = Clock::now().time_since_epoch();
  if (noted == 0) {
    noted_at = now.count();
    noted = signal;
  } else if (signal == SIGINT && now - Clock::duration(noted_at) > std::chrono::seconds(1)) {
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
  }
}

}  // namespace

void defer_stop_signals() {
  struct sigaction action{};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGINT, &action, nullptr);
}

int stop_signal() { return noted; }

}  // namespace cli
