#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "address.hpp"
#include "connection_table.hpp"
#include "job.hpp"
#include "pacer.hpp"
#include "packet.hpp"

namespace orrery::provider {

struct Connection;

/// Another endpoint, as this one knows it. The record lasts as long as the switchboard.
struct Peer {
  Address address;
  /// What all packets for it take. When two call each other at once, each keeps to its own call.
  Connection* line = nullptr;
  std::size_t held = 0;  ///< The memory taken by what the pacer still holds back of its packets.
  bool is_gone = false;
};

/// Carries packets between one endpoint and its peers, in order, over the rings.
class Switchboard {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    /// An offered message is not due before `whole_at`. Returns whether to look for more from
    /// `source` before the program has its turn.
    virtual bool receive(Peer& source, const Envelope& envelope, Bytes payload,
                         Moment whole_at) = 0;
    /// Where the bytes of a body go, if it comes in fragments. `placed` follows the last.
    virtual std::byte* place(Peer& source, const Envelope& envelope) = 0;
    virtual void placed(Peer& source, const Envelope& envelope) = 0;
    /// `peer` has closed or died, and all that it sent has been received.
    virtual void lose(Peer& peer) = 0;
  };

  /// The longest payload that `try_send` takes, whatever the size of the rings.
  static constexpr std::size_t always_whole = 4096;

  Switchboard(const Job& job, Listener& listener);
  Switchboard(const Switchboard&) = delete;
  Switchboard& operator=(const Switchboard&) = delete;
  ~Switchboard();

  const Address& address() const { return address_; }
  Peer& peer(const Address& address);
  /// Makes sure that there is a line to `peer`, as all sending needs. False if the peer is gone.
  bool reach(Peer& peer) { return peer.line != nullptr || call(peer); }

  /// The longest payload to give `try_send`.
  static std::size_t largest_whole(const Peer& peer);
  /// Writes a packet straight into the ring. False if there is no room.
  bool try_send(Peer& peer, Envelope envelope, Bytes payload);
  /// Keeps a copy of what finds no room. Without a toll the packet is not paced.
  void send(Peer& peer, Envelope envelope, Bytes payload = {}, std::optional<Toll> toll = {});
  /// Sends `body` from where it is. It must stay there until the peer has answered or is lost.
  static void lend(Peer& peer, const Envelope& envelope, Bytes body);
  static bool has_backlog(const Peer& peer);

  /// Runs `action` at `moment` of a paced run, and before `source` is lost.
  void hold(Peer& source, Moment moment, std::function<void()> action);

  void poll();

 private:
  class Fragments;

  bool call(Peer& peer);
  void connect(Peer& peer, std::shared_ptr<ConnectionTable> table, int seat,
               ConnectionTable::Side side);
  void greet_newcomers();
  void drain(Connection& connection);
  bool dispatch(Peer& source, Bytes packet);
  void hold_back(Peer& source, const Envelope& envelope, Bytes rest);
  bool paces(const Peer& peer) const { return pacer_ && pacer_->crosses_links(peer.address.rank); }
  std::byte* write_head(const Peer& peer, Envelope envelope, std::optional<Toll> toll,
                        std::byte* to);
  void call_the_roll();
  void bury(Peer& peer);

  Listener& listener_;
  std::shared_ptr<ConnectionTable> table_;
  std::unique_ptr<Pacer> pacer_;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::uint8_t polls_ = 0;  ///< The clock is read whenever this wraps.
  Moment next_roll_call_;
  Address address_;
  std::map<Address, Peer> peers_;
};

}  // namespace orrery::provider
