#pragma once

#include <orrery/net/port.hpp>

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "via/registry.hpp"

namespace orrery::net::detail {

/// Carries a port's operations as messages.
///
/// Each operation is a train of packets, small enough to be written and read in place, and cut
/// only when the endpoint has room. Registered memory is looked up anew for every packet, so a
/// region may go at any time. Trains to one peer never overlap and answers come in the order of
/// their questions, so nothing needs an identifier.
class PortEngine final : private Receiver {
 public:
  explicit PortEngine(Endpoint& endpoint) : endpoint_(endpoint), registry_(endpoint) {}

  Endpoint& endpoint() { return endpoint_; }
  Registry& registry() { return registry_; }

  void post_send(int destination, const Descriptor& descriptor);
  void post_receive(int source, const Descriptor& descriptor);
  void post_remote(Operation operation, const RemoteRegion& region, std::uint64_t offset,
                   const Descriptor& descriptor);
  /// Returns how many packets have arrived.
  std::size_t poll();
  /// Gives the endpoint every packet, whether it has room or not.
  void send_everything();

 private:
  enum class Kind : std::uint8_t { message, write, read, answer };

  struct Header {
    std::uint64_t key = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;  ///< Of the whole operation.
    Kind kind = Kind::message;
    Status status = Status::done;
    bool is_last = true;
    std::uint8_t padding[5] = {};
  };

  /// A descriptor that has not completed.
  struct Work {
    Slice memory;
    CompletionQueue* queue = nullptr;
    Completion completion;
  };

  struct Train {
    Header header;
    Work cargo;  ///< With no queue, if its completion is another's business.
    std::size_t sent = 0;
  };

  struct EarlyPacket {
    Header header;
    std::vector<std::byte> bytes;
  };

  struct Peer {
    std::deque<Train> trains;
    std::deque<Work> receives;
    std::deque<Work> unanswered;
    std::deque<EarlyPacket> early;
    std::uint64_t written = 0;  ///< Of the write that is arriving.
    Status write_status = Status::done;
  };

  Work accept(Operation operation, std::int64_t peer, const Descriptor& descriptor) const;
  static void complete(Work& work, Status status);
  void enqueue(int destination, Train train);
  void send_packet(int destination, std::deque<Train>& trains);
  bool send_while_room(int destination);

  void receive(int source, std::span<const std::byte> message) override;
  static void fill(std::deque<Work>& works, const Header& header, std::span<const std::byte> bytes);
  void serve_write(int source, const Header& header, std::span<const std::byte> bytes);
  void serve_read(int source, const Header& header);

  Endpoint& endpoint_;
  Registry registry_;
  std::map<int, Peer> peers_;
  std::set<int> stalled_;  ///< The peers for which trains wait.
};

}  // namespace orrery::net::detail
