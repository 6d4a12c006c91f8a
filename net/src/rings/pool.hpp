#pragma once

#include <orrery/net/buffer.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>

#include "rings/segment.hpp"

namespace orrery::net {

/// One node's handle on the segment's buffers. Any node may free what another has allocated, and
/// none takes a lock. The handle keeps the segment mapped until its last buffer is gone.
class Pool final : public BufferSource {
 public:
  struct Leave {
    void operator()(Pool* pool) const { pool->drop_user(); }
  };
  using Handle = std::unique_ptr<Pool, Leave>;

  static Handle open(std::shared_ptr<const Segment> segment);

  /// From the heap when the pool is full.
  RawBuffer allocate(std::size_t size);
  void release(std::byte* data, std::size_t size) noexcept override;

  bool holds(const RawBuffer& buffer) const { return buffer.source() == this; }
  /// Throws `std::invalid_argument` for a ticket that points outside the pool.
  std::byte* address_of(BufferTicket ticket) const;

  BufferTicket hand_over(RawBuffer buffer);
  RawBuffer take_over(BufferTicket ticket);

 private:
  struct Shared;
  struct Block;

  explicit Pool(std::shared_ptr<const Segment> segment);
  Shared& shared() const;
  Block* reuse(int size_class) const;
  Block* carve(int size_class) const;
  RawBuffer adopt(std::byte* data, std::size_t size);
  void drop_user();

  std::shared_ptr<const Segment> segment_;
  std::span<std::byte> memory_;
  std::atomic<std::size_t> users_ = 1;  ///< The handle and its buffers.
};

}  // namespace orrery::net
