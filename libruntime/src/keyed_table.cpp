#include "keyed_table.hpp"

#include <fmt/format.h>

#include "address_range.hpp"
#include "node.hpp"

namespace orrery::detail {

namespace {

constexpr std::size_t most_spares = 32;
constexpr std::size_t most_spare_bytes = std::size_t{8} << 20U;
/// The switch has thousands of nodes in one process.
constexpr std::size_t most_emulated_spare_bytes = 4096;

bool is_orrerys_own(const Key& key) { return key.operation >> 63U != 0; }

}  // namespace

[[gnu::always_inline]] inline KeyedTable::Listed* KeyedTable::find_among_few(const Address& actor,
                                                                             const Key& key) {
  for (Listed& listed : few_) {
    if (*listed.key == key && *listed.actor == actor) return &listed;
  }
  return nullptr;
}

[[gnu::always_inline]] inline bool KeyedTable::list(const Address& actor, const Key& key,
                                                    KeyedWaiter& waiter) {
  if (find_among_few(actor, key) != nullptr) return false;
  if (few_.size() == few_.capacity()) return others_.emplace(Place{actor, key}, &waiter).second;
  if (!others_.empty() && others_.contains({actor, key})) return false;
  few_.push_back({&actor, &key, &waiter});
  return true;
}

[[gnu::always_inline]] inline KeyedWaiter* KeyedTable::take_from_few(const Address& actor,
                                                                     const Key& key) {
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
    hold({envelope.to, key}, envelope);
  } else if (node_.locations.is_away(envelope.to)) {
    node_.locations.pass_on(envelope);
  } else {
    node_.directory.bounce(envelope);
  }
}

KeyedTable::Early::node_type KeyedTable::take_spare(const Place& place) {
  Early::node_type spare = std::move(spares_.back());
  spares_.pop_back();
  spare_bytes_ -= spare.mapped().records.capacity();
  spare.key() = place;
  return spare;
}

void KeyedTable::keep_spare(Early::node_type emptied) {
  if (spares_.size() == most_spares) return;
  const std::size_t most =
      node_.endpoint.has_virtual_time() ? most_emulated_spare_bytes : most_spare_bytes;
  emptied.mapped().records.clear(most - spare_bytes_);
  spare_bytes_ += emptied.mapped().records.capacity();
  spares_.push_back(std::move(emptied));
}

void KeyedTable::hold(const Place& place, const Envelope& envelope) {
  auto values = early_.lower_bound(place);
  if (values == early_.end() || values->first != place) {
    values = spares_.empty() ? early_.try_emplace(values, place)
                             : early_.insert(values, take_spare(place));
  }
  // Halos and collectives keep their own pace.
  if (is_orrerys_own(place.key)) {
    node_.flow.hold(values->second, envelope);
  } else {
    node_.flow.hold_posted(values->second, envelope);
  }
}

Envelope KeyedTable::release(Early::iterator values) {
  return is_orrerys_own(values->first.key) ? node_.flow.release(values->second)
                                           : node_.flow.release_posted(values->second);
}

bool KeyedTable::expect(const Address& actor, const Key& key, KeyedWaiter& waiter) {
  const auto found = early_.empty() ? early_.end() : early_.find({actor, key});
  if (found == early_.end()) {
    if (list(actor, key, waiter)) return true;
    throw std::logic_error("two receives wait at once for " + waiter.awaited());
  }
  waiter.arrive(release(found));
  if (found->second.records.empty()) keep_spare(early_.extract(found));
  return false;
}

void KeyedTable::abandon(const Address& actor) {
  if (early_.empty()) return;
  take_early(actor, [this](const Envelope& envelope) { node_.directory.bounce(envelope); });
}

void KeyedTable::take_early(const Address& actor,
                            const std::function<void(const Envelope&)>& take) {
  auto values = early_.lower_bound({first_within(actor)});
  while (values != early_.end() && is_within(values->first.actor, actor)) {
    while (!values->second.records.empty()) take(release(values));
    values = early_.erase(values);
  }
}

std::optional<UnreceivedValue> KeyedTable::unreceived_value(HostId array) const {
  auto values = early_.lower_bound({{.host = array, .index = 0}});
  for (; values != early_.end() && values->first.actor.host == array; ++values) {
    const auto& [place, mailbox] = *values;
    if (is_orrerys_own(place.key)) continue;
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
