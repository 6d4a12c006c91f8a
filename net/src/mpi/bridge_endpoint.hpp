#pragma once

#include <orrery/net/endpoint.hpp>

#include <atomic>
#include <optional>

#include "mpi/failure_detector.hpp"
#include "mpi/rank_map.hpp"
#include "mpi/wire.hpp"
#include "rings/ring_endpoint.hpp"

namespace orrery::net::mpi {

/// A node of a job that spans hosts: its neighbours are reached by rings, and the rest by the wire.
class BridgeEndpoint final : public Endpoint {
 public:
  /// `rings` must not spin.
  BridgeEndpoint(const RankMap& rank_map, RingEndpoint& rings, Wire& wire,
                 FailureDetector& detector);

  int nodes_on_host() const override { return rank_map_.ranks_on_this_machine(); }
  bool shares_memory_with(int destination) const override { return place_of(destination) >= 0; }

  std::byte* reserve(int destination, std::size_t size) override;
  void commit() override;
  void send(int destination, std::span<const std::byte> head,
            std::span<const std::byte> body) override;
  void lend(int destination, std::span<const std::byte> head, std::span<const std::byte> body,
            const std::function<void()>& returned) override;
  std::size_t backlog(int destination) const override;
  std::size_t backlog() const override { return rings_.backlog() + wire_.backlog(); }

  std::size_t poll(Receiver& receiver) override;
  void wait(Time deadline) override;
  void wake() override;

  RawBuffer allocate(std::size_t size) override { return rings_.allocate(size); }
  bool can_hand_over(const RawBuffer& buffer, int destination) const override;
  BufferTicket hand_over(RawBuffer buffer) override { return rings_.hand_over(std::move(buffer)); }
  RawBuffer take_over(BufferTicket ticket) override { return rings_.take_over(ticket); }
  std::byte* reach(int owner, BufferTicket ticket) const override;

  Time now() const override { return rings_.now(); }
  [[noreturn]] void fail(const std::string& cause) override { rings_.fail(cause); }

 private:
  /// A reservation for another host.
  struct Draft {
    int destination;
    std::size_t size;
  };

  /// The node's number on the rings, or -1.
  int place_of(int node) const;
  bool neighbour_answers_soon();

  const RankMap& rank_map_;
  RingEndpoint& rings_;
  Wire& wire_;
  FailureDetector& detector_;
  bool may_spin_;

  std::optional<Draft> draft_;
  RawBuffer draft_memory_;
  bool reserved_on_rings_ = false;

  Time last_look_{};
  bool neighbour_spoke_last_ = false;
  std::atomic<bool> woken_ = false;
};

}  // namespace orrery::net::mpi
