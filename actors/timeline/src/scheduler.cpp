#include "scheduler.hpp"

#include <orrery/node.hpp>

#include <fmt/core.h>

#include <cmath>

namespace orrery::detail {

namespace {

/// Of the event's message, as it is kept.
std::size_t size_of(const Pending& event, Bytes box) {
  return event.boxed() ? box.size() : sizeof event.payload;
}

/// What an element takes with it when it moves.
struct Luggage {
  EventCounters counters;
  EventBatch events;
};

}  // namespace

Scheduler::Scheduler(const ArrayHandle& array, const TimelineOptions& options)
    : options_(options),
      node_(this_node()),
      residents_(array),
      calendar_(pool_, options.lookahead) {
  if (!residents_.shard().attach(*this))
    throw std::logic_error("this array has a timeline already");
}

// A model that reckons its times as k * 0.1 keeps a lookahead of 0.1 only up to rounding. This
// never falls as `time` rises, so a window that ends at its start's horizon is safe.
inline double Scheduler::horizon_of(double time) const {
  return (time + options_.lookahead) * (1 - 0x1p-50);
}

inline void Scheduler::keep(Pending event, Bytes box) {
  if (event.boxed()) event.payload = boxes_.put(box);
  calendar_.add(event);
}

[[gnu::always_inline]] inline void Scheduler::schedule(const EventContext& context, double time,
                                                       Index target, HandlerId handler, bool boxed,
                                                       std::uint64_t word, Bytes box) {
  // Far enough into a run, adding the lookahead leaves a time as it is.
  const bool beyond_lookahead = time >= horizon_of(context.time) && time > context.time;
  const bool allowed = beyond_lookahead || (target == context.index && time >= context.time);
  if (!allowed) [[unlikely]] {
    refuse(context, time, target, handler);
  }
  residents_.check(target);
  const std::uint64_t stamp = Pending::stamp_of(counters_->scheduled++, boxed, handler);
  const std::uint64_t payload = boxed ? boxes_.put(box) : word;
  // One that is made where it is wanted is not copied straight after being written, which stalls.
  const auto make_event = [=, sender = context.index] {
    return Pending{time, stamp, sender, static_cast<std::uint32_t>(target), payload};
  };
  if (causes_) [[unlikely]] {
    const Pending event = make_event();
    causes_->note(event, size_of(event, box), residents_.node_of(event.target));
  }
  if (time < end_) {
    agenda_.add(make_event());
  } else {
    unrouted_.emplace_back() = make_event();
  }
}

void EventContext::schedule(double due, Index target, HandlerId handler,
                            std::uint64_t small_payload) const {
  scheduler.schedule(*this, due, target, handler, false, small_payload, {});
}

void EventContext::schedule(double due, Index target, HandlerId handler, Bytes payload) const {
  scheduler.schedule(*this, due, target, handler, true, 0, payload);
}

void Scheduler::refuse(const EventContext& context, double time, Index target,
                       HandlerId handler) const {
  const std::string cause =
      std::isnan(time)      ? "which is not a number"
      : time < context.time ? "which is in the past"
      : time < horizon_of(context.time)
          ? fmt::format(
                "which is inside the lookahead of {}. Schedule it later, or declare a smaller "
                "lookahead",
                options_.lookahead)
          : fmt::format("as a lookahead of {} is lost in rounding at such a time",
                        options_.lookahead);
  throw std::invalid_argument(
      fmt::format("{0}[{1}] cannot schedule {2} for {0}[{3}] at time {4}, {5}",
                  name_of(*handlers_[handler].actor), context.index,
                  name_of(*handlers_[handler].message), target, time, cause));
}

void Scheduler::distribute(const EventBatch& batch) {
  EventBatch own;
  for (const Pending& event : batch.events) {
    const auto give = [&](int node) {
      if (node == node_) {
        own.add(event, batch.box_of(event));
      } else {
        departures_.add(node, event, batch.box_of(event));
      }
    };
    if (event.target != whole_host) {
      give(residents_.node_of(event.target));
    } else if (residents_.shard().placement().nodes == 1 && !residents_.shard().migrates()) {
      give(node_);
    } else {
      for (int node = 0; node < node_count(); ++node) give(node);
    }
  }
  accept(own);
}

void Scheduler::accept(const EventBatch& batch) {
  for (Pending event : batch.events) {
    const Bytes box = batch.box_of(event);
    const auto give = [&](std::uint32_t target) {
      event.target = target;
      if (causes_) causes_->adopt(event, size_of(event, box));
      keep(event, box);
    };
    if (event.target != whole_host) [[likely]] {
      give(event.target);
    } else {
      for (const std::uint32_t index : residents_.shard().residents()) give(index);
    }
  }
}

void Scheduler::route() {
  if (residents_.are_all_here()) {
    for (const Pending& event : unrouted_) calendar_.add(event);
    unrouted_.clear();
    return;
  }
  // Which way an event goes cannot be predicted, so it is listed both ways and counted in one.
  staying_.resize(unrouted_.size());
  leaving_.resize(unrouted_.size());
  std::size_t leaving = 0;
  double earliest = never;
  for (std::size_t i = 0; i < unrouted_.size(); ++i) {
    const Pending* const event = &unrouted_[i];
    staying_[i - leaving] = leaving_[leaving] = event;
    leaving += residents_.is_here(event->target) ? 0 : 1;
    earliest = std::min(earliest, event->time);
  }
  staying_.resize(unrouted_.size() - leaving);
  earliest_unfiled_ = earliest;

  for (const Pending* event : std::span(leaving_).first(leaving)) {
    departures_.add(residents_.node_of(event->target), *event, box_of(*event));
    if (event->boxed()) boxes_.release(event->payload);
  }
}

void Scheduler::file() {
  for (const Pending* event : staying_) calendar_.add(*event);
  staying_.clear();
  unrouted_.clear();
  earliest_unfiled_ = never;
}

void Scheduler::open_window(double start, double limit) {
  double end = horizon_of(start);
  if (end <= start) end = std::nextafter(start, never);
  calendar_.suit_windows_of(std::min(options_.lookahead, limit - std::min(start, end_)));
  // Keeping in step with the calendar can make more windows. That costs little where one follows
  // hard on another, or where there is no other node to wait for.
  const double tick_end = calendar_.end_of_tick(start);
  const bool in_step = start < end_ + (options_.lookahead / 4) || residents_.are_all_here();
  if (in_step && tick_end > start && calendar_.tick() == options_.lookahead)
    end = std::min(end, tick_end);
  end_ = std::min(limit, end);
  ++report_.windows;
  agenda_.open(calendar_, end_, residents_.array_size());
}

[[gnu::always_inline]] inline void Scheduler::handle(const Pending& event, const Acting& acting) {
  counters_ = &residents_.counters(event.target);
  void* const element = residents_.object(event.target);
  if (element == nullptr) [[unlikely]] {
    ++report_.dropped;
    return;
  }
  const Address address = residents_.address_of(event.target);
  acting.become({address, event.handler()});
  EventContext context{*this,        element,
                       event.time,   event.target,
                       event.sender, Random(options_.seed, event.target, counters_->handled++)};
  const Bytes payload =
      event.boxed() ? boxes_.at(event.payload) : std::as_bytes(std::span(&event.payload, 1));
  std::optional<TracedEvent> traced;
  if (causes_) [[unlikely]] {
    traced.emplace(causes_->take(event));
  }
  try {
    handlers_[event.handler()].run(&context, {.to = address, .payload = payload});
  } catch (...) {
    const ActorError error = caught_error();
    throw ActorError(
        error.kind(), error.node(), error.actor(),
        fmt::format("handling {} at time {}: {}", name_of(*handlers_[event.handler()].message),
                    event.time, error.text()));
  }
  ++report_.events;
  latest_ = std::max(latest_, event.time);
}

bool Scheduler::work() {
  if (!unrouted_.empty()) file();
  const Acting acting(current_context());
  const bool timed = options_.load == LoadMeasure::time;
  Duration since = timed ? now() : Duration{};
  const Pending* first = nullptr;
  while ((first = agenda_.first()) != nullptr) {
    // An element that has called `stop` is busy too, until the node has ended it.
    if (--events_until_pause_ < 0 || is_busy(residents_.address_of(first->target))) {
      events_until_pause_ = events_between_pauses;
      break;
    }
    const Pending event = agenda_.take(first);
    handle(event, acting);
    if (event.boxed()) boxes_.release(event.payload);
    if (timed) [[unlikely]] {
      const Duration until = now();
      counters_->load += (until - std::exchange(since, until)).count();
    } else {
      counters_->load += 1;
    }
  }
  route();
  return first == nullptr;
}

std::optional<Address> Scheduler::busy_element() {
  const Address address = residents_.address_of(agenda_.first()->target);
  return is_busy(address) ? std::optional(address) : std::nullopt;
}

std::vector<std::vector<std::byte>> Scheduler::pack(std::span<const std::uint32_t> indices) {
  if (indices.empty()) return {};
  residents_.refresh();
  std::vector<Luggage> luggage(indices.size());
  std::vector<Pending> all;
  calendar_.take_all(all);
  for (const Pending& event : all) {
    const auto found = std::ranges::lower_bound(indices, event.target);
    if (found == indices.end() || *found != event.target) {
      calendar_.add(event);
      continue;
    }
    luggage[found - indices.begin()].events.add(event, box_of(event));
    if (event.boxed()) boxes_.release(event.payload);
  }
  std::vector<std::vector<std::byte>> packed;
  packed.reserve(indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    luggage[i].counters = std::exchange(residents_.counters(indices[i]), {});
    residents_.drop(indices[i]);
    packed.push_back(encoded(luggage[i]));
  }
  return packed;
}

void Scheduler::unpack(std::uint32_t index, Bytes packed) {
  const auto luggage = decode<Luggage>(packed);
  residents_.refresh();
  residents_.counters(index) = luggage.counters;
  accept(luggage.events);
}

double& Scheduler::load_of(std::uint32_t index) {
  residents_.refresh();
  return residents_.counters(index).load;
}

void Scheduler::show_pending(const std::function<void(const Pending&, Bytes)>& see) {
  std::vector<Pending> all;
  calendar_.take_all(all);
  for (const Pending& event : all) calendar_.add(event);
  for (const Pending& event : all) see(event, box_of(event));
}

}  // namespace orrery::detail
