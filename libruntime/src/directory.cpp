#include "directory.hpp"

#include <orrery/ref.hpp>

#include <fmt/format.h>

#include "caf/identity.hpp"
#include "node.hpp"
#include "trace/tracer.hpp"

namespace orrery::detail {

namespace {

constexpr std::size_t longest_run = 128;
/// Prefetches beyond the misses that a core can have under way are dropped.
constexpr std::size_t fetched_ahead = 16;
constexpr std::size_t longest_in_run = 1024;

[[gnu::always_inline]] inline void call(const Handler& handler, void* object,
                                        const Envelope& envelope) {
  try {
    handler.run(object, envelope);
  } catch (...) {
    handler_threw(request_in(envelope));
  }
}

void tell_pauser(ActorState& state) {
  if (state.pauser != Request::none) answer(std::exchange(state.pauser, Request::none), Nothing{});
}

}  // namespace

// Among the sources of a batch, g++ runs out of its allowance for inlining before it gets to a
// message's way. Hence `always_inline`, here and in the outbox, the loop and the keyed table.
[[gnu::always_inline]] inline Directory::Recent& Directory::recent(HostId id) {
  // A node's ids are a multiple of the node count apart, so their low bits would not do.
  return recent_[id * 0x9e3779b97f4a7c15U >> (64U - recent_bits)];
}

[[gnu::always_inline]] inline Directory::Entry* Directory::find(HostId id) {
  Recent& last = recent(id);
  if (id != last.id) [[unlikely]] {
    const auto found = entries_.find(id);
    if (found == entries_.end()) return nullptr;
    last = {id, found->second.get()};
  }
  return last.entry;
}

[[gnu::always_inline]] inline ActorState* Directory::find_state(Entry& entry, std::uint32_t index) {
  if (index == whole_host) return &entry.own;
  if (entry.elements.empty()) return nullptr;
  const auto found = entry.elements.find(index);
  return found == entry.elements.end() ? nullptr : found->second.get();
}

[[gnu::always_inline]] inline void* Directory::find_object(Entry& entry, std::uint32_t index) {
  return index == whole_host ? entry.object : entry.host->element(index);
}

[[gnu::always_inline]] inline void Directory::run_unobserved(void* object,
                                                             const Envelope& envelope) {
  const Context outer = node_.start_running(envelope.to, envelope.handler);
  call(handlers[envelope.handler], object, envelope);
  node_.running = outer;
}

[[gnu::noinline]] void Directory::run_observed(void* object, const Envelope& envelope) {
  if (node_.tracer) node_.tracer->enter_handler(envelope);
  {
    const LoadTimer timer(envelope.to);
    run_unobserved(object, envelope);
  }
  if (node_.tracer) node_.tracer->leave();
}

[[gnu::always_inline]] inline void Directory::run(void* object, const Envelope& envelope) {
  if (node_.is_observed()) [[unlikely]] {
    run_observed(object, envelope);
  } else {
    run_unobserved(object, envelope);
  }
}

void Directory::deliver(const Envelope& envelope) {
  Entry* const entry = find(envelope.to.host);
  void* const object =
      entry != nullptr && entry->host ? find_object(*entry, envelope.to.index) : nullptr;
  if (object == nullptr) [[unlikely]] {
    deliver_without_host(entry, envelope);
    return;
  }
  ActorState* const state = find_state(*entry, envelope.to.index);
  if (state != nullptr && state->busy() && handlers[envelope.handler].route == Route::actor) {
    node_.flow.hold(state->mailbox, envelope);
  } else {
    run(object, envelope);
  }
}

// In a large array each element is a cache miss. Looking up a whole run first lets those overlap,
// and what is the same for all its messages is decided once. A traced job has no runs, as all its
// messages are stamped, and so are routed to the node.
std::size_t Directory::deliver_run(Bytes& records, int source) {
  const auto first = decode<RecordHeader>(records);
  Bytes rest = records;
  Envelope envelope = take_record(rest, node_.id, source);
  const Handler& handler = handlers[envelope.handler];
  const Entry* const entry = find(envelope.to.host);
  if (handler.copy_out != nullptr || entry == nullptr || !entry->host || !entry->elements.empty() ||
      entry->host->is_timed() || envelope.payload.size() > longest_in_run ||
      envelope.buffer_bytes != 0) {
    return 0;
  }

  const std::size_t stride = record_size(envelope.payload.size());
  std::array<void*, longest_run> objects;
  std::size_t length = 0;
  for (; length < run_limit_ && (length + 1) * stride <= records.size(); ++length) {
    const auto header = decode<RecordHeader>(records.subspan(length * stride));
    if (header.host_and_size != first.host_and_size || header.handler != first.handler) break;
    objects[length] = header.index != whole_host ? entry->host->element(header.index) : nullptr;
    if (objects[length] == nullptr) break;
    if (length < fetched_ahead) __builtin_prefetch(objects[length], 1);
  }

  Node& node = node_;
  const Context outer = node.start_running(envelope.to, envelope.handler);
  std::size_t done = 0;
  bool undisturbed = true;
  for (const std::byte* record = records.data(); done < length && undisturbed; record += stride) {
    const auto header = decode<RecordHeader>({record, stride});
    node.running.actor.index = envelope.to.index = header.index;
    envelope.sender = header.sender;
    envelope.payload = {record + sizeof header, envelope.payload.size()};
    if (done + fetched_ahead < length) __builtin_prefetch(objects[done + fetched_ahead], 1);
    call(handler, objects[done++], envelope);
    undisturbed = node.settled() && entry->elements.empty();
  }
  node.running = outer;
  records = records.subspan(done * stride);
  run_limit_ = undisturbed ? std::min(2 * run_limit_, longest_run) : done;
  return done;
}

void Directory::deliver_without_host(Entry* entry, const Envelope& envelope) {
  if (awaits_spawn(envelope.to.host)) {
    if (entry == nullptr)
      entry = (entries_[envelope.to.host] = std::make_unique_for_overwrite<Entry>()).get();
    node_.flow.hold(entry->own.mailbox, envelope);
  } else if (node_.locations.is_away(envelope.to)) {
    node_.locations.pass_on(envelope);
  } else {
    bounce(envelope);
  }
}

void Directory::deliver_soon(const Envelope& envelope) {
  if (handlers[envelope.handler].route == Route::urgent) {
    deliver(envelope);
    return;
  }
  node_.flow.hold(state_of(envelope.to).mailbox, envelope);
  unsettled_.push_back(envelope.to);
}

void Directory::run_without_object(const Envelope& envelope) { run(this, envelope); }

bool Directory::awaits_spawn(HostId id) {
  return id > latest_spawn_[static_cast<int>(id % node_.count)];
}

void Directory::spawn(const Envelope& envelope) {
  const HostId id = envelope.to.host;
  latest_spawn_[static_cast<int>(id % node_.count)] = id;
  std::unique_ptr<Entry>& slot = entries_[id];
  if (!slot) slot = std::make_unique_for_overwrite<Entry>();
  Entry& entry = *slot;
  entry.spawned_by = envelope.handler;
  if (entry.own.mailbox.records.empty()) [[likely]] {
    construct(entry, envelope);
  } else {
    construct_after_messages(entry, envelope);
  }
}

inline void Directory::construct(Entry& entry, const Envelope& spawn) {
  recent(spawn.to.host) = {spawn.to.host, &entry};
  run(&entry.host, spawn);
  if (entry.host) entry.object = entry.host->object();
}

void Directory::construct_after_messages(Entry& entry, const Envelope& spawn) {
  Mailbox early = std::exchange(entry.own.mailbox, {});
  construct(entry, spawn);

  // Monitors and links that came ahead of the spawn hear even of a constructor that threw.
  for (Bytes rest = early.records.bytes(); !rest.empty();) {
    const Envelope held = take_record(rest, node_.id, node_.id);
    if (is_watch(held)) run(&entry, held);
  }
  while (!early.records.empty()) {
    node_.settle();
    const Envelope held = node_.flow.release(early);
    if (!is_watch(held)) deliver(held);
  }
}

bool Directory::settle_one() {
  if (unsettled_.empty()) return false;
  const Address actor = unsettled_.back();
  unsettled_.pop_back();
  Entry* const entry = find(actor.host);
  ActorState* const state = entry != nullptr ? find_state(*entry, actor.index) : nullptr;
  if (state == nullptr) return true;

  if (state->failure) {
    end(actor, std::optional(state->failure));
    return true;
  }
  if (!state->handler.done()) return true;
  state->handler = {};
  state->asker = Request::none;
  if (state->pausing && !state->stopping) [[unlikely]] {
    tell_pauser(*state);
    return true;
  }
  state->occupied = false;
  if (state->stopping) {
    end(actor, std::nullopt);
  } else if (!state->mailbox.records.empty()) {
    unsettled_.push_back(actor);
    run(find_object(*entry, actor.index), node_.flow.release(state->mailbox));
  } else if (actor.is_element() && state->caf_identity == nullptr) {
    entry->elements.erase(actor.index);
  } else {
    state->mailbox.records.clear(Flow::window);
  }
  return true;
}

void Directory::bounce(const Envelope& envelope) {
  const Handler& handler = handlers[envelope.handler];
  if (handler.route == Route::urgent) {
    run(nullptr, envelope);
    return;
  }
  if (request_in(envelope) != Request::none) {
    refuse(
        request_in(envelope),
        ActorError(ActorError::Kind::dead, node_.id, actor_name({envelope.to, envelope.handler}),
                   fmt::format("it had ended before it was asked {}", name_of(*handler.message))));
  } else if (!handler.asks && !is_stop(envelope) && dead_letters_++ == 0) {
    first_dead_letter_ = describe(envelope);
  }
  discard_payload(envelope);
}

HostId Directory::new_host_id() {
  const HostId id = (++hosts_made_ * node_.count) + node_.id;
  if (id >> host_id_bits != 0) throw std::length_error("this node has run out of actor ids");
  return id;
}

Host* Directory::find_host(HostId id) {
  const Entry* const entry = find(id);
  return entry != nullptr ? entry->host.get() : nullptr;
}

// A timeline asks this before every event.
[[gnu::flatten]] bool Directory::is_busy(const Address& actor) {
  const ActorState* const state = find_state(*find(actor.host), actor.index);
  return state != nullptr && (state->busy() || state->stopping);
}

bool Directory::has_ended(const Address& actor) {
  Entry* const entry = find(actor.host);
  if (entry == nullptr || !entry->host) return !awaits_spawn(actor.host);
  return find_object(*entry, actor.index) == nullptr;
}

ActorState& Directory::state_of(const Address& actor) {
  Entry* const entry = find(actor.host);
  if (entry == nullptr) throw std::logic_error("no actor is running: this is the root task");
  if (!actor.is_element()) return entry->own;
  std::unique_ptr<ActorState>& state = entry->elements[actor.index];
  if (!state) state = std::make_unique<ActorState>();
  return *state;
}

void Directory::occupy_running(Task<> handler, Request asker) {
  if (handler.done()) return;
  ActorState& state = state_of(node_.running.actor);
  state.occupied = true;
  state.last_handler = node_.running.handler;
  state.asker = asker;
  state.handler = std::move(handler);
}

void Directory::handler_ended() { unsettled_.push_back(node_.running.actor); }

void Directory::pause(const Address& element, Request request) {
  ActorState& state = state_of(element);
  tell_pauser(state);
  state.pausing = state.occupied = true;
  state.pauser = request;
  unsettled_.push_back(element);
}

void Directory::resume(const Address& element) {
  ActorState* const state = find_state(*find(element.host), element.index);
  if (state != nullptr && std::exchange(state->pausing, false)) unsettled_.push_back(element);
}

bool Directory::is_between_handlers(const Address& element) {
  const ActorState* const state = find_state(*find(element.host), element.index);
  if (state == nullptr) return true;
  return !state->stopping && !state->failure &&
         (state->pausing ? state->handler.done() : !state->busy());
}

void Directory::stop_running() {
  state_of(node_.running.actor).stopping = true;
  unsettled_.push_back(node_.running.actor);
}

void Directory::fail_running(std::string cause) {
  if (find(node_.running.actor.host) == nullptr) node_.endpoint.fail(cause);
  ActorState& state = state_of(node_.running.actor);
  if (!state.failure) state.failure = std::move(cause);
  unsettled_.push_back(node_.running.actor);
}

void Directory::end(const Address& actor, const std::optional<std::string>& failure) {
  if (CafIdentity* const identity = state_of(actor).caf_identity) {
    identity->end(failure);
  } else {
    bury(actor, failure);
  }
}

void Directory::cancel_work(const Address& actor, ActorState& state, const std::string& why) {
  if (!state.handler.done() && state.asker != Request::none) {
    refuse(state.asker, ActorError(ActorError::Kind::dead, node_.id,
                                   actor_name({actor, state.last_handler}), why));
  }
  state.handler = {};
  while (!state.mailbox.records.empty()) bounce(node_.flow.release(state.mailbox));
}

void Directory::bury(const Address& actor, const std::optional<std::string>& failure,
                     Receipts receipts) {
  Entry& entry = *find(actor.host);
  const Acting acting({actor, entry.spawned_by});
  if (!actor.is_element() && !entry.elements.empty()) {
    std::vector<std::uint32_t> indices;
    for (const auto& element : entry.elements) indices.push_back(element.first);
    for (const std::uint32_t index : indices) {
      const Address element{actor.host, index, actor.node};
      end(element, std::optional(state_of(element).failure));
    }
  }

  ActorState& state = state_of(actor);
  if (state.busy()) {
    cancel_work(actor, state, failure ? "it failed: " + *failure : "it ended before it answered");
  }
  tell_pauser(state);
  const Request killer = state.killer;
  if (actor.is_element()) {
    if (!node_.locations.is_away(actor)) entry.host->destroy_element(actor.index);
    entry.elements.erase(actor.index);
  } else {
    entry.host.reset();
    entries_.erase(actor.host);
    recent(actor.host) = {};
  }
  node_.keyed.abandon(actor);
  if (node_.locations.forget(actor, failure)) return;
  node_.watches.announce_end(actor, failure, std::move(receipts), killer);
}

void Directory::end_all() {
  std::vector<HostId> ids;
  ids.reserve(entries_.size());
  for (const auto& entry : entries_) ids.push_back(entry.first);
  // The youngest first, as with variables.
  std::ranges::sort(ids, std::greater{});
  for (const HostId id : ids) {
    if (find(id) != nullptr) end({.host = id, .node = node_.id}, std::nullopt);
  }
}

}  // namespace orrery::detail
