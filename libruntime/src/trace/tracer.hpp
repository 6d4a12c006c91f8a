#pragma once

#include <orrery/net/endpoint.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trace/stamp.hpp"
#include "trace/writer.hpp"

namespace orrery::detail {

class Node;
class Replayer;
class Script;
class Waiter;
struct Mailbox;
struct TimerKey;

/// Follows what one node does, to record it, to check it against a recording, or both. A node has
/// one only under --trace or --replay, and calls it at each point below.
///
/// An event is a stretch of one actor's work that one message has set off: a handler, or a
/// coroutine up to its next suspension. What the runtime itself sends makes events of its own.
class Tracer {
 public:
  using Source = graph::detail::InputRecord::Source;

  /// `file` is empty if nothing is to be recorded, and `script` null if nothing is replayed.
  Tracer(Node& node, const std::filesystem::path& file, Script* script);
  ~Tracer();

  // In place of `begin_message` and `post_encoded`.
  std::byte* begin_message(const Address& to, HandlerId handler, std::size_t size, Pace pace);
  void post_encoded(const Address& to, HandlerId handler, Pace pace, Bytes head, Bytes body);

  /// The nodes that these two have sent to, which unlike the outbox's are the same in a replay.
  const std::set<int>& destinations() const { return destinations_; }

  void arrive(const Envelope& stamped);
  /// Delivers a message whose turn has come.
  void take(const Envelope& stamped);

  /// For the next message of the running actor.
  Stamp stamp(HandlerId handler, std::size_t bytes);

  // These begin an event, and `leave` ends it. They nest.
  void enter_root();
  void enter_stamped(const Stamp& cause);
  void enter_handler(const Envelope& envelope);
  void enter_coroutine(const Waiter& waiter);
  void leave();

  void woken(const Waiter& waiter);
  void held(Mailbox& mailbox);
  void released(Mailbox& mailbox);

  /// Makes the firing of a timer an event, caused by the one that sets it.
  std::function<void()> timer_action(const TimerKey& key, std::function<void()> action);
  net::Time read_clock(net::Time now);

  /// In place of the node's own round of timers, portals and CAF. Says whether there was anything.
  bool run_other_sources();
  /// Runs one action of a portal, or a turn of CAF's actors, if there is one.
  bool run_outside(Source source);

  /// Whether a recording decides what happens next, and so timers do not fire by themselves.
  bool is_replaying() const;
  /// Null unless the job is a replay, even of a recording that has run out.
  const Script* script() const { return script_; }
  /// On node 0, when nothing is in flight.
  void at_silence(bool is_awaited);
  /// The node has ended in good order.
  void farewell();

 private:
  /// Whatever is being handled: a message, or something that `name` tells of.
  struct Cause {
    Stamp stamp{.origin = {Origin::silence}};
    const char* name = "silence";
  };

  void begin_input(Source source, const Cause& cause);
  void end_input();
  void enter(const Context& context, const Cause& cause);
  void begin_event(const Context& context, const Cause& cause);
  void end_event();
  Stamp next_stamp(HandlerId handler, std::size_t bytes);
  std::uint32_t actor_type(const Context& context);
  std::uint32_t message_type(const Cause& cause);
  std::uint32_t number(const std::string& name);

  Node& node_;
  const Script* script_;
  std::optional<TraceWriter> writer_;
  std::unique_ptr<Replayer> replayer_;

  std::set<int> destinations_;
  Cause cause_;
  std::vector<Cause> outer_causes_;
  boost::unordered_flat_map<const Waiter*, Cause> wakings_;
  std::uint32_t events_ = 0;
  std::uint32_t ordinal_ = 0;  ///< Of the latest event's next message.
  bool in_event_ = false;
  bool had_event_ = false;  ///< Since this input began.

  std::vector<std::string> names_;
  boost::unordered_flat_map<std::string, std::uint32_t> numbers_;
  boost::unordered_flat_map<std::uint32_t, std::uint32_t> actor_types_;    ///< By handler.
  boost::unordered_flat_map<std::uint32_t, std::uint32_t> message_types_;  ///< By handler.
  boost::unordered_flat_map<HostId, std::uint32_t> host_types_;
};

}  // namespace orrery::detail
