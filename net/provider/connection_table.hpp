#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "address.hpp"
#include "host/mapping.hpp"
#include "rings/channel.hpp"

namespace orrery::provider {

/// Where unrelated processes meet an endpoint: shared memory that it owns, with a seat for each
/// caller and two rings behind each seat.
///
/// A caller needs no answer before it sends, and what it has sent outlives it. The memory has no
/// name but its owner's descriptor in /proc, so only the same user can enter, and nothing is left.
class ConnectionTable {
 public:
  static constexpr int seat_count = 1024;
  enum class Side { owner, caller };

  /// A new one, with smaller rings for a larger job.
  explicit ConnectionTable(int job_size);
  /// Enters another endpoint's.
  explicit ConnectionTable(const Address& owner);

  std::string path() const { return mapping_.path(); }

  /// For a caller. Throws if every seat has been used.
  int take_seat(const Address& caller);

  /// For the owner. Relaxed: a hint, on which `newcomers` follows.
  bool has_newcomers() const { return knocks_->load(std::memory_order_relaxed) != knocks_heard_; }
  /// The seats taken since the last call.
  std::vector<int> newcomers();
  const Address& caller_in(int seat) const;

  net::Channel channel(int seat, Side side) const;

 private:
  struct Header;

  ConnectionTable(const net::Geometry& geometry, net::Sharing sharing);
  Header& header() const;
  net::Ring ring(int seat, Side reader) const;

  net::Mapping mapping_;
  std::atomic<std::uint32_t>* knocks_;
  std::uint32_t knocks_heard_ = 0;
};

}  // namespace orrery::provider
