#include "keyed_table.hpp"

#include <fmt/core.h>

#include "node.hpp"

namespace orrery::detail {

inline KeyedTable::Listed* KeyedTable::find_among_few(const Address& actor, const Key& key) {
  for (Listed& listed : few_) {
    if (*listed.key == key && *listed.actor == actor) return &listed;
  }
  return nullptr;
}

inline bool KeyedTable::list(const Address& actor, const Key& key, KeyedWaiter& waiter) {
  if (find_among_few(actor, key) != nullptr) return false;
  if (few_.size() == few_.capacity()) return others_.emplace(Place{actor, key}, &waiter).second;
  if (!others_.empty() && others_.contains({actor, key})) return false;
  few_.push_back({&actor, &key, &waiter});
  return true;
}

inline KeyedWaiter* KeyedTable::take_from_few(const Address& actor, const Key& key) {
  Listed* const listed = find_among_few(actor, key);
  if (listed == nullptr) return nullptr;
  KeyedWaiter* const waiter = std::exchange(*listed, few_.back()).waiter;
  few_.pop_back();
  return waiter;
}

KeyedWaiter* KeyedTable::take_from_others(const Address& actor, const Key& key) {
  const auto found = others_.find({actor, key});
  if (found == others_.end()) return nullptr;
  KeyedWaiter* const waiter = found->second;
  others_.erase(found);
  return waiter;
}

void KeyedTable::withdraw(const Address& actor, const Key& key) {
  if (take_from_few(actor, key) == nullptr) take_from_others(actor, key);
}

void KeyedTable::arrive(const Envelope& envelope) {
  if (KeyedWaiter* const waiter = take_from_few(envelope.to, decode<Key>(envelope.payload))) {
    waiter->arrive(envelope);
  } else {
    arrive_slowly(envelope);
  }
}

void KeyedTable::arrive_slowly(const Envelope& envelope) {
  const auto key = decode<Key>(envelope.payload);
  if (KeyedWaiter* const waiter = take_from_others(envelope.to, key)) {
    waiter->arrive(envelope);
  } else if (!node_.directory.has_ended(envelope.to)) {
    node_.flow.hold(early_[{envelope.to, key}], envelope);
  } else if (node_.locations.is_away(envelope.to)) {
    node_.locations.pass_on(envelope);
  } else {
    node_.directory.bounce(envelope);
  }
}

bool KeyedTable::expect(const Address& actor, const Key& key, KeyedWaiter& waiter) {
  const auto found = early_.empty() ? early_.end() : early_.find({actor, key});
  if (found == early_.end()) {
    if (list(actor, key, waiter)) return true;
    throw std::logic_error("two receives wait at once for " + waiter.awaited());
  }
  waiter.arrive(node_.flow.release(found->second));
  if (found->second.records.empty()) early_.erase(found);
  return false;
}

void KeyedTable::abandon(const Address& actor) {
  take_early(actor, [this](const Envelope& envelope) { node_.directory.bounce(envelope); });
}

void KeyedTable::take_early(const Address& actor,
                            const std::function<void(const Envelope&)>& take) {
  if (early_.empty()) return;
  boost::unordered::erase_if(early_, [&](auto& entry) {
    const Address& receiver = entry.first.actor;
    if (actor.is_element() ? receiver != actor : receiver.host != actor.host) return false;
    while (!entry.second.records.empty()) take(node_.flow.release(entry.second));
    return true;
  });
}

std::optional<UnreceivedValue> KeyedTable::unreceived_value(HostId array) const {
  for (const auto& [place, mailbox] : early_) {
    const bool is_orrerys_own = place.key.operation >> 63U != 0;
    if (place.actor.host != array || is_orrerys_own) continue;
    return UnreceivedValue{place.actor.index, place.key,
                           decode<RecordHeader>(mailbox.records.bytes()).handler};
  }
  return std::nullopt;
}

std::optional<UnreceivedValue> unreceived_value(HostId array) {
  return Node::current().keyed.unreceived_value(array);
}

void receive_keyed(void* /*object*/, const Envelope& envelope) {
  Node::current().keyed.arrive(envelope);
}

KeyedWaiter::KeyedWaiter(const Key& key, HandlerId handler, std::string_view what)
    : node_(Node::current()),
      actor_(node_.running.actor),
      key_(key),
      handler_(handler),
      what_(what) {}

KeyedWaiter::~KeyedWaiter() {
  if (listed_) node_.keyed.withdraw(actor_, key_);
}

void KeyedWaiter::start() {
  if (actor_.host == 0) {
    throw std::logic_error("only an actor can receive: nothing can be posted to the root task");
  }
  listed_ = node_.keyed.expect(actor_, key_, *this);
}

void KeyedWaiter::arrive(const Envelope& envelope) {
  listed_ = false;
  try {
    if (envelope.handler != handler_) {
      discard_payload(envelope);
      throw std::logic_error(fmt::format("it waited for {}, but was posted a {}", awaited(),
                                         name_of(*handlers[envelope.handler].message)));
    }
    accept(envelope.payload.subspan(sizeof(Key)));
    wake();
  } catch (...) {
    fail(std::current_exception());
  }
}

std::string KeyedWaiter::awaited() const {
  return fmt::format("{} of step {} from source {}",
                     what_.empty() ? name_of(*handlers[handler_].message) : std::string(what_),
                     key_.step, key_.source);
}

}  // namespace orrery::detail
