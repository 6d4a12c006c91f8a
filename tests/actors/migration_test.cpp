#include <numeric>
#include <orrery/orrery.hpp>

#include "support/runtimes.hpp"

namespace {

using Catch::Contains;
using orrery::Array;
using orrery::Index;
using orrery::Ref;
using orrery::Task;
using orrery::Timeline;
using test::error_of;
using test::last_node;

class Rover;

struct Where {};
struct Self {};
struct Throw {};
struct AskSelf {};
struct Take {};
struct Note {
  int sender = 0;
  int number = 0;
};
struct Write {
  Ref<Rover> reader;
  int letters = 0;
};
struct Visit {
  Ref<Rover> host;
};
struct Cargo {
  orrery::Buffer<int> numbers;
};
struct Toil {
  double seconds = 0;
  int times = 0;
};

constexpr orrery::Key key{.operation = 1};

class Rover {
 public:
  Rover(Index index, const std::string& name) : index_(index), name_(name) {}

  int on(Where /*where*/) const { return orrery::this_node(); }
  Ref<Rover> on(Self /*self*/) const { return orrery::self<Rover>(); }
  void on(Throw /*order*/) const { throw std::runtime_error(name_ + std::to_string(index_)); }
  Task<int> on(AskSelf /*order*/) { co_return co_await orrery::self<Rover>().ask(Where{}); }
  int on(Cargo cargo) const {
    return std::accumulate(cargo.numbers.begin(), cargo.numbers.end(), 0);
  }
  Task<std::string> on(Take /*take*/) { return orrery::receive<std::string>(key); }

  void on(Note note) {
    test::expect(heard_[note.sender]++ == note.number, "each sender's messages come in order");
  }
  void on(Write write) {
    for (int i = 0; i < write.letters; ++i)
      write.reader.send(Note{static_cast<int>(index_), written_++});
  }
  Task<> on(Visit visit) {
    for (int i = 0; i < 20; ++i) co_await visit.host.ask(Where{});
    ++visits_;
  }

  void on(Toil toil, orrery::Event<Rover>& event) {
    orrery::charge(orrery::Duration(toil.seconds));
    if (--toil.times > 0) event.after(1, toil);
  }

  int notes() const {
    int total = 0;
    for (const auto& from : heard_) total += from.second;
    return total;
  }
  int visits() const { return visits_; }
  std::string place() const { return std::to_string(orrery::this_node()); }

  template <class Archive>
  void serialize(Archive& archive) {
    if (name_ == "immobile") throw std::runtime_error("it is rooted");
    archive(heard_, written_, visits_);
  }

 private:
  Index index_;
  const std::string& name_;
  std::map<int, int> heard_;
  int written_ = 0;
  int visits_ = 0;
};

static_assert(orrery::Serializable<Rover> && orrery::Serializable<Note>);
struct Pointing {
  int* elsewhere;
};
static_assert(!orrery::Serializable<Pointing>);

Task<Array<Rover>> rovers_on(orrery::Layout layout) {
  return orrery::spawn_array<Rover>(layout, "rover");
}

/// Every element moves, again and again, while notes come from the root, by broadcast and from
/// another element that is moving too.
Task<> move_under_traffic() {
  constexpr int rounds = 12;
  const auto rovers = co_await rovers_on(4);
  Timeline timeline(rovers, {.lookahead = 1});
  orrery::Random random(1, orrery::node_count());
  int sent = 0;
  const auto send_some = [&] {
    for (Index i = 0; i < 4; ++i) {
      rovers[i].send(Note{-1, sent});
      rovers[i].send(Write{rovers[(i + 1) % 4], 3});
    }
    rovers.broadcast(Note{-1, sent + 1});
    sent += 2;
  };
  for (int round = 0; round < rounds; ++round) {
    std::vector<orrery::Migration> moves(4);
    for (Index i = 0; i < 4; ++i)
      moves[i] = {i, static_cast<int>(random.below(orrery::node_count()))};
    rovers[0].send(Visit{rovers[3]});
    send_some();
    Task<> moving = timeline.migrate(moves);
    for (int burst = 0; burst < 30 && !moving.done(); ++burst) {
      send_some();
      co_await orrery::sleep_for(std::chrono::microseconds(2));
    }
    co_await moving;
    send_some();
    std::string expected;
    for (const orrery::Migration& move : moves) expected += std::to_string(move.node);
    const std::string places = co_await rovers.reduce(&Rover::place, orrery::sum);
    CHECK(places == expected);
  }
  co_await orrery::quiescence();
  const std::int64_t notes = co_await rovers.reduce(&Rover::notes, orrery::sum);
  CHECK(notes == (4 * sent) + (4 * 3 * sent / 2));
  const std::int64_t visits = co_await rovers.reduce(&Rover::visits, orrery::sum);
  CHECK(visits == rounds);
  rovers.broadcast(Note{-1, sent});
  co_await rovers.destroy();
}

Task<std::string> places_after_balancing(orrery::LoadMeasure load, std::vector<Toil> toils) {
  const auto rovers = co_await rovers_on(orrery::Layout::on(0, toils.size()));
  Timeline timeline(rovers, {.lookahead = 1, .load = load});
  for (Index i = 0; i < toils.size(); ++i) timeline.schedule(0, i, toils[i]);
  co_await timeline.run();
  co_await timeline.balance();
  for (Index i = 0; i < toils.size(); ++i) timeline.schedule(timeline.now(), i, toils[i]);
  co_await timeline.run();
  const std::size_t moved_again = co_await timeline.balance();
  CHECK(moved_again == 0);
  co_return co_await rovers.reduce(&Rover::place, orrery::sum);
}

std::string balanced(int nodes, orrery::LoadMeasure load, const std::vector<Toil>& toils) {
  return orrery::Runtime({.nodes = nodes, .transport = orrery::Transport::emulated_switch})
      .run([&] { return places_after_balancing(load, toils); });
}

}  // namespace

