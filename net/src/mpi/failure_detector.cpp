#include "mpi/failure_detector.hpp"

#include <fmt/format.h>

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

FailureDetector::FailureDetector(Communicator& communicator, const RankMap& rank_map)
    : communicator_(communicator), rank_map_(rank_map), has_voice_(rank_map.all_allow_threads()) {
  const auto watch_star = [&](const std::vector<int>& ranks, bool is_remote) {
    for (const int rank : ranks) {
      if (rank != rank_map.rank() && (rank == ranks.front() || rank_map.rank() == ranks.front())) {
        wards_.push_back({rank, is_remote});
      }
    }
  };
  watch_star(rank_map.neighbours(), false);
  if (rank_map.rank() == rank_map.leader()) watch_star(rank_map.leaders(), true);
  thread_ = std::jthread([this](const std::stop_token& stop) { keep(stop); });
}

void FailureDetector::defer_signals() {
  for (const int signal : {SIGTERM, SIGINT}) {
    if (has_default_action(signal)) std::signal(signal, [](int got) { deferred_signal = got; });
  }
}

void FailureDetector::begin(std::shared_ptr<const Segment> segment, const Options& options) {
  const std::scoped_lock lock(mutex_);
  ++network_;
  segment_ = std::move(segment);
  timeout_ = options.host_timeout;
  on_stuck_ = rank_map_.rank() == 0 ? options.on_unnoticed_failure : nullptr;
  failure_told_ = false;
  patrols_since_failure_ = 0;
}

void FailureDetector::end() {
  const std::scoped_lock lock(mutex_);
  segment_.reset();
}

bool FailureDetector::has_network() {
  const std::scoped_lock lock(mutex_);
  return segment_ != nullptr;
}

void FailureDetector::abandon(const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  lose(-1, cause);
}

bool FailureDetector::retire() {
  const std::scoped_lock lock(library_mutex, mutex_);
  retired_ = true;
  listen();
  return sending_.empty() && !ending_;
}

bool FailureDetector::is_receiving() {
  const std::scoped_lock lock(library_mutex, mutex_);
  listen();
  return !receiving_.empty();
}

void FailureDetector::keep(const std::stop_token& stop) {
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

void FailureDetector::patrol() {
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

void FailureDetector::inspect(Ward& ward) {
  if (!ward.is_remote) {
    if (retired_ || is_running(rank_map_[ward.rank].process)) return;
    lose(ward.rank, name_of(ward.rank) + " was killed, or exited before the end of the job");
  } else if (has_voice_ && timeout_ > 0s) {
    ward.silence += patrol_period;
    if (ward.silence <= timeout_) return;
    lose(ward.rank, fmt::format("nothing has been heard from {} for {} s: it has died, or its host "
                                "is cut off from {}",
                                name_of(ward.rank), timeout_.count(),
                                rank_map_[rank_map_.rank()].host_name.data()));
    if (ending_) ending_->aborts_launcher = rank_map_.rank() == 0;
  }
}

// Rank 0 gives the cause. Without it, the first rank that is left on each host does.
void FailureDetector::lose(int rank, const std::string& cause) {
  if (ending_) return;
  const int first_left = rank_map_.leader() == 0 ? 1 : 0;
  if (rank_map_.rank() == 0) {
    report(failure().value_or(cause));
  } else if (rank == 0 && rank_map_.place_of(rank_map_.rank()) == first_left && !failure()) {
    report(cause);
  }
  begin_ending(rank, cause);
}

void FailureDetector::begin_ending(int lost_rank, const std::string& cause, OnStuck last_act) {
  if (ending_) return;
  ending_ = Ending{cause, lost_rank,
                   rank_map_.rank() == 0 ? last_patrols_of_rank_0 : last_patrols_of_others,
                   std::move(last_act)};
}

std::optional<std::string> FailureDetector::failure() const {
  return segment_ ? segment_->failure() : std::nullopt;
}

std::string FailureDetector::name_of(int rank) const {
  return fmt::format("node {} (process {} on {})", rank, rank_map_[rank].process,
                     rank_map_[rank].host_name.data());
}

void FailureDetector::converse() {
  const std::scoped_lock lock(library_mutex, mutex_);
  due_ = false;
  listen();
  if (!retired_ || ending_) speak();
}

void FailureDetector::listen() {
  std::erase_if(sending_, [&](Letter& letter) { return communicator_.is_done(letter.request); });
  // Some MPIs take a message in at one call, and only show it at the next.
  for (int misses = 0; misses < 2;) {
    if (const std::optional<Notice> notice = communicator_.probe(Lane::failure_detection)) {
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

void FailureDetector::read(const Letter& letter) {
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
    if (rank_map_.rank() == 0) lose(head.subject, text);
    begin_ending(head.subject, text);
  }
}

void FailureDetector::speak() {
  if (ending_) {
    if (std::exchange(ending_->told, true)) return;
    const Head lost{Kind::lost, ending_->lost_rank};
    if (rank_map_.rank() != rank_map_.leader() && rank_map_.leader() != 0 && lost.subject != 0) {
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

void FailureDetector::post(int rank, Head head, const std::string& text) {
  Letter& letter = sending_.emplace_back(
      Letter{rank, std::string(reinterpret_cast<const char*>(&head), sizeof head) + text});
  letter.request = communicator_.send(rank, Lane::failure_detection,
                                      std::as_bytes(std::span(letter.bytes)), SendMode::when_taken);
}

}  // namespace orrery::net::mpi
