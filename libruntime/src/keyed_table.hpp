#pragma once

#include <orrery/keyed.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <functional>

#include "flow.hpp"

namespace orrery::detail {

/// Where keyed values and their receivers meet, whichever comes first.
class KeyedTable {
 public:
  explicit KeyedTable(Node& node) : node_(node) {}

  void arrive(const Envelope& envelope);
  /// Gives `waiter` a value that came early, or else lists it and returns true.
  bool expect(const Address& actor, const Key& key, KeyedWaiter& waiter);
  void withdraw(const Address& actor, const Key& key) { waiters_.erase({actor, key}); }

  /// Hands over the values that wait for an actor, or for all of a host.
  void take_early(const Address& actor, const std::function<void(const Envelope&)>& take);
  /// Counts what waits for an actor, or for all of a host, as dead letters.
  void abandon(const Address& actor);

 private:
  struct Place {
    Address actor;
    Key key;

    friend bool operator==(const Place&, const Place&) = default;
    friend std::size_t hash_value(const Place& place) {
      return hash_value(place.actor) + (place.key.operation * 0xbf58476d1ce4e5b9U) +
             (place.key.source * 0x94d049bb133111ebU) + (place.key.step * 0xd6e8feb86659fd93U);
    }
  };

  Node& node_;
  boost::unordered_flat_map<Place, KeyedWaiter*> waiters_;
  boost::unordered_flat_map<Place, Mailbox> early_;
};

}  // namespace orrery::detail
