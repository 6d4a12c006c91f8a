#pragma once

#include <orrery/detail/handler.hpp>
#include <orrery/graph/detail/trace_format.hpp>

namespace orrery::detail {

using graph::detail::Origin;

/// Says which event has sent a message. While a job is traced, every message travels behind one,
/// addressed to `stamped_handler`; so a job that is not traced has nothing to look for on arrival.
struct Stamp {
  Origin origin;
  std::uint32_t handler = 0;  ///< The message's own, or 0 if this stands for no message.
  std::uint64_t bytes = 0;
  std::int64_t sent = 0;
};

extern const HandlerId stamped_handler;

/// The message behind the stamp.
inline Envelope unwrap(Envelope stamped) {
  stamped.handler = static_cast<HandlerId>(decode<Stamp>(stamped.payload).handler);
  stamped.payload = stamped.payload.subspan(sizeof(Stamp));
  return stamped;
}

}  // namespace orrery::detail
