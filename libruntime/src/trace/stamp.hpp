#pragma once

#include <orrery/detail/tracing.hpp>

namespace orrery::detail {

using graph::detail::Origin;

/// While a job is traced, every message travels behind a `Stamp`, addressed to this handler; so a
/// job that is not traced has nothing to look for on arrival.
extern const HandlerId stamped_handler;

/// The message behind the stamp.
inline Envelope unwrap(Envelope stamped) {
  stamped.handler = static_cast<HandlerId>(decode<Stamp>(stamped.payload).handler);
  stamped.payload = stamped.payload.subspan(sizeof(Stamp));
  return stamped;
}

}  // namespace orrery::detail
