#pragma once

#include <orrery/net/buffer.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "rings/channel.hpp"

namespace orrery::net::mpi {

/// What one MPI message carries: records, each a whole message or a fragment of a long one.
struct Packet {
  /// Below the size at which Open MPI's TCP asks before it sends.
  static constexpr std::size_t capacity = std::size_t{63} << 10;

  struct Prefix {
    std::uint32_t size;
    std::uint32_t is_fragment;  ///< A `LongMessage` then follows.
  };
  static constexpr std::size_t largest_whole = capacity - sizeof(Prefix);
  static constexpr std::size_t fragment_overhead = sizeof(Prefix) + sizeof(LongMessage);

  static std::size_t padded(std::size_t length) { return (length + 7) / 8 * 8; }
  std::size_t room() const { return capacity - size; }

  /// Adds a record, and returns the place for its `length` bytes.
  std::byte* append(std::size_t length, LongMessage part_of) {
    put(Prefix{static_cast<std::uint32_t>(length), part_of.size != 0});
    if (part_of.size != 0) put(part_of);
    std::byte* const place = memory.data() + size;
    size += padded(length);
    std::fill(place + length, memory.data() + size, std::byte{0});
    return place;
  }

  Arrival take_record() {
    const auto prefix = take<Prefix>();
    const LongMessage part_of = prefix.is_fragment != 0 ? take<LongMessage>() : LongMessage();
    const std::byte* const place = memory.data() + taken;
    taken += padded(prefix.size);
    return {{place, prefix.size}, part_of};
  }

  RawBuffer memory;
  std::size_t size = 0;
  std::size_t taken = 0;

 private:
  template <class T>
  void put(const T& value) {
    std::memcpy(memory.data() + size, &value, sizeof value);
    size += sizeof value;
  }

  template <class T>
  T take() {
    T value;
    std::memcpy(&value, memory.data() + taken, sizeof value);
    taken += sizeof value;
    return value;
  }
};

/// Keeps the memory of used packets, which is in the cache and perhaps registered with a card.
class PacketStock {
 public:
  Packet take() {
    if (spare_.empty()) return {RawBuffer(Packet::capacity)};
    Packet packet{std::move(spare_.back())};
    spare_.pop_back();
    return packet;
  }

  void give_back(Packet packet) {
    if (spare_.size() < most_kept) spare_.push_back(std::move(packet.memory));
  }

 private:
  static constexpr std::size_t most_kept = 128;
  std::vector<RawBuffer> spare_;
};

}  // namespace orrery::net::mpi
