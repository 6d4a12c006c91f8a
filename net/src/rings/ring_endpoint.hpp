#pragma once

#include <orrery/net/endpoint.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "rings/assembly.hpp"
#include "rings/channel.hpp"
#include "rings/outbox.hpp"
#include "rings/pool.hpp"
#include "rings/segment.hpp"
#include "rings/spinner.hpp"

namespace orrery::net {

/// One node of a segment, however its thread or process came to be.
///
/// It watches the rings of its few busiest peers, whose messages so cost one cache line and no
/// fence. Everyone else rings the doorbell, which keeps a poll's cost apart from the node count.
/// Before it sleeps, it stops watching.
class RingEndpoint final : public Endpoint {
 public:
  /// `cores` are for all the segment's nodes. With none, a wait sleeps at once.
  RingEndpoint(std::shared_ptr<const Segment> segment, int node, detail::Cores cores = {});

  std::byte* reserve(int destination, std::size_t size) override;
  void commit() override;
  void send(int destination, std::span<const std::byte> head,
            std::span<const std::byte> body) override;
  void lend(int destination, std::span<const std::byte> head, std::span<const std::byte> body,
            const std::function<void()>& returned) override;
  std::size_t backlog(int destination) const override;
  std::size_t backlog() const override;

  std::size_t poll(Receiver& receiver) override;
  void wait(Time deadline) override;
  void wake() override { doorbell_.wake(); }

  RawBuffer allocate(std::size_t size) override { return pool_->allocate(size); }
  bool shares_memory_with(int /*destination*/) const override { return true; }
  bool can_hand_over(const RawBuffer& buffer, int /*destination*/) const override {
    return pool_->holds(buffer);
  }
  BufferTicket hand_over(RawBuffer buffer) override { return pool_->hand_over(std::move(buffer)); }
  RawBuffer take_over(BufferTicket ticket) override { return pool_->take_over(ticket); }
  std::byte* reach(int /*owner*/, BufferTicket ticket) const override {
    return pool_->address_of(ticket);
  }

  Time now() const override { return HostClock::now() - epoch_; }
  [[noreturn]] void fail(const std::string& cause) override;

  /// Whether `wait` would return at once.
  bool has_work();
  /// Stops receiving, and waits until the backlog has gone or its receivers have closed too.
  void close();
  /// Whether this node has thrown `JobFailed`. Any thread may ask.
  bool has_noticed_failure() const { return noticed_failure_.load(); }
  std::size_t watched_count() const { return watched_.size(); }

 private:
  struct Peer {
    Peer(const Segment& segment, Pool& pool, int node, int peer)
        : channel(segment, node, peer), outbox(channel, pool), assembly(pool) {}

    Channel channel;
    Outbox outbox;
    Assembly assembly;
    std::size_t arrivals = 0;  ///< Since the last review if watched, else since it last was.
    bool watched = false;
    bool congested = false;
  };

  Peer& peer_at(int node) const;
  std::byte* reserve_slowly(Peer& peer, std::size_t size);
  std::byte* stage(std::size_t size);
  void commit_staged();
  void note_backlog(Peer& peer);
  void flush();

  std::size_t poll_unwatched(Receiver& receiver);
  std::size_t drain(Peer& peer, Receiver& receiver);
  void consider_watching(Peer& peer);
  void stop_watching(std::size_t keep);
  void review_watched();

  bool has_news() const;
  bool needs_no_flush();
  [[noreturn]] void throw_failure();

  std::shared_ptr<const Segment> segment_;
  Doorbell& doorbell_;
  std::vector<std::unique_ptr<Peer>> peers_;
  std::vector<Peer*> watched_;
  std::vector<Peer*> congested_;
  std::uint64_t callers_ = 0;  ///< Taken from the doorbell, but not drained yet.
  std::uint16_t polls_ = 0;    ///< The watched are reviewed whenever this wraps.

  /// The open reservation is in the ring of one, or for the other in `pooled_` or else `staging_`.
  Peer* claimed_ = nullptr;
  Peer* staged_ = nullptr;
  std::size_t reserved_size_ = 0;
  RawBuffer pooled_;
  Outbox::Storage staging_;
  std::size_t staging_size_ = 0;

  Pool::Handle pool_;
  HostClock::time_point epoch_;
  Spinner spinner_;
  std::atomic<bool> noticed_failure_ = false;
};

}  // namespace orrery::net
