#include "back_pressure.hpp"

#include <orrery/ref.hpp>

#include <fmt/format.h>

#include "control.hpp"

namespace orrery::detail {

namespace {

/// Far more than a window, because a timer that is held up is late, and many may be set in earnest.
constexpr std::size_t most_delayed_bytes = std::size_t{16} << 20U;

class RoomWaiter final : public Waiter {
 public:
  explicit RoomWaiter(int node) : node_(node) {}
  std::string awaited() const override {
    return fmt::format("room in the mailbox of an actor on node {}", node_);
  }

 private:
  int node_;
};

}  // namespace

struct BackPressure::MarkReturned {
  static constexpr Route route = Route::node;
  void arrive(Node& node, const Envelope& envelope) const {
    --node.back_pressure.lanes_[envelope.source].marks_out;
    node.back_pressure.serve(envelope.source);
  }
};

struct BackPressure::Mark {
  static constexpr Route route = Route::node;
  void arrive(Node& /*node*/, const Envelope& envelope) const {
    tell(envelope.source, MarkReturned{});
  }
};

/// Senders go one at a time, or a thousand would each take the room that there is for one. By the
/// time that a node gets this from itself, the last of them has sent what it had.
struct BackPressure::NextTurn {
  static constexpr Route route = Route::node;
  int lane = 0;

  void arrive(Node& node, const Envelope& /*envelope*/) const {
    node.back_pressure.lanes_[lane].turn_under_way = false;
    node.back_pressure.serve(lane);
  }
};

struct BackPressure::CircleFound {
  static constexpr Route route = Route::node;
  void arrive(Node& node, const Envelope& envelope) const { node.flow.admit_more(envelope.to); }
};

struct BackPressure::CircleProbe {
  static constexpr Route route = Route::node;
  Address first;
  std::uint64_t id = 0;

  void arrive(Node& node, const Envelope& envelope) const {
    BackPressure& self = node.back_pressure;
    for (auto [entry, end] = self.turns_.equal_range(envelope.to); entry != end; ++entry) {
      Turn& turn = *entry->second;
      if (!turn.hook.is_linked() || self.gates_.at(turn.receiver).warnings == 0) continue;
      if (turn.receiver == first) {
        tell(first, CircleFound{});
        return;
      }
      if (turn.probes_seen.insert(id).second) tell(turn.receiver, *this);
    }
  }
};

BackPressure::Turn::Turn(BackPressure& its_owner, const Address& sender,
                         const Address& its_receiver, std::function<void()> when_due)
    : owner(its_owner),
      receiver(its_receiver),
      go(std::move(when_due)),
      by_sender(owner.turns_.emplace(sender, this)) {
  const auto gate = owner.gates_.try_emplace(receiver).first;
  gate->second.line.push_back(*this);
  owner.review(gate);
}

BackPressure::Turn::~Turn() {
  owner.turns_.erase(by_sender);
  if (!hook.is_linked()) return;
  hook.unlink();
  owner.review(owner.gates_.find(receiver));
}

BackPressure::BackPressure(Node& node, std::size_t cap)
    : node_(node), most_delayed_(std::min(most_delayed_bytes, cap / 4)) {}

inline bool BackPressure::is_clear(Lane& lane, int node) {
  const std::uint64_t sent = node_.outbox.bytes_sent_to(node);
  // A node polls only while its producer waits, so for its own actors that is made to wait sooner.
  const std::size_t window = node == node_.id ? Flow::window / 8 : Flow::window;
  if (sent - lane.last_mark_at >= window) {
    lane.last_mark_at = sent;
    ++lane.marks_out;
    tell(node, Mark{});
  }
  // One mark may be out, so that the stream does not stand still while it returns.
  return lane.marks_out <= 1;
}

inline bool BackPressure::has_room(const Address& receiver) {
  if (!is_clear(lanes_[receiver.node], receiver.node)) return false;
  const auto gate = gates_.empty() ? gates_.end() : gates_.find(receiver);
  return gate == gates_.end() || is_open(gate->second);
}

Task<> BackPressure::room(const Address& receiver) {
  return has_room(receiver) ? Task<>() : wait_for_room(receiver);
}

Task<> BackPressure::wait_for_room(Address receiver) {
  RoomWaiter waiter(receiver.node);
  const Address sender = node_.running.actor;
  Turn turn(*this, sender, receiver, [&waiter] { waiter.wake(); });
  if (node_.flow.is_crowded(sender)) look_for_circle(receiver);
  co_await waiter;
}

void BackPressure::passed_on(const Envelope& envelope, const Address& next) {
  if (has_room(next)) return;
  Relay& relay = relays_[envelope.to];
  node_.flow.warn(relay.crowd, envelope);
  if (relay.turn) return;
  relay.turn.emplace(*this, envelope.to, next, [this, element = envelope.to] {
    node_.flow.relieve(relays_.extract(element).mapped().crowd);
  });
  look_for_circle(next);
}

void BackPressure::look_for_circle(const Address& receiver) {
  const Gate& gate = gates_.at(receiver);
  if (gate.warnings == 0 || gate.line.empty()) return;
  tell(receiver, CircleProbe{receiver, (++probes_sent_ * node_.count) + node_.id});
}

void BackPressure::set_crowded(const Address& receiver, bool crowded) {
  const auto gate = gates_.try_emplace(receiver).first;
  gate->second.warnings += crowded ? 1 : -1;
  look_for_circle(receiver);
  review(gate);
  serve(receiver.node);
}

void BackPressure::add_delayed(const Address& receiver, std::size_t bytes) {
  delayed_bytes_ += bytes;
  gates_[receiver].delayed_bytes += bytes;
}

void BackPressure::remove_delayed(const Address& receiver, std::size_t bytes) {
  delayed_bytes_ -= bytes;
  const auto gate = gates_.find(receiver);
  gate->second.delayed_bytes -= bytes;
  const bool is_awaited = !gate->second.line.empty();
  review(gate);
  if (is_awaited) serve(receiver.node);
}

void BackPressure::review(Gates::iterator gate) {
  auto& [receiver, state] = *gate;
  if (state.in_lane || !is_open(state)) return;
  if (!state.line.empty()) {
    state.in_lane = true;
    lanes_[receiver.node].open_gates.push_back(receiver);
  } else if (state.delayed_bytes == 0) {
    gates_.erase(gate);
  }
}

void BackPressure::serve(int node) {
  Lane& lane = lanes_[node];
  while (!lane.turn_under_way && !lane.open_gates.empty() && is_clear(lane, node)) {
    const auto gate = gates_.find(lane.open_gates.front());
    lane.open_gates.pop_front();
    Gate& state = gate->second;
    state.in_lane = false;
    std::function<void()> go;
    if (is_open(state) && !state.line.empty()) {
      go = std::move(state.line.front().go);
      state.line.pop_front();
    }
    review(gate);
    if (!go) continue;
    lane.turn_under_way = !lane.open_gates.empty();
    if (lane.turn_under_way) tell(node_.id, NextTurn{node});
    go();
  }
}

}  // namespace orrery::detail

orrery::Task<> orrery::AnyRef::room() const {
  return detail::Node::current().back_pressure.room(address_);
}
