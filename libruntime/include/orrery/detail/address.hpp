#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace orrery::detail {

/// Names a spawned actor, or an array on all nodes at once. Never reused within a job.
using HostId = std::uint64_t;

/// The index that stands for a host itself, rather than for one of its elements.
inline constexpr std::uint32_t whole_host = UINT32_MAX;

/// Where an actor lives. Host 0 is the node's own: the root task, and the runtime's services.
struct Address {
  HostId host = 0;
  std::uint32_t index = whole_host;
  std::int32_t node = -1;

  bool is_element() const { return index != whole_host; }
  friend auto operator<=>(const Address&, const Address&) = default;
  friend std::size_t hash_value(const Address& address) {
    return (address.host * 0x9e3779b97f4a7c15U) ^ (std::uint64_t{address.index} << 20U) ^
           static_cast<std::uint32_t>(address.node);
  }
};

/// A position in the table of handlers. The root task is 0.
using HandlerId = std::uint16_t;

/// Who is running, and on what kind of message.
struct Context {
  Address actor;
  HandlerId handler = 0;
};

}  // namespace orrery::detail
