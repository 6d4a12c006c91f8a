#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "address.hpp"
#include "completions.hpp"
#include "domain.hpp"
#include "inbox.hpp"
#include "remote_memory.hpp"
#include "switchboard.hpp"

namespace orrery::provider {

/// A send that the program has posted.
struct Send {
  Bytes bytes;
  std::uint64_t tag = 0;
  std::uint64_t data = 0;
  void* context = nullptr;
  std::uint64_t flags = 0;  ///< The call's, with `FI_TAGGED` or `FI_MSG`.
};

/// What an endpoint is made with, and bound to before it is enabled.
struct Bindings {
  std::shared_ptr<const AddressVector> addresses;
  Sink sends, receives, reads, writes;
  std::uint64_t transmit_flags = 0;  ///< For the calls that take none.
  std::uint64_t receive_flags = 0;
  bool directs_receives = false;
  bool is_enabled = false;
};

/// A reliable endpoint without connections. Its calls return what their libfabric namesakes do.
class Endpoint final : private Switchboard::Listener {
 public:
  /// The most remote reads and writes that a domain has under way.
  static constexpr std::size_t queue_size = 1024;

  explicit Endpoint(Domain& domain, const Job& job = Job::from_environment());
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint() override;

  const Address& address() const { return switchboard_.address(); }
  Inbox& inbox() { return inbox_; }

  int send(fi_addr_t destination, const Send& send);
  int receive(fi_addr_t source, Receive receive);
  int access(fi_addr_t owner, const RemoteAccess& access);

  void poll() { switchboard_.poll(); }
  /// To be called when an index of the address vector loses its meaning.
  void forget_indices() { indexed_peers_.clear(); }

  Bindings bindings;

 private:
  /// A send that waits for its receipt.
  struct Unanswered {
    const Peer* peer;
    Send send;
    std::vector<std::byte> copy;  ///< Of an injected message that is only offered.
  };

  Peer* peer_at(fi_addr_t index);
  void offer(Peer& peer, Envelope envelope, const Send& send);
  void report(const Send& send, int error) const;

  bool receive(Peer& source, const Envelope& envelope, Bytes payload, Moment whole_at) override;
  std::byte* place(Peer& source, const Envelope& envelope) override;
  void placed(Peer& source, const Envelope& envelope) override;
  void lose(Peer& peer) override;

  Domain& domain_;
  std::vector<Peer*> indexed_peers_;
  /// Outlives the switchboard, which borrows from it.
  std::unordered_map<std::uint32_t, Unanswered> unanswered_;
  std::uint32_t next_id_ = 0;
  std::uint64_t sent_ = 0;
  bool wants_statistics_;
  Switchboard switchboard_;
  Inbox inbox_{switchboard_, bindings.receives};
};

}  // namespace orrery::provider
