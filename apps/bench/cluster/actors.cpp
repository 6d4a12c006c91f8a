// The workloads as actors, on two nodes.
// Usage: cluster_actors ping-pong MESSAGES BYTES | stream MESSAGES
// Prints the seconds that it took, and the check.

#include <orrery/actor.hpp>
#include <orrery/array.hpp>
#include <orrery/runtime.hpp>

#include <array>
#include <chrono>
#include <iostream>
#include <vector>

#include "../actors/workloads.hpp"

namespace {

using namespace orrery;
using namespace workload;

/// The ball's first word counts the strokes. Their number is even, so the server has the last.
template <class Ball>
struct Player {
  struct Score {};

  void on(Ref<Player> given) {
    other = given;
    stopwatch = {};
  }
  void on(Ball ball) {
    if (++ball[0] < limit) return other.send(std::move(ball));
    result = {stopwatch.seconds(), ball[0]};
  }
  Result on(Score /*score*/) const { return result; }

  std::uint64_t limit = 0;
  Ref<Player> other;
  Stopwatch stopwatch;
  Result result;
};

template <class Ball>
Task<Result> ping_pong(std::uint64_t messages, Ball ball) {
  const auto ping = spawn<Player<Ball>>(0, messages);
  const auto pong = spawn<Player<Ball>>(1, messages);
  co_await pong.ask(ping);
  co_await ping.ask(pong);
  pong.send(std::move(ball));
  // Waiting for quiescence instead would add the waves that detect it, which the peer does not
  // send.
  Result result;
  while (result.check == 0) {
    co_await sleep_for(std::chrono::milliseconds(10));
    result = co_await ping.ask(typename Player<Ball>::Score{});
  }
  co_return result;
}

struct Entry {
  void on(std::uint64_t added) { value += added; }
  std::uint64_t checksum() const { return weighted(this_index() - table_size, value); }

  std::uint64_t value = 0;
};

/// Node 0 updates the half of an array that lies on node 1.
Task<Result> stream(std::uint64_t messages) {
  const Array<Entry> table = co_await spawn_array<Entry>(2 * table_size);
  if (table[table_size].node() != 1) throw std::logic_error("the table is not on node 1");
  Random random(0);
  const Stopwatch stopwatch;
  for (std::uint64_t i = 0; i < messages; ++i) {
    const Update update = next_update(random);
    const Ref<Entry> entry = table[table_size + update.index];
    entry.send(update.value);
    if (i % 256 == 0) co_await entry.room();
  }
  co_await quiescence();
  const double seconds = stopwatch.seconds();
  const std::uint64_t checksum = co_await table.reduce(&Entry::checksum, std::plus<>());
  co_return Result{seconds, checksum};
}

Task<Result> run_workload(std::uint64_t messages) {
  if (arguments()[0] == "stream") return stream(messages);
  const std::size_t words = std::stoull(arguments()[2]) / sizeof(std::uint64_t);
  if (words == 1) return ping_pong(messages, std::array<std::uint64_t, 1>());
  return ping_pong(messages, std::vector<std::uint64_t>(words));
}

Task<> measure() {
  // The first exchanges set up connections and buffers, which is no part of the comparison.
  co_await run_workload(64);
  const Result result = co_await run_workload(std::stoull(arguments()[1]));
  std::cout << result.seconds << ' ' << result.check << '\n';
}

}  // namespace

int main(int argc, char** argv) { return orrery::run(argc, argv, measure); }
