// A timeline in a checkpoint: its arrays, with each element's counters and events.

#include <orrery/timeline.hpp>

#include <fmt/format.h>

#include "timeline_state.hpp"

namespace orrery::detail {
namespace {

using checkpoint::Decoder;
using checkpoint::Encoder;

/// As the type of an event, which then has no message.
constexpr std::int64_t cancellation_type = -1;
constexpr auto priority_unit = static_cast<std::int64_t>(Pending::counter_limit);

/// The fields are target, time, sender, counter with priority, type and message. `box` is read only
/// if the event is boxed.
void save_event(const Pending& event, Bytes box, std::span<const EventCodec> types,
                Encoder& encoder) {
  encoder(event.target, event.time, event.sender,
          (event.priority() * priority_unit) + static_cast<std::int64_t>(event.counter()));
  if (event.is_cancellation()) return encoder(cancellation_type);
  const auto type = std::ranges::find(types, event.handler(), &EventCodec::handler);
  if (type == types.end()) {
    throw std::runtime_error(
        fmt::format("an event of type {0} is pending. List it, as in add<..., {0}>(name, timeline)",
                    name_of(*handler_table()[event.handler()].message)));
  }
  encoder(type - types.begin());
  type->save.get()(event.boxed() ? box : std::as_bytes(std::span(&event.payload, 1)), encoder);
}

/// From after the target, which is given.
void restore_event(std::uint32_t target, Decoder& decoder, std::span<const EventCodec> types,
                   EventBatch& events) {
  Pending event{.target = target};
  std::int64_t order = 0;
  std::int64_t type = 0;
  decoder(event.time, event.sender, order, type);
  if (!(event.time >= 0)) {
    throw std::runtime_error(fmt::format("the checkpoint has an event at time {}", event.time));
  }
  const std::int64_t counter = order & (priority_unit - 1);
  const Priority priority(static_cast<int>((order - counter) / priority_unit));
  if (type == cancellation_type) {
    event.carry(priority.level(), counter, 0, {});
    return events.add(event, {});
  }
  const auto place = static_cast<std::size_t>(type);
  if (place >= types.size()) {
    throw std::runtime_error(
        fmt::format("the checkpoint has {} types of event or more, and this program lists {}",
                    place + 1, types.size()));
  }
  if (types[place].handler == 0) {
    throw std::runtime_error(fmt::format(
        "the checkpoint has an event of type {} in the list for an element that cannot handle it",
        place + 1));
  }
  const std::vector<std::byte> payload = types[place].restore.get()(decoder);
  event.carry(priority.level(), counter, types[place].handler, payload);
  events.add(event, payload);
}

struct ExtrasPlan {
  HostId array = 0;
  std::vector<EventCodec> types;
};

/// Here an event's target is an index in the array.
class TimelineExtras final : public checkpoint::ElementExtras {
 public:
  explicit TimelineExtras(ExtrasPlan plan)
      : scheduler_(Scheduler::of(plan.array)),
        ids_(scheduler_.population().ids()),
        array_(number_of(plan.array, scheduler_.population().arrays())),
        residents_(scheduler_.population().in_array(array_)),
        types_(std::move(plan.types)) {
    scheduler_.population().refresh();
  }

  static std::unique_ptr<ElementExtras> open(Bytes plan) {
    return std::make_unique<TimelineExtras>(decode<ExtrasPlan>(plan));
  }

  void save_fields(std::uint32_t index, Encoder& encoder) override {
    const EventCounters& counters = residents_.counters(index);
    encoder(counters.scheduled, counters.handled);
  }

  void restore_fields(std::uint32_t index, Decoder& decoder) override {
    EventCounters& counters = residents_.counters(index);
    decoder(counters.scheduled, counters.handled);
  }

  void save_records(const std::function<void(std::uint32_t, const Write&)>& add) override {
    scheduler_.show_pending([&](Pending event, Bytes box) {
      if (ids_.array_of(event.target) != array_) return;
      event.target = ids_.index_of(event.target);
      add(event.target, [&](Encoder& encoder) { save_event(event, box, types_, encoder); });
    });
  }

