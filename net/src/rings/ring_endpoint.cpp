#include "rings/ring_endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace orrery::net {
namespace {

/// The most slots that one poll takes from one peer.
constexpr std::size_t batch = 64;
constexpr std::size_t most_watched = 8;
/// To stop watching costs a system call, so a peer has to send this much to be watched.
constexpr std::size_t arrivals_to_watch = 16;

[[noreturn]] void throw_no_such_node(int node, int count) {
  throw std::out_of_range(fmt::format("there is no node {} in a network of {}", node, count));
}

}  // namespace

RingEndpoint::RingEndpoint(std::shared_ptr<const Segment> segment, int node, detail::Cores cores)
    : Endpoint(node, segment->geometry().nodes),
      segment_(std::move(segment)),
      doorbell_(segment_->node(node).doorbell),
      pool_(Pool::open(segment_)),
      epoch_(segment_->epoch()),
      spinner_(*segment_, node, cores) {
  peers_.reserve(node_count());
  for (int peer = 0; peer < node_count(); ++peer) {
    peers_.push_back(std::make_unique<Peer>(*segment_, *pool_, node, peer));
  }
  watched_.reserve(most_watched);
  segment_->node(node).accepts_fences = accept_remote_fences(segment_->sharing());
}

RingEndpoint::Peer& RingEndpoint::peer_at(int node) const {
  if (node < 0 || node >= node_count()) [[unlikely]] {
    throw_no_such_node(node, node_count());
  }
  return *peers_[node];
}

std::byte* RingEndpoint::reserve(int destination, std::size_t size) {
  Peer& peer = peer_at(destination);
  reserved_size_ = size;
  staged_ = nullptr;
  if (size <= Slot::capacity && peer.outbox.empty() && peer.channel.has_free_slot()) [[likely]] {
    claimed_ = &peer;
    return peer.channel.claim(size);
  }
  return reserve_slowly(peer, size);
}

[[gnu::noinline]] std::byte* RingEndpoint::reserve_slowly(Peer& peer, std::size_t size) {
  if (std::byte* const message = peer.outbox.claim(size)) {
    claimed_ = &peer;
    return message;
  }
  claimed_ = nullptr;
  pooled_ = peer.outbox.claim_pooled(size);
  std::byte* const message = pooled_.size() != 0 ? pooled_.data() : stage(size);
  staged_ = &peer;
  return message;
}

std::byte* RingEndpoint::stage(std::size_t size) {
  // The outbox keeps the storage of a long message, which should so not be much too large.
  if (!staging_ || staging_size_ < size || staging_size_ / 2 > std::max<std::size_t>(size, 4096)) {
    staging_ = std::make_unique_for_overwrite<std::byte[]>(size);
    staging_size_ = size;
  }
  return staging_.get();
}

void RingEndpoint::commit() {
  if (claimed_ != nullptr) [[likely]] {
    std::exchange(claimed_, nullptr)->channel.publish(reserved_size_);
  } else {
    commit_staged();
  }
}

[[gnu::noinline]] void RingEndpoint::commit_staged() {
  if (staged_ == nullptr) throw std::logic_error("commit without a reservation");
  Peer& peer = *std::exchange(staged_, nullptr);
  if (pooled_.size() != 0) return peer.outbox.publish_pooled(std::move(pooled_));
  peer.outbox.send(staging_, reserved_size_);
  note_backlog(peer);
}

void RingEndpoint::send(int destination, std::span<const std::byte> head,
                        std::span<const std::byte> body) {
  Peer& peer = peer_at(destination);
  claimed_ = staged_ = nullptr;
  peer.outbox.send(head, body);
  note_backlog(peer);
}

void RingEndpoint::lend(int destination, std::span<const std::byte> head,
                        std::span<const std::byte> body, const std::function<void()>& returned) {
  Peer& peer = peer_at(destination);
  claimed_ = staged_ = nullptr;
  peer.outbox.send(head, body, &returned);
  note_backlog(peer);
}

void RingEndpoint::note_backlog(Peer& peer) {
  if (!peer.outbox.empty() && !std::exchange(peer.congested, true)) congested_.push_back(&peer);
}

void RingEndpoint::flush() {
  for (Peer* peer : congested_) peer->outbox.flush();
  std::erase_if(congested_, [](Peer* peer) {
    peer->congested = !peer->outbox.empty();
    return !peer->congested;
  });
}

std::size_t RingEndpoint::backlog(int destination) const {
  return peer_at(destination).outbox.backlog();
}

std::size_t RingEndpoint::backlog() const {
  std::size_t bytes = 0;
  for (const Peer* peer : congested_) bytes += peer->outbox.backlog();
  return bytes;
}

