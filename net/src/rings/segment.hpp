#pragma once

#include <orrery/net/network.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "host/mapping.hpp"
#include "rings/doorbell.hpp"

namespace orrery::net {

/// One cache line of a ring. Its stamp is written last, and says that the rest is there.
struct alignas(64) Slot {
  static constexpr std::size_t capacity = 56;

  std::atomic<std::uint64_t> stamp;
  std::byte payload[capacity];
};

/// What the two ends of a ring share beside its messages.
struct RingControl {
  /// Slots that the receiver has finished with. It lags by up to a quarter of the ring.
  alignas(64) std::atomic<std::uint64_t> consumed;
  std::atomic<bool> wants_room;  ///< The sender asks to be rung when `consumed` moves.
  std::atomic<bool> closed;      ///< The receiver has ended.
  /// The receiver polls this ring, so the sender need not ring. Read for every message.
  alignas(64) std::atomic<bool> watched;
};

/// One direction between two nodes: slots, and an area for payloads that do not fit in one.
struct Ring {
  RingControl* control;
  Slot* slots;
  std::byte* area;
};

/// What a node tells the others about itself.
struct NodeState {
  Doorbell doorbell;
  std::atomic<bool> accepts_fences;
  std::atomic<bool> ended;
  std::atomic<int> core;  ///< On which it last waited, plus one.
};

/// The sizes from which every offset in a segment follows.
struct Geometry {
  /// Throws `std::invalid_argument` if the rings do not fit in their budget.
  static Geometry fit(int nodes, const MemoryOptions& options);

  std::size_t ring_size() const { return slot_count * sizeof(Slot) + area_size; }
  std::size_t ring_count() const { return static_cast<std::size_t>(nodes) * nodes; }

  int nodes = 0;
  std::size_t slot_count = 0;  ///< A power of two, as `area_size` is.
  std::size_t area_size = 0;
  std::size_t pool_size = 0;
};

/// All that the nodes of a host share: a ring for each ordered pair, a doorbell for each node, the
/// buffer pool, and the first cause of failure. It holds no pointers, and zeroes are its initial
/// state, so making one touches a single page.
class Segment {
 public:
  Segment(const Geometry& geometry, Sharing sharing);
  /// Attaches to another process's segment by its `name`, which is valid while that one lives.
  explicit Segment(const std::string& name);

  std::string name() const;
  const Geometry& geometry() const { return geometry_; }
  Sharing sharing() const { return mapping_.sharing(); }
  HostClock::time_point epoch() const;

  NodeState& node(int node) const;
  Ring ring(int source, int destination) const;
  std::span<std::byte> pool() const;

  /// Stands for whoever reports a failure without being a node.
  int supervisor() const { return geometry_.nodes; }
  /// Records `cause` unless there is an earlier one, and tells every node.
  void fail(int reporter, std::string_view cause) const;
  std::optional<std::string> failure() const;

  /// Counts failures and calls to `announce_change`, for a supervisor to sleep on.
  const std::atomic<std::uint32_t>& changes() const;
  void announce_change() const;

 private:
  struct Header;
  struct Offsets {
    explicit Offsets(const Geometry& geometry);
    std::size_t nodes, controls, causes, rings, pool, end;
  };

  template <class T>
  T* at(std::size_t offset) const {
    return reinterpret_cast<T*>(mapping_.data() + offset);
  }
  const Header& checked_header(const std::string& name) const;

  Mapping mapping_;
  Geometry geometry_;
  Offsets offsets_;
};

}  // namespace orrery::net
