#include "scheduler.hpp"

#include <orrery/node.hpp>

#include <fmt/format.h>

namespace orrery::detail {

namespace {

/// Cancelled events are left until their time comes, unless they are many.
constexpr std::size_t least_purge = 1024;
constexpr std::uint64_t windows_of_a_long_run = 1024;

/// What an element takes with it when it moves: its counters, and then its events. A boxed one has
/// the size of its box for a payload, and the box after it.
using Luggage = std::vector<std::byte>;

void append(Luggage& luggage, Bytes bytes) {
  luggage.insert(luggage.end(), bytes.begin(), bytes.end());
}

}  // namespace

Scheduler::Scheduler(std::span<const DrivenArray> arrays, const TimelineOptions& options)
    : options_(options),
      node_(this_node()),
      population_(arrays),
      calendar_(pool_, options.lookahead) {
  attachments_.reserve(arrays.size());
  for (const DrivenArray& array : arrays) {
    if (shard_of(array.handle.id).attachment() == nullptr) continue;
    throw std::logic_error("this array has a timeline already");
  }
  for (const DrivenArray& array : arrays) {
    shard_of(array.handle.id).attach(&attachments_.emplace_back(*this, attachments_.size()));
  }
}

Scheduler::~Scheduler() {
  for (const DrivenArray& array : population_.arrays()) {
    if (Host* const shard = find_host(array.handle.id)) {
      static_cast<ArrayShard*>(shard)->attach(nullptr);
    }
  }
}

Scheduler& Scheduler::of(HostId array) {
  return static_cast<Attachment&>(*shard_of(array).attachment()).scheduler;
}

void Scheduler::keep(const Pending& event, Bytes box) {
  if (event.is_cancellation()) [[unlikely]] {
    cancellations_.push(event.time);
  } else if (causes_) [[unlikely]] {
    causes_->adopt(event, size_of(event, box));
  }
  calendar_.add(kept(event, box));
}

void Scheduler::begin_run() {
  population_.refresh();
  sizes_.resize(population_.arrays().size());
  for (std::size_t array = 0; array < sizes_.size(); ++array) {
    sizes_[array] = population_.in_array(array).array_size();
  }
}

void Scheduler::distribute(const EventBatch& batch) {
  const bool is_alone = only_node_of(population_.arrays()).has_value();
  EventBatch own;
  for (const Pending& event : batch.events) {
    const auto give = [&](int node) {
      if (node == node_) {
        own.add(event, batch.box_of(event));
      } else {
        departures_.add(node, event, batch.box_of(event));
      }
    };
    if (is_alone) {
      give(node_);
    } else if (population_.ids().is_element(event.target)) {
      give(population_.node_of(event.target));
    } else if (population_.ids().index_of(event.target) == population_.ids().newborn()) {
      announce_birth(event, batch.box_of(event));
    } else {
      for (int node = 0; node < node_count(); ++node) give(node);
    }
  }
  accept(own);
}

void Scheduler::accept(const EventBatch& batch) {
  const ElementIds ids = population_.ids();
  for (const Pending& event : batch.events) {
    const Bytes box = batch.box_of(event);
    if (ids.is_element(event.target)) [[likely]] {
      keep(event, box);
    } else if (ids.index_of(event.target) == ids.newborn()) {
      register_birth(event, box);
    } else {
      Pending copy = event;
      for (const std::uint32_t index : population_.around(event.target).shard().residents()) {
        copy.target = ids.beside(event.target, index);
        keep(copy, box);
      }
    }
  }
}

void Scheduler::accept_as_home(const EventBatch& batch) {
  for (const Pending& event : batch.events) note_if_newborn(event.target);
  if (population_.are_all_at_home()) return accept(batch);
  EventBatch own;
  for (const Pending& event : batch.events) {
    const bool is_absent =
        population_.ids().is_element(event.target) && !population_.is_here(event.target);
    (is_absent ? for_the_absent_ : own).add(event, batch.box_of(event));
  }
  accept(own);
}

void Scheduler::pass_on() {
  for (const Pending& event : for_the_absent_.events) {
    const int host = population_.node_of(event.target);
    if (causes_) causes_->pass_on(event, host);
    departures_.add(host, event, for_the_absent_.box_of(event));
  }
  for_the_absent_.clear();
}

Bulletin Scheduler::bulletin() {
  return {.next_birth = next_birth_, .has_moves = !population_.are_all_at_home()};
}

void Scheduler::purge() {
  if (cancellations_.empty()) return;
  cancellations_ = {};
  std::vector<Pending> all;
  calendar_.take_all(all);
  const auto cancellations = std::ranges::partition(all, std::not_fn(&Pending::is_cancellation));
  std::ranges::sort(cancellations, Earlier{});
  for (const Pending& event : std::span(all.begin(), cancellations.begin())) {
    if (std::ranges::binary_search(cancellations, Pending::cancellation_of(event.id()),
                                   Earlier{})) {
      discard(event);
    } else {
      calendar_.add(event);
    }
  }
}

void Scheduler::route() {
  if (population_.are_all_here()) {
    calendar_.add_all(unrouted_);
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
    leaving += population_.is_here(event->target) ? 0 : 1;
    earliest = std::min(earliest, event->time);
  }
  staying_.resize(unrouted_.size() - leaving);
  earliest_unfiled_ = earliest;

  for (const Pending* event : std::span(leaving_).first(leaving)) {
    departures_.add(population_.node_of(event->target), *event, box_of(*event));
    discard(*event);
  }
}

void Scheduler::file() {
  calendar_.add_all(staying_);
  staying_.clear();
  unrouted_.clear();
  earliest_unfiled_ = never;
}

inline double Scheduler::suit_calendar(double start, double end, double limit) {
  calendar_.suit_windows_of(std::min(options_.lookahead, limit - std::min(start, end_)));
  // Keeping in step with the calendar can make more windows. That costs little where one follows
  // hard on another, or where there is no other node to wait for.
  const double tick_end = calendar_.end_of_tick(start);
  const bool in_step = start < end_ + (options_.lookahead / 4) || population_.are_all_here();
  const bool ends_with_tick = in_step && tick_end > start && calendar_.tick() == options_.lookahead;
  return ends_with_tick ? std::min(end, tick_end) : end;
}

void Scheduler::open_window(double start, double limit) {
  double end = end_of_lookahead(start);
  // Births are admitted a lookahead's worth at a time, from the earliest on, and a window ends
  // where that happens. So an array's size at any time does not depend on the windows.
  if (next_birth_ <= start) [[unlikely]] {
    admit_births(start);
  }
  if (options_.lookahead > 0) end = suit_calendar(start, end, limit);
  end_ = std::min({limit, end, next_birth_});
  if (++windows_ > windows_of_a_long_run && population_.are_all_here()) calendar_.keep_chunks();

  if (4 * cancellations_.size() > calendar_.size() + least_purge) [[unlikely]] {
    purge();
  }
  while (!cancellations_.empty() && cancellations_.top() < end_) cancellations_.pop();
  // Without a lookahead elements may share what they like, so all are taken in one order.
  agenda_.open(calendar_, end_, options_.lookahead > 0 ? population_.largest_size() : 1);
}

[[gnu::always_inline]] inline void Scheduler::handle(const Pending& event, const Site& site) {
  Residents& residents = site.population.around(event.target);
  const std::uint32_t index = population_.ids().index_of(event.target);
  const auto [element, counters] = residents.find(index);
  counters_ = counters;
  if (element == nullptr) [[unlikely]] {
    ++report_.dropped;
    return;
  }
  const Address address = residents.address_of(index);
  site.acting.become({address, event.handler()});
  EventContext context{.scheduler = *this,
                       .element = element,
                       .time = event.time,
                       .index = index,
                       .id = event.target,
                       .sender = event.sender,
                       .random = Random(options_.seed, event.target, counters_->handled++)};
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
    if (event.priority() == turn_priority) throw ActorError(error);  // It names its process.
    throw ActorError(
        error.kind(), error.node(), error.actor(),
        fmt::format("handling {} at time {}: {}", name_of(*handlers_[event.handler()].message),
                    event.time, error.text()));
  }
  ++report_.events;
  latest_ = std::max(latest_, event.time);
}

