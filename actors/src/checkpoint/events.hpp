#pragma once

// A pending event as the fields of a record: target, time, sender, counter, type and message.

#include <orrery/detail/checkpoint/parts.hpp>

#include "timeline/pending.hpp"

namespace orrery::detail::checkpoint {

/// `box` is read only if the event is boxed. Throws unless its type is one of `types`.
void save_event(const Pending& event, Bytes box, std::span<const EventCodec> types,
                Encoder& encoder);

void restore_event(Decoder& decoder, std::span<const EventCodec> types, Consignment& events);

}  // namespace orrery::detail::checkpoint
