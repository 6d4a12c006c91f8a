#pragma once

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>
#include <new>
#include <numeric>
#include <span>
#include <stdexcept>
#include <vector>

#include "order.hpp"

// The rounds themselves, the same for every contestant.

namespace bench::transport {

using Word = std::uint64_t;
using Clock = std::chrono::steady_clock;

/// Message `number` starts with that number. Word i of the rest is i, plus the number if it is
/// rewritten.
inline void compose(const Order& order, Word number, std::span<Word> words) {
  if (order.rewrite) std::iota(words.begin(), words.end(), number);
  words[0] = number;
}

/// Reads every byte of message `number`, and throws unless their sum is right.
inline void check(const Order& order, Word number, std::span<const Word> words) {
  const Word count = order.size / sizeof(Word);
  const Word expected = count * (count - 1) / 2 + number * (order.rewrite ? count : 1);
  if (std::accumulate(words.begin(), words.end(), Word{0}) != expected) {
    throw std::runtime_error("a message arrived damaged or out of order");
  }
}

/// Ordinary memory, aligned to a page, that holds message 0.
class Memory {
 public:
  explicit Memory(const Order& order)
      : words_(new (page) Word[order.size / sizeof(Word)], order.size / sizeof(Word)) {
    std::iota(words_.begin(), words_.end(), Word{0});
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { ::operator delete[](words_.data(), page); }

  std::span<Word> words() const { return words_; }

 private:
  static constexpr std::align_val_t page{4096};
  std::span<Word> words_;
};

/// One rank's end of a round. It composes what it sends, and checks what it receives.
template <class T>
concept Link = requires(T link, Word number) {
  link.send(number);
  link.receive(number);
};

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void round_trip(Link auto& link, int rank, Word number) {
  if (rank == 0) link.send(number);
  link.receive(number);
  if (rank == 1) link.send(number);
}

/// The seconds that a message takes, one way, after a tenth as many to warm up.
double drill(Link auto& link, int rank, const Order& order) {
  for (Word number = 0; number <= order.count / 10; ++number) round_trip(link, rank, number);
  const auto count = static_cast<double>(order.count);
  const Clock::time_point start = Clock::now();

  if (order.pattern == Pattern::tail) {
    std::vector<double> trips(order.count);
    for (Word number = 0; number < order.count; ++number) {
      const Clock::time_point sent = rank == 0 ? Clock::now() : start;
      round_trip(link, rank, number);
      if (rank == 0) trips[number] = seconds_since(sent) / 2;
    }
    std::ranges::sort(trips);
    return trips[order.count * 99 / 100];
  }
  if (order.pattern == Pattern::stream || order.pattern == Pattern::windows) {
    if constexpr (requires { link.stream(); }) {
      link.stream();
    } else {
      for (Word number = 0; number < order.count; ++number) {
        rank == 0 ? link.send(number) : link.receive(number);
      }
    }
    rank == 0 ? link.receive(0) : link.send(0);
    return seconds_since(start) / count;
  }
  for (Word number = 0; number < order.count; ++number) round_trip(link, rank, number);
  return seconds_since(start) / count / 2;
}

/// Binds this process to the core that an MPI launcher would give `rank`.
inline void bind_to_core(int rank) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  if (CPU_COUNT(&cores) < 2) throw std::runtime_error("this benchmark needs two cores");
  for (int core = 0, seen = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && seen++ != rank) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

/// Runs a round for each order, and sleeps between them, until the pipe is closed.
void serve(const std::string& folder, int rank, std::invocable<Order> auto round) {
  const int answers = open(answer_pipe(folder).c_str(), O_RDWR);
  // Not blocking, in case the benchmark has gone already.
  const int orders = open(order_pipe(folder, rank).c_str(), O_RDONLY | O_NONBLOCK);
  fcntl(orders, F_SETFL, 0);
  for (Order order; read(orders, &order, sizeof order) == sizeof order;) {
    const double seconds = round(order);
    if (rank == 0 && write(answers, &seconds, sizeof seconds) < 0) break;
  }
}

}  // namespace bench::transport
