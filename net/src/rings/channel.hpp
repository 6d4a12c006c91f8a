#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "host/processor.hpp"
#include "rings/segment.hpp"

namespace orrery::net {

/// The long message that a fragment belongs to. Its size is 0 for a message that comes whole.
struct LongMessage {
  std::uint64_t size = 0;
  std::uint64_t head_size = 0;
  /// The offset of the pool's buffer in which its fragments lie side by side, or 0 if they pass
  /// through the ring's area. The last fragment hands the buffer over.
  std::uint64_t buffer = 0;
};

/// What one slot brings.
struct Arrival {
  std::span<const std::byte> bytes;
  LongMessage part_of;
};

/// One node's end of the two rings between it and a peer.
///
/// A payload lies in its slot if it fits, and otherwise in the ring's area, which is used in the
/// order of the slots, or in a buffer of the pool. Payloads never cover a stamp, so stale bytes
/// cannot pass for one.
///
/// The sender may use a slot again once it has credit for it. Every stamp carries the credit for
/// the opposite ring. The receiver also publishes it after each quarter of the slots or the area,
/// which takes no room in any ring. A sender is only ever short of room with more than half of
/// either outstanding, counting the gaps between payloads, so a receiver that drains always frees
/// it.
class Channel {
 public:
  Channel(const Segment& segment, int node, int peer,
          Takeover takeover = takeover_of_this_processor());
  /// For rings that lie outside any segment, and so have no pool.
  Channel(const Geometry& geometry, Ring in, Ring out, Doorbell& peer_doorbell, int node, int peer,
          Takeover takeover = takeover_of_this_processor());

  int peer() const { return peer_; }
  /// The largest size to `claim`.
  std::size_t largest_payload() const { return area_size_ / 4; }

  /// By the credit that is known already.
  bool has_free_slot() const { return sent_ - credit_ != slot_count_; }
  /// Room for a payload, or null. Until it is published, the next claim takes its place.
  std::byte* claim(std::size_t size) {
    if (!has_free_slot() && !read_credit()) [[unlikely]] {
      return nullptr;
    }
    return size <= Slot::capacity ? slot_at(out_, sent_).payload : claim_area(size);
  }
  void publish(std::size_t size) {
    if (size <= Slot::capacity) [[likely]] {
      stamp(size, area_head_);
    } else {
      publish_area(size, {});
    }
  }

  /// The same for a fragment, however short.
  std::byte* claim_fragment(std::size_t size);
  void publish_area(std::size_t size, LongMessage part_of);

  /// Whether a message can go through the pool now. Only one does at a time, and of at most twice
  /// the area, so that the rings' budget also bounds what the pool holds for them.
  bool admits_pooled(std::size_t size, std::size_t fragments);
  /// Announces a fragment of the message that was admitted, at `offset` in its buffer.
  void publish_pooled(std::size_t offset, std::size_t size, LongMessage part_of);

  /// Has the peer ring when it frees room. False if it has freed some since a claim last failed.
  bool ask_for_room();
  bool peer_has_closed() const { return out_.control->closed.load(); }

  bool has_arrival() const {
    // Acquires the payload.
    return (next_->stamp.load(std::memory_order_acquire) & lap_bit) == next_lap_;
  }
  /// The oldest arrival, which must exist. It stays valid until `consume`.
  Arrival peek() {
    const std::uint64_t stamp = next_->stamp.load(std::memory_order_relaxed);
    credit_ = std::max(credit_, stamp >> credit_shift);
    const std::size_t size = (stamp >> size_shift) & in_area;
    if (size == in_area) return peek_area();
    return {.bytes = {next_->payload, size}};
  }
  void consume() {
    ++consumed_;
    next_ = &slot_at(in_, consumed_);
    next_lap_ = lap_of(consumed_);
    if (consumed_ >= publish_credit_at_) [[unlikely]] {
      publish_credit();
    }
  }