TEST_CASE("messages stay in order while their senders and receivers move", "[everywhere]") {
  test::run_everywhere(move_under_traffic);
  for (std::uint64_t shuffle = 0; shuffle < 40; ++shuffle) {
    INFO("shuffle " << shuffle);
    orrery::Runtime runtime(
        {.nodes = 4, .transport = orrery::Transport::emulated_switch, .shuffle = shuffle});
    runtime.run(move_under_traffic);
    CHECK(runtime.dead_letters() == 0);
  }
}

TEST_CASE("an element that is away is the actor that it was", "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    const auto rovers = co_await rovers_on(orrery::Layout::on(0, 2));
    Timeline timeline(rovers, {.lookahead = 1});
    const Ref<Rover> rover = rovers[1];
    int posted = 0;
    for (const int node : {last_node(), last_node() / 2, 0, last_node()}) {
      // One value waits for it as it moves, and another follows it.
      orrery::post(rover, key, std::to_string(posted));
      co_await timeline.migrate(1, node);
      orrery::post(rover, key, std::to_string(posted + 1));
      for (int i = 0; i < 2; ++i) {
        const std::string value = co_await rover.ask(Take{});
        CHECK(value == std::to_string(posted++));
      }

      const int where = co_await rover.ask(Where{});
      CHECK(where == node);
      const Ref<Rover> self = co_await rover.ask(Self{});
      CHECK((self == rover));
      orrery::Buffer<int> numbers = orrery::make_buffer<int>(1000);
      std::iota(numbers.begin(), numbers.end(), 1);
      const int total = co_await rover.ask<Cargo>(std::move(numbers));
      CHECK(total == 500'500);
      const orrery::ActorError thrown = co_await error_of(rover.ask(Throw{}));
      CHECK(thrown.text() == "rover1");
      CHECK(thrown.node() == node);
      const orrery::ActorError refused = co_await error_of(rover.ask(AskSelf{}));
      CHECK_THAT(refused.text(), Contains("asked itself"));
    }
  });
}

TEST_CASE("monitors and links follow an element", "[everywhere]") {
  test::run_everywhere([]() -> Task<> {
    const auto rovers = co_await rovers_on(orrery::Layout::on(0, 5));
    Timeline timeline(rovers, {.lookahead = 1});
    Task<orrery::Down> watched_before = rovers[0].ended();
    orrery::link(rovers[1], rovers[2]);
    for (Index i = 0; i < 4; ++i) {
      timeline.schedule(0, i, Toil{});
      co_await timeline.migrate(i, last_node());
    }

    rovers[0].stop();
    const orrery::Down stopped = co_await watched_before;
    CHECK((stopped.actor == rovers[0] && !stopped.failed));

    Task<orrery::Down> linked = rovers[2].ended();
    rovers[1].send(Throw{});
    const orrery::Down failed = co_await linked;
    CHECK(failed.failed);
    CHECK_THAT(failed.reason, Contains("rover1"));
    co_await orrery::quiescence();

    for (Index i = 0; i < 3; ++i) {
      co_await timeline.migrate(i, 0);
      const orrery::ActorError error = co_await error_of(rovers[i].ask(Where{}));
      CHECK(error.kind() == orrery::ActorError::Kind::dead);
    }
    const orrery::TimelineReport report = co_await timeline.run();
    CHECK(report.events == 1);
    CHECK(report.dropped == 3);
    const std::string places = co_await rovers.reduce(&Rover::place, orrery::sum);
    CHECK(places == std::to_string(last_node()) + "0");

    Task<orrery::Down> destroyed = rovers[3].ended();
    co_await rovers.destroy();
    co_await destroyed;
  });
}

TEST_CASE("a failure that nobody hears fails the job, away from home too") {
  const std::string unheard = test::failure_of({.nodes = 2}, []() -> Task<> {
    const auto rovers = co_await rovers_on(2);
    co_await Timeline(rovers, {.lookahead = 1}).migrate(0, 1);
    rovers[0].send(Throw{});
  });
  CHECK_THAT(unheard, Contains("Rover[0] on node 1, handling Throw: rover0"));

  const std::string rooted = test::failure_of({.nodes = 2}, []() -> Task<> {
    const auto rovers = co_await orrery::spawn_array<Rover>(2, "immobile");
    co_await Timeline(rovers, {.lookahead = 1}).migrate(0, 1);
  });
  CHECK_THAT(rooted, Contains("element 0 could not migrate, on node 0: it is rooted"));
}

TEST_CASE("the balancer evens out what it is told to measure, and then leaves it") {
  using orrery::LoadMeasure;
  CHECK(balanced(3, LoadMeasure::events, std::vector(6, Toil{0, 10})) == "002211");
  CHECK(balanced(5, LoadMeasure::events, std::vector(2, Toil{0, 10})) == "01");
  CHECK(balanced(2, LoadMeasure::events, std::vector(2, Toil{0, 10})) == "01");

  // The first has half of the time, and the last half of the events.
  const std::vector<Toil> toils{{0.3, 10}, {0.1, 10}, {0.1, 10}, {1.0 / 30, 30}};
  CHECK(balanced(2, LoadMeasure::events, toils) == "0001");
  CHECK(balanced(2, LoadMeasure::time, toils) == "0111");
}
