#pragma once

// Events that have yet to happen, as they wait and as they travel.

#include <orrery/detail/address.hpp>
#include <orrery/event_id.hpp>

#include <algorithm>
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

/// Numbers the elements of all of a timeline's arrays: the array is in the top bits, if there are
/// several, and the index below. The two highest indices stand for other things.
class ElementIds {
 public:
  explicit ElementIds(std::size_t arrays)
      : index_bits_(arrays > 1 ? 28 : 32), index_mask_(UINT32_MAX >> (32 - index_bits_)) {}

  std::uint32_t of(std::size_t array, std::size_t index) const {
    return static_cast<std::uint32_t>(array << index_bits_ | index);
  }
  std::size_t array_of(std::uint32_t id) const { return std::size_t{id} >> index_bits_; }
  std::uint32_t index_of(std::uint32_t id) const { return id & index_mask_; }
  std::uint32_t beside(std::uint32_t id, std::uint32_t index) const {
    return (id & ~index_mask_) | index;
  }
  bool is_of_first_array(std::uint32_t id) const { return id <= index_mask_; }

  /// As an index: every element, until the event has reached each node.
  std::uint32_t everyone() const { return index_mask_; }
  /// As an index: an element that is yet to be made. No real one is as high.
  std::uint32_t newborn() const { return index_mask_ - 1; }
  bool is_element(std::uint32_t id) const { return index_of(id) < newborn(); }

 private:
  unsigned index_bits_;
  std::uint32_t index_mask_;
};

struct Pending {
  static constexpr std::uint64_t counter_limit = std::uint64_t{1} << 40U;

  double time = 0;
  /// From the top: the priority in 7 bits, the sender's counter in 40, whether it is boxed, and the
  /// handler.
  std::uint64_t stamp = 0;
  std::uint32_t sender = 0;  ///< `whole_host` for the outside.
  std::uint32_t target = 0;
  /// The message, or if that is boxed, the number of its box.
  std::uint64_t payload = 0;

  static constexpr std::uint64_t stamp_of(int priority, std::uint64_t counter, bool boxed,
                                          HandlerId handler) {
    return static_cast<std::uint64_t>(priority + Priority::limit) << 57U | counter << 17U |
           std::uint64_t{boxed} << 16U | handler;
  }
  int priority() const { return static_cast<int>(stamp >> 57U) - Priority::limit; }
  std::uint64_t counter() const { return (stamp >> 17U) % counter_limit; }
  bool boxed() const { return (stamp >> 16U & 1U) != 0; }
  HandlerId handler() const { return static_cast<HandlerId>(stamp); }

  /// For a message that has been encoded. It is boxed unless it fits.
  void carry(int priority, std::uint64_t counter, HandlerId handler,
             std::span<const std::byte> message) {
    stamp = stamp_of(priority, counter, message.size() > sizeof payload, handler);
    if (!boxed()) std::ranges::copy(message, reinterpret_cast<std::byte*>(&payload));
  }

  // A cancellation is a copy of its event without a handler. So it goes wherever the event does,
  // and comes just before it in the order.

  EventId id() const { return {time, stamp >> 17U, sender, target}; }
  static Pending cancellation_of(const EventId& id) {
    return {id.time, id.order << 17U, id.sender, id.target};
  }
  bool is_cancellation() const { return handler() == 0; }
  /// Whether they are one event or its cancellations.
  bool matches(const Pending& other) const {
    return (stamp ^ other.stamp) >> 17U == 0 && sender == other.sender && target == other.target &&
           time == other.time;
  }
};

/// The order that is promised, reversed, as a heap wants it.
struct Later {
  bool operator()(const Pending& one, const Pending& other) const {
    if (one.time != other.time) return one.time > other.time;
    return std::tuple(one.priority(), one.sender, one.stamp, one.target) >
           std::tuple(other.priority(), other.sender, other.stamp, other.target);
  }
};

struct Earlier {
  bool operator()(const Pending& one, const Pending& other) const { return Later{}(other, one); }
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

  void clear() {
    events.clear();
    boxes.clear();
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

  /// At least those of the messages.
  std::size_t bytes() const {
    std::size_t total = 0;
    for (const Blob& box : boxes_) total += box.size();
    return total;
  }

 private:
  static constexpr std::size_t kept_bytes = 256;

  std::vector<Blob> boxes_;
  std::vector<std::uint64_t> free_;
};

}  // namespace orrery::detail
