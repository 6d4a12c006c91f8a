#pragma once

#include <orrery/detail/tracing.hpp>
#include <orrery/member.hpp>

#include <map>
#include <vector>

#include "pending.hpp"

namespace orrery::detail {

/// While a job is traced: what has caused each of a node's pending events. It is kept apart from
/// them, so that they are no larger when it is not.
class Causes {
 public:
  /// The running actor has scheduled `event`, for an element that lives on `node`.
  void note(const Pending& event, std::size_t bytes, int node);
  /// For an event that has arrived. If it has come from outside, or has migrated, the running actor
  /// counts as its cause.
  void adopt(const Pending& event, std::size_t bytes);
  /// For one that has come to its element's home, and goes on to `node`.
  void pass_on(const Pending& event, int node);
  Stamp take(const Pending& event);

  /// Every node has to call this before it takes in the events of others.
  Task<> exchange(Member me);

 private:
  /// Tells an event from all others.
  struct Name {
    std::uint64_t stamp = 0;
    std::uint32_t sender = 0;
    std::uint32_t target = 0;

    auto operator<=>(const Name&) const = default;
  };
  using Table = std::map<Name, Stamp>;

  static Name name_of(const Pending& event) { return {event.stamp, event.sender, event.target}; }

  Table own_;
  std::map<int, Table> outgoing_;
};

}  // namespace orrery::detail
