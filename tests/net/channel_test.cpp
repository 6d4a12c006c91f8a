// The two ends of a pair of rings, for every kind of processor.

#include <algorithm>
#include <deque>
#include <future>
#include <random>
#include <thread>
#include <vector>

#include "rings/channel.hpp"
#include "support/catch.hpp"

using namespace orrery::net;

namespace {

using Message = std::vector<std::byte>;

constexpr std::byte untouched{0xff};

/// Each part is an allocation of its own, so that AddressSanitizer sees a store that leaves it.
struct RingMemory {
  explicit RingMemory(const Geometry& geometry)
      : slots(geometry.slot_count), area(geometry.area_size, untouched) {}

  Ring ring() { return {&control, slots.data(), area.data()}; }

  RingControl control{.watched = true};
  std::vector<Slot> slots;
  std::vector<std::byte> area;
};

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

struct Pair {
  Pair(std::size_t ring_bytes, Takeover its_takeover)
      : geometry(Geometry::fit(2, {.ring_bytes = ring_bytes})), takeover(its_takeover) {}

  Geometry geometry;
  Takeover takeover;
  RingMemory forth{geometry};
  RingMemory back{geometry};
  Doorbell doorbell{};
  End ends[2]{{Channel(geometry, back.ring(), forth.ring(), doorbell, 0, 1, takeover)},
              {Channel(geometry, forth.ring(), back.ring(), doorbell, 1, 0, takeover)}};
};

std::byte mark_of(int number) { return static_cast<std::byte>(number | 1); }

/// Sends and receives so many messages, whole or as fragments, in bursts and with claims dropped in
/// between. Gives the number that arrived damaged.
int converse(Channel& channel, int to_send, int to_receive) {
  std::mt19937 random(to_send);
  int sent = 0;
  int received = 0;
  int damaged = 0;
  while (sent < to_send || received < to_receive) {
    for (auto burst = random() % 16 == 0 ? 100 : 1; burst != 0 && sent < to_send; --burst) {
      const std::size_t size =
          1 + (random() % (random() % 2 == 0 ? 64 : channel.largest_payload()));
      const bool fragment = random() % 6 == 0;
      std::byte* const room = fragment ? channel.claim_fragment(size) : channel.claim(size);
      if (room == nullptr) break;
      std::fill_n(room, size, mark_of(sent));
      if (random() % 8 == 0) continue;
      fragment ? channel.publish_area(size, {.size = size}) : channel.publish(size);
      ++sent;
    }
    for (; channel.has_arrival(); ++received) {
      channel.prepare_answer();
      const auto bytes = channel.peek().bytes;
      damaged += std::ranges::count(bytes, mark_of(received)) == std::ssize(bytes) ? 0 : 1;
      channel.consume();
    }
    std::this_thread::yield();
  }
  return damaged;
}

}  // namespace

TEST_CASE("taking cache lines over damages no message, and a drained ring always has room") {
  const Takeover takeover = GENERATE(Takeover::by_prefetch, Takeover::by_store);
  const std::size_t ring_bytes = GENERATE(1 << 10, 2 << 10, 8 << 10, 128 << 10);
  Pair pair(ring_bytes, takeover);
  std::mt19937 random(ring_bytes);

  for (int turn = 0; turn < 2000; ++turn) {
    const std::size_t speaker = random() % 2;
    End& sender = pair.ends[speaker];
    End& receiver = pair.ends[1 - speaker];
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

TEST_CASE("taking cache lines over damages nothing that another thread is reading") {
  const Takeover takeover = GENERATE(Takeover::by_prefetch, Takeover::by_store);
  const int answers = GENERATE(1000, 20);
  Pair pair(GENERATE(1 << 10, 8 << 10), takeover);
  auto other =
      std::async(std::launch::async, [&] { return converse(pair.ends[1].channel, answers, 1000); });
  CHECK(converse(pair.ends[0].channel, 1000, answers) == 0);
  CHECK(other.get() == 0);
}

TEST_CASE("the lines that are taken over by stores are those of the next payload") {
  const auto [size, lines] = GENERATE(table<std::size_t, int>({{1 << 10, 16}, {64 << 10, 0}}));
  Pair pair(1 << 20, Takeover::by_store);
  auto& [first, second] = pair.ends;
  REQUIRE((first.send_to(second, Message(size, untouched)) && second.receive(1)));
  REQUIRE((second.send_to(first, {}) && first.receive(1)));

  const std::span next(first.channel.claim(size), size);
  CHECK(std::ranges::count(next, std::byte{}) == lines);
  CHECK(std::ranges::count(pair.forth.area, std::byte{}) == lines);
}
