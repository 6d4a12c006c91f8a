#include "grammar/actor.hpp"

#include <orrery/graph/grammar.hpp>
#include <orrery/node.hpp>

namespace orrery::detail::grammar {

using graph::detail::Rule;

namespace {

std::int64_t time_if(bool recording) { return recording ? current_endpoint().now().count() : 0; }

}  // namespace

// Embeds a right-hand side in the running system.
class Actor::Sending {
 public:
  Sending(Actor& actor, ActorId emitter) : actor_(actor), stage_(actor.stage_), emitter_(emitter) {}

  ActorId new_actor() {
    const ActorId id = stage_.left.unused.back();
    stage_.left.unused.pop_back();
    return id;
  }
  void create(ActorId id, const Label& state) { stage_.array[id].send(Birth{parcel(state)}); }
  void send(ActorId destination, const Label& label) {
    --stage_.left.growth;
    const Ref<Actor> to = stage_.array[destination];
    const std::size_t fields = stage_.program.symbols[label.symbol].fields.size();
    if (stage_.recording || fields > 4) {
      to.send(parcel(label));
    } else if (fields > 2) {
      to.send(letter<4>(label));
    } else {
      to.send(letter<2>(label));
    }
  }
  void become(const Label& state) { actor_.state_ = state; }
  void emit(std::int64_t value) {
    --stage_.left.growth;
    stage_.survey.emissions.push_back({actor_.clock_, {emitter_, value}});
  }

 private:
  Parcel parcel(const Label& label) {
    if (!stage_.recording) return {actor_.clock_, label};
    return {actor_.clock_, label, {this_node(), stage_.events_recorded, ordinal_++}, time_if(true)};
  }

  template <std::size_t Fields>
  Letter<Fields> letter(const Label& label) const {
    Letter<Fields> result{actor_.clock_, label.symbol};
    std::copy_n(label.fields.begin(), Fields, result.fields.begin());
    return result;
  }

  Actor& actor_;
  Stage& stage_;
  ActorId emitter_;
  std::uint32_t ordinal_ = 0;
};

Actor::Actor(Index index, Stage& stage) : stage_(stage), id_(static_cast<std::uint32_t>(index)) {
  if (!stage.machine) stage.machine.emplace(stage.program);
  stage.residents.push_back(this);
}

inline const Rule* Actor::rewrite(const Parcel& message) try {
  if (stage_.paused) [[unlikely]] {
    put_off();
    return nullptr;
  }
  const Rule* const rule = stage_.machine->match(id_, state_, message.label);
  if (rule == nullptr) return nullptr;
  Round& left = stage_.left;
  if (left.rewrites == 0 || left.growth < 0 || left.unused.size() < rule->creations.size())
      [[unlikely]] {
    end_round();
    put_off();
    return nullptr;
  }
  --left.rewrites;
  ++left.growth;
  ++stage_.survey.rewrites;
  clock_ = std::max(clock_, message.clock) + 1;
  const std::int64_t start = time_if(stage_.recording);
  Sending sending(*this, id_);
  stage_.machine->apply(*rule, sending);
  if (stage_.recording) record(message, message.label.symbol, start);
  return rule;
} catch (const graph::RewriteError& error) {
  stage_.survey.fault = error.what();
  end_round();
  return nullptr;
}

void Actor::on(const Parcel& message) {
  const Rule* const rule = alive_ ? rewrite(message) : nullptr;
  if (rule == nullptr) {
    waiting_.push_back(message);
  } else if (rule->has_successor && !waiting_.empty()) {
    take_waiting();
  }
}

void Actor::on(const Birth& birth) {
  alive_ = true;
  ++lives_;
  clock_ = birth.state.clock;
  state_ = birth.state.label;
  if (stage_.recording) {
    record(birth.state, static_cast<std::uint32_t>(stage_.program.symbols.size() + 1),
           time_if(true));
  }
  take_waiting();
}

void Actor::on(Retry /*retry*/) {
  put_off_ = false;
  take_waiting();
}

void Actor::take_waiting() {
  for (auto message = waiting_.begin(); message != waiting_.end() && !put_off_;) {
    const Rule* const rule = rewrite(*message);
    message = rule != nullptr ? waiting_.erase(message) : std::next(message);
    if (rule != nullptr && rule->has_successor) message = waiting_.begin();
  }
}

void Actor::put_off() {
  if (!std::exchange(put_off_, true)) stage_.put_off.push_back(id_);
}

void Actor::record(const Parcel& cause, std::uint32_t message_name, std::int64_t start) const {
  ++stage_.events_recorded;
  stage_.survey.events.push_back(
      {.actor_type = state_.symbol,
       .message_type = message_name,
       .origin = cause.origin,
       .actor = {lives_, id_, this_node()},
       .bytes = sizeof(std::int64_t) * stage_.program.symbols[cause.label.symbol].fields.size(),
       .sent = cause.sent,
       .start = start,
       .end = time_if(true)});
}

// The others must pause too: one of them may be looping until it hears from an actor here.
void Actor::end_round() {
  stage_.paused = true;
  stage_.survey.ran_out = true;
  stage_.array[0].send(Pause{});
}

// Node 0 passes the first one on.
void Actor::on(Pause /*pause*/) {
  stage_.paused = true;
  if (std::exchange(stage_.survey.heard_pause, true) || id_ != 0) return;
  for (int node = 1; node < node_count(); ++node) this_array<Actor>()[node].send(Pause{});
}

Survey Actor::on(Survey::Request /*request*/) {
  stage_.paused = true;
  Survey survey = std::exchange(stage_.survey, {});
  for (const Actor* actor : stage_.residents) {
    if (!actor->alive_) continue;
    survey.actors.push_back({actor->id_, actor->state_});
    for (const Parcel& message : actor->waiting_) {
      survey.messages.push_back({0, actor->id_, message.label});
    }
  }
  return survey;
}

void Actor::on(const Bury& bury) {
  for (const ActorId id : bury.garbage) stage_.residents[id / node_count()]->alive_ = false;
}

void Actor::on(Round round) {
  stage_.array = this_array<Actor>();
  stage_.left = std::move(round);
  stage_.paused = stage_.survey.heard_pause;  // A pause can overtake its round.
  if (stage_.left.is_first && id_ == 0) start();
  for (const ActorId id : std::exchange(stage_.put_off, {})) stage_.array[id].send(Retry{});
}

void Actor::start() try {
  const std::int64_t begun = time_if(stage_.recording);
  Sending sending(*this, graph::Configuration::start_actor);
  stage_.machine->apply(stage_.program.start, sending);
  if (!stage_.recording) return;
  const auto name = static_cast<std::uint32_t>(stage_.program.symbols.size());
  ++stage_.events_recorded;
  stage_.survey.events.push_back(
      {.actor_type = name, .message_type = name, .start = begun, .end = time_if(true)});
} catch (const graph::RewriteError& error) {
  stage_.survey.fault = error.what();
}

}  // namespace orrery::detail::grammar
