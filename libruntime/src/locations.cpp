#include "locations.hpp"

#include <orrery/detail/location.hpp>

#include "control.hpp"

namespace orrery::detail {

namespace {

/// From a guest to its home or back: the element has ended at the other place.
struct Ended {
  static constexpr Route route = Route::urgent;
  std::optional<std::string> failure;

  void arrive(Node& node, const Envelope& envelope) const {
    if (node.directory.has_ended(envelope.to) && !node.locations.is_away(envelope.to)) return;
    if (failure) {
      node.directory.fail_running(*failure);
    } else {
      node.directory.stop_running();
    }
  }
};

/// Shows `use` a message that any node can read, which is then the only copy.
void with_buffers_inside(Envelope envelope, const std::invocable<Envelope> auto& use) {
  std::vector<std::byte> payload;
  if (const auto copy_out = handlers[envelope.handler].copy_out) {
    payload = copy_out(envelope.payload);
    envelope.payload = payload;
  }
  use(envelope);
}

}  // namespace

Address Locations::home_of(const Address& actor) const {
  if (homes_.empty()) return actor;
  const auto found = homes_.find(actor);
  return found == homes_.end() ? actor : Address{actor.host, actor.index, found->second};
}

void Locations::pass_on(const Envelope& envelope) {
  const Away& away = away_.at(envelope.to);
  if (away.held) {
    node_.flow.hold(*away.held, envelope);
  } else if (handlers[envelope.handler].route == Route::urgent) {
    node_.directory.run_without_object(envelope);
  } else {
    const Acting sender({node_.running.actor, envelope.sender});
    with_buffers_inside(envelope, [&](const Envelope& whole) {
      post_encoded({whole.to.host, whole.to.index, away.node}, whole.handler, Pace::batched, {},
                   whole.payload);
    });
  }
}

void Locations::hold_messages(const Address& element) {
  const auto found = away_.find(element);
  if (found != away_.end() && !found->second.held) found->second.held = std::make_unique<Mailbox>();
}

void Locations::redirect(const Address& element, int node) {
  const auto found = away_.find(element);
  if (found == away_.end()) return;
  found->second.node = node;
  const std::unique_ptr<Mailbox> held = std::move(found->second.held);
  if (node == node_.id) away_.erase(found);
  while (held && !held->records.empty()) {
    const Envelope envelope = node_.flow.release(*held);
    if (node != node_.id) {
      pass_on(envelope);
    } else if (handlers[envelope.handler].route == Route::node) {
      node_.keyed.arrive(envelope);
    } else {
      node_.directory.deliver_soon(envelope);
    }
  }
}

void Locations::check_out(const Address& element) {
  if (homes_.erase(element) == 0) away_[element] = {node_.id, std::make_unique<Mailbox>()};
}

void Locations::check_in(const Address& element, int home) {
  if (home == node_.id) {
    redirect(element, home);
  } else {
    homes_[element] = home;
  }
}

void Locations::bounce_held(Away& away) {
  while (away.held && !away.held->records.empty()) {
    node_.directory.bounce(node_.flow.release(*away.held));
  }
}

bool Locations::forget(const Address& actor, const std::optional<std::string>& failure) {
  if (away_.empty() && homes_.empty()) return false;
  if (!actor.is_element()) {
    boost::unordered::erase_if(homes_, [&](auto& guest) { return guest.first.host == actor.host; });
    boost::unordered::erase_if(away_, [&](auto& entry) {
      if (entry.first.host == actor.host) bounce_held(entry.second);
      return entry.first.host == actor.host;
    });
    return false;
  }
  if (const auto found = away_.find(actor); found != away_.end()) {
    tell({actor.host, actor.index, found->second.node}, Ended{failure});
    bounce_held(found->second);
    away_.erase(found);
    return false;
  }
  const Address home = home_of(actor);
  if (homes_.erase(actor) == 0) return false;
  tell(home, Ended{failure});
  return true;
}

bool is_away(const Address& element) { return Node::current().locations.is_away(element); }
void hold_messages(const Address& element) { Node::current().locations.hold_messages(element); }
void redirect(const Address& element, int node) {
  Node::current().locations.redirect(element, node);
}

std::vector<std::byte> check_out(const Address& element) {
  Node& node = Node::current();
  RecordQueue values;
  node.keyed.take_early(element, [&](const Envelope& envelope) {
    with_buffers_inside(envelope, [&](const Envelope& whole) { values.push(whole); });
  });
  node.locations.check_out(element);
  return {values.bytes().begin(), values.bytes().end()};
}

void check_in(const Address& element, int home, Bytes keyed_values) {
  Node& node = Node::current();
  while (!keyed_values.empty()) node.keyed.arrive(take_record(keyed_values, node.id, node.id));
  node.locations.check_in(element, home);
}

}  // namespace orrery::detail
