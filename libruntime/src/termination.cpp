#include "termination.hpp"

#include <fmt/format.h>

#include "control.hpp"
#include "trace/tracer.hpp"

namespace orrery::detail {

namespace {

using namespace std::chrono_literals;

constexpr std::size_t stories_told = 12;
/// While nobody waits for silence, waves only look for a deadlock, and keep out of the way.
constexpr net::Time watch_pause = 100ms;
constexpr net::Time longest_wanted_pause = 1ms;

}  // namespace

void Tally::add(const Tally& other) {
  sent += other.sent;
  received += other.received;
  awaiting_quiescence += other.awaiting_quiescence;
  can_admit_more |= other.can_admit_more;
  dead_letters += other.dead_letters;
  if (first_dead_letter.empty()) first_dead_letter = other.first_dead_letter;
  stuck += other.stuck;
  stories.insert(stories.end(), other.stories.begin(), other.stories.end());
  std::ranges::sort(stories);
  stories.resize(std::min(stories.size(), stories_told));
}

struct Termination::Probe {
  static constexpr Route route = Route::out_of_band;
  bool with_stories = false;
  void arrive(Node& node, const Envelope& /*envelope*/) const {
    node.termination.probed_for_stories_ = with_stories;
  }
};

struct Termination::Echo {
  static constexpr Route route = Route::out_of_band;
  Tally tally;
  void arrive(Node& node, const Envelope& /*envelope*/) const {
    node.termination.wave_.add(tally);
    --node.termination.echoes_missing_;
  }
};

struct Termination::Dismiss {
  static constexpr Route route = Route::out_of_band;
  void arrive(Node& node, const Envelope& /*envelope*/) const {
    node.termination.dismissed_ = true;
  }
};

struct Termination::Hurry {
  static constexpr Route route = Route::node;
  void arrive(Node& node, const Envelope& /*envelope*/) const { node.termination.hurry(); }
};

struct Termination::Release {
  static constexpr Route route = Route::node;
  void arrive(Node& node, const Envelope& /*envelope*/) const {
    auto& waiters = node.termination.awaiting_quiescence_;
    for (; !waiters.empty() && waiters.front().counted; waiters.pop_front()) waiters.front().wake();
  }
};

/// A crowded actor may be waiting for an answer or a value from a sender that it holds back.
struct Termination::AdmitMore {
  static constexpr Route route = Route::node;
  void arrive(Node& node, const Envelope& /*envelope*/) const { node.flow.admit_more_to_all(); }
};

Task<> Termination::quiescence() {
  const bool first = awaiting_quiescence_.empty() || awaiting_quiescence_.back().counted;
  QuiescenceWaiter waiter;
  awaiting_quiescence_.push_back(waiter);
  // The switch holds a wave back until its fabric is empty, so there one is always under way.
  // But a replay there has to send what the recorded run did.
  if (first && (!node_.endpoint.has_virtual_time() || node_.tracer)) tell(0, Hurry{});
  co_await waiter;
}

Tally Termination::own_tally(bool with_stories) {
  for (QuiescenceWaiter& waiter : awaiting_quiescence_) waiter.counted = true;
  Tally tally{.sent = node_.outbox.messages_sent(),
              .received = node_.messages_received(),
              .awaiting_quiescence = awaiting_quiescence_.size(),
              .can_admit_more = node_.flow.can_admit_more(),
              .dead_letters = node_.directory.dead_letters(),
              .first_dead_letter = node_.directory.first_dead_letter()};
  if (!with_stories) {
    tally.stuck = node_.waiters().empty() ? 0 : 1;
    return tally;
  }
  Tally all;
  for (const Waiter& waiter : node_.waiters()) {
    const std::string awaited = waiter.awaited();
    if (awaited.empty()) continue;
    ++all.stuck;
    all.stories.emplace_back(waiter.progress(),
                             fmt::format("{}, waits for {}", describe(waiter.context()), awaited));
  }
  tally.add(all);
  return tally;
}

net::Time Termination::idle() {
  if (node_.id == 0) return lead();
  if (const std::optional<bool> with_stories = std::exchange(probed_for_stories_, {})) {
    tell(0, Echo{own_tally(*with_stories)});
  }
  return forever;
}

void Termination::begin_run() {
  run_over_ = false;
  wanted_ = false;
  next_wave_ = node_.endpoint.now() + watch_pause;
}

void Termination::hurry() {
  wanted_ = true;
  pause_ = next_wave_ = {};
}

net::Time Termination::lead() {
  if (!wave_open_) {
    const bool free_of_charge = node_.count == 1 || node_.endpoint.has_virtual_time();
    if (!free_of_charge && node_.endpoint.now() < next_wave_) return next_wave_;
    start_wave(false);
  }
  if (echoes_missing_ > 0) return forever;
  conclude_wave();
  return net::Time::zero();
}

void Termination::start_wave(bool with_stories) {
  wave_ = {};
  wave_open_ = true;
  wave_has_stories_ = with_stories;
  echoes_missing_ = node_.count - 1;
  for (int node = 1; node < node_.count; ++node) tell(node, Probe{with_stories});
}

void Termination::conclude_wave() {
  wave_open_ = false;
  wave_.add(own_tally(wave_has_stories_));
  const bool balanced = wave_.sent == wave_.received;
  if (balanced && (balanced_at_ == wave_.sent || node_.count == 1)) {
    at_silence();
  } else if (balanced && !balanced_at_) {
    balanced_at_ = wave_.sent;
  } else {
    balanced_at_.reset();
    pause_ = wanted_ ? std::min(2 * pause_ + 2us, longest_wanted_pause) : watch_pause;
    next_wave_ = node_.endpoint.now() + pause_;
  }
}

void Termination::at_silence() {
  const bool admits_more = wave_.stuck > 0 && wave_.can_admit_more;
  if (node_.tracer) node_.tracer->at_silence(wave_.awaiting_quiescence > 0 || admits_more);
  if (wave_.awaiting_quiescence > 0) {
    for (int node = 0; node < node_.count; ++node) tell(node, Release{});
    wanted_ = node_.root_has_ended();
  } else if (admits_more) {
    for (int node = 0; node < node_.count; ++node) tell(node, AdmitMore{});
    hurry();
  } else if (wave_.stuck == 0 && node_.root_has_ended()) {
    run_over_ = true;
  } else if (!wave_has_stories_) {
    start_wave(true);
    return;
  } else {
    std::string report = "deadlock: nothing is in flight, but";
    for (const auto& story : wave_.stories) report += "\n  " + story.second;
    if (wave_.stories.empty()) report += " a task has not ended";
    if (wave_.stuck > wave_.stories.size()) {
      report += fmt::format("\n  and {} more wait", wave_.stuck - wave_.stories.size());
    }
    node_.endpoint.fail(report);
  }
  balanced_at_.reset();
}

void Termination::dismiss_nodes() {
  for (int node = 1; node < node_.count; ++node) tell(node, Dismiss{});
}

}  // namespace orrery::detail