[[gnu::always_inline]] inline bool Scheduler::work_at(std::invocable<const Pending&> auto site_of) {
  if (!unrouted_.empty()) file();
  if (!next_round_.empty()) [[unlikely]] {
    unrouted_ = std::exchange(next_round_, {});
  }
  const bool timed = options_.load == LoadMeasure::time;
  Duration since = timed ? now() : Duration{};
  const Pending* first = nullptr;
  while ((first = agenda_.first()) != nullptr) {
    const Site site = site_of(*first);
    // An element that has called `stop` is busy too, until the node has ended it.
    if (--events_until_pause_ < 0 || is_busy(population_.address_of(first->target))) {
      events_until_pause_ = events_between_pauses;
      break;
    }
    const Pending event = agenda_.take(first);
    if (event.is_cancellation()) [[unlikely]] {
      const Pending* const next = agenda_.first();
      if (next != nullptr && next->matches(event) && !next->is_cancellation()) {
        discard(agenda_.take(next));
      }
      continue;
    }
    handle(event, site);
    discard(event);
    if (timed) [[unlikely]] {
      const Duration until = now();
      counters_->load += (until - std::exchange(since, until)).count();
    } else {
      counters_->load += 1;
    }
  }
  route();
  if (!births_after_window_.events.empty() && first == nullptr) [[unlikely]] {
    announce_births_after_window();
  }
  return first == nullptr;
}