  /// Takes the next slot from the peer, which polls it, while an answer is still being worked out.
  void prepare_answer() const {
    std::atomic<std::uint64_t>& stamp = slot_at(out_, sent_).stamp;
    if (takeover_ == Takeover::by_prefetch) return prefetch_for_writing(&stamp);
    // In a full ring this is the stamp of an unread message, so it keeps its value and its order.
    stamp.store(stamp.load(std::memory_order_relaxed), std::memory_order_release);
  }

  /// Tells the peer whether it can leave the doorbell alone. Relaxed: a peer that is late to see
  /// `true` rings once too often, and `false` is followed by `fence_others`.
  void set_watched(bool watched) const {
    in_.control->watched.store(watched, std::memory_order_relaxed);
  }
  /// Tells the peer that nothing more will be read.
  void close();

 private:
  // A stamp is: 56 bits of credit, 7 of size, and the parity of the ring's lap.
  static constexpr std::uint64_t lap_bit = 1;
  static constexpr int size_shift = 1;
  static constexpr int credit_shift = 8;
  /// The size in the stamp of a slot that holds an `Extent`.
  static constexpr std::uint64_t in_area = 127;

  struct Extent {
    std::uint64_t position;  ///< In bytes since the area's first use, or from a buffer's start.
    std::uint64_t size;
    LongMessage part_of;
  };

  Slot& slot_at(const Ring& ring, std::uint64_t sequence) const {
    return ring.slots[sequence & (slot_count_ - 1)];
  }
  /// 1 on the first lap, since slots start as zeroes.
  std::uint64_t lap_of(std::uint64_t sequence) const {
    return (sequence & slot_count_) == 0 ? lap_bit : 0;
  }

  void stamp(std::uint64_t size, std::uint64_t area_start) {
    // Releases the payload, and the reads of the slots for which it gives credit.
    slot_at(out_, sent_)
        .stamp.store((consumed_ << credit_shift) | (size << size_shift) | lap_of(sent_),
                     std::memory_order_release);
    area_starts_[sent_ & (slot_count_ - 1)] = area_start;
    ++sent_;
    // A stream so fetches many lines at once, where its stores would fetch them in turn.
    if (takeover_ == Takeover::by_prefetch) prefetch_for_writing(&slot_at(out_, sent_ + 32));
    // The stamp has to be visible before `watched` is read. A fence here would wait for the slot's
    // cache line, message by message, so the receiver fences this thread when it stops watching.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!out_.control->watched.load(std::memory_order_relaxed)) [[unlikely]] {
      ring_peer();
    }
  }

  bool read_credit();
  std::uint64_t area_tail() const;
  std::byte* claim_area(std::size_t size);
  void take_over_area(std::size_t size);
  Arrival peek_area();
  void publish_credit();
  void take_over_consumed() const;
  void answer_wish_for_room();
  void ring_peer();

  std::uint64_t slot_count_;
  std::uint64_t area_size_;
  std::uint64_t warm_area_;
  const std::byte* pool_ = nullptr;

  Ring in_;
  const Slot* next_;
  std::uint64_t next_lap_ = lap_bit;
  std::uint64_t consumed_ = 0;
  std::uint64_t publish_credit_at_;
  std::uint64_t sent_when_credited_ = 0;  ///< `sent_` when credit was last published.
  std::uint64_t area_credited_ = 0;       ///< The area's position when it last made credit due.

  Ring out_;
  std::uint64_t sent_ = 0;
  std::uint64_t credit_ = 0;          ///< How many of the slots sent are known to be consumed.
  std::uint64_t stalled_credit_ = 0;  ///< `credit_` when a claim last failed.
  std::uint64_t pooled_until_ = 0;    ///< `sent_` after the last fragment in the pool.
  std::uint64_t area_head_ = 0;
  std::uint64_t area_floor_ = 0;  ///< Nothing before this position is in use.
  std::uint64_t claimed_position_ = 0;
  std::unique_ptr<std::uint64_t[]> area_starts_;  ///< For each slot, `area_head_` before it.

  Doorbell* peer_doorbell_;
  int node_;
  int peer_;
  Takeover takeover_;
};

}  // namespace orrery::net
