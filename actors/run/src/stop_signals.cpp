#include "stop_signals.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <mutex>

namespace orrery::detail {
namespace {

using Clock = std::chrono::steady_clock;

struct Deferred {
  int signal;
  std::string_view name;
  struct sigaction before;
};

// Signals belong to the process, however many nodes it has.
std::mutex mutex;
int holders = 0;
std::array<Deferred, 7> deferred{{{SIGTERM, "SIGTERM"},
                                  {SIGINT, "SIGINT"},
                                  {SIGHUP, "SIGHUP"},
                                  {SIGUSR1, "SIGUSR1"},
                                  {SIGUSR2, "SIGUSR2"},
                                  {SIGXCPU, "SIGXCPU"},
                                  {SIGPIPE, "SIGPIPE"}}};
std::atomic<int> first_signal = 0;
std::atomic<Clock::rep> noted_at = 0;

// Launchers often deliver one signal twice, to the process and to its group.
void note(int signal) {
  const Clock::duration now = Clock::now().time_since_epoch();
  if (first_signal == 0) {
    noted_at = now.count();
    first_signal = signal;
  } else if (signal == SIGINT && now - Clock::duration(noted_at) > std::chrono::seconds(1)) {
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
  }
}

}  // namespace

StopSignals::StopSignals() {
  const std::scoped_lock lock(mutex);
  if (holders++ > 0) return;
  first_signal = 0;
  struct sigaction noting{};
  noting.sa_handler = note;
  noting.sa_flags = SA_RESTART;
  for (Deferred& each : deferred) {
    sigaction(each.signal, nullptr, &each.before);
    // What nohup has had ignored, or the program handles itself, is no notice to stop.
    if (each.signal == SIGTERM || each.signal == SIGINT || each.before.sa_handler == SIG_DFL) {
      sigaction(each.signal, &noting, nullptr);
    }
  }
}

StopSignals::~StopSignals() {
  const std::scoped_lock lock(mutex);
  if (--holders > 0) return;
  // The reader of the output may have gone with the signal, and the last words must not be fatal.
  if (first_signal != 0) deferred.back().before.sa_handler = SIG_IGN;
  for (const Deferred& each : deferred) sigaction(each.signal, &each.before, nullptr);
}

int StopSignals::noted() const { return first_signal; }

std::string_view name_of_signal(int signal) {
  return std::ranges::find(deferred, signal, &Deferred::signal)->name;
}

}  // namespace orrery::detail