bool Scheduler::work() {
  const Acting acting(current_context());
  return work_at([&](const Pending& /*event*/) { return Site{population_, acting}; });
}

bool Scheduler::work(const StoppedNodes& nodes, std::span<Population* const> populations) {
  return work_at([&](const Pending& event) {
    const int node = population_.node_of(event.target);
    return Site{*populations[node], nodes.visit(node)};
  });
}

std::optional<Address> Scheduler::busy_element() {
  const Address address = population_.address_of(agenda_.first()->target);
  return is_busy(address) ? std::optional(address) : std::nullopt;
}

TimelineReport Scheduler::end_run(double time, EventBatch& births) {
  if (!cancellations_.empty() && cancellations_.top() <= calendar_.earliest()) purge();
  report_.next = earliest();
  for (; !births_.empty(); births_.pop()) {
    births.add(births_.top(), box_of(births_.top()));
    discard(births_.top());
  }
  next_birth_ = never;
  *clock_ = std::max(*clock_, time);
  return std::exchange(report_, {});
}

Residents& Scheduler::Attachment::residents() const {
  Residents& own = scheduler.population_.in_array(array_);
  own.refresh();
  return own;
}

std::vector<std::vector<std::byte>> Scheduler::Attachment::pack(
    std::span<const std::uint32_t> indices) {
  if (indices.empty()) return {};
  const ElementIds ids = scheduler.population_.ids();
  constexpr std::size_t usual_events = 6;
  Residents& own = residents();
  std::vector<Luggage> luggage(indices.size());
  boost::unordered_flat_map<std::uint32_t, Luggage*> by_id(indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const EventCounters counters = std::exchange(own.counters(indices[i]), {});
    luggage[i].reserve(sizeof counters + (usual_events * sizeof(Pending)));
    append(luggage[i], std::as_bytes(std::span(&counters, 1)));
    by_id[ids.of(array_, indices[i])] = &luggage[i];
  }
  std::vector<Pending> all;
  scheduler.purge();
  scheduler.calendar_.take_all(all);
  for (const Pending& event : all) {
    const auto found = by_id.find(event.target);
    if (found == by_id.end()) {
      scheduler.calendar_.add(event);
      continue;
    }
    const Bytes box = scheduler.box_of(event);
    Pending packed = event;
    if (event.boxed()) packed.payload = box.size();
    append(*found->second, std::as_bytes(std::span(&packed, 1)));
    append(*found->second, box);
    scheduler.discard(event);
  }
  return luggage;
}

void Scheduler::Attachment::unpack(std::uint32_t index, Bytes packed) {
  residents().counters(index) = decode<EventCounters>(packed);
  for (packed = packed.subspan(sizeof(EventCounters)); !packed.empty();) {
    const auto event = decode<Pending>(packed);
    const Bytes box = packed.subspan(sizeof event, event.boxed() ? event.payload : 0);
    scheduler.keep(event, box);
    packed = packed.subspan(sizeof event + box.size());
  }
}

double& Scheduler::Attachment::load_of(std::uint32_t index) {
  return residents().counters(index).load;
}

void Scheduler::Attachment::forget(std::uint32_t index) {
  scheduler.population_.in_array(array_).forget(index);
}

void Scheduler::show_pending(const std::function<void(const Pending&, Bytes)>& see) {
  purge();
  std::vector<Pending> all;
  calendar_.take_all(all);
  for (const Pending& event : all) calendar_.add(event);
  for (const Pending& event : all) see(event, box_of(event));
}

}  // namespace orrery::detail
