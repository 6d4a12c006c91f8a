#pragma once

// Events that have yet to happen, as they wait and as they travel.

#include <orrery/detail/address.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <tuple>
#include <vector>

namespace orrery::detail {

inline constexpr double never = std::numeric_limits<double>::infinity();

/// Bytes that travel in one piece.
using Blob = std::vector<unsigned char>;

inline std::span<const std::byte> bytes_of(const Blob& blob) {
  return std::as_bytes(std::span(blob));
}

inline void assign(Blob& blob, std::span<const std::byte> bytes) {
  const auto* const first = reinterpret_cast<const unsigned char*>(bytes.data());
  blob.assign(first, first + bytes.size());
}

struct Pending {
  double time = 0;
  /// From the top: the sender's counter in 47 bits, whether it is boxed, and the handler.
  std::uint64_t stamp = 0;
  std::uint32_t sender = 0;  ///< `whole_host` for the outside.
  std::uint32_t target = 0;  ///< `whole_host` for every element, until it has reached each node.
  /// The message, or if that is boxed, the number of its box.
  std::uint64_t payload = 0;

  static constexpr std::uint64_t stamp_of(std::uint64_t counter, bool boxed, HandlerId handler) {
    return counter << 17U | std::uint64_t{boxed} << 16U | handler;
  }
  std::uint64_t counter() const { return stamp >> 17U; }
  bool boxed() const { return (stamp >> 16U & 1U) != 0; }
  HandlerId handler() const { return static_cast<HandlerId>(stamp); }
};

/// The order that is promised, reversed, as a heap wants it.
struct Later {
  bool operator()(const Pending& one, const Pending& other) const {
    if (one.time != other.time) return one.time > other.time;
    return std::tie(one.sender, one.stamp) > std::tie(other.sender, other.stamp);
  }
};

/// Events on their way to another node, with their own boxes.
struct EventBatch {
  std::vector<Pending> events;
  std::vector<Blob> boxes;

  /// `box` is read only if the event is boxed.
  void add(Pending event, std::span<const std::byte> box) {
    if (event.boxed()) {
      event.payload = boxes.size();
      assign(boxes.emplace_back(), box);
    }
    events.push_back(event);
  }

  std::span<const std::byte> box_of(const Pending& event) const {
    return event.boxed() ? bytes_of(boxes[event.payload]) : std::span<const std::byte>();
  }
};

/// The messages that do not fit in their events. Small boxes are used again.
class Boxes {
 public:
  std::uint64_t put(std::span<const std::byte> bytes) {
    if (free_.empty()) {
      free_.push_back(boxes_.size());
      boxes_.emplace_back();
    }
    const std::uint64_t number = free_.back();
    free_.pop_back();
    assign(boxes_[number], bytes);
    return number;
  }

  /// Valid until its `release`.
  std::span<const std::byte> at(std::uint64_t number) const { return bytes_of(boxes_[number]); }

  void release(std::uint64_t number) {
    if (boxes_[number].capacity() > kept_bytes) boxes_[number] = Blob();
    free_.push_back(number);
  }

 private:
  static constexpr std::size_t kept_bytes = 256;

  std::vector<Blob> boxes_;
  std::vector<std::uint64_t> free_;
};

}  // namespace orrery::detail
