#pragma once

#include <orrery/task.hpp>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <vector>

#include "records.hpp"

namespace orrery::detail {

class Node;

/// Messages that wait at their receiver.
struct Mailbox {
  RecordQueue records;
  RecordQueue stamps;  ///< One for each record, if the job is traced.
  /// Which nodes have been told that it is crowded, and under which address.
  std::vector<std::pair<int, Address>> warned;
};

/// Bounds the memory that messages take: the cap, and the back-pressure that keeps below it.
///
/// A sender follows each window of bytes to a node with a mark, which that node returns; and a node
/// warns those who fill a mailbox beyond a window, until it has emptied. A warning travels ahead of
/// the mark that follows it, so a sender that awaits `room` is never more than a few windows ahead.
class Flow {
 public:
  static constexpr std::size_t window = std::size_t{128} << 10U;

  Flow(Node& node, std::size_t cap) : node_(node), cap_(cap) {}

  /// Fails the job if the cap is passed, blaming `latest`.
  void check_cap(const Envelope& latest);

  void hold(Mailbox& mailbox, const Envelope& envelope);
  Envelope release(Mailbox& mailbox);

  Task<> room(const Address& actor);

 private:
  struct Mark;
  struct MarkReturned;
  struct Crowding;
  class RoomWaiter;

  struct Marks {
    std::uint64_t last_at = 0;  ///< In bytes sent.
    int unreturned = 0;
  };

  bool has_room(const Address& actor);
  Task<> wait_for_room(Address actor);
  void wake_waiters();

  Node& node_;
  std::size_t cap_;
  std::size_t held_bytes_ = 0;
  boost::unordered_flat_map<int, Marks> marks_;
  boost::unordered_flat_set<Address> crowded_;
  std::vector<RoomWaiter*> waiters_;
};

}  // namespace orrery::detail
