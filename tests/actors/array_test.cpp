#include <orrery/actor.hpp>
#include <orrery/array.hpp>
#include <orrery/supervisor.hpp>

#include <malloc.h>
#include <unistd.h>

#include <bit>
#include <fstream>
#include <random>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using namespace std::chrono_literals;
using Catch::Contains;
using test::error_of;
using test::last_node;
using test::run_everywhere;

struct World {
  std::string name;
  Index cursed = SIZE_MAX;
};
struct Where {};
struct Nap {};
struct Throw {};
struct Cascade {
  std::uint32_t seed = 0;
  int depth = 0;
};

class Cell {
 public:
  Cell(Index index, const World& world) : text_(world.name + std::to_string(index)) {
    if (index == world.cursed) throw std::runtime_error("cursed");
  }
  Cell(const Cell&) = delete;

  void on(char letter) { text_ += letter; }
  int on(Where /*where*/) const { return this_node(); }
  void on(Throw /*message*/) const { throw std::runtime_error("broken"); }
  Task<> on(Nap /*nap*/) {
    text_ += '(';
    co_await sleep_for(100us);
    text_ += ')';
  }
  void on(Cascade cascade) {
    ++visits;
    if (cascade.depth == 0) return;
    std::minstd_rand random(cascade.seed);
    const Array<Cell> cells = this_array<Cell>();
    const auto next = [&] {
      return Cascade{static_cast<std::uint32_t>(random()), cascade.depth - 1};
    };
    cells[random() % cells.size()].send(next());
    // Through a spawned actor, whose messages are not batched.
    spawn<Courier>(static_cast<int>(random() % node_count()))
        .send<Courier::Job>(cells[random() % cells.size()], next());
  }

  const std::string& text() const { return text_; }
  Task<int> neighbours_node(const Index& offset) const {
    const Array<Cell> cells = this_array<Cell>();
    co_await sleep_for(1us);
    if (this_index() + offset >= cells.size()) co_return 0;
    co_return co_await cells[this_index() + offset].ask(Where{});
  }

  int visits = 0;

 private:
  struct Courier {
    struct Job {
      Ref<Cell> to;
      Cascade cascade;
    };
    void on(Job job) const {
      job.to.send(job.cascade);
      stop();
    }
  };

  std::string text_;
};

int scattered(Index index, int nodes) { return static_cast<int>(index * index / 3 % nodes); }

std::array<Layout, 3> layouts(Index size) {
  return {Layout::block(size), Layout::cyclic(size), Layout::by(size, scattered)};
}

std::string labels(Index size, const std::string& suffix = "") {
  std::string all;
  for (Index i = 0; i < size; ++i) all += "c" + std::to_string(i) + suffix;
  return all;
}

const World world{"c"};

TEST_CASE("elements are made with their index and shared data, where the layout says",
          "[everywhere]") {
  run_everywhere([]() -> Task<> {
    for (const Index size : std::array<Index, 3>{0, 2, 23}) {
      for (const Layout& layout : layouts(size)) {
        const Array<Cell> cells = co_await spawn_array<Cell>(layout, world);
        const std::string all = co_await cells.reduce(&Cell::text, sum);
        CHECK(all == labels(size));
        CHECK_THROWS_AS(cells[size], std::out_of_range);
        for (Index i = 0; i < size; ++i) {
          const int where = co_await cells[i].ask(Where{});
          CHECK(where == cells[i].node());
        }
      }
    }
    const Index nodes = node_count();
    const Array<Cell> block = co_await spawn_array<Cell>(4 * nodes, world);
    const Array<Cell> cyclic = co_await spawn_array<Cell>(Layout::cyclic(4 * nodes), world);
    const Array<Cell> chosen = co_await spawn_array<Cell>(Layout::by(4 * nodes, scattered), world);
    for (Index i = 0; i < 4 * nodes; ++i) {
      CHECK(block[i].node() == static_cast<int>(i / 4));
      CHECK(cyclic[i].node() == static_cast<int>(i % nodes));
      CHECK(chosen[i].node() == scattered(i, node_count()));
    }
  });
}

TEST_CASE("sends, broadcasts and reductions keep their order, also for busy elements",
          "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Array<Cell> cells = co_await spawn_array<Cell>(Layout::cyclic(40), world);
    for (Index i = 0; i < 40; ++i) cells[i].send('a');
    cells.broadcast('b');
    cells.broadcast(Nap{});
    for (Index i = 0; i < 40; ++i) cells[i].send('c');
    Task<std::string> between = cells.reduce(&Cell::text, sum);
    cells.broadcast('d');
    const std::string before = co_await between;
    const std::string after = co_await cells.reduce(&Cell::text, sum);
    CHECK(before == labels(40, "ab()c"));
    CHECK(after == labels(40, "ab()cd"));
  });
}

TEST_CASE("a busy element does not hold up the others of its node", "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Array<Cell> cells = co_await spawn_array<Cell>(10, world);
    int expected = 0;
    for (Index i = 1; i < 10; ++i) expected += cells[i].node();
    const std::int64_t total = co_await cells.reduce(&Cell::neighbours_node, sum, Index{1});
    CHECK(total == expected);
  });
}

struct Term {
  double value() const { return 1.0 / static_cast<double>(1 + (this_index() * this_index() % 97)); }
};

/// The documented order, written out serially.
double pairwise(Index first, Index count) {
  if (count == 1) return 1.0 / static_cast<double>(1 + (first * first % 97));
  return pairwise(first, count / 2) + pairwise(first + (count / 2), count / 2);
}

