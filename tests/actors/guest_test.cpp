// Failure and back-pressure for an element that is away from its home.

#include <orrery/actor.hpp>
#include <orrery/array.hpp>
#include <orrery/keyed.hpp>
#include <orrery/timeline.hpp>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using Catch::Contains;
using test::failure_of;
using test::last_node;
using test::with_every_network;

struct Hang {};
struct Get {};

struct Guest {
  void on(const std::string& complaint) const { throw std::runtime_error(complaint); }
  void on(const Down& /*down*/) { ++count; }
  void on(const Buffer<char>& /*block*/) { ++count; }
  int on(Get /*get*/) const { return count; }
  Task<> on(Hang /*hang*/) const { co_await receive<int>({}); }

  int count = 0;
};

/// Two elements whose home is node 0, and which live on the last.
Task<Array<Guest>> two_guests() {
  const Array<Guest> guests = co_await spawn_array<Guest>(Layout::on(0, 2));
  Timeline timeline(guests, {.lookahead = 1});
  for (Index i = 0; i < 2; ++i) co_await timeline.migrate(i, last_node());
  co_return guests;
}

TEST_CASE("an element that has moved hears of a failure, and hides none once it has stopped") {
  const auto root = [](bool stops) -> Task<> {
    const Array<Guest> guests = co_await two_guests();
    monitor(guests[0], guests[1]);
    if (stops) guests[0].stop();
    guests[1].send("broken");
    co_await quiescence();
    const int downs = co_await guests[0].ask(Get{});
    CHECK(downs == 1);
  };
  with_every_network([&](const Options& options) {
    Runtime(options).run([&] { return root(false); });
    CHECK_THAT(failure_of(options, [&] { return root(true); }), Contains("broken"));
  });
}

TEST_CASE("an element's own exception is not lost when a link fails it at its home") {
  const auto root = []() -> Task<> {
    const Array<Guest> guests = co_await two_guests();
    const Ref<Guest> partner = spawn<Guest>(0);
    link(partner, guests[0]);
    Task<Down> end = partner.ended();
    co_await quiescence();
    guests[0].send("its own");
    partner.send("the partner's");
    co_await end;
  };
  with_every_network(
      [&](const Options& options) { CHECK_THAT(failure_of(options, root), Contains("its own")); });
}

TEST_CASE("room holds a sender back from an element that has moved") {
  const auto produce = [](Ref<Guest> guest) -> Task<> {
    for (int i = 0; i < 50; ++i) {
      co_await guest.room();
      guest.send(make_buffer<char>(100'000));
    }
  };
  const auto root = [](auto producer) -> Task<> {
    const Array<Guest> guests = co_await two_guests();
    guests[0].send(Hang{});
    Task<> held = producer(guests[0]);
    co_await quiescence();
    CHECK(!held.done());
    post(guests[0], {}, 0);
    co_await held;
    const int taken = co_await guests[0].ask(Get{});
    CHECK(taken == 50);
  };
  with_every_network([&](Options options) {
    options.memory_cap = 2'000'000;
    Runtime(options).run([&] { return root(produce); });
  });
}

}  // namespace
