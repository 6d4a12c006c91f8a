// The two ends of a pair of rings, taking turns on one thread, for every kind of processor.

#include <catch2/catch.hpp>

#include <algorithm>
#include <deque>
#include <random>
#include <vector>

#include "rings/channel.hpp"

using namespace orrery::net;

namespace {

using Message = std::vector<std::byte>;

/// A channel, and the messages that are on their way to it.
struct End {
  Channel channel;
  std::deque<Message> expected = {};

  bool send_to(End& other, const Message& message) {
    std::byte* const room = channel.claim(message.size());
    if (room == nullptr) return false;
    std::ranges::copy(message, room);
    channel.prepare_answer();
    channel.publish(message.size());
    other.expected.push_back(message);
    return true;
  }

  /// False unless the next `count` arrivals are the ones expected.
  bool receive(std::size_t count) {
    for (; count != 0 && !expected.empty(); --count, expected.pop_front()) {
      channel.prepare_answer();
      if (!channel.has_arrival() || !std::ranges::equal(channel.peek().bytes, expected.front())) {
        return false;
      }
      channel.consume();
    }
    return channel.has_arrival() != expected.empty();
  }
};

}  // namespace

TEST_CASE("taking cache lines over damages no message, and a drained ring always has room") {
  const Takeover takeover = GENERATE(Takeover::by_prefetch, Takeover::by_store);
  const std::size_t ring_bytes = GENERATE(1 << 10, 2 << 10, 8 << 10, 128 << 10);
  const Segment segment(Geometry::fit(2, {.ring_bytes = ring_bytes}), Sharing::threads);
  End ends[] = {{Channel(segment, 0, 1, takeover)}, {Channel(segment, 1, 0, takeover)}};
  std::mt19937 random(ring_bytes);

  for (int turn = 0; turn < 2000; ++turn) {
    const std::size_t speaker = random() % 2;
    End& sender = ends[speaker];
    End& receiver = ends[1 - speaker];
    const std::size_t longest = random() % 2 == 0 ? 64 : sender.channel.largest_payload();
    const bool stream = random() % 16 == 0;
    for (auto count = stream ? random() % 300 : 1; count != 0; --count) {
      const Message message(random() % (longest + 1), static_cast<std::byte>(random() | 1));
      if (sender.send_to(receiver, message)) continue;
      REQUIRE(receiver.receive(receiver.expected.size()));
      REQUIRE(sender.send_to(receiver, message));
    }
    REQUIRE(receiver.receive(random() % 4 == 0 ? random() % 3 : receiver.expected.size()));
  }
}
