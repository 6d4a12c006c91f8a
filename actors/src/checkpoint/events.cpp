#include "checkpoint/events.hpp"

#include <fmt/core.h>

namespace orrery::detail::checkpoint {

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

void restore_event(Decoder& decoder, std::span<const EventCodec> types, Consignment& events) {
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

}  // namespace orrery::detail::checkpoint
