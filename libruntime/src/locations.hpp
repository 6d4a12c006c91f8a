#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <memory>
#include <optional>
#include <string>

#include "flow.hpp"

namespace orrery::detail {

/// The location table: where this node's elements have gone, and whose elements are its guests.
///
/// Every message goes by way of its element's home, so there is one path for each sender and
/// receiver, and it stays in order. Only a message that finds no object comes here.
class Locations {
 public:
  explicit Locations(Node& node) : node_(node) {}

  bool is_away(const Address& actor) const { return away_.contains(actor); }
  /// The address by which others know an actor that lives here.
  Address home_of(const Address& actor) const;

  /// Takes a message for an element that is away.
  void pass_on(const Envelope& envelope);

  /// Takes one that has waited for an element which now lives here.
  void deliver_here(const Envelope& envelope);

  void hold_messages(const Address& element);
  void redirect(const Address& element, int node);
  void check_out(const Address& element);
  void check_in(const Address& element, int home);

  /// An actor has ended here, so the other node that knows of it is told. Returns true for a guest,
  /// whose end is for its home to announce.
  bool forget(const Address& actor, const std::optional<std::string>& failure);

 private:
  struct Away {
    int node = 0;
    std::unique_ptr<Mailbox> held;  ///< Null unless it is on the move.
  };

  struct Guest {
    int home = 0;
    bool failed_at_home = false;  ///< So that failure has been announced already.
  };

  struct Ended;

  void forget_array(HostId array);
  void bounce_held(const Away& away);

  Node& node_;
  boost::unordered_flat_map<Address, Away> away_;
  boost::unordered_flat_map<Address, Guest> guests_;
  boost::unordered_flat_set<HostId> arrays_;  ///< Those that have ever been in either table.
};

}  // namespace orrery::detail
