// What an event's handler asks of the scheduler.

#include <fmt/format.h>

#include <cmath>

#include "scheduler.hpp"

namespace orrery {

void Priority::refuse(int level) {
  throw std::out_of_range(
      fmt::format("an event's priority is from {} to {}, not {}", -limit, limit, level));
}

namespace detail {

namespace {

constexpr const char* schedule_later = "Schedule it later, or declare a smaller lookahead";

std::string scheduling(HandlerId handler) {
  return fmt::format("schedule {} for", name_of(*handler_table()[handler].message));
}

}  // namespace

inline bool Scheduler::allows(const EventContext& context, double time,
                              std::uint32_t target) const {
  // Far enough into a run, adding the lookahead leaves a time as it is.
  const bool beyond_lookahead = time >= horizon_of(context.time) && time > context.time;
  return beyond_lookahead ||
         ((target == context.id || options_.lookahead == 0) && time >= context.time);
}

void Scheduler::refuse(const EventContext& context, const std::string& deed, double time,
                       std::uint32_t target, const char* remedy) {
  const auto element = [&](std::uint32_t id) {
    const std::string type = name_of(*handlers_[population_.around(id).kind()].actor);
    const ElementIds ids = population_.ids();
    return ids.is_element(id) ? fmt::format("{}[{}]", type, ids.index_of(id)) : "a new " + type;
  };
  const std::string cause =
      std::isnan(time)      ? "which is not a number"
      : time < context.time ? "which is in the past"
      : time < horizon_of(context.time)
          ? fmt::format("which is inside the lookahead of {}. {}", options_.lookahead, remedy)
          : fmt::format("as a lookahead of {} is lost in rounding at such a time",
                        options_.lookahead);
  throw std::invalid_argument(fmt::format("{} cannot {} {} at time {}, {}", element(context.id),
                                          deed, element(target), time, cause));
}

inline std::uint64_t Scheduler::next_counter() {
  if (counters_->scheduled >= Pending::counter_limit) [[unlikely]] {
    throw std::overflow_error("an element can schedule at most 2^40 events");
  }
  return counters_->scheduled++;
}

// An event that is made where it is wanted is not copied straight after being written, which
// stalls.
[[gnu::always_inline]] inline void Scheduler::enqueue(const EventContext& context,
                                                      std::invocable auto make_event, Bytes box) {
  if (causes_) [[unlikely]] {
    const Pending event = make_event();
    causes_->note(event, size_of(event, box), population_.node_of(event.target));
  }
  if (make_event().time < end_ && make_event().target == context.id) {
    agenda_.add(make_event());
  } else {
    unrouted_.emplace_back() = make_event();
  }
}

[[gnu::always_inline]] inline EventId Scheduler::schedule(const EventContext& context, double time,
                                                          HostId array, Index index,
                                                          HandlerId handler, Priority priority,
                                                          bool boxed, std::uint64_t word,
                                                          Bytes box) {
  const ElementIds ids = population_.ids();
  std::uint32_t neighbour = context.id;
  if (array != EventContext::own_array) [[unlikely]] {
    neighbour = ids.of(number_of(array, population_.arrays()), 0);
  }
  population_.around(neighbour).check(index);
  const std::uint32_t target = ids.beside(neighbour, static_cast<std::uint32_t>(index));
  if (!allows(context, time, target)) [[unlikely]] {
    refuse(context, scheduling(handler), time, target, schedule_later);
  }
  const std::uint64_t stamp = Pending::stamp_of(priority.level(), next_counter(), boxed, handler);
  const std::uint64_t payload = boxed ? boxes_.put(box) : word;
  const auto make_event = [=, sender = context.id] {
    return Pending{time, stamp, sender, target, payload};
  };
  enqueue(context, make_event, box);
  return make_event().id();
}

EventId EventContext::schedule(double due, HostId array, Index target, HandlerId handler,
                               Priority priority, std::uint64_t small_payload) const {
  return scheduler.schedule(*this, due, array, target, handler, priority, false, small_payload, {});
}

EventId EventContext::schedule(double due, HostId array, Index target, HandlerId handler,
                               Priority priority, Bytes payload) const {
  return scheduler.schedule(*this, due, array, target, handler, priority, true, 0, payload);
}

void EventContext::schedule_birth(double due, ElementKind kind, HandlerId handler,
                                  Priority priority, Bytes payload) const {
  const Population& population = scheduler.population_;
  const ElementIds ids = population.ids();
  Pending event{
      .time = due, .sender = id, .target = ids.of(population.array_of_kind(kind), ids.newborn())};
  if (!scheduler.allows(*this, due, event.target)) {
    scheduler.refuse(*this, scheduling(handler), due, event.target, schedule_later);
  }
  event.carry(priority.level(), scheduler.next_counter(), handler, payload);
  if (due < scheduler.end_) {
    scheduler.births_after_window_.add(event, payload);
  } else {
    scheduler.announce_birth(event, payload);
  }
}

void EventContext::cancel(const EventId& event) const {
  if (event.time < time) return;
  Population& population = scheduler.population_;
  if (event.target != id) check_cancelled(event, population.arrays());
  if (!scheduler.allows(*this, event.time, event.target)) {
    scheduler.refuse(*this, "cancel the event for", event.time, event.target,
                     "Cancel it sooner, or declare a smaller lookahead");
  }
  const Pending cancellation = Pending::cancellation_of(event);
  if (event.time < scheduler.end_ && event.target == id) {
    scheduler.agenda_.add(cancellation);
  } else if (population.are_all_here() || population.is_here(event.target)) {
    scheduler.keep(cancellation, {});
  } else {
    scheduler.departures_.add(population.node_of(event.target), cancellation, {});
  }
}

std::optional<Index> EventContext::sender_index() const {
  if (sender == whole_host) return std::nullopt;
  return scheduler.population_.ids().index_of(sender);
}

Address EventContext::sender_address(ElementKind kind) const {
  if (sender == whole_host) return {};
  const Residents& residents = scheduler.population_.around(sender);
  return residents.kind() == kind ? residents.array().address_of(*sender_index()) : Address();
}

ArrayHandle EventContext::array_of(ElementKind kind) const {
  Population& population = scheduler.population_;
  return population.in_array(population.array_of_kind(kind)).array();
}

std::uint64_t EventContext::seed() const { return scheduler.options_.seed; }

std::shared_ptr<const double> EventContext::clock() const {
  // The scheduler that runs this event may be another node's.
  return Scheduler::of(scheduler.population_.around(id).array().id).clock_;
}

EventId EventContext::schedule_turn(double due, HandlerId handler, std::uint64_t serial) const {
  const std::uint64_t stamp =
      Pending::stamp_of(Scheduler::turn_priority, serial % Pending::counter_limit, false, handler);
  const auto make_event = [&] { return Pending{due, stamp, id, id}; };
  scheduler.enqueue(*this, make_event, {});
  return make_event().id();
}

void EventContext::leave_uncounted() const {
  --scheduler.counters_->handled;
  --scheduler.report_.events;
}

double EventContext::count_steps(std::uint64_t steps) const {
  scheduler.report_.events += steps;
  scheduler.latest_ = std::max(scheduler.latest_, time);
  if (--scheduler.events_until_pause_ < 0 || is_busy(scheduler.population_.address_of(id))) {
    return time;
  }
  return std::min(scheduler.end_, scheduler.agenda_.next_time_for(id));
}

}  // namespace detail
}  // namespace orrery
