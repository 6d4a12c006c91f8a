#include "locations.hpp"

#include <orrery/detail/location.hpp>

#include "control.hpp"

namespace orrery::detail {

namespace {

/// Shows `use` a message that any node can read, which is then the only copy.
void with_buffers_inside(Envelope envelope, const std::invocable<Envelope> auto& use) {
  std::vector<std::byte> payload;
  if (const auto copy_out = handlers[envelope.handler].copy_out) {
    payload = copy_out(envelope.payload);
    envelope.payload = payload;
    envelope.buffer_bytes = 0;
  }
  use(envelope);
}

}  // namespace

/// From a guest to its home or back: the element has ended at the other place.
struct Locations::Ended {
  static constexpr Route route = Route::urgent;
  std::optional<std::string> failure;
  bool from_guest = false;

  void arrive(Node& node, const Envelope& envelope) const {
    if (node.directory.has_ended(envelope.to) && !node.locations.is_away(envelope.to)) {
      // It has ended at both places at once, and its monitors have heard of the other cause.
      if (from_guest) node.watches.announce_end(envelope.to, failure);
    } else if (failure) {
      const auto guest = node.locations.guests_.find(envelope.to);
      if (guest != node.locations.guests_.end()) guest->second.failed_at_home = true;
      node.directory.fail_running(*failure);
    } else {
      node.directory.stop_running();
    }
  }
};

Address Locations::home_of(const Address& actor) const {
  if (guests_.empty()) return actor;
  const auto found = guests_.find(actor);
  return found == guests_.end() ? actor : Address{actor.host, actor.index, found->second.home};
}

void Locations::pass_on(const Envelope& envelope) {
  const Away& away = away_.at(envelope.to);
  if (away.held) {
    node_.flow.hold(*away.held, envelope);
  } else if (handlers[envelope.handler].route == Route::urgent) {
    node_.directory.run_without_object(envelope);
  } else {
    const Acting sender({node_.running.actor, envelope.sender});
    const Address next{envelope.to.host, envelope.to.index, away.node};
    with_buffers_inside(envelope, [&](const Envelope& whole) {
      post_encoded(next, whole.handler, Pace::batched, {}, whole.payload);
    });
    node_.back_pressure.passed_on(envelope, next);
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
    } else {
      deliver_here(envelope);
    }
  }
}

void Locations::deliver_here(const Envelope& envelope) {
  if (handlers[envelope.handler].route == Route::node) {
    node_.keyed.arrive(envelope);
  } else {
    node_.directory.deliver_soon(envelope);
  }
}

void Locations::check_out(const Address& element) {
  arrays_.insert(element.host);
  if (guests_.erase(element) == 0) away_[element] = {node_.id, std::make_unique<Mailbox>()};
}

void Locations::check_in(const Address& element, int home) {
  if (home == node_.id) {
    redirect(element, home);
  } else {
    arrays_.insert(element.host);
    guests_[element] = {home};
  }
}

void Locations::bounce_held(const Away& away) {
  while (away.held && !away.held->records.empty()) {
    node_.directory.bounce(node_.flow.release(*away.held));
  }
}

void Locations::forget_array(HostId array) {
  boost::unordered::erase_if(guests_, [&](auto& guest) { return guest.first.host == array; });
  std::vector<Away> gone;
  boost::unordered::erase_if(away_, [&](auto& entry) {
    if (entry.first.host != array) return false;
    if (entry.second.held) gone.push_back(std::move(entry.second));
    return true;
  });
  for (const Away& away : gone) bounce_held(away);
}

bool Locations::forget(const Address& actor, const std::optional<std::string>& failure) {
  if (arrays_.empty()) return false;
  if (!actor.is_element()) {
    if (arrays_.erase(actor.host) != 0) forget_array(actor.host);
    return false;
  }
  if (const auto found = away_.find(actor); found != away_.end()) {
    const Away away = std::move(found->second);
    away_.erase(found);
    tell({actor.host, actor.index, away.node}, Ended{failure});
    bounce_held(away);
    return false;
  }
  const auto found = guests_.find(actor);
  if (found == guests_.end()) return false;
  const Guest guest = found->second;
  guests_.erase(found);
  if (!guest.failed_at_home) tell({actor.host, actor.index, guest.home}, Ended{failure, true});
  return true;
}

bool is_away(const Address& element) { return Node::current().locations.is_away(element); }
void hold_messages(const Address& element) { Node::current().locations.hold_messages(element); }
void redirect(const Address& element, int node) {
  Node::current().locations.redirect(element, node);
}

namespace {

void receive_pause(void* /*object*/, const Envelope& envelope) {
  Directory& directory = Node::current().directory;
  const auto request = decode<Request>(envelope.payload);
  if (directory.has_ended(envelope.to)) return answer(request, Nothing{});
  directory.pause(envelope.to, request);
}

struct Pause {};

const HandlerId pause_handler = register_handler(
    {.run = receive_pause, .message = &typeid(Pause), .route = Route::urgent, .asks = true});

struct Resume {
  static constexpr Route route = Route::urgent;

  void arrive(Node& node, const Envelope& envelope) const {
    if (!node.directory.has_ended(envelope.to)) node.directory.resume(envelope.to);
  }
};

}  // namespace

Task<> pause(Address element) { return request<void>(element, pause_handler, forever, Pause{}); }
void resume(const Address& element) { tell(element, Resume{}); }

bool is_between_handlers(const Address& element) {
  return Node::current().directory.is_between_handlers(element);
}

std::vector<std::byte> check_out(const Address& element) {
  Node& node = Node::current();
  RecordQueue values;
  const auto take = [&](const Envelope& envelope) {
    with_buffers_inside(envelope, [&](const Envelope& whole) { values.push(whole); });
  };
  node.keyed.take_early(element, take);
  if (node.directory.is_busy(element)) {
    Mailbox& mailbox = node.directory.state_of(element).mailbox;
    while (!mailbox.records.empty()) take(node.flow.release(mailbox));
    node.directory.resume(element);
  }
  node.locations.check_out(element);
  return {values.bytes().begin(), values.bytes().end()};
}

void check_in(const Address& element, int home, Bytes waiting) {
  Node& node = Node::current();
  while (!waiting.empty()) node.locations.deliver_here(take_record(waiting, node.id, node.id));
  node.locations.check_in(element, home);
}

}  // namespace orrery::detail
