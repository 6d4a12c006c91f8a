#pragma once

#include <orrery/detail/request.hpp>

#include <boost/intrusive/list.hpp>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace orrery::detail {

/// What the nodes together have to say in one wave.
struct Tally {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t awaiting_quiescence = 0;
  bool can_admit_more = false;  ///< To actors whose senders are held back.
  std::uint64_t dead_letters = 0;
  std::string first_dead_letter;

  std::uint64_t stuck = 0;  ///< Waiters for anything but quiescence.
  /// The least advanced of them, with their progress.
  std::vector<std::pair<std::uint64_t, std::string>> stories;

  void add(const Tally& other);
};

/// Finds out when the whole job has fallen silent, and what that means.
///
/// Node 0 sends waves, and a node answers one only when it is idle with no timer or outside work.
/// Two waves in a row that count the same messages, all received, prove silence. That releases
/// those who await quiescence; failing that, senders that wait for room. Then any other waiter is
/// in a deadlock, and with none the run is over.
class Termination {
 public:
  explicit Termination(Node& node) : node_(node) {}

  /// Called whenever the node is idle and nothing but a message can change that. Returns when to
  /// be called again, at the latest.
  net::Time idle();

  /// On node 0: before each root task, and after.
  void begin_run();
  void root_ended() { hurry(); }
  bool run_over() const { return run_over_; }
  const Tally& last_tally() const { return wave_; }

  void dismiss_nodes();
  bool dismissed() const { return dismissed_; }

  Task<> quiescence();

 private:
  struct Probe;
  struct Echo;
  struct Hurry;
  struct Release;
  struct Dismiss;
  struct AdmitMore;

  struct QuiescenceWaiter final : Waiter {
    /// It was waiting when a wave passed. One that began since must see a silence of its own.
    bool counted = false;
    WaiterHook place;
  };

  Tally own_tally(bool with_stories);
  void hurry();
  net::Time lead();
  void start_wave(bool with_stories);
  void conclude_wave();
  void at_silence();

  Node& node_;
  boost::intrusive::list<
      QuiescenceWaiter,
      boost::intrusive::member_hook<QuiescenceWaiter, WaiterHook, &QuiescenceWaiter::place>,
      boost::intrusive::constant_time_size<false>>
      awaiting_quiescence_;
  std::optional<bool> probed_for_stories_;
  bool dismissed_ = false;

  // On node 0.
  Tally wave_;
  bool wave_open_ = false;
  bool wave_has_stories_ = false;
  int echoes_missing_ = 0;
  std::optional<std::uint64_t> balanced_at_;  ///< The previous wave's count, if all had arrived.
  bool wanted_ = false;                       ///< Somebody is waiting for the result.
  net::Time pause_{};
  net::Time next_wave_{};
  bool run_over_ = false;
};

}  // namespace orrery::detail
