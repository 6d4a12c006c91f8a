#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "completions.hpp"
#include "switchboard.hpp"

namespace orrery::provider {

/// A receive that the program has posted.
struct Receive {
  bool matches(const Peer& sender, std::uint64_t sent_tag) const {
    return (source == nullptr || source == &sender) && ((tag ^ sent_tag) & ~ignored) == 0;
  }

  std::span<std::byte> buffer;
  const Peer* source = nullptr;  ///< Null for any.
  std::uint64_t tag = 0;
  std::uint64_t ignored = 0;
  void* context = nullptr;
  std::uint64_t flags = 0;  ///< The call's, with `FI_TAGGED` or `FI_MSG`.
  /// Shared by a multi-receive and the pieces cut from it. Its last holder releases the buffer.
  std::shared_ptr<void> lease;
};

/// The receiving half of an endpoint. A message takes the oldest receive that it matches, and a
/// receive the oldest message.
class Inbox {
 public:
  Inbox(Switchboard& switchboard, const Sink& sink) : switchboard_(switchboard), sink_(sink) {}

  /// A multi-receive buffer is released when less than this is left of it.
  std::size_t least_multi_receive = 64;

  void post(Receive receive);
  /// For a receive with `FI_PEEK`.
  void peek(Receive receive);
  /// Takes the message that a peek with the same context claimed. False if there is none.
  bool take_claimed(Receive receive);
  /// False if no receive with that context is still waiting for its match.
  bool cancel(void* context);

  /// Takes a message or an offer. Returns whether more are welcome at once.
  bool arrive(Peer& source, const Envelope& envelope, Bytes payload, Moment whole_at);
  /// Where the body of an accepted offer goes, and the news that it is there.
  std::byte* place(Peer& source, std::uint32_t id);
  void placed(Peer& source, std::uint32_t id);
  /// Fails the receives that only `peer` could have completed.
  void lose(const Peer& peer);

 private:
  struct Message {
    Peer* source;
    Envelope envelope;
    std::size_t size;
    Moment whole_at;
  };
  struct Unexpected {
    Message message;
    std::vector<std::byte> bytes;  ///< None for an offer.
  };
  struct Accepted {
    Message message;
    Receive receive;
  };
  struct Queues {
    std::list<Receive> posted;
    std::list<Unexpected> unexpected;
  };
  using Posted = std::list<Receive>::iterator;

  Queues& queues_of(const Receive& receive) { return queues_[(receive.flags & FI_TAGGED) != 0]; }
  bool offer(std::list<Receive>& posted, Posted receive, const Message& message, Bytes bytes);
  bool offer_piece(std::list<Receive>& posted, Posted receive, const Message& message, Bytes bytes);
  Receive withdraw(std::list<Receive>& posted, Posted receive);
  void fill(Receive receive, const Message& message, Bytes bytes);
  void finish(Receive receive, const Message& message);
  void report(Receive receive, Outcome outcome);

  Switchboard& switchboard_;
  const Sink& sink_;
  std::array<Queues, 2> queues_;  ///< Untagged, and tagged.
  std::list<Receive> spare_;      ///< List nodes, so that posting need not allocate.
  std::map<void*, Unexpected> claimed_;
  std::map<std::pair<const Peer*, std::uint32_t>, Accepted> accepted_;
};

}  // namespace orrery::provider
