#pragma once

// What the layers above the runtime need in order to be traced, and replayed.

#include <orrery/detail/handler.hpp>
#include <orrery/graph/detail/trace_format.hpp>

namespace orrery::graph {
struct Fabric;
}

namespace orrery {
struct Options;
}

namespace orrery::detail {

/// Those of the running job, which name its trace among other things.
const Options& current_options();

/// The modelled network that messages are planned for, or null for a real one. In a replay it is
/// the recorded run's, so this and `now()` are all that a plan may know of the transport.
const graph::Fabric* planned_fabric();

/// Whether the job runs under --trace or --replay. What follows may be used only if it does.
bool is_traced();

/// Says which event has sent a message.
struct Stamp {
  graph::detail::Origin origin;
  std::uint32_t handler = 0;  ///< The message's, or 0 if this stands for no message.
  std::uint64_t bytes = 0;
  std::int64_t sent = 0;
};

/// For a message that the running actor sends by other means than the runtime's.
Stamp make_stamp(HandlerId handler, std::size_t bytes);

/// Until the end of the scope, the running actor is handling such a message.
class TracedEvent {
 public:
  explicit TracedEvent(const Stamp& stamp);
  TracedEvent(const TracedEvent&) = delete;
  TracedEvent& operator=(const TracedEvent&) = delete;
  ~TracedEvent();
};

}  // namespace orrery::detail