std::size_t RingEndpoint::poll(Receiver& receiver) {
  if (doorbell_.has_failure()) [[unlikely]] {
    throw_failure();
  }
  std::size_t delivered = 0;
  for (Peer* peer : watched_) {
    if (peer->channel.has_arrival()) delivered += drain(*peer, receiver);
  }
  if (callers_ != 0 || doorbell_.has_callers()) delivered += poll_unwatched(receiver);
  // Last, because arrivals bring credit.
  if (!congested_.empty()) flush();
  if (++polls_ == 0) [[unlikely]] {
    review_watched();
  }
  return delivered;
}

std::size_t RingEndpoint::poll_unwatched(Receiver& receiver) {
  callers_ |= doorbell_.take_callers();
  std::size_t delivered = 0;
  for (std::uint64_t rest = callers_; rest != 0; rest &= rest - 1) {
    const int first = std::countr_zero(rest);
    bool drained = true;
    for (int node = first; node < node_count(); node += Doorbell::bits) {
      Peer& peer = *peers_[node];
      if (peer.watched || !peer.channel.has_arrival()) continue;
      delivered += drain(peer, receiver);
      drained = drained && !peer.channel.has_arrival();
      consider_watching(peer);
    }
    if (drained) callers_ &= ~Doorbell::bit_of(first);
  }
  return delivered;
}

std::size_t RingEndpoint::drain(Peer& peer, Receiver& receiver) {
  // A message counts as delivered even if its receiver throws.
  struct Consume {
    Channel& channel;
    ~Consume() { channel.consume(); }
  };
  std::size_t delivered = 0;
  std::size_t slots = 0;
  do {
    const Arrival arrival = peer.channel.peek();
    const Consume consume{peer.channel};
    if (arrival.part_of.size == 0) [[likely]] {
      receiver.receive(peer.channel.peer(), arrival.bytes);
      ++delivered;
    } else if (peer.assembly.add(peer.channel.peer(), arrival, receiver)) {
      ++delivered;
    }
  } while (++slots < batch && peer.channel.has_arrival());
  peer.arrivals += slots;
  return delivered;
}

void RingEndpoint::consider_watching(Peer& peer) {
  if (peer.arrivals < arrivals_to_watch || watched_.size() == most_watched ||
      !segment_->node(node()).accepts_fences ||
      !segment_->node(peer.channel.peer()).accepts_fences) {
    return;
  }
  peer.watched = true;
  peer.channel.set_watched(true);
  watched_.push_back(&peer);
}

void RingEndpoint::review_watched() {
  const auto silent =
      std::ranges::partition(watched_, [](const Peer* peer) { return peer->arrivals != 0; });
  stop_watching(watched_.size() - silent.size());
  for (Peer* peer : watched_) peer->arrivals = 0;
}

// After the fence, each sender has either made its stamp visible or will see that it has to ring.
void RingEndpoint::stop_watching(std::size_t keep) {
  const std::span<Peer*> dropped = std::span(watched_).subspan(keep);
  if (dropped.empty()) return;
  for (Peer* peer : dropped) peer->channel.set_watched(false);
  fence_others(segment_->sharing());
  for (Peer* peer : dropped) {
    peer->watched = false;
    peer->arrivals = 0;
    if (peer->channel.has_arrival()) callers_ |= Doorbell::bit_of(peer->channel.peer());
  }
  watched_.resize(keep);
}

bool RingEndpoint::has_news() const {
  for (const Peer* peer : watched_) {
    if (peer->channel.has_arrival()) {
      peer->channel.prepare_answer();
      return true;
    }
  }
  return doorbell_.has_callers() || doorbell_.has_signals();
}

/// Asks for room wherever a backlog waits. False if a flush would get further already.
bool RingEndpoint::needs_no_flush() {
  return std::ranges::all_of(
      congested_, [](Peer* peer) { return !peer->outbox.empty() && peer->channel.ask_for_room(); });
}

bool RingEndpoint::has_work() { return callers_ != 0 || has_news() || !needs_no_flush(); }

void RingEndpoint::wait(Time deadline) {
  if (!has_work()) {
    constexpr auto never = HostClock::time_point::max();
    const auto until = deadline < never - epoch_ ? epoch_ + deadline : never;
    if (!spinner_.spin_until([this] { return has_news(); }, until) && HostClock::now() < until) {
      stop_watching(0);
      if (callers_ == 0) doorbell_.sleep(until);
    }
  }
  doorbell_.forget_wake();
  if (doorbell_.has_failure()) throw_failure();
}

void RingEndpoint::close() {
  for (const auto& peer : peers_) peer->channel.close();
  watched_.clear();
  for (flush(); !congested_.empty(); flush()) {
    callers_ = 0;
    doorbell_.take_callers();
    wait(Time::max());
  }
}

void RingEndpoint::fail(const std::string& cause) {
  segment_->fail(node(), cause);
  throw_failure();
}

void RingEndpoint::throw_failure() {
  noticed_failure_ = true;
  throw JobFailed(segment_->failure().value());
}

}  // namespace orrery::net
