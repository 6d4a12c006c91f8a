#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

namespace orrery::provider {

using Bytes = std::span<const std::byte>;

/// A short message is one packet. A long one waits at its sender until a receive matches it:
/// `offer`, `acceptance`, `body`, `receipt`.
enum class Kind : std::uint8_t {
  message,
  offer,       ///< Followed by the message's size.
  acceptance,  ///< `data` is how many bytes the receive has room for.
  body,
  receipt,      ///< The message has been delivered.
  port,         ///< Followed by a packet of `net::Port`, which carries remote reads and writes.
  write_notice  ///< A remote write has ended, and `data` is for the target's completion queue.
};

/// The start of every packet. It leaves 32 bytes of a slot to the payload.
struct Envelope {
  Kind kind = Kind::message;
  bool is_tagged : 1 = false;
  bool has_data : 1 = false;
  bool wants_receipt : 1 = false;
  bool is_paced : 1 = false;  ///< A `Timing` comes before the payload.
  std::uint32_t id = 0;       ///< The sender's number for a message that needs an answer.
  std::uint64_t tag = 0;
  std::uint64_t data = 0;
};
static_assert(sizeof(Envelope) == 24);

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

template <Plain T>
Bytes bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

/// Reads a `T` off the front of `bytes`.
template <Plain T>
T take(Bytes& bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes = bytes.subspan(sizeof value);
  return value;
}

}  // namespace orrery::provider
