#include "mpi/watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <utility>

#include "mpi/launcher.hpp"

namespace orrery::net::mpi {
namespace {

using namespace std::chrono_literals;

/// Time is counted in patrols, so that a job that was suspended as a whole has lost none.
constexpr std::chrono::milliseconds patrol_period = 100ms;
constexpr int patrols_a_heartbeat = 2;
constexpr int patrols_to_end_a_failed_job = 20;
/// A launcher kills the job when any rank exits, so the others leave rank 0 time to give the cause,
/// and rank 0 leaves the launcher time to pass it on.
constexpr int last_patrols_of_rank_0 = 5;
constexpr int last_patrols_of_others = 15;

std::atomic<int> deferred_signal = 0;

bool has_default_action(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_DFL;
}

/// A process that has ended, but has not been reaped, has no program any more.
bool is_running(pid_t process) {
  std::error_code error;
  return !std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process), error).empty() ||
         error != std::errc::no_such_file_or_directory;
}

void report(const std::string& cause) { std::fprintf(stderr, "orrery: %s\n", cause.c_str()); }

}  // namespace

Watch::Watch(Communicator& communicator, const Census& census)
    : communicator_(communicator), census_(census), has_voice_(census.all_allow_threads()) {
  const auto watch_star = [&](const std::vector<int>& ranks, bool is_remote) {
    for (const int rank : ranks) {
      if (rank != census.rank() && (rank == ranks.front() || census.rank() == ranks.front())) {
        wards_.push_back({rank, is_remote});
      }
    }
  };
  watch_star(census.neighbours(), false);
  if (census.rank() == census.leader()) watch_star(census.leaders(), true);
  thread_ = std::jthread([this](const std::stop_token& stop) { keep(stop); });
}

void Watch::defer_signals() {
  for (const int signal : {SIGTERM, SIGINT}) {
    if (has_default_action(signal)) std::signal(signal, [](int got) { deferred_signal = got; });
  }
}

void Watch::begin(std::shared_ptr<const Segment> segment, const Options& options) {
  const std::scoped_lock lock(mutex_);
  ++network_;
  segment_ = std::move(segment);
  timeout_ = options.host_timeout;
  on_stuck_ = census_.rank() == 0 ? options.on_unnoticed_failure : nullptr;
  failure_told_ = false;
  patrols_since_failure_ = 0;
}

void Watch::end() {
  const std::scoped_lock lock(mutex_);
  segment_.reset();
}

bool Watch::has_network() {
  const std::scoped_lock lock(mutex_);
  return segment_ != nullptr;
}

void Watch::abandon(const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  lose(-1, cause);
}

bool Watch::retire() {
  const std::scoped_lock lock(library_mutex, mutex_);
  retired_ = true;
  listen();
  return sending_.empty() && !ending_;
}

bool Watch::is_receiving() {
  const std::scoped_lock lock(library_mutex, mutex_);
  listen();
  return !receiving_.empty();
}

void Watch::keep(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      stopped.wait_for(lock, stop, patrol_period, [] { return false; });
      if (stop.stop_requested()) return;
      patrol();
    }
    due_ = true;
    if (!has_voice_) continue;
    if (const std::unique_lock library{library_mutex, std::try_to_lock}) converse();
  }
}

void Watch::patrol() {
  if (ending_) {
    if (--ending_->patrols_left > 0) return;
    if (ending_->last_act) {
      ending_->last_act(ending_->cause);
      report(ending_->cause);
    }
    std::fflush(nullptr);
    if (ending_->aborts_launcher) abort_launcher();
    std::_Exit(1);
  }
  ++patrols_since_heartbeat_;
  for (Ward& ward : wards_) inspect(ward);
  if (on_stuck_ && failure() && ++patrols_since_failure_ > patrols_to_end_a_failed_job) {
    begin_ending(-1, *failure(), on_stuck_);
  }
}

void Watch::inspect(Ward& ward) {
  if (!ward.is_remote) {
    if (retired_ || is_running(census_[ward.rank].process)) return;
    lose(ward.rank, name_of(ward.rank) + " was killed, or exited before the end of the job");
  } else if (has_voice_ && timeout_ > 0s) {
    ward.silence += patrol_period;
    if (ward.silence <= timeout_) return;
    lose(ward.rank, fmt::format("nothing has been heard from {} for {} s: it has died, or its host "
                                "is cut off from {}",
                                name_of(ward.rank), timeout_.count(),
                                census_[census_.rank()].host_name.data()));
    if (ending_) ending_->aborts_launcher = census_.rank() == 0;
  }
}

