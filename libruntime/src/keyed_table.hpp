#pragma once

#include <orrery/keyed.hpp>

#include <boost/container/static_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <functional>
#include <map>
#include <tuple>
#include <vector>

#include "flow.hpp"

namespace orrery::detail {

/// Where keyed values and their receivers meet, whichever comes first.
class KeyedTable {
 public:
  explicit KeyedTable(Node& node) : node_(node) {}

  void arrive(const Envelope& envelope);
  /// Gives `waiter` a value that came early, or else lists it and returns true. `actor` and `key`
  /// have to stay for as long as it is listed.
  bool expect(const Address& actor, const Key& key, KeyedWaiter& waiter);
  void withdraw(const Address& actor, const Key& key);

  /// Hands over the values that wait for an actor, or for all of a host.
  void take_early(const Address& actor, const std::function<void(const Envelope&)>& take);
  /// Counts what waits for an actor, or for all of a host, as dead letters.
  void abandon(const Address& actor);

  std::optional<UnreceivedValue> unreceived_value(HostId array) const;

 private:
  struct Place {
    Address actor;
    Key key;

    friend bool operator==(const Place&, const Place&) = default;
    friend bool operator<(const Place& one, const Place& other) {
      return one.tied() < other.tied();
    }
    std::tuple<HostId, std::uint32_t, std::uint64_t, std::uint64_t, std::uint64_t> tied() const {
      return {actor.host, actor.index, key.operation, key.source, key.step};
    }
    friend std::size_t hash_value(const Place& place) {
      return hash_value(place.actor) + (place.key.operation * 0xbf58476d1ce4e5b9U) +
             (place.key.source * 0x94d049bb133111ebU) + (place.key.step * 0xd6e8feb86659fd93U);
    }
  };

  /// Ordered, so that an actor's values are found without a look at anybody else's.
  using Early = std::map<Place, Mailbox>;

  struct Listed {
    const Address* actor;
    const Key* key;
    KeyedWaiter* waiter;
  };

  Listed* find_among_few(const Address& actor, const Key& key);
  bool list(const Address& actor, const Key& key, KeyedWaiter& waiter);
  KeyedWaiter* take_from_few(const Address& actor, const Key& key);
  KeyedWaiter* take_from_others(const Address& actor, const Key& key);
  void arrive_slowly(const Envelope& envelope);
  void hold(const Place& place, const Envelope& envelope);
  Early::node_type take_spare(const Place& place);
  void keep_spare(Early::node_type emptied);
  Envelope release(Early::iterator values);

  Node& node_;
  /// Most nodes have no more waiters than this, and a scan of so few is quicker than a hash.
  boost::container::static_vector<Listed, 4> few_;
  boost::unordered_flat_map<Place, KeyedWaiter*> others_;
  Early early_;
  /// The last to have emptied, so that the next neither allocate nor fault their pages in again.
  std::vector<Early::node_type> spares_;
  std::size_t spare_bytes_ = 0;
};

}  // namespace orrery::detail
