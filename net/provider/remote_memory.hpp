#pragma once

#include <orrery/net/port.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "completions.hpp"
#include "switchboard.hpp"

namespace orrery::provider {

/// A remote read or write that the program has posted.
struct RemoteAccess {
  std::span<std::byte> local;
  std::uint64_t offset = 0;
  std::uint64_t key = 0;
  std::uint64_t data = 0;
  void* context = nullptr;
  std::uint64_t flags = 0;  ///< The call's, with `FI_READ` or `FI_WRITE`.
};

/// A domain's registered memory: a `net::Port`, to which this is the network. Its nodes are the
/// peers of the domain's endpoints.
class RemoteMemory final : private net::Endpoint {
 public:
  RemoteMemory();

  net::Region register_memory(std::span<std::byte> memory, net::Rights rights) {
    return port_.register_memory(memory, rights);
  }

  std::size_t outstanding() const { return pending_.size(); }
  /// There must be a line to `peer`.
  void post(Switchboard& switchboard, Peer& peer, const RemoteAccess& access, const Sink& sink);
  void receive(Switchboard& switchboard, Peer& source, Bytes packet);
  void progress() {
    if (is_stalled_) turn();
  }

  /// Fails the operations that wait for `peer`.
  void lose(const Peer& peer);
  /// Drops those of an endpoint that closes.
  void forget(const Switchboard& switchboard);

 private:
  /// Both are null once either has gone.
  struct Node {
    Switchboard* switchboard = nullptr;
    Peer* peer = nullptr;
    bool starts_operation = false;
  };
  struct Pending {
    int node;
    net::Region local;
    RemoteAccess access;
    const Sink* sink;
  };

  int node_of(Switchboard& switchboard, Peer& peer);
  void retire(int node, bool with_errors);
  void turn();
  void finish(const Pending& pending, int error);

  std::byte* reserve(int destination, std::size_t size) override;
  void commit() override;
  std::size_t backlog(int destination) const override;
  std::size_t backlog() const override { return is_stalled_ ? 1 : 0; }
  std::size_t poll(net::Receiver& receiver) override;
  void wait(net::Time /*deadline*/) override {}  // Progress is the program's to make.
  void wake() override {}
  net::Time now() const override { return net::HostClock::now().time_since_epoch(); }
  [[noreturn]] void fail(const std::string& cause) override { throw net::JobFailed(cause); }

  mutable bool is_stalled_ = false;  ///< The port has found a ring full since its last turn.
  std::vector<Node> nodes_;
  std::map<const Peer*, int> numbers_;
  std::optional<std::pair<int, Bytes>> arrival_;
  int reserved_for_ = 0;
  std::vector<std::byte> reserved_;

  net::CompletionQueue completions_;
  std::map<std::uint64_t, Pending> pending_;
  std::uint64_t posted_ = 0;
  net::Port port_;  ///< Last, because it sends as it is destroyed.
};

}  // namespace orrery::provider
