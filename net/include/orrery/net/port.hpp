#pragma once

#include <orrery/net/endpoint.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>

namespace orrery::net {

namespace detail {
class Registration;
class PortEngine;
}  // namespace detail

/// What other nodes may do with a region.
enum class Rights : std::uint8_t { none = 0, read = 1, write = 2, read_write = 3 };

/// Names a region to other nodes. It may be copied, and sent in a message.
struct RemoteRegion {
  std::int64_t node = -1;
  std::uint64_t key = 0;
  std::uint64_t size = 0;
  BufferTicket record;  ///< Where the nodes of its host find the region's bounds and rights.
};

/// A stretch of a region, from `Region::slice`.
class Slice {
 private:
  friend class Region;
  friend class detail::PortEngine;

  std::shared_ptr<detail::Registration> registration_;
  std::size_t offset_ = 0;
  std::size_t size_ = 0;
};

/// Registered memory. Once the region or its port is destroyed, no operation touches the memory
/// again: those that would have end as `Status::no_region`.
class Region {
 public:
  Region(Region&& other) noexcept = default;
  Region& operator=(Region&& other) noexcept;
  ~Region();

  std::span<std::byte> bytes() const;
  RemoteRegion remote() const;

  /// Throws `std::out_of_range` if the stretch leaves the region.
  Slice slice(std::size_t offset, std::size_t size) const;
  Slice all() const { return slice(0, bytes().size()); }

 private:
  friend class Port;
  explicit Region(std::shared_ptr<detail::Registration> registration);

  std::shared_ptr<detail::Registration> registration_;
};

enum class Operation : std::uint8_t { send, receive, write, read };

enum class Status : std::uint8_t {
  done,
  truncated,      ///< A message was longer than the descriptor that received it.
  no_region,      ///< The key is wrong, or the region at either end is gone.
  out_of_bounds,  ///< Nothing was written or read.
  forbidden       ///< The region's rights do not allow it. Nothing was written or read.
};

/// The outcome of one descriptor.
struct Completion {
  std::uint64_t tag = 0;
  Operation operation = Operation::send;
  Status status = Status::done;
  int peer = 0;
  std::size_t size = 0;  ///< The bytes moved, or 0 after an error other than `truncated`.
};

/// Gathers completions, from any number of peers. It must outlive the descriptors that name it.
class CompletionQueue {
 public:
  std::optional<Completion> pop();

 private:
  friend class detail::PortEngine;
  std::deque<Completion> completions_;
};

/// A piece of work. Its memory belongs to the port until its completion is queued.
struct Descriptor {
  Slice memory;
  CompletionQueue& queue;
  std::uint64_t tag = 0;  ///< Comes back in the completion.
};

/// An interface in the style of VIA over any endpoint: memory is registered, work is posted as
/// descriptors, and outcomes are collected from completion queues.
///
/// A port does all the polling of its endpoint, and talks only to other ports. Nothing that is
/// posted blocks. A send arrives after the writes posted to the same node before it.
class Port {
 public:
  explicit Port(Endpoint& endpoint);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  /// Hands all that is still to be sent to the endpoint, and deregisters every region.
  ~Port();

  /// Uninitialised memory that the nodes of this host write and read directly, with one copy and
  /// without this node's help.
  Region allocate(std::size_t size, Rights rights = Rights::none);
  /// Registers the caller's memory. Other nodes' access to it is served during `poll` and `wait`.
  Region register_memory(std::span<std::byte> memory, Rights rights = Rights::none);

  /// The nth send to a node fills the nth receive that it posts for this one. A message that comes
  /// before its descriptor is kept for it.
  void post_send(int destination, const Descriptor& descriptor);
  void post_receive(int source, const Descriptor& descriptor);
  /// Copies to or from `region`, starting at `offset`. The completion says that all has arrived.
  void post_write(const RemoteRegion& region, std::uint64_t offset, const Descriptor& descriptor);
  void post_read(const RemoteRegion& region, std::uint64_t offset, const Descriptor& descriptor);

  /// Moves all work on, without waiting.
  void poll();
  /// Moves all work on until `queue` has a completion.
  Completion wait(CompletionQueue& queue);

 private:
  std::unique_ptr<detail::PortEngine> engine_;
};

}  // namespace orrery::net
