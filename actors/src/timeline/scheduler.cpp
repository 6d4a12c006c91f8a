#include "timeline/scheduler.hpp"

#include <orrery/node.hpp>

#include <fmt/core.h>

#include <cmath>

namespace orrery::detail {

namespace {

/// Of the event's message, as it is kept.
std::size_t size_of(const Pending& event, Bytes box) {
  return event.boxed() ? box.size() : sizeof event.payload;
}

}  // namespace

Scheduler::Scheduler(const ArrayHandle& array, const TimelineOptions& options)
    : options_(options), node_(this_node()), residents_(array), calendar_(options.lookahead) {}

inline void Scheduler::keep(Pending event, Bytes box) {
  if (event.boxed()) event.payload = boxes_.put(box);
  calendar_.add(event);
}

inline void Scheduler::send(int node, const Pending& event, Bytes box) {
  if (outgoing_.empty()) outgoing_.resize(node_count());
  Consignment& consignment = outgoing_[node];
  if (consignment.events.empty()) destinations_.push_back(node);
  consignment.add(event, box);
  earliest_outgoing_ = std::min(earliest_outgoing_, event.time);
}

[[gnu::always_inline]] inline void Scheduler::schedule(const Occasion& occasion, double time,
                                                       Index target, HandlerId handler, bool boxed,
                                                       std::uint64_t word, Bytes box) {
  const bool own = target == occasion.index;
  // Far enough into a run, adding the lookahead leaves a time as it is.
  if (!(own ? time >= occasion.time
            : time >= occasion.time + options_.lookahead && time > occasion.time)) [[unlikely]] {
    refuse(occasion, time, target, handler);
  }
  residents_.check(target);
  Pending event{time, Pending::stamp_of(ledger_->scheduled++, boxed, handler), occasion.index,
                static_cast<std::uint32_t>(target), word};
  if (causes_) [[unlikely]] {
    causes_->note(event, size_of(event, box), residents_.node_of(event.target));
  }
  if (time < end_) {
    if (boxed) event.payload = boxes_.put(box);
    agenda_.push_back(event);
    std::ranges::push_heap(agenda_, Later{});
  } else if (const int node = own ? node_ : residents_.node_of(event.target); node == node_) {
    keep(event, box);
  } else {
    send(node, event, box);
  }
}

void Occasion::schedule(double due, Index target, HandlerId handler,
                        std::uint64_t small_payload) const {
  scheduler.schedule(*this, due, target, handler, false, small_payload, {});
}

void Occasion::schedule(double due, Index target, HandlerId handler, Bytes payload) const {
  scheduler.schedule(*this, due, target, handler, true, 0, payload);
}

void Scheduler::refuse(const Occasion& occasion, double time, Index target,
                       HandlerId handler) const {
  const std::string cause =
      std::isnan(time)       ? "which is not a number"
      : time < occasion.time ? "which is in the past"
      : time < occasion.time + options_.lookahead
          ? fmt::format(
                "which is inside the lookahead of {}. Schedule it later, or declare a smaller "
                "lookahead",
                options_.lookahead)
          : fmt::format("as a lookahead of {} is lost in rounding at such a time",
                        options_.lookahead);
  throw std::invalid_argument(
      fmt::format("{0}[{1}] cannot schedule {2} for {0}[{3}] at time {4}, {5}",
                  name_of(*handlers_[handler].actor), occasion.index,
                  name_of(*handlers_[handler].message), target, time, cause));
}

void Scheduler::distribute(const Consignment& consignment) {
  Consignment own;
  for (const Pending& event : consignment.events) {
    const auto give = [&](int node) {
      if (node == node_) {
        own.add(event, consignment.box_of(event));
      } else {
        send(node, event, consignment.box_of(event));
      }
    };
    if (event.target != whole_host) {
      give(residents_.node_of(event.target));
    } else if (residents_.share().placement().nodes == 1 && !residents_.share().migrates()) {
      give(node_);
    } else {
      for (int node = 0; node < node_count(); ++node) give(node);
    }
  }
  accept(own);
}

void Scheduler::accept(const Consignment& consignment) {
  for (Pending event : consignment.events) {
    const Bytes box = consignment.box_of(event);
    const auto give = [&](std::uint32_t target) {
      event.target = target;
      if (causes_) causes_->adopt(event, size_of(event, box));
      keep(event, box);
    };
    if (event.target != whole_host) [[likely]] {
      give(event.target);
    } else {
      for (const std::uint32_t index : residents_.indices()) give(index);
    }
  }
}

std::map<int, Consignment> Scheduler::take_outgoing() {
  std::map<int, Consignment> outgoing;
  for (const int node : destinations_) {
    const Consignment& taken = outgoing[node] = std::exchange(outgoing_[node], {});
    // The next window is likely to be much like this one.
    outgoing_[node].events.reserve(taken.events.size() + (taken.events.size() / 8));
  }
  destinations_.clear();
  earliest_outgoing_ = never;
  return outgoing;
}

void Scheduler::open_window(double start, double limit) {
  const double end = start + options_.lookahead;
  end_ = std::min(limit, end > start ? end : std::nextafter(start, never));
  ++report_.windows;
  due_.clear();
  calendar_.take_before(end_, due_);
  if (due_.size() >= Ledger::none) {
    throw std::length_error("a window holds too many events for one node");
  }

  previous_due_.resize(due_.size());
  visits_.resize(due_.size());
  std::size_t visits = 0;
  for (std::uint32_t position = 0; position < due_.size(); ++position) {
    const std::uint32_t index = due_[position].target;
    const std::uint32_t previous = std::exchange(residents_.ledger(index).last_due, position);
    previous_due_[position] = previous;
    visits_[visits] = index;
    visits += previous == Ledger::none ? 1 : 0;
  }
  visits_.resize(visits);
  visits_begun_ = 0;
}

inline void Scheduler::fill_agenda(std::uint32_t index) {
  std::uint32_t position = std::exchange(residents_.ledger(index).last_due, Ledger::none);
  do {
    agenda_.push_back(due_[position]);
    if (agenda_.size() > 1) std::ranges::push_heap(agenda_, Later{});
    position = previous_due_[position];
  } while (position != Ledger::none);
}

inline void Scheduler::handle(const Pending& event, void* element, const Acting& acting) {
  const Address address = residents_.address_of(event.target);
  acting.become({address, event.handler()});
  Occasion occasion{*this,        element,
                    event.time,   event.target,
                    event.sender, Random(options_.seed, event.target, ledger_->handled++)};
  const Bytes payload =
      event.boxed() ? boxes_.at(event.payload) : std::as_bytes(std::span(&event.payload, 1));
  std::optional<TracedEvent> traced;
  if (causes_) [[unlikely]] {
    traced.emplace(causes_->take(event));
  }
  try {
    handlers_[event.handler()].run(&occasion, {.to = address, .payload = payload});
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

inline bool Scheduler::visit(std::uint32_t index, const Acting& acting) {
  ledger_ = &residents_.ledger(index);
  void* const element = residents_.object(index);
  do {
    // An element that has called `stop` is busy too, until the node has ended it.
    if (--events_until_pause_ < 0 || is_busy(residents_.address_of(index))) return false;
    if (agenda_.size() > 1) std::ranges::pop_heap(agenda_, Later{});
    const Pending event = agenda_.back();
    agenda_.pop_back();
    if (element != nullptr) [[likely]] {
      handle(event, element, acting);
    } else {
      ++report_.dropped;
    }
    if (event.boxed()) boxes_.release(event.payload);
  } while (!agenda_.empty());
  return true;
}

bool Scheduler::work() {
  const Acting acting(current_context());
  const bool timed = options_.load == Load::time;
  Duration since = timed ? now() : Duration{};
  for (;;) {
    if (agenda_.empty()) {
      if (visits_begun_ == visits_.size()) return true;
      fill_agenda(visits_[visits_begun_++]);
    }
    const std::uint64_t events = report_.events;
    const bool finished = visit(agenda_.front().target, acting);
    if (timed) {
      const Duration until = now();
      ledger_->load += (until - std::exchange(since, until)).count();
    } else {
      ledger_->load += static_cast<double>(static_cast<int>(report_.events - events));
    }
    if (!finished) {
      events_until_pause_ = events_between_pauses;
      return false;
    }
  }
}

std::optional<Address> Scheduler::busy_element() const {
  const Address address = residents_.address_of(agenda_.front().target);
  return is_busy(address) ? std::optional(address) : std::nullopt;
}

std::vector<Consignment> Scheduler::withdraw(std::span<const std::uint32_t> indices) {
  std::vector<Consignment> withdrawn(indices.size());
  if (indices.empty()) return withdrawn;
  due_.clear();
  calendar_.take_all(due_);
  for (const Pending& event : due_) {
    const auto found = std::ranges::lower_bound(indices, event.target);
    if (found == indices.end() || *found != event.target) {
      calendar_.add(event);
      continue;
    }
    withdrawn[found - indices.begin()].add(event,
                                           event.boxed() ? boxes_.at(event.payload) : Bytes());
    if (event.boxed()) boxes_.release(event.payload);
  }
  due_ = std::vector<Pending>();
  return withdrawn;
}

}  // namespace orrery::detail
