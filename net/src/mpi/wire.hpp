#pragma once

#include <orrery/net/endpoint.hpp>

#include <cstddef>
#include <deque>
#include <list>
#include <memory>
#include <vector>

#include "mpi/communicator.hpp"
#include "mpi/outlet.hpp"
#include "mpi/packet.hpp"
#include "rings/assembly.hpp"

namespace orrery::net::mpi {

/// One node's messages to and from the nodes of other hosts. MPI only ever sees the memory of
/// packets, so nothing of the caller's is in its hands when a job fails.
class Wire {
 public:
  Wire(Communicator& communicator, Pool::Handle pool)
      : communicator_(communicator), pool_(std::move(pool)), peers_(communicator.size()) {}

  void send(int destination, Outlet::Bytes head, Outlet::Bytes body);
  std::size_t backlog(int destination) const;
  std::size_t backlog() const;
  /// Moves the backlog on, and says whether it did move.
  bool flush();

  /// Asks MPI what it has sent, and for up to `most` new packets. Says whether any had been sent.
  bool look(int most);
  bool has_arrivals() const { return !arrived_.empty(); }
  /// Hands over the messages that `look` has found, and returns how many.
  std::size_t deliver(Receiver& receiver);

  /// Nothing may be sent afterwards. Then `drain` until all has gone, and until that holds on every
  /// rank, and until nothing is being received: MPI is then left with nothing of ours.
  void close(bool drop_backlog);
  /// Sends, and discards what comes. Says whether there was anything to do.
  bool drain();
  bool all_has_gone() const { return active_.empty(); }
  bool is_receiving() const { return !receiving_.empty(); }

 private:
  struct Peer {
    Outlet outlet;
    Assembly assembly;
    bool active = false;
  };

  struct Incoming {
    int source;
    Packet packet;
    Request request;
  };

  Peer& peer(int rank);
  void activate(Peer& peer);

  Communicator& communicator_;
  Pool::Handle pool_;
  PacketStock stock_;
  std::vector<std::unique_ptr<Peer>> peers_;  ///< Made at first use.
  std::vector<Peer*> active_;                 ///< Those whose outlets are not idle.
  std::list<Incoming> receiving_;
  std::deque<Incoming> arrived_;
};

}  // namespace orrery::net::mpi
