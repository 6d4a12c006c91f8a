// A timeline in a checkpoint: its array, with each element's counters and events.

#include <orrery/timeline.hpp>

#include <fmt/core.h>

#include "timeline_state.hpp"

namespace orrery::detail {
namespace {

using checkpoint::Decoder;
using checkpoint::Encoder;

/// The fields are target, time, sender, counter, type and message. `box` is read only if the event
/// is boxed.
void save_event(const Pending& event, Bytes box, std::span<const EventCodec> types,
                Encoder& encoder) {
  const auto type = std::ranges::find(types, event.handler(), &EventCodec::handler);
  if (type == types.end()) {
    throw std::runtime_error(
        fmt::format("an event of type {0} is pending. List it, as in add<..., {0}>(name, timeline)",
                    name_of(*handler_table()[event.handler()].message)));
  }
  encoder(event.target, event.time, event.sender, event.counter(), type - types.begin());
  type->save.get()(event.boxed() ? box : std::as_bytes(std::span(&event.payload, 1)), encoder);
}

void restore_event(Decoder& decoder, std::span<const EventCodec> types, EventBatch& events) {
  Pending event;
  std::uint64_t counter = 0;
  std::size_t type = 0;
  decoder(event.target, event.time, event.sender, counter, type);
  if (!(event.time >= 0)) {
    throw std::runtime_error(fmt::format("the checkpoint has an event at time {}", event.time));
  }
  if (type >= types.size()) {
    throw std::runtime_error(
        fmt::format("the checkpoint has {} types of event or more, and this program lists {}",
                    type + 1, types.size()));
  }
  const std::vector<std::byte> payload = types[type].restore.get()(decoder);
  const bool boxed = payload.size() > sizeof event.payload;
  event.stamp = Pending::stamp_of(counter, boxed, types[type].handler);
  if (!boxed) std::ranges::copy(payload, reinterpret_cast<std::byte*>(&event.payload));
  events.add(event, payload);
}

struct ExtrasPlan {
  HostId array = 0;
  std::vector<EventCodec> types;
};

class TimelineExtras final : public checkpoint::ElementExtras {
 public:
  explicit TimelineExtras(ExtrasPlan plan)
      : scheduler_(static_cast<Scheduler&>(*shard_of(plan.array).attachment())),
        types_(std::move(plan.types)) {
    scheduler_.residents().refresh();
  }

  static std::unique_ptr<ElementExtras> open(Bytes plan) {
    return std::make_unique<TimelineExtras>(decode<ExtrasPlan>(plan));
  }

  void save_fields(std::uint32_t index, Encoder& encoder) override {
    const EventCounters& counters = scheduler_.residents().counters(index);
    encoder(counters.scheduled, counters.handled);
  }

  void restore_fields(std::uint32_t index, Decoder& decoder) override {
    EventCounters& counters = scheduler_.residents().counters(index);
    decoder(counters.scheduled, counters.handled);
  }

  void save_records(const std::function<void(std::uint32_t, const Write&)>& add) override {
    scheduler_.show_pending([&](const Pending& event, Bytes box) {
      add(event.target, [&](Encoder& encoder) { save_event(event, box, types_, encoder); });
    });
  }

  void restore_record(Decoder& decoder) override {
    EventBatch one;
    restore_event(decoder, types_, one);
    scheduler_.accept(one);
  }

 private:
  Scheduler& scheduler_;
  std::vector<EventCodec> types_;
};

class TimelinePart final : public checkpoint::ArrayPart {
 public:
  TimelinePart(std::shared_ptr<TimelineState> state, const checkpoint::Codec& codec,
               std::vector<EventCodec> types)
      : ArrayPart(state->array, codec), state_(std::move(state)), types_(std::move(types)) {}

  std::string_view kind() const override { return "timeline"; }

  Task<> enlist(checkpoint::Plan& plan, std::uint32_t section, std::string_view name) override {
    co_await state_->occupy();
    state_->occupied = false;
    co_await ArrayPart::enlist(plan, section, name);
  }

  Task<> describe(Encoder& encoder) override {
    const TimelineState& state = *state_;
    encoder.begin_record();
    encoder(size(), state.options.seed, state.now, state.scheduled, state.unsent.events.size());
    for (const Pending& event : state.unsent.events) {
      save_event(event, state.unsent.box_of(event), types_, encoder);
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
    state.unsent = {};
    for (auto left = description.read<std::size_t>(); left > 0; --left) {
      restore_event(description, types_, state.unsent);
      const std::uint32_t target = state.unsent.events.back().target;
      if (target != whole_host) state.array.check_index(target);
    }
    return {};
  }

 private:
  checkpoint::ExtrasSource extras() const override {
    return {CodePointer(&TimelineExtras::open), encoded(ExtrasPlan{state_->array.id, types_})};
  }

  /// Reads as far as the seed.
  static std::uint64_t seed_in(Decoder& description) {
    description.begin_record();
    description.skip();
    return description.read<std::uint64_t>();
  }

  std::shared_ptr<TimelineState> state_;
  std::vector<EventCodec> types_;
};

}  // namespace

std::shared_ptr<checkpoint::Part> UntypedTimeline::part(const checkpoint::Codec& codec,
                                                        std::vector<EventCodec> events) const {
  return std::make_shared<TimelinePart>(state_, codec, std::move(events));
}

}  // namespace orrery::detail
