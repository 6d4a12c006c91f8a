#pragma once

// What Orrery and its peers are all asked to do. The Savina programs (Imam and Sarkar, 2014) are
// written from their descriptions.

#include <chrono>
#include <cmath>
#include <cstdint>

namespace workload {

/// What one run took, and a count or checksum that shows that it did the work.
struct Result {
  double seconds = 0;
  std::uint64_t check = 0;
};

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}
  std::uint64_t next() { return (state_ = (state_ * 6364136223846793005U) + 1) >> 33U; }

 private:
  std::uint64_t state_;
};

// Each of two nodes adds random values to random entries of a table that they share.
inline constexpr std::uint64_t table_size = 1U << 20U;
inline constexpr int updates_a_node = 4'000'000;

struct Update {
  std::uint64_t index = 0;
  std::uint64_t value = 0;
};

inline Update next_update(Random& random) {
  const std::uint64_t bits = random.next();
  return {bits % table_size, bits >> 23U};
}

/// An entry's part of the table's checksum.
inline std::uint64_t weighted(std::uint64_t index, std::uint64_t value) {
  return (index + 1) * value;
}

// Thread ring: a token goes round.
inline constexpr int ring_actors = 100;
inline constexpr int ring_hops = 100'000;

// Counting: one actor sends, one counts.
inline constexpr int increments = 200'000;

// Fork-join creation: each actor is spawned, takes one message, computes a little, and ends.
inline constexpr int forks = 40'000;
inline bool computation_succeeds(double angle) { return std::pow(std::sin(angle), 2) > 0; }

// Big: each actor pings a random other, and again when the pong has come.
inline constexpr int big_actors = 120;
inline constexpr int big_pings = 500;

// Chameneos: creatures meet in pairs at a mall, and change colour.
inline constexpr int creatures = 100;
inline constexpr int meetings = 30'000;
inline int complement(int one, int other) { return one == other ? one : 3 - one - other; }

// Dining philosophers: an arbitrator grants both forks or neither, and the refused ask again.
inline constexpr int philosophers = 20;
inline constexpr int meals = 1000;

}  // namespace workload
