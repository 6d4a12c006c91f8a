#pragma once

#include <orrery/net/endpoint.hpp>

#include <optional>

namespace orrery::detail {

/// CAF's actors, as the node's loop sees them. Nothing outside caf/ refers to CAF's code, so Orrery
/// builds without that folder.
class GuestScheduler {
 public:
  virtual ~GuestScheduler() = default;

  virtual bool has_work() const = 0;
  /// Fires the timeouts that are due and gives each ready actor a turn. Says whether any ran.
  virtual bool run() = 0;
  /// When `run` next has something to do, if ever.
  virtual std::optional<net::Time> next_due() = 0;
  /// Ends the actors, which may still use this object as they go.
  virtual void shut_down() = 0;
};

}  // namespace orrery::detail
