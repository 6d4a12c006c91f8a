#include "trace/replayer.hpp"

#include <fmt/format.h>

#include "node.hpp"
#include "trace/tracer.hpp"

/// For a debugger: a replay calls the function just before each event, with the number set.
extern "C" {
volatile std::uint32_t orrery_replay_event = 0;
[[gnu::noinline]] void orrery_replay_step() { asm volatile(""); }
}

namespace orrery::detail {

using namespace graph::detail;

Replayer::Replayer(Node& node, Script& script)
    : node_(node), script_(script), part_(script.part(node.id)) {
  part_.first_held = [this]() -> std::string {
    if (held_.empty()) return "";
    const Envelope stamped = envelope_of(held_.front());
    return fmt::format("there is {}{}", describe(unwrap(stamped)),
                       script_.describe(decode<Stamp>(stamped.payload).origin));
  };
}

Replayer::~Replayer() {
  const Node::Visit visit(&node_);
  part_.first_held = nullptr;
  for (const Held& message : held_) discard_payload(envelope_of(message));
}

Envelope Replayer::envelope_of(const Held& message) const {
  Bytes record = message.record.bytes();
  return take_record(record, node_.id, message.source);
}

void Replayer::hold(const Envelope& stamped) {
  held_.push_back({.source = stamped.source});
  held_.back().record.push(stamped);
  held_by_origin_.emplace(decode<Stamp>(stamped.payload).origin, std::prev(held_.end()));
}

void Replayer::release(std::list<Held>::iterator message) {
  const Held taken = std::move(*message);
  held_.erase(message);
  const Envelope stamped = envelope_of(taken);
  held_by_origin_.erase(decode<Stamp>(stamped.payload).origin);
  node_.tracer->take(stamped);
}

bool Replayer::advance() {
  const InputRecord* const input = part_.next_input();
  if (input == nullptr) {
    if (script_.is_complete() || !is_done()) return false;
    release(held_.begin());
    return true;
  }
  if (input->events_before > part_.events_done) return false;

  if (input->source == InputRecord::Source::message) {
    const auto message = held_by_origin_.find(input->origin);
    if (message == held_by_origin_.end()) return false;
    release(message->second);
  } else if (input->source == InputRecord::Source::timer) {
    const auto timer = timers_.extract(input->origin);
    if (!timer || !node_.timers.run_now(timer.mapped())) return false;
  } else if (!node_.tracer->run_outside(input->source)) {
    return false;
  }
  ++part_.inputs_done;
  return true;
}

net::Time Replayer::read_clock(net::Time now) {
  const std::vector<std::int64_t>& readings = part_.log.clock;
  if (part_.readings_done < readings.size()) return net::Time(readings[part_.readings_done++]);
  return readings.empty() ? now : now + net::Time(readings.back());
}

void Replayer::check(const EventRecord& event, const std::vector<std::string>& names) {
  const EventRecord* const recorded = part_.next_event();
  if (recorded == nullptr && !script_.is_complete()) return;
  const std::vector<std::string>& recorded_names = part_.log.names;
  if (recorded == nullptr || recorded->origin != event.origin || recorded->actor != event.actor ||
      recorded_names[recorded->actor_type] != names[event.actor_type] ||
      recorded_names[recorded->message_type] != names[event.message_type]) {
    node_.endpoint.fail(script_.divergence(node_.id, script_.describe(event, names)));
  }
  orrery_replay_event = part_.ids[part_.events_done++];
  orrery_replay_step();
}

void Replayer::at_silence(bool is_awaited) {
  const std::string divergence = script_.divergence_at_silence(is_awaited);
  if (!divergence.empty()) node_.endpoint.fail(divergence);
}

void Replayer::at_end() {
  if (part_.next_event() != nullptr) node_.endpoint.fail(script_.divergence(node_.id, "the end"));
}

}  // namespace orrery::detail
