#include "trace/tracer.hpp"

#include <orrery/detail/host.hpp>

#include "guest_scheduler.hpp"
#include "inbox.hpp"
#include "node.hpp"
#include "trace/replayer.hpp"

namespace orrery::detail {

using namespace graph::detail;

namespace {

/// What errors call a message that has not been unwrapped.
struct TracedMessage {};

/// Stands for a node's runtime, where that acts for no actor.
constexpr std::uint32_t runtime_index = 0;

constexpr int other_actions_a_turn = 256;

}  // namespace

const HandlerId stamped_handler = register_handler(
    {.run = [](void* /*object*/,
               const Envelope& stamped) { Node::current().tracer->arrive(stamped); },
     .discard = [](Bytes payload) { discard_payload(unwrap({.payload = payload})); },
     .message = &typeid(TracedMessage),
     .route = Route::node});

Tracer::Tracer(Node& node, const std::filesystem::path& file, Script* script)
    : node_(node), script_(script), destinations_{node.id} {
  if (!file.empty()) writer_.emplace(file, node.id, node.count);
  if (script != nullptr) replayer_ = std::make_unique<Replayer>(node, *script);
}

Tracer::~Tracer() = default;

std::byte* Tracer::begin_message(const Address& to, HandlerId handler, std::size_t size,
                                 Pace pace) {
  const Stamp head = stamp(handler, size);
  std::byte* const out = detail::begin_message(to, stamped_handler, sizeof head + size, pace);
  destinations_.insert(to.node);
  return out + encode(head, out);
}

void Tracer::post_encoded(const Address& to, HandlerId handler, Pace pace, Bytes head, Bytes body) {
  std::vector<std::byte> front = encoded(stamp(handler, head.size() + body.size()));
  front.insert(front.end(), head.begin(), head.end());
  detail::post_encoded(to, stamped_handler, pace, front, body);
  destinations_.insert(to.node);
}

Stamp Tracer::stamp(HandlerId handler, std::size_t bytes) {
  if (in_event_) return next_stamp(handler, bytes);
  // The runtime is sending, or a destructor, or a handler that another has run inside.
  Context context = node_.running;
  if (context.actor.host == 0) context.actor.index = runtime_index;
  begin_event(context, had_event_ ? Cause{next_stamp(0, 0), "continuation"} : cause_);
  const Stamp result = next_stamp(handler, bytes);
  end_event();
  if (cause_.stamp.origin.node == Origin::silence) had_event_ = false;
  return result;
}

Stamp Tracer::next_stamp(HandlerId handler, std::size_t bytes) {
  return {{node_.id, events_ - 1, ordinal_++}, handler, bytes, node_.endpoint.now().count()};
}

void Tracer::arrive(const Envelope& stamped) {
  if (is_replaying()) {
    replayer_->hold(stamped);
  } else {
    take(stamped);
  }
}

void Tracer::take(const Envelope& stamped) {
  begin_input(Source::message, {decode<Stamp>(stamped.payload)});
  node_.deliver_unwrapped(unwrap(stamped));
  end_input();
}

void Tracer::begin_input(Source source, const Cause& cause) {
  cause_ = cause;
  had_event_ = false;
  if (!writer_) return;
  writer_->append(
      InputRecord{.source = source, .origin = cause.stamp.origin, .events_before = events_});
}

void Tracer::end_input() {
  cause_ = {};
  had_event_ = false;
}

void Tracer::enter_root() { enter(node_.running, {.name = "start"}); }

void Tracer::enter_stamped(const Stamp& cause) { enter(node_.running, {cause}); }

void Tracer::enter_handler(const Envelope& envelope) {
  // Each element that a broadcast reaches gets the same stamp, on a message of another type.
  Cause cause = cause_;
  cause.stamp.handler = envelope.handler;
  enter({envelope.to, envelope.handler}, cause);
}

void Tracer::enter_coroutine(const Waiter& waiter) {
  const auto waking = wakings_.find(&waiter);
  const Cause cause = waking->second;
  wakings_.erase(waking);
  enter(waiter.context(), cause);
}

void Tracer::enter(const Context& context, const Cause& cause) {
  outer_causes_.push_back(cause_);
  begin_event(context, cause);
}

void Tracer::leave() {
  end_event();
  cause_ = outer_causes_.back();
  outer_causes_.pop_back();
  if (outer_causes_.empty() && cause_.stamp.origin.node == Origin::silence) end_input();
}

void Tracer::woken(const Waiter& waiter) {
  wakings_[&waiter] = had_event_ ? Cause{next_stamp(0, 0), "continuation"} : cause_;
}

void Tracer::held(Mailbox& mailbox) {
  mailbox.stamps.push({.payload = std::as_bytes(std::span(&cause_.stamp, 1))});
}

void Tracer::released(Mailbox& mailbox) {
  cause_.stamp = decode<Stamp>(mailbox.stamps.pop(node_.id).payload);
  // A running handler has taken a keyed message that came early, and goes on because of it.
  if (in_event_) begin_event(node_.running, cause_);
}

std::function<void()> Tracer::timer_action(const TimerKey& key, std::function<void()> action) {
  const Cause cause{stamp(0, 0), "timer"};
  if (is_replaying()) replayer_->expect_timer(cause.stamp.origin, key);
  return [this, cause, context = node_.running, action = std::move(action)] {
    begin_input(Source::timer, cause);
    enter(context, cause);
    action();
    leave();
    node_.settle();
    end_input();
  };
}

net::Time Tracer::read_clock(net::Time now) {
  if (replayer_) now = replayer_->read_clock(now);
  if (writer_) writer_->append(ClockRecord{.time = now.count()});
  return now;
}

bool Tracer::run_other_sources() {
  int actions = 0;
  if (is_replaying()) {
    while (actions < other_actions_a_turn && is_replaying() && replayer_->advance()) ++actions;
    return actions > 0;
  }
  const net::Time now = node_.endpoint.now();
  while (actions < other_actions_a_turn && node_.timers.run_one(now)) ++actions;
  while (actions < other_actions_a_turn && run_outside(Source::portal)) ++actions;
  return run_outside(Source::caf) || actions > 0;
}

bool Tracer::run_outside(Source source) {
  const InputRecord input{.source = source, .events_before = events_};
  cause_ = {{.sent = node_.endpoint.now().count()}, source == Source::caf ? "CAF" : "portal"};
  const bool ran = source == Source::caf
                       ? node_.caf_ && node_.caf_->has_work() && node_.caf_->run()
                       : node_.inbox_ && node_.inbox_->held() && node_.inbox_->run_one();
  if (ran && writer_) writer_->append(input);
  if (ran) node_.settle();
  end_input();
  return ran;
}

bool Tracer::is_replaying() const { return replayer_ && replayer_->is_in_charge(); }

void Tracer::at_silence(bool is_awaited) {
  if (replayer_) replayer_->at_silence(is_awaited);
}

void Tracer::farewell() {
  if (replayer_) replayer_->at_end();
  if (writer_) writer_->append(FarewellRecord{});
  writer_.reset();
  replayer_.reset();
}

void Tracer::begin_event(const Context& context, const Cause& cause) {
  end_event();
  const Stamp& stamp = cause.stamp;
  EventRecord event{.actor_type = actor_type(context),
                    .message_type = message_type(cause),
                    .origin = stamp.origin,
                    .actor = {context.actor.host, context.actor.index,
                              node_.locations.home_of(context.actor).node},
                    .bytes = stamp.bytes,
                    .sent = stamp.sent};
  if (replayer_) replayer_->check(event, names_);
  event.start = event.end = node_.endpoint.now().count();
  if (writer_) writer_->begin_event(event);
  ++events_;
  ordinal_ = 0;
  in_event_ = had_event_ = true;
}

void Tracer::end_event() {
  if (!std::exchange(in_event_, false)) return;
  node_.charge_measured_time();
  if (writer_) writer_->end_event(node_.endpoint.now().count());
}

std::uint32_t Tracer::actor_type(const Context& context) {
  const Address& actor = context.actor;
  if (actor.host == 0) return number(actor.is_element() ? "runtime" : "root");
  const Handler& handler = handlers[context.handler];
  if (handler.actor == nullptr) {  // Such as `stop`, which any actor takes.
    const auto known = host_types_.find(actor.host);
    return known != host_types_.end() ? known->second : number("actor");
  }
  const auto [type, is_new] = actor_types_.try_emplace(context.handler);
  if (is_new) type->second = number(name_of(*handler.actor));
  if (handler.route == Route::spawn) host_types_[actor.host] = type->second;
  return type->second;
}

std::uint32_t Tracer::message_type(const Cause& cause) {
  if (cause.stamp.handler == 0) return number(cause.name);
  const auto [type, is_new] = message_types_.try_emplace(cause.stamp.handler);
  if (is_new) {
    const Handler& handler = handlers[cause.stamp.handler];
    const std::string name = name_of(*handler.message);
    type->second = number(handler.run == receive_answer ? "answer: " + name : name);
  }
  return type->second;
}

std::uint32_t Tracer::number(const std::string& name) {
  const auto [entry, is_new] =
      numbers_.try_emplace(name, static_cast<std::uint32_t>(names_.size()));
  if (is_new) {
    names_.push_back(name);
    if (writer_) writer_->append_name(name);
  }
  return entry->second;
}

}  // namespace orrery::detail
