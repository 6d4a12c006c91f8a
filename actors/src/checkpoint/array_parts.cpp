// Arrays and timelines as the caller's node sees them.

#include <fmt/core.h>

#include "checkpoint/events.hpp"
#include "checkpoint/part.hpp"
#include "timeline/timeline_state.hpp"

namespace orrery::detail::checkpoint {
namespace {

/// Its description is a record that starts with the size.
class ArrayPart : public Part {
 public:
  ArrayPart(const ArrayHandle& array, const Codec& codec) : array_(array), codec_(codec) {}

  std::string_view kind() const override { return "array"; }

  Task<> enlist(Plan& plan, std::uint32_t section, std::string_view name) override {
    plan.known.push_back({section, array_});
    plan.elements.push_back({section, std::string(name), array_, codec_});
    return {};
  }

  Task<> describe(Encoder& encoder) override {
    encoder(std::tuple(size()));
    return {};
  }

  void check(Decoder description) const override {
    const Index saved = size_in(description);
    if (saved >= size()) return;
    throw std::runtime_error(fmt::format("it was saved with {} elements, not {}", saved, size()));
  }

  Task<> make_room(Decoder description) override {
    const Index missing = size_in(description) - size();
    if (missing > 0) co_await extend_shares(array_.id, missing);
  }

 protected:
  Index size() const { return share_of(array_.id).size(); }

 private:
  static Index size_in(Decoder description) {
    description.begin_record();
    return description.read<Index>();
  }

  ArrayHandle array_;
  Codec codec_;
};

class TimelinePart final : public ArrayPart {
 public:
  TimelinePart(const UntypedTimeline& timeline, const Codec& codec, std::vector<EventCodec> events)
      : ArrayPart(CheckpointAccess::state(timeline).array, codec),
        timeline_(timeline),
        events_(std::move(events)) {}

  std::string_view kind() const override { return "timeline"; }

  Task<> enlist(Plan& plan, std::uint32_t section, std::string_view name) override {
    auto& state = CheckpointAccess::state(timeline_);
    co_await state.occupy();
    state.occupied = false;
    co_await ArrayPart::enlist(plan, section, name);
    plan.elements.back().timeline_nodes = state.nodes->members().handle().id;
    plan.elements.back().events = events_;
  }

  Task<> describe(Encoder& encoder) override {
    const auto& state = CheckpointAccess::state(timeline_);
    encoder.begin_record();
    encoder(size(), state.options.seed, state.now, state.scheduled, state.unsent.events.size());
    for (const Pending& event : state.unsent.events) {
      save_event(event, state.unsent.box_of(event), events_, encoder);
    }
    encoder.end_record();
    return {};
  }

  void check(Decoder description) const override {
    const auto& state = CheckpointAccess::state(timeline_);
    if (state.nodes) throw std::runtime_error("the timeline has been used; restore into a new one");
    ArrayPart::check(description);
    const std::uint64_t seed = seed_in(description);
    if (seed == state.options.seed) return;
    throw std::runtime_error(
        fmt::format("it was saved with seed {}, not {}", seed, state.options.seed));
  }

  Task<> restore(Decoder description) override {
    auto& state = CheckpointAccess::state(timeline_);
    seed_in(description);
    description(state.now, state.scheduled);
    state.unsent = {};
    for (auto left = description.read<std::size_t>(); left > 0; --left) {
      restore_event(description, events_, state.unsent);
      const std::uint32_t target = state.unsent.events.back().target;
      if (target != whole_host) state.array.check_index(target);
    }
    return {};
  }

 private:
  /// Reads as far as the seed.
  static std::uint64_t seed_in(Decoder& description) {
    description.begin_record();
    description.skip();
    return description.read<std::uint64_t>();
  }

  UntypedTimeline timeline_;
  std::vector<EventCodec> events_;
};

}  // namespace

std::shared_ptr<Part> array_part(const ArrayHandle& array, const Codec& codec) {
  return std::make_shared<ArrayPart>(array, codec);
}

std::shared_ptr<Part> timeline_part(const UntypedTimeline& timeline, const Codec& codec,
                                    std::vector<EventCodec> events) {
  return std::make_shared<TimelinePart>(timeline, codec, std::move(events));
}

}  // namespace orrery::detail::checkpoint