// Rank 0 gives the cause. Without it, the first rank that is left on each host does.
void Watch::lose(int rank, const std::string& cause) {
  if (ending_) return;
  const int first_left = census_.leader() == 0 ? 1 : 0;
  if (census_.rank() == 0) {
    report(failure().value_or(cause));
  } else if (rank == 0 && census_.place_of(census_.rank()) == first_left && !failure()) {
    report(cause);
  }
  begin_ending(rank, cause);
}

void Watch::begin_ending(int lost_rank, const std::string& cause, OnStuck last_act) {
  if (ending_) return;
  ending_ = Ending{cause, lost_rank,
                   census_.rank() == 0 ? last_patrols_of_rank_0 : last_patrols_of_others,
                   std::move(last_act)};
}

std::optional<std::string> Watch::failure() const {
  return segment_ ? segment_->failure() : std::nullopt;
}

std::string Watch::name_of(int rank) const {
  return fmt::format("node {} (process {} on {})", rank, census_[rank].process,
                     census_[rank].host_name.data());
}

void Watch::converse() {
  const std::scoped_lock lock(library_mutex, mutex_);
  due_ = false;
  listen();
  if (!retired_ || ending_) speak();
}

void Watch::listen() {
  std::erase_if(sending_, [&](Letter& letter) { return communicator_.is_done(letter.request); });
  // Some MPIs take a message in at one call, and only show it at the next.
  for (int misses = 0; misses < 2;) {
    if (const std::optional<Notice> notice = communicator_.probe(Lane::watch)) {
      Letter& letter = receiving_.emplace_back(Letter{notice->source});
      letter.bytes.resize(notice->size);
      letter.request =
          communicator_.receive(*notice, std::as_writable_bytes(std::span(letter.bytes)).data());
    } else {
      ++misses;
    }
  }
  std::erase_if(receiving_, [&](Letter& letter) {
    if (!communicator_.is_done(letter.request)) return false;
    read(letter);
    return true;
  });
}

void Watch::read(const Letter& letter) {
  Head head;
  std::memcpy(static_cast<void*>(&head), letter.bytes.data(), sizeof head);
  const std::string text = letter.bytes.substr(sizeof head);
  const auto ward = std::ranges::find(wards_, letter.peer, &Ward::rank);
  if (ward != wards_.end()) ward->silence = {};

  if (head.kind == Kind::failed && head.subject == network_ && segment_) {
    segment_->fail(segment_->supervisor(), text);
    failure_told_ = failure_told_ || letter.peer == 0;
  } else if (head.kind == Kind::signalled && has_default_action(head.subject)) {
    lose(-1, fmt::format("{} was sent SIG{}", name_of(letter.peer), sigabbrev_np(head.subject)));
  } else if (head.kind == Kind::lost) {
    if (census_.rank() == 0) lose(head.subject, text);
    begin_ending(head.subject, text);
  }
}

void Watch::speak() {
  if (ending_) {
    if (std::exchange(ending_->told, true)) return;
    const Head lost{Kind::lost, ending_->lost_rank};
    if (census_.rank() != census_.leader() && census_.leader() != 0 && lost.subject != 0) {
      post(0, lost, ending_->cause);
    }
    for (const Ward& ward : wards_) {
      if (ward.rank != lost.subject) post(ward.rank, lost, ending_->cause);
    }
    return;
  }
  if (const int signal = deferred_signal.exchange(0)) post(0, {Kind::signalled, signal});

  const std::optional<std::string> news = failure_told_ ? std::nullopt : failure();
  if (!news && (!has_voice_ || patrols_since_heartbeat_ < patrols_a_heartbeat)) return;
  patrols_since_heartbeat_ = 0;
  failure_told_ = failure_told_ || news;
  for (const Ward& ward : wards_) {
    if (!ward.is_remote) continue;
    if (news) {
      post(ward.rank, {Kind::failed, network_}, *news);
    } else if (timeout_ > 0s) {
      post(ward.rank, {});
    }
  }
}

void Watch::post(int rank, Head head, const std::string& text) {
  Letter& letter = sending_.emplace_back(
      Letter{rank, std::string(reinterpret_cast<const char*>(&head), sizeof head) + text});
  letter.request = communicator_.send(rank, Lane::watch, std::as_bytes(std::span(letter.bytes)),
                                      Completion::when_taken);
}

}  // namespace orrery::net::mpi
