#include "rings/channel.hpp"

#include <cstring>
#include <utility>

namespace orrery::net {
namespace {

constexpr std::uint64_t line = 64;
/// How much of a payload the receiver asks for at once. The hardware follows on from there.
constexpr std::uint64_t prefetched = 2048;
/// How far past a payload the receiver's hardware reads.
constexpr std::uint64_t read_past = 1024;
/// Credit is this few messages behind while two nodes answer each other, and more in a stream.
constexpr std::uint64_t conversation_lag = 4;

std::uint64_t round_up(std::uint64_t value, std::uint64_t power_of_two) {
  return (value + power_of_two - 1) & ~(power_of_two - 1);
}

/// An empty area starts over once this much has been used, so that a node's light traffic with all
/// its peers stays in cache, and touches few pages. A small one is used all round.
std::uint64_t warm_area_of(const Geometry& geometry) {
  constexpr std::uint64_t of_all_peers = 64 << 10;
  if (geometry.area_size <= of_all_peers) return geometry.area_size;
  return of_all_peers / std::clamp(geometry.nodes - 1, 1, 8);
}

}  // namespace

Channel::Channel(const Segment& segment, int node, int peer, Takeover takeover)
    : Channel(segment.geometry(), segment.ring(peer, node), segment.ring(node, peer),
              segment.node(peer).doorbell, node, peer, takeover) {
  pool_ = segment.pool().data();
}

Channel::Channel(const Geometry& geometry, Ring in, Ring out, Doorbell& peer_doorbell, int node,
                 int peer, Takeover takeover)
    : slot_count_(geometry.slot_count),
      area_size_(geometry.area_size),
      warm_area_(warm_area_of(geometry)),
      in_(in),
      next_(in_.slots),
      publish_credit_at_(slot_count_ / 4),
      out_(out),
      area_starts_(std::make_unique_for_overwrite<std::uint64_t[]>(slot_count_)),
      peer_doorbell_(&peer_doorbell),
      node_(node),
      peer_(peer),
      takeover_(takeover) {}

// `consumed` and `closed` on one side and `wants_room` on the other are each written before the
// other is read, all sequentially consistent: the sender sees the news or the receiver the wish.

bool Channel::read_credit() {
  const std::uint64_t published = out_.control->consumed.load();
  if (published <= credit_) {
    stalled_credit_ = credit_;
    return false;
  }
  credit_ = published;
  return true;
}

bool Channel::ask_for_room() {
  out_.control->wants_room.store(true);
  return std::max(out_.control->consumed.load(), credit_) == stalled_credit_ && !peer_has_closed();
}

void Channel::publish_credit() {
  const bool one_way = std::exchange(sent_when_credited_, sent_) == sent_;
  if (one_way && takeover_ == Takeover::by_store) take_over_consumed();
  publish_credit_at_ = consumed_ + slot_count_ / 4;
  in_.control->consumed.store(consumed_);
  answer_wish_for_room();
}

// A stream's sender then misses these lines, and its hardware fetches many at once; shared ones
// would hold up its stores in turn. This is safe only if nothing was sent since credit was last
// published: the credit in a stamp would have let the sender refill these slots.
void Channel::take_over_consumed() const {
  const std::uint64_t credited = in_.control->consumed.load(std::memory_order_relaxed);
  for (std::uint64_t sequence = credited; sequence != consumed_; ++sequence) {
    slot_at(in_, sequence).payload[0] = {};
  }
}

void Channel::close() {
  in_.control->closed.store(true);
  answer_wish_for_room();
}

void Channel::answer_wish_for_room() {
  if (in_.control->wants_room.load() && in_.control->wants_room.exchange(false)) ring_peer();
}

void Channel::ring_peer() { peer_doorbell_->ring(node_); }

std::uint64_t Channel::area_tail() const {
  if (credit_ == sent_) return area_head_;
  return std::max(area_floor_, area_starts_[credit_ & (slot_count_ - 1)]);
}

std::byte* Channel::claim_area(std::size_t size) {
  const std::uint64_t offset = area_head_ & (area_size_ - 1);
  if (offset >= warm_area_ && area_tail() == area_head_) {
    area_floor_ = area_head_ = round_up(area_head_, area_size_);
  }
  const std::uint64_t position =
      offset + size <= area_size_ ? area_head_ : round_up(area_head_, area_size_);
  while (position + size - area_tail() > area_size_) {
    if (!read_credit()) return nullptr;
  }
  claimed_position_ = position;
  return out_.area + (position & (area_size_ - 1));
}

std::byte* Channel::claim_fragment(std::size_t size) {
  return has_free_slot() || read_credit() ? claim_area(size) : nullptr;
}

void Channel::publish_area(std::size_t size, LongMessage part_of) {
  const Extent extent{claimed_position_, size, part_of};
  std::memcpy(slot_at(out_, sent_).payload, &extent, sizeof extent);
  stamp(in_area, std::exchange(area_head_, round_up(claimed_position_ + size, line)));
  const bool in_conversation = part_of.size == 0 && sent_ - credit_ <= conversation_lag;
  if (in_conversation && takeover_ == Takeover::by_store) take_over_area(size);
}

// While the peer reads one payload and answers, this core gets the lines for another of its size.
// The gap before them is under a quarter of the area, so the next claim needs no more credit than
// the receiver will publish.
void Channel::take_over_area(std::size_t size) {
  const std::uint64_t start = area_head_ + std::min(read_past, area_size_ / 8);
  // The answer to a lone message empties the area, and the next claim may then lie elsewhere.
  const bool starts_over = sent_ - credit_ == 1 && (start & (area_size_ - 1)) >= warm_area_;
  if (starts_over || start + size - area_tail() > area_size_) return;
  area_head_ = start;
  for (std::uint64_t position = start; position < start + size; position += line) {
    out_.area[position & (area_size_ - 1)] = {};
  }
}

bool Channel::admits_pooled(std::size_t size, std::size_t fragments) {
  const auto has_credit = [&] {
    return credit_ >= pooled_until_ && sent_ - credit_ + fragments <= slot_count_;
  };
  return size <= 2 * area_size_ && (has_credit() || (read_credit() && has_credit()));
}

void Channel::publish_pooled(std::size_t offset, std::size_t size, LongMessage part_of) {
  const Extent extent{offset, size, part_of};
  std::memcpy(slot_at(out_, sent_).payload, &extent, sizeof extent);
  stamp(in_area, area_head_);
  pooled_until_ = sent_;
}

Arrival Channel::peek_area() {
  Extent extent;
  std::memcpy(&extent, next_->payload, sizeof extent);
  if (const LongMessage& message = extent.part_of; message.buffer != 0) {
    if (extent.position + extent.size == message.size) publish_credit_at_ = 0;
    return {.bytes = {pool_ + message.buffer + extent.position, extent.size}, .part_of = message};
  }
  const std::byte* const bytes = in_.area + (extent.position & (area_size_ - 1));
  for (std::uint64_t offset = 0; offset < std::min(extent.size, prefetched); offset += line) {
    __builtin_prefetch(bytes + offset);
  }
  if (const std::uint64_t end = extent.position + extent.size;
      end - area_credited_ >= area_size_ / 4) {
    area_credited_ = end;
    publish_credit_at_ = 0;
  }
  return {.bytes = {bytes, extent.size}, .part_of = extent.part_of};
}

}  // namespace orrery::net