  void restore_record(Decoder& decoder) override {
    EventBatch one;
    restore_event(ids_.of(array_, decoder.read<std::uint32_t>()), decoder, types_, one);
    scheduler_.accept(one);
  }

 private:
  Scheduler& scheduler_;
  ElementIds ids_;
  std::size_t array_;
  Residents& residents_;
  std::vector<EventCodec> types_;
};

/// One array. Each has the timeline's own state, and the events for its elements that are unsent.
class TimelinePart final : public checkpoint::ArrayPart {
 public:
  TimelinePart(std::shared_ptr<TimelineState> state, std::size_t array, const ArrayCodec& codec)
      : ArrayPart(state->arrays[array].handle, codec.elements),
        state_(std::move(state)),
        array_(array),
        types_(codec.events) {}

  std::string_view kind() const override { return "timeline"; }

  Task<> enlist(checkpoint::Plan& plan, std::uint32_t section, std::string_view name) override {
    co_await state_->occupy();
    state_->occupied = false;
    co_await ArrayPart::enlist(plan, section, name);
  }

  Task<> describe(Encoder& encoder) override {
    const TimelineState& state = *state_;
    const ElementIds ids = state.ids();
    const auto is_own = [&](const Pending& event) { return ids.array_of(event.target) == array_; };
    encoder.begin_record();
    encoder(size(), state.options.seed, state.now, state.scheduled,
            std::ranges::count_if(state.unsent.events, is_own));
    for (const Pending& event : state.unsent.events) {
      if (is_own(event)) save_event(event, state.unsent.box_of(event), types_, encoder);
    }
    encoder.end_record();
    return {};
  }

  void check(Decoder description) const override {
    if (state_->nodes)
      throw std::runtime_error("the timeline has been used; restore into a new one");
    ArrayPart::check(description);
    const std::uint64_t seed = seed_in(description);
    if (seed == state_->options.seed) return;
    throw std::runtime_error(
        fmt::format("it was saved with seed {}, not {}", seed, state_->options.seed));
  }

  Task<> restore(Decoder description) override {
    TimelineState& state = *state_;
    seed_in(description);
    description(state.now, state.scheduled);
    if (!(state.now >= 0)) {
      throw std::runtime_error(fmt::format("a timeline cannot be at time {}", state.now));
    }
    if (array_ == 0) state.unsent = {};
    const ElementIds ids = state.ids();
    for (auto left = description.read<std::size_t>(); left > 0; --left) {
      const auto target = description.read<std::uint32_t>();
      if (ids.array_of(target) != array_) {
        throw std::runtime_error("it was saved from a timeline of other arrays");
      }
      if (ids.is_element(target)) state.arrays[array_].handle.check_index(ids.index_of(target));
      restore_event(target, description, types_, state.unsent);
    }
    return {};
  }

 private:
  checkpoint::ExtrasSource extras() const override {
    return {CodePointer(&TimelineExtras::open),
            encoded(ExtrasPlan{state_->arrays[array_].handle.id, types_})};
  }

  /// Reads as far as the seed.
  static std::uint64_t seed_in(Decoder& description) {
    description.begin_record();
    description.skip();
    return description.read<std::uint64_t>();
  }

  std::shared_ptr<TimelineState> state_;
  std::size_t array_;
  std::vector<EventCodec> types_;
};

}  // namespace

void UntypedTimeline::add_to(Checkpoint& checkpoint, const std::string& name,
                             const std::vector<ArrayCodec>& codecs) const {
  for (std::size_t array = 0; array < codecs.size(); ++array) {
    checkpoint.add_part(codecs.size() == 1 ? name : fmt::format("{}, array {}", name, array + 1),
                        std::make_shared<TimelinePart>(state_, array, codecs[array]));
  }
}

}  // namespace orrery::detail
