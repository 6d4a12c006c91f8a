#include "actor.hpp"

#include <orrery/detail/tracing.hpp>
#include <orrery/graph/grammar.hpp>
#include <orrery/node.hpp>

namespace orrery::detail::grammar {

using graph::detail::Draft;
using graph::detail::Rule;

namespace {

std::int64_t time_if(bool recording) { return recording ? current_endpoint().now().count() : 0; }

// For so few, a call of `memmove` would take longer.
void copy_words(std::span<const std::int64_t> from, std::span<std::int64_t, graph::max_fields> to) {
  for (std::size_t word = 0; word < to.size() && word < from.size(); ++word) to[word] = from[word];
}

int node_of(const Stage& stage, ActorId id) {
  return static_cast<int>(static_cast<std::uint32_t>(id) % stage.nodes);
}

// The array's own `[]` would refuse an element that has yet to be constructed.
Ref<Actor> actor_at(const Stage& stage, ActorId id) {
  return RefAccess::make<Ref<Actor>>(
      {stage.array, static_cast<std::uint32_t>(id), node_of(stage, id)});
}

const auto& letter_in(const TracedLetter& traced) { return traced.letter; }

template <std::size_t Fields>
Letter<Fields> letter_in(const Letter<Fields>& letter) {
  return letter;
}

TracedLetter as_traced(const TracedLetter& traced) { return traced; }

template <std::size_t Fields>
TracedLetter as_traced(const Letter<Fields>& letter) {
  TracedLetter traced{{letter.clock, letter.symbol}};
  std::ranges::copy(letter.fields, traced.letter.fields.begin());
  return traced;
}

std::size_t state_width_of(const graph::detail::Program& program) {
  std::uint32_t width = 0;
  const auto widen = [&](const Rule& rule) {
    width = std::max(width, rule.successor.field_count);
    for (const auto& creation : rule.creations) width = std::max(width, creation.field_count);
  };
  widen(program.start);
  for (const auto& symbol : program.symbols) std::ranges::for_each(symbol.rules, widen);
  return width;
}

// `list(visit)` calls `visit(heading, fields)` for each label.
Roll roll_of(const auto& list) {
  using Fields = std::span<const std::int64_t>;
  std::size_t words = 0;
  list([&](Heading /*heading*/, Fields fields) { words += 1 + fields.size(); });
  Roll roll = make_buffer<std::int64_t>(words);
  std::int64_t* out = roll.data();
  list([&](Heading heading, Fields fields) { out = enrol(heading, fields, out); });
  return roll;
}

}  // namespace

// Embeds a right-hand side in the running system.
class Actor::Sending {
 public:
  Sending(Actor& actor, ActorId emitter) : actor_(actor), stage_(actor.stage_), emitter_(emitter) {}

  ActorId new_actor() {
    Round& left = stage_.left;
    Stretch& stretch = left.unused.back();
    const ActorId id = stretch.first++;
    if (--stretch.count == 0) left.unused.pop_back();
    --left.unused_count;
    return id;
  }
  void create(ActorId id, Draft state) {
    if (stage_.traces_letters || node_of(stage_, id) != stage_.node) return post(id, state, true);
    // Nobody has heard of it yet, so no message can be waiting there.
    Actor& child = *static_cast<Actor*>(stage_.share->element(static_cast<std::uint32_t>(id)));
    child.begin_life(actor_.clock_, state.stencil.symbol);
    state.copy_to(child.fields());
  }
  void send(ActorId destination, Draft message) {
    --stage_.left.growth;
    post(destination, message, false);
  }
  void become(Draft state) {
    actor_.state_ = state.stencil.symbol;
    state.copy_to(actor_.fields());
  }
  void emit(std::int64_t value) {
    --stage_.left.growth;
    stage_.diary.emissions.push_back({actor_.clock_, {emitter_, value}});
  }