TEST_CASE("a floating-point reduction has the same bits on any node count and layout",
          "[everywhere]") {
  run_everywhere([]() -> Task<> {
    for (const Layout& layout : layouts(512 + 128 + 1)) {
      const Array<Term> terms = co_await spawn_array<Term>(layout);
      const double total = co_await terms.reduce(&Term::value, sum);
      CHECK(total == pairwise(0, 512) + pairwise(512, 128) + pairwise(640, 1));
    }
  });
}

TEST_CASE("an array grows, from two callers at once", "[everywhere]") {
  run_everywhere([]() -> Task<> {
    for (const Layout& layout : layouts(7)) {
      const Array<Cell> cells = co_await spawn_array<Cell>(layout, world);
      const auto firsts = co_await when_all(cells.grow(3), cells.grow(2500));
      CHECK(firsts == std::tuple<Index, Index>(7, 10));
      CHECK(cells.size() == 2510);
      for (Index i = 0; i < 2510; ++i) cells[i].send('!');
      const std::string all = co_await cells.reduce(&Cell::text, sum);
      CHECK(all == labels(2510, "!"));
    }
  });
}

TEST_CASE("an element fails or stops alone, and errors name it", "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Array<Cell> cells = co_await spawn_array<Cell>(4, world);
    Task<Down> heard = cells[3].ended();
    cells[3].send(Throw{});
    cells[1].stop();
    const Down down = co_await heard;
    CHECK_THAT(down.reason, Contains("Cell[3] on node") && Contains("broken"));
    const std::string left = co_await cells.reduce(&Cell::text, sum);
    CHECK(left == "c0c2");

    const ActorError swept = co_await error_of(cells.for_each([](const Cell& cell) {
      if (cell.text() == "c2") throw std::runtime_error("swept");
    }));
    CHECK(swept.actor() == "Cell[2]");

    const World bad{"c", 8};
    const ActorError cursed = co_await error_of(spawn_array<Cell>(9, bad));
    CHECK(cursed.actor() == "Cell[8]");
    CHECK(cursed.text() == "cursed");

    co_await cells.destroy();
    const ActorError dead = co_await error_of(cells[0].ask(Where{}));
    CHECK(dead.kind() == ActorError::Kind::dead);
  });
}

Task<> check_cascades() {
  const Array<Cell> cells = co_await spawn_array<Cell>(50, world);
  static std::uint32_t seed = 0;  // Each run has cascades of its own.
  for (int round = 1; round <= 4; ++round) {
    cells[round].send(Cascade{++seed, 7});
    co_await quiescence();
    const std::int64_t visits = co_await cells.reduce(&Cell::visits, sum);
    CHECK(visits == round * 255);
  }
}

TEST_CASE("quiescence is not early when batched and plain messages mix", "[everywhere]") {
  run_everywhere(check_cascades);
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Runtime({.nodes = 5, .transport = Transport::emulated_switch, .shuffle = seed})
        .run(check_cascades);
    const std::string slow = "ring,slow=" + std::to_string(1 + (seed % 4)) + "-0:1000";
    Runtime({.nodes = 5, .transport = Transport::emulated_switch, .fabric = slow})
        .run(check_cascades);
  }
}

double resident_bytes() {
  double total = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * static_cast<double>(getpagesize());
}

struct Counter {
  explicit Counter(Index index) : count(index) {}
  void on(std::uint64_t more) { count += more; }
  std::uint64_t count;
};

TEST_CASE("ten million elements cost at most 8 bytes each beyond their size, until destroyed") {
  static constexpr Index size = 10'000'000;
  // Left to adapt this, glibc keeps up to 64 MB of what a thread has freed, as the threads race.
  mallopt(M_MMAP_THRESHOLD, 1 << 17);
  Runtime({.nodes = 2}).run([]() -> Task<> {
    for (const Layout& layout : layouts(size)) {
      const double before = resident_bytes();
      const Array<Counter> counters = co_await spawn_array<Counter>(layout);
      counters.broadcast(std::uint64_t{1});
      const std::uint64_t total = co_await counters.reduce(&Counter::count, sum);
      CHECK(total == size * (size + 1) / 2);
      CHECK((resident_bytes() - before) / size <= sizeof(Counter) + 8);
      co_await counters.destroy();
      CHECK((resident_bytes() - before) / size < 0.5);
    }
  });
}

struct Flaky {
  explicit Flaky(int given) : number(given) {}
  void on(Throw /*message*/) const { throw std::runtime_error("broken"); }
  int on(int more) { return number += more; }
  int number;
};

TEST_CASE("a supervisor restarts a child up to its limit, then fails and stops the others",
          "[everywhere]") {
  run_everywhere([]() -> Task<> {
    const Supervisor<Flaky> supervisor = spawn_supervisor<Flaky>(node_count() / 2, 2);
    Task<Down> gave_up = supervisor.ended();
    const std::size_t flaky = co_await supervisor.start(last_node(), 100);
    const std::size_t steady = co_await supervisor.start(0, 200);
    const Ref<Flaky> sibling = co_await supervisor.child(steady);
    for (int life = 0; life < 3; ++life) {
      const Ref<Flaky> child = co_await supervisor.child(flaky);
      const int fresh = co_await child.ask(1);
      const int kept = co_await sibling.ask(1);
      CHECK(fresh == 101);
      CHECK(kept == 201 + life);
      child.send(Throw{});
      co_await quiescence();
    }
    const Down down = co_await gave_up;
    CHECK_THAT(down.reason,
               Contains("child 0 failed again after 2 restarts") && Contains("broken"));
    co_await error_of(sibling.ask(1));
  });
}

}  // namespace
