#include <orrery/actor.hpp>
#include <orrery/array.hpp>
#include <orrery/net/network.hpp>
#include <orrery/runtime.hpp>

#include <numeric>

#include "ours.hpp"

namespace ours {

namespace {

using namespace orrery;
using namespace workload;

/// A ball is words of which the first counts the strokes. The rest are zero, and have to be read.
std::uint64_t read_all(std::span<const std::uint64_t> ball) {
  return std::reduce(ball.begin(), ball.end());
}

template <class Ball>
struct Player {
  struct Score {};

  void on(Ref<Player> given) { other = given; }
  void on(Ball ball) {
    ball[0] = strokes = read_all(ball) + 1;
    if (strokes < limit) other.send(std::move(ball));
  }
  std::uint64_t on(Score /*score*/) const { return strokes; }

  std::uint64_t limit = 0;
  Ref<Player> other;
  std::uint64_t strokes = 0;
};

template <class Ball>
Task<Result> rally(Ball ball, std::uint64_t messages) {
  using Score = typename Player<Ball>::Score;
  const auto ping = spawn<Player<Ball>>(0, messages);
  const auto pong = spawn<Player<Ball>>(node_count() - 1, messages);
  co_await ping.ask(pong);
  co_await pong.ask(ping);
  std::ranges::fill(ball, 0);

  const Stopwatch stopwatch;
  pong.send(std::move(ball));
  co_await quiescence();
  const double seconds = stopwatch.seconds();
  const std::uint64_t first = co_await ping.ask(Score{});
  const std::uint64_t second = co_await pong.ask(Score{});
  co_return Result{seconds, std::max(first, second)};
}

Options processes(int nodes) { return {.nodes = nodes, .transport = Transport::shm}; }

struct Entry {
  void on(Update update) { value += update.value; }
  std::uint64_t checksum() const { return weighted(this_index(), value); }

  std::uint64_t value = 0;
};

struct Updater {
  Task<> on(Array<Entry> table) const {
    Random random(this_node());
    for (int i = 0; i < updates_a_node; ++i) {
      const Update update = next_update(random);
      const Ref<Entry> entry = table[update.index];
      entry.send(update);
      if (i % 256 == 0) co_await entry.room();
    }
  }
};

Task<Result> update_table() {
  const Array<Entry> table = co_await spawn_array<Entry>(table_size);
  const Stopwatch stopwatch;
  for (int node = 0; node < node_count(); ++node) spawn<Updater>(node).send(table);
  co_await quiescence();
  const double seconds = stopwatch.seconds();
  const std::uint64_t checksum = co_await table.reduce(&Entry::checksum, std::plus<>());
  co_return Result{seconds, checksum};
}

class RawPlayer final : public net::Receiver {
 public:
  RawPlayer(net::Endpoint& endpoint, std::size_t bytes, std::uint64_t limit)
      : endpoint_(endpoint), ball_(bytes / sizeof(std::uint64_t)), limit_(limit) {}

  void receive(int /*source*/, std::span<const std::byte> message) override {
    ball_[0] = read_all({reinterpret_cast<const std::uint64_t*>(message.data()), ball_.size()}) + 1;
    if (ball_[0] < limit_) hit();
  }

  Result play() {
    const Stopwatch stopwatch;
    if (endpoint_.node() == 0) hit();
    while (ball_[0] + 1 < limit_) {
      if (endpoint_.poll(*this) == 0) endpoint_.wait();
    }
    return {stopwatch.seconds(), ball_[0]};
  }

 private:
  void hit() { endpoint_.send(1 - endpoint_.node(), std::as_bytes(std::span(ball_))); }

  net::Endpoint& endpoint_;
  std::vector<std::uint64_t> ball_;
  std::uint64_t limit_;
};

}  // namespace

Result ping_pong(int nodes, int messages) {
  return Runtime(processes(nodes)).run([&] {
    return rally(std::array<std::uint64_t, 1>(), messages);
  });
}

Result vector_ping_pong(std::size_t bytes, int messages) {
  return Runtime(processes(2)).run([&] {
    return rally(std::vector<std::uint64_t>(bytes / 8), messages);
  });
}

Result buffer_ping_pong(std::size_t bytes, int messages) {
  return Runtime(processes(2)).run([&] {
    return rally(make_buffer<std::uint64_t>(bytes / 8), messages);
  });
}

Result raw_ping_pong(std::size_t bytes, int messages) {
  Result result;
  net::launch({.nodes = 2, .transport = Transport::shm}, [&](net::Endpoint& endpoint) {
    result = RawPlayer(endpoint, bytes, messages).play();
  });
  return result;
}

Result random_updates() { return Runtime(processes(2)).run(update_table); }

}  // namespace ours