 private:
  void post(ActorId destination, Draft draft, bool is_birth) {
    const Ref<Actor> to = actor_at(stage_, destination);
    if (stage_.traces_letters || draft.stencil.field_count > 4) {
      to.send(TracedLetter{letter<graph::max_fields>(draft, is_birth),
                           {this_node(), stage_.events_recorded, ordinal_++},
                           time_if(stage_.recording)});
    } else if (draft.stencil.field_count > 2) {
      to.send(letter<4>(draft, is_birth));
    } else {
      to.send(letter<2>(draft, is_birth));
    }
  }

  template <std::size_t Fields>
  Letter<Fields> letter(Draft draft, bool is_birth) const {
    Letter<Fields> result{actor_.clock_, draft.stencil.symbol, is_birth};
    draft.copy_to(result.fields);
    return result;
  }

  Actor& actor_;
  Stage& stage_;
  ActorId emitter_;
  std::uint32_t ordinal_ = 0;
};

Actor::Actor(Index index, Stage& stage) : stage_(stage), id_(static_cast<std::uint32_t>(index)) {
  if (!stage.machine) {
    stage.machine.emplace(stage.program);
    stage.array = this_array<Actor>().handle().id;
    stage.share = &shard_of(stage.array);
    stage.node = this_node();
    stage.nodes = node_count();
    stage.traces_letters = stage.recording || is_traced();
    stage.state_width = state_width_of(stage.program);
    stage.state_memory = std::make_shared<std::pmr::monotonic_buffer_resource>();
  }
  fields_ = std::pmr::polymorphic_allocator<std::int64_t>(stage.state_memory.get())
                .allocate(stage.state_width);
  stage.residents.push_back(this);
}

inline const Rule* Actor::rewrite(const auto& mail) try {
  if (stage_.paused) [[unlikely]] {
    put_off();
    return nullptr;
  }
  const auto& message = letter_in(mail);
  graph::detail::Machine& machine = *stage_.machine;
  copy_words(fields(), machine.state_fields());
  copy_words(message.fields, machine.message_fields());
  const Rule* const rule = machine.match(id_, state_, message.symbol);
  if (rule == nullptr) return nullptr;
  Round& left = stage_.left;
  if (left.rewrites == 0 || left.growth < 0 || left.unused_count < rule->creations.size())
      [[unlikely]] {
    end_round();
    put_off();
    return nullptr;
  }
  --left.rewrites;
  ++left.growth;
  ++stage_.diary.rewrites;
  clock_ = std::max(clock_, message.clock) + 1;
  const std::int64_t start = time_if(stage_.recording);
  Sending sending(*this, id_);
  machine.apply(*rule, sending);
  if (stage_.recording) record(as_traced(mail), message.symbol, start);
  return rule;
} catch (const graph::RewriteError& error) {
  stage_.diary.fault = error.what();
  end_round();
  return nullptr;
}

inline void Actor::begin_life(Clock clock, std::uint32_t state) {
  alive_ = true;
  ++lives_;
  clock_ = clock;
  state_ = state;
}

void Actor::be_born(const auto& mail) {
  const auto& birth = letter_in(mail);
  begin_life(birth.clock, birth.symbol);
  for (std::size_t field = 0; field < stage_.state_width; ++field) {
    fields_[field] = field < birth.fields.size() ? birth.fields[field] : 0;
  }
  if (stage_.recording) {
    record(as_traced(mail), static_cast<std::uint32_t>(stage_.program.symbols.size() + 1),
           time_if(true));
  }
  if (waiting_) take_waiting();
}

inline void Actor::take(const auto& mail) {
  if (letter_in(mail).is_birth) return be_born(mail);
  const Rule* const rule = alive_ ? rewrite(mail) : nullptr;
  if (rule == nullptr) {
    wait(as_traced(mail));
  } else if (waiting_ && rule->has_successor) {
    take_waiting();
  }
}

void Actor::on(const Letter<2>& letter) { take(letter); }
void Actor::on(const Letter<4>& letter) { take(letter); }
void Actor::on(const TracedLetter& traced) { take(traced); }

void Actor::on(Retry /*retry*/) {
  put_off_ = false;
  if (waiting_) take_waiting();
}

void Actor::wait(const TracedLetter& message) {
  if (!waiting_) waiting_ = std::make_unique<std::list<TracedLetter>>();
  waiting_->push_back(message);
}

void Actor::take_waiting() {
  std::list<TracedLetter>& waiting = *waiting_;
  for (auto message = waiting.begin(); message != waiting.end() && !put_off_;) {
    const Rule* const rule = rewrite(*message);
    message = rule != nullptr ? waiting.erase(message) : std::next(message);
    if (rule != nullptr && rule->has_successor) message = waiting.begin();
  }
  if (waiting.empty()) waiting_.reset();
}

void Actor::put_off() {
  if (!std::exchange(put_off_, true)) stage_.put_off.push_back(id_);
}

void Actor::record(const TracedLetter& cause, std::uint32_t message_name,
                   std::int64_t start) const {
  ++stage_.events_recorded;
  stage_.diary.events.push_back(
      {.actor_type = state_,
       .message_type = message_name,
       .origin = cause.origin,
       .actor = {lives_, id_, this_node()},
       .bytes = sizeof(std::int64_t) * stage_.program.symbols[cause.letter.symbol].fields.size(),
       .sent = cause.sent,
       .start = start,
       .end = time_if(true)});
}

// The others must pause too: one of them may be looping until it hears from an actor here.
void Actor::end_round() {
  stage_.paused = true;
  stage_.diary.ran_out = true;
  actor_at(stage_, 0).send(Pause{});
}

// Node 0 passes the first one on.
void Actor::on(Pause /*pause*/) {
  stage_.paused = true;
  if (std::exchange(stage_.diary.heard_pause, true) || id_ != 0) return;
  for (int node = 1; node < node_count(); ++node) actor_at(stage_, node).send(Pause{});
}

Survey Actor::on(Survey::Request /*request*/) {
  stage_.paused = true;
  const auto own = [&](std::uint32_t symbol, std::span<const std::int64_t> fields) {
    return fields.first(stage_.program.symbols[symbol].fields.size());
  };
  const auto actors = [&](const auto& visit) {
    for (const Actor* actor : stage_.residents) {
      if (actor->alive_) visit({actor->id_, actor->state_}, own(actor->state_, actor->fields()));
    }
  };
  const auto messages = [&](const auto& visit) {
    for (const Actor* actor : stage_.residents) {
      if (!actor->waiting_) continue;
      for (const auto& [letter, origin, sent] : *actor->waiting_) {
        visit({actor->id_, letter.symbol}, own(letter.symbol, letter.fields));
      }
    }
  };
  return {std::exchange(stage_.diary, {}), {roll_of(actors), roll_of(messages)}};
}

void Actor::on(const Bury& bury) {
  for (const ActorId id : bury.garbage) stage_.residents[id / stage_.nodes]->alive_ = false;
}

void Actor::on(Round round) {
  stage_.left = std::move(round);
  stage_.paused = stage_.diary.heard_pause;  // A pause can overtake its round.
  if (stage_.left.is_first && id_ == 0) start();
  for (const ActorId id : std::exchange(stage_.put_off, {})) actor_at(stage_, id).send(Retry{});
}

void Actor::start() try {
  const std::int64_t begun = time_if(stage_.recording);
  Sending sending(*this, graph::Configuration::start_actor);
  stage_.machine->apply(stage_.program.start, sending);
  if (!stage_.recording) return;
  const auto name = static_cast<std::uint32_t>(stage_.program.symbols.size());
  ++stage_.events_recorded;
  stage_.diary.events.push_back(
      {.actor_type = name, .message_type = name, .start = begun, .end = time_if(true)});
} catch (const graph::RewriteError& error) {
  stage_.diary.fault = error.what();
}

}  // namespace orrery::detail::grammar
