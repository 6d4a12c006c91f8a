#pragma once

#include <cstddef>
#include <deque>
#include <span>

#include "mpi/communicator.hpp"
#include "mpi/packet.hpp"

namespace orrery::net::mpi {

/// Sends messages of any size to one rank without ever waiting.
///
/// The first few after each flush go at once, for latency. The rest share packets, for rate. MPI
/// would buffer without limit for a rank that does not receive, so every so often a packet is sent
/// synchronously, and its completion is the credit for all before it.
class Outlet {
 public:
  using Bytes = std::span<const std::byte>;

  Outlet(Communicator& communicator, PacketStock& stock, int destination)
      : communicator_(communicator), stock_(stock), destination_(destination) {}

  /// The bytes that MPI has not been given yet.
  std::size_t backlog() const;
  /// Whether MPI has finished with everything.
  bool is_idle() const { return queued_.empty() && flights_.empty(); }

  void send(Bytes head, Bytes body);
  /// Gives MPI as much as there is credit for, and says whether that was anything.
  bool flush();
  /// Takes back the packets that MPI has finished with, and says whether there were any.
  bool reap();

  /// From here on, it is idle only once the destination has taken everything.
  void close(bool drop_backlog);

 private:
  struct Flight {
    Packet packet;
    Request request;
    std::size_t credit = 0;
  };

  Packet& packet_with(std::size_t room);
  void send_fragments(Bytes bytes, LongMessage part_of);
  bool has_credit() const;
  bool pump();

  Communicator& communicator_;
  PacketStock& stock_;
  int destination_;

  std::deque<Packet> queued_;   ///< The last is still being filled.
  std::size_t full_bytes_ = 0;  ///< In all but the last.
  std::deque<Flight> flights_;
  std::size_t uncredited_ = 0;
  std::size_t unasked_ = 0;  ///< The part of `uncredited_` that no flight will bring credit for.
  std::size_t sent_since_flush_ = 0;
  bool closed_ = false;
};

}  // namespace orrery::net::mpi
