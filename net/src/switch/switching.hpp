#pragma once

#include <memory>

#include "switch/links.hpp"
#include "switch/message.hpp"

namespace orrery::net::emulation {

/// The two ends of a fabric, as a way of switching sees them. Neither time is in the past.
class Terminals {
 public:
  virtual ~Terminals() = default;
  /// The last byte leaves the sender's port, which can then start on its next message.
  virtual void departs(const Message& message, Time time) = 0;
  /// The last byte reaches the destination. To be called after `departs`.
  virtual void arrives(Message& message, Time time) = 0;
};

/// How messages contend for links. Those of one sender and receiver must arrive in order.
class Switching {
 public:
  virtual ~Switching() = default;
  /// Takes a message whose start-up has just ended.
  virtual void carry(Message& message) = 0;
};

/// A message holds its whole route while it flows: crossbar and multistage.
std::unique_ptr<Switching> make_circuit_switching(Agenda& agenda, Links& links, Terminals& ends);
/// A message holds a link at a time, and waits in a crossbar's buffer: token.
std::unique_ptr<Switching> make_cut_through_switching(Agenda& agenda, Links& links,
                                                      Terminals& ends);
/// A message flows over its whole route, sharing each link: ring, mesh, torus and hypercube.
std::unique_ptr<Switching> make_wormhole_switching(Agenda& agenda, Links& links, Terminals& ends);

}  // namespace orrery::net::emulation
