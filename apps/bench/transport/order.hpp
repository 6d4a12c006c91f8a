#pragma once

#include <cstdint>
#include <string>

namespace bench::transport {

enum class Pattern : std::uint32_t {
  ping_pong,
  tail,     ///< A ping-pong that times each trip, and reports the 99th percentile.
  stream,   ///< One way, as fast as it goes.
  windows,  ///< A stream of non-blocking sends and receives, where there are such.
  placed,   ///< A ping-pong into the receiver's own memory, as MPI's always is.
  buffers   ///< A ping-pong of `Buffer`s, where there are such.
};

/// One round, as both ranks of a contestant read it from their pipes. Rank 0 answers with the
/// seconds that a message took.
struct Order {
  Pattern pattern = Pattern::ping_pong;
  bool rewrite = false;  ///< The sender writes every byte of a message, not just the first word.
  std::uint64_t size = 8;
  std::uint64_t count = 0;
};

inline std::string order_pipe(const std::string& folder, int rank) {
  return folder + "/orders-" + std::to_string(rank);
}
inline std::string answer_pipe(const std::string& folder) { return folder + "/answers"; }

}  // namespace bench::transport
