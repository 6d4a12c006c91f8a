#pragma once

#include <orrery/net/buffer.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <map>
#include <optional>
#include <set>

#include "records.hpp"

namespace orrery::detail {

class Node;

/// An actor for which much waits here.
struct Crowd {
  /// Which nodes have been told so, and under which address.
  std::set<std::pair<int, Address>> warned;
  std::size_t credit = 0;  ///< So many more bytes are let in without a warning.
};
using Crowds = std::multimap<Address, Crowd>;
using MaybeCrowd = std::optional<Crowds::iterator>;

/// Messages that wait at their receiver.
struct Mailbox {
  RecordQueue records;
  RecordQueue stamps;  ///< One for each record, if the job is traced.
  MaybeCrowd crowd;
};

/// Counts the bytes of the buffers that a node has handed over and that nobody has taken yet. It
/// lies in the memory that they share, so it is right even while that node does not poll.
struct HandoverCounter {
  int owner = 0;
  net::BufferTicket place;  ///< Of size 0 if there was no room for it.

  /// Adds to the count, and returns it.
  std::int64_t add(const Node& node, std::int64_t bytes) const;
};

/// Keeps account of the memory that waiting messages take. It fails the job at the cap, and warns
/// the nodes that fill an actor's mailbox beyond a window, until that has half emptied.
class Flow {
 public:
  static constexpr std::size_t window = std::size_t{128} << 10U;

  Flow(Node& node, std::size_t cap) : node_(node), cap_(cap) {}

  /// Fails the job if the cap is passed, blaming `latest`.
  void check_cap(const Envelope& latest);
  const HandoverCounter& handover_counter();

  void hold(Mailbox& mailbox, const Envelope& envelope);
  Envelope release(Mailbox& mailbox);
  /// The same for a value that a program has posted. Those of one actor crowd it together.
  void hold_posted(Mailbox& mailbox, const Envelope& envelope);
  Envelope release_posted(Mailbox& mailbox);

  /// Tells the source of `latest` that its receiver is crowded, until `relieve`.
  void warn(MaybeCrowd& crowd, const Envelope& latest);
  void relieve(MaybeCrowd& crowd);
  bool is_crowded(const Address& actor) const { return crowds_.contains(actor); }

  /// Lets another window in to an actor that cannot go on until its senders do.
  void admit_more(const Address& actor);
  /// The same for every actor, when nothing else in the job can go on. What waits here may double
  /// each time, while it is well below the cap.
  void admit_more_to_all();
  bool can_admit_more() const;

 private:
  struct Posted {
    std::size_t bytes = 0;
    MaybeCrowd crowd;
  };

  static void lift_warnings(Crowd& crowd, std::size_t credit);

  Node& node_;
  std::size_t cap_;
  std::size_t held_bytes_ = 0;
  HandoverCounter handed_over_;
  Crowds crowds_;
  boost::unordered_flat_map<Address, Posted> posted_;
};

}  // namespace orrery::detail
