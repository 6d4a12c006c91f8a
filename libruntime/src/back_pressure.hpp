#pragma once

#include <orrery/task.hpp>

#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <deque>
#include <functional>
#include <map>

#include "flow.hpp"

namespace orrery::detail {

/// Decides when a sender on this node has room, and keeps those who wait for it in line.
///
/// Each window of bytes to a node is followed by a mark, which that node returns. Its warning of a
/// crowded actor travels ahead of the mark, so a sender is never more than a few windows ahead.
///
/// An actor that waits for room takes no messages, so a circle of them would wait for ever. Where
/// one may have closed, a probe goes from each crowded actor to those that it waits for. If that
/// comes back, its first actor lets more in (Chandy, Misra and Haas's edge chasing).
class BackPressure {
 public:
  BackPressure(Node& node, std::size_t cap);

  Task<> room(const Address& receiver);

  /// A warning has come, or has been lifted.
  void set_crowded(const Address& receiver, bool crowded);

  /// For a message that waits here for its time.
  void add_delayed(const Address& receiver, std::size_t bytes);
  void remove_delayed(const Address& receiver, std::size_t bytes);
  std::size_t delayed_bytes() const { return delayed_bytes_; }

  /// On an element's home: it counts as crowded while there is no room at `next`, where it lives.
  void passed_on(const Envelope& envelope, const Address& next);

 private:
  struct Mark;
  struct MarkReturned;
  struct NextTurn;
  struct CircleProbe;
  struct CircleFound;

  struct Turn;
  using TurnsBySender = std::multimap<Address, Turn*>;

  /// A place in the line for a receiver.
  struct Turn {
    Turn(BackPressure& its_owner, const Address& sender, const Address& its_receiver,
         std::function<void()> when_due);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    BackPressure& owner;
    Address receiver;
    std::function<void()> go;
    TurnsBySender::iterator by_sender;
    boost::unordered_flat_set<std::uint64_t> probes_seen;
    WaiterHook hook;
  };

  /// Kept only for a receiver that is short of room, or waited for.
  struct Gate {
    int warnings = 0;
    std::size_t delayed_bytes = 0;
    bool in_lane = false;
    boost::intrusive::list<Turn, boost::intrusive::member_hook<Turn, WaiterHook, &Turn::hook>,
                           boost::intrusive::constant_time_size<false>>
        line;
  };
  using Gates = boost::unordered_flat_map<Address, Gate>;

  /// The way to one node.
  struct Lane {
    std::uint64_t last_mark_at = 0;  ///< In bytes sent.
    int marks_out = 0;
    bool turn_under_way = false;
    std::deque<Address> open_gates;  ///< Those with a line, which are served in rotation.
  };

  struct Relay {
    MaybeCrowd crowd;
    std::optional<Turn> turn;
  };

  bool is_open(const Gate& gate) const {
    return gate.warnings == 0 && gate.delayed_bytes <= most_delayed_;
  }
  /// These two send a mark if one is due.
  bool is_clear(Lane& lane, int node);
  bool has_room(const Address& receiver);

  Task<> wait_for_room(Address receiver);
  /// After any change to a gate: puts it in its lane or forgets it, if it is time to.
  void review(Gates::iterator gate);
  void serve(int node);
  void look_for_circle(const Address& receiver);

  Node& node_;
  std::size_t most_delayed_;  ///< For one receiver.
  std::size_t delayed_bytes_ = 0;
  std::uint64_t probes_sent_ = 0;
  boost::unordered_flat_map<int, Lane> lanes_;
  Gates gates_;
  TurnsBySender turns_;
  std::map<Address, Relay> relays_;
};

}  // namespace orrery::detail
