// The workloads as actors, on two nodes.
// Usage: cluster_actors ping-pong MESSAGES BYTES | stream MESSAGES
// Prints the seconds that it took, and the check.

#include <orrery/actor.hpp>
#include <orrery/array.hpp>
#include <orrery/runtime.hpp>

#include <array>
#include <iostream>
#include <vector>

#include "../actors/workloads.hpp"

namespace {

using namespace orrery;
using namespace workload;

/// The ball's first word counts the strokes.
template <class Ball>
struct Player {
  struct Score {};

  void on(Ref<Player> given) { other = given; }
  void on(Ball ball) {
    strokes = ++ball[0];
    if (strokes < limit) other.send(std::move(ball));
  }
  std::uint64_t on(Score /*score*/) const { return strokes; }

  std::uint64_t limit = 0;
  Ref<Player> other;
  std::uint64_t strokes = 0;
};

template <class Ball>
Task<Result> ping_pong(std::uint64_t messages, Ball ball) {
  const auto ping = spawn<Player<Ball>>(0, messages);
  const auto pong = spawn<Player<Ball>>(1, messages);
  co_await ping.ask(pong);
  co_await pong.ask(ping);
  const Stopwatch stopwatch;
  pong.send(std::move(ball));
  co_await quiescence();
  const double seconds = stopwatch.seconds();
  const std::uint64_t strokes = co_await ping.ask(typename Player<Ball>::Score{});
  co_return Result{seconds, strokes};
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
  const std::uint64_t checksum = co_await table.reduce(&Entry::checksum, sum);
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
