#include <orrery/actor.hpp>
#include <orrery/checkpoint.hpp>
#include <orrery/io/state_hash.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <bit>
#include <csignal>

#include <fstream>
#include <numeric>

#include "support/files.hpp"
#include "support/runtimes.hpp"

namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using orrery::Checkpoint;
using orrery::Index;
using orrery::Task;
using orrery::Transport;

/// The least subnormal, -1e-310, -0, the infinities, and a quiet and a signalling NaN.
constexpr std::array<std::uint64_t, 7> odd_doubles{
    0x0000000000000001, 0x800012688b70e62b, 0x8000000000000000, 0x7ff0000000000000,
    0xfff0000000000000, 0x7ff8000000c0ffee, 0x7ff0000000000123};

double odd_double(std::size_t i) {
  return std::bit_cast<double>(odd_doubles[i % odd_doubles.size()]);
}
std::uint64_t bits_of(double number) { return std::bit_cast<std::uint64_t>(number); }
std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  return (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15U;
}

// The types and the run below made the fixture of format 1, so they have to stay as they are.

enum class Mood : std::int8_t { low = -1, high = 1 };

struct Assortment {
  bool truth = false;
  char letter = 0;
  Mood mood = Mood::high;
  std::vector<std::int64_t> integers;
  std::uint64_t largest = 0;
  float single = 0;
  std::string text;
  std::optional<int> some;
  std::optional<int> none = 1;
  std::variant<int, std::string> either;
  std::map<std::string, std::vector<bool>> table;
  std::tuple<std::set<int>, std::array<short, 2>> tuple;
  std::complex<double> complex;
  std::chrono::milliseconds duration{};

  bool operator==(const Assortment&) const = default;
};

Assortment assortment() {
  return {true,
          '\xe9',
          Mood::low,
          {0, 23, 24, -24, -25, 255, 256, 65536, 1LL << 32, INT64_MAX, INT64_MIN},
          UINT64_MAX,
          1e-42F,
          std::string("a\0\xff", 3),
          7,
          std::nullopt,
          "held",
          {{"flags", {true, false}}, {"none", {}}},
          {{3, 1}, {-1, 2}},
          {1, -2},
          std::chrono::milliseconds(1500)};
}

struct Tick {};
struct Gift {
  double odd = 0;
  std::vector<int> baggage;
};
struct Leave {};

/// Its hash depends on every event that it has had, and on their order. Many are simultaneous.
struct Trader {
  static constexpr Index count = 23;
  std::uint64_t hash = 0;

  void on(Tick tick, orrery::Event<Trader>& event) {
    hash = mixed(hash, event.rng()());
    event.after(1, tick);
    const Gift gift{odd_double(event.rng()()), std::vector<int>(event.rng().below(4), 5)};
    event.after(1 + static_cast<double>(event.rng().below(3)), event.rng().below(count), gift);
  }
  void on(const Gift& gift, orrery::Event<Trader>& event) {
    hash = mixed(mixed(hash, bits_of(gift.odd) + gift.baggage.size()), event.sender().value_or(99));
  }
  void on(Leave /*leave*/, orrery::Event<Trader>& /*event*/) { orrery::stop(); }
};

struct Nudge {
  int hops = 0;
};

class Relay {
 public:
  explicit Relay(Index index) : random_(5, index) {}

  void link() {
    next_ = orrery::this_array<Relay>()[((orrery::this_index() * 3) + 1) % 7];
    all_ = orrery::this_array<Relay>();
    odd_ = odd_double(orrery::this_index());
  }
  void on(Nudge nudge) {
    total_ += random_();
    if (nudge.hops > 0) next_.send(Nudge{nudge.hops - 1});
  }
  std::uint64_t hash() const {
    return mixed(mixed(total_ + all_.size(), bits_of(odd_)), orrery::this_index() + bool(nobody_));
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(next_, nobody_, all_, random_, odd_, total_);
  }

 private:
  orrery::Ref<Relay> next_;
  orrery::AnyRef nobody_;
  orrery::Array<Relay> all_;
  orrery::Random random_;
  double odd_ = 0;
  std::uint64_t total_ = 0;
};

struct Cell {
  std::uint8_t small = 0;
  double odd = 0;
};

struct Stir {
  Cell operator()(const orrery::View<Cell, int>& cell) const {
    const std::uint64_t sum = cell(0, 1).small + (3 * cell(1, 0).small) + cell.terrain();
    return {static_cast<std::uint8_t>(sum + cell.random()()), cell(-1, 0).odd};
  }
};

/// One of each kind of part.
struct World {
  orrery::Array<Trader> traders;
  orrery::Timeline<Trader> days;
  orrery::Array<Relay> relays;
  orrery::Lattice<Cell, int> field;
  Assortment values;

  static Task<World> make() {
    const auto traders = co_await orrery::spawn_array<Trader>(Trader::count);
    const auto relays = co_await orrery::spawn_array<Relay>(orrery::Layout::cyclic(7));
    const auto field = co_await orrery::spawn_lattice<Cell, int>(
        {9, 7}, orrery::Neighbourhood::von_neumann(), orrery::periodic);
    co_return World{traders, {traders, {.lookahead = 1, .seed = 3}}, relays, field};
  }

  Checkpoint checkpoint() {
    Checkpoint all("world");
    all.require("weather", "fine");
    all.add<Tick, Gift, Leave>("traders", days);
    all.add("relays", relays);
    all.add("field", field);
    all.add_variable("values", values);
    return all;
  }

  /// Leaves elements that have moved, ended or been added, and messages in flight.
  Task<> first_half() {
    values = assortment();
    days.schedule_all(0, Tick{});
    days.schedule(2, 4, Leave{});
    days.schedule(7, 5, Leave{});
    co_await days.migrate(4, test::last_node());
    co_await days.run_until(5);
    co_await days.migrate(0, test::last_node());
    const Gift gift{odd_double(0), {1, 2}};
    days.schedule(6, 1, gift);
    days.schedule_all(6, gift);

    co_await field.fill([](orrery::Point at) { return Cell{1, odd_double(at.x + at.y)}; });
    co_await field.terrain().fill([](orrery::Point at) { return at.x * at.y; });
    co_await field.step(Stir{}, 3);

    co_await relays.grow(3);
    co_await relays.for_each(&Relay::link);
    relays[8].stop();
    relays[9].send(Nudge{30});
  }

  Task<std::string> second_half() {
    const Gift gift{odd_double(1), {}};
    days.schedule(6, 1, gift);
    const orrery::TimelineReport report = co_await days.run_until(12);
    co_await field.step(Stir{}, 4);
    relays[7].send(Nudge{30});
    co_await orrery::quiescence();
    const std::uint64_t traded = co_await traders.reduce(&Trader::hash, orrery::sum);
    const std::uint64_t relayed = co_await relays.reduce(&Relay::hash, orrery::sum);
    const std::string stirred = co_await field.state_hash();
    co_return fmt::format("{} {} {:x} {:x} {} {}", report.events, report.dropped, traded, relayed,
                          stirred, values == assortment());
  }
};

Task<std::string> unbroken() {
  World world = co_await World::make();
  co_await world.first_half();
  co_return co_await world.second_half();
}

Task<std::string> saving(fs::path directory) {
  World world = co_await World::make();
  co_await world.first_half();
  co_await world.checkpoint().save(directory);
  co_return co_await world.second_half();
}

Task<std::string> resumed(fs::path directory) {
  World world = co_await World::make();
  world.days.schedule(1, 0, Leave{});  // The saved events take its place.
  try {
    co_await world.checkpoint().restore(directory);
  } catch (const orrery::CheckpointError& error) {
    co_return error.what();
  }
  co_return co_await world.second_half();
}

std::string run(Task<std::string> (*root)(fs::path), const fs::path& directory, int nodes = 2,
                Transport transport = Transport::threads) {
  return orrery::Runtime({.nodes = nodes, .transport = transport}).run([&] {
    return root(directory);
  });
}

std::string expected() { return orrery::Runtime().run(unbroken); }

Task<std::string> failure_of(Task<> task) {
  const auto error = co_await test::error_of<orrery::CheckpointError>(std::move(task));
  co_return error.what();
}

std::vector<std::string> names_in(const fs::path& directory) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(directory)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

struct Box {
  orrery::AnyRef held;
};

}  // namespace

TEST_CASE("a checkpoint of 4 nodes resumes on every network and node count") {
  const test::ScratchFolder folder;
  const std::string end = expected();
  REQUIRE_THAT(end, Catch::EndsWith("true"));
  CHECK(run(saving, folder.path(), 4) == end);
  CHECK(names_in(folder / "orrery-checkpoint-1") ==
        std::vector<std::string>{"manifest", "share-0", "share-1", "share-2", "share-3"});
  test::with_every_network([&](const orrery::Options& options) {
    CHECK(orrery::Runtime(options).run([&] { return resumed(folder.path()); }) == end);
  });
}

TEST_CASE("every network and node count saves a checkpoint, in place of the last") {
  const test::ScratchFolder folder;
  const std::string end = expected();
  test::with_every_network([&](const orrery::Options& options) {
    CHECK(orrery::Runtime(options).run([&] { return saving(folder / "new/place"); }) == end);
    CHECK(run(resumed, folder / "new/place", 3, Transport::emulated_switch) == end);
    CHECK(names_in(folder / "new/place").size() == 1);
  });
}

TEST_CASE("a checkpoint of format 1 opens") {
  const fs::path fixture = test::in_source_tree("tests/checkpoints/format-1/world");
  const std::string end = test::read_file(fixture / "end.txt");
  for (const int nodes : {1, 3, 5}) CHECK(run(resumed, fixture, nodes) + '\n' == end);
}

// For whoever adds a format. It is hidden, and writes into the current folder.
TEST_CASE("make the fixture of the current format", "[.]") {
  CHECK(run(saving, "world", 4) == expected());
  std::ofstream("world/end.txt") << expected() << '\n';
}

TEST_CASE("values are encoded as the examples of RFC 8949 are") {
  const auto hex = [](const auto& value) {
    orrery::detail::checkpoint::Encoder encoder;
    encoder(value);
    std::string text;
    for (const char byte : encoder.bytes()) text += fmt::format("{:02x}", std::uint8_t(byte));
    return text;
  };
  CHECK(hex(23) == "17");
  CHECK(hex(24) == "1818");
  CHECK(hex(1'000'000) == "1a000f4240");
  CHECK(hex(UINT64_MAX) == "1bffffffffffffffff");
  CHECK(hex(-1000) == "3903e7");
  CHECK(hex(100000.0F) == "fa47c35000");
  CHECK(hex(-4.1) == "fbc010666666666666");
  CHECK(hex(true) == "f5");
  CHECK(hex(std::string("\1\2\3\4")) == "4401020304");
  CHECK(hex(std::tuple(1, std::vector{2, 3}, std::pair(4, 5))) == "9f018202039f0405ffff");
}

TEST_CASE("any byte changed, any file cut or missing is refused by name") {
  const test::ScratchFolder folder;
  run(saving, folder.path());
  for (const std::string name : {"manifest", "share-0", "share-1"}) {
    const fs::path file = folder / "orrery-checkpoint-1" / name;
    const std::string good = test::read_file(file);
    const auto refusal = [&](const std::string& content) {
      std::ofstream(file, std::ios::binary) << content;
      return run(resumed, folder.path(), 3, Transport::emulated_switch);
    };
    for (std::size_t at = 0; at < good.size(); at += at + 20 < good.size() ? 19 : 1) {
      std::string bad = good;
      bad[at] ^= 1;
      CHECK_THAT(refusal(bad), Contains(file.string()) && Contains("damaged"));
    }
    for (const std::size_t size : {std::size_t{0}, std::size_t{9}, good.size() - 1}) {
      CHECK_THAT(refusal(good.substr(0, size)), Contains(file.string()) && Contains("truncated"));
    }
    CHECK_THAT(refusal(good + '\n'), Contains(file.string()) && Contains("damaged"));
    fs::remove(file);
    CHECK_THAT(run(resumed, folder.path()), Contains(file.string() + ": No such file"));
    CHECK(refusal(good) == expected());
  }
  CHECK_THAT(run(resumed, folder / "absent"), Contains("absent: there is none"));
}

TEST_CASE("a later format is refused as such") {
  const test::ScratchFolder folder;
  fs::create_directory(folder / "orrery-checkpoint-1");
  const std::string content = "orrery checkpoint 2\nanything";
  orrery::io::StateHash hash;
  hash.add(std::as_bytes(std::span(content)));
  folder.write("orrery-checkpoint-1/manifest", content + hash.text());
  CHECK_THAT(run(resumed, folder.path()), Contains("format 2, which needs a later version"));
}

namespace {

Task<> refuse_others(fs::path directory) {
  World world = co_await World::make();
  const auto refusal = [&](const auto& add, const char* program = "world") {
    Checkpoint checkpoint(program);
    add(checkpoint);
    return failure_of(checkpoint.restore(directory));
  };
  std::string text = co_await refusal([](Checkpoint&) {}, "other");
  CHECK_THAT(text, Contains("saved by world, not by other"));
  text = co_await refusal([&](Checkpoint& each) {
    each.add_variable("values", world.values);
    each.require("weather", "foul");
  });
  CHECK_THAT(text, Contains("weather: it was fine when saved, and is foul now"));
  CHECK(world.values == Assortment{});
  text = co_await refusal([&](Checkpoint& each) { each.add("absent", world.relays); });
  CHECK_THAT(text, Contains("absent: no such part"));
  text = co_await refusal([&](Checkpoint& each) { each.add("traders", world.traders); });
  CHECK_THAT(text, Contains("was timeline when saved, and is array now"));

  const auto many = co_await orrery::spawn_array<Relay>(11);
  text = co_await refusal([&](Checkpoint& each) { each.add("relays", many); });
  CHECK_THAT(text, Contains("relays: it was saved with 10 elements, not 11"));
  const auto few = co_await orrery::spawn_array<Trader>(10);
  text = co_await refusal([&](Checkpoint& each) { each.add("relays", few); });
  CHECK_THAT(text, Contains("]: the checkpoint has a class where this program has an integer"));
  const orrery::Timeline reseeded(few, {.lookahead = 1, .seed = 4});
  text = co_await refusal([&](Checkpoint& each) { each.add<Tick>("traders", reseeded); });
  CHECK_THAT(text, Contains("seed 3, not 4"));
  text = co_await refusal([&](Checkpoint& each) { each.add<Tick>("traders", world.days); });
  CHECK_THAT(text, Contains("this program lists 1"));
  text = co_await refusal([&](Checkpoint& each) { each.add<Tick>("traders", world.days); });
  CHECK_THAT(text, Contains("restore into a new one"));

  const auto near = orrery::Neighbourhood::moore();
  const auto turned = co_await orrery::spawn_lattice<Cell, int>({7, 9}, near);
  text = co_await refusal([&](Checkpoint& each) { each.add("field", turned); });
  CHECK_THAT(text, Contains("9x7 cells, not 7x9"));
  const auto bare = co_await orrery::spawn_lattice<Cell>({9, 7}, near);
  text = co_await refusal([&](Checkpoint& each) { each.add("field", bare); });
  CHECK_THAT(text, Contains("terrain of the fields (i4), not ()"));
}

Task<> refuse_to_save(fs::path directory) {
  World world = co_await World::make();
  co_await world.first_half();
  Checkpoint unlisted("world");
  unlisted.add<Tick, Gift>("traders", world.days);
  CHECK_THROWS_AS(unlisted.require("traders", ""), std::invalid_argument);
  std::string text = co_await failure_of(unlisted.save(directory));
  CHECK_THAT(text, Contains("traders[5]: an event of type Leave is pending"));

  Checkpoint stranger("world");
  Box box{world.relays[0]};
  stranger.add_variable("box", box);
  text = co_await failure_of(stranger.save(directory));
  CHECK_THAT(text, Contains("box: it refers to an actor outside the checkpoint's arrays"));

  const int other_run = open(directory.c_str(), O_RDONLY);
  REQUIRE(flock(other_run, LOCK_EX) == 0);
  text = co_await failure_of(world.checkpoint().save(directory));
  close(other_run);
  CHECK_THAT(text, Contains("another run is saving"));

  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit full{100, limit.rlim_max};
  setrlimit(RLIMIT_FSIZE, &full);
  text = co_await failure_of(world.checkpoint().save(directory));
  setrlimit(RLIMIT_FSIZE, &limit);
  CHECK_THAT(text, Contains("cannot write") && Contains("share-0: File too large"));

  text = co_await world.second_half();
  CHECK_THAT(text, Catch::EndsWith("true"));
}

struct Heavy {
  orrery::Buffer<std::uint32_t> words;
};

Task<std::string> large(fs::path directory) {
  const auto heavies = co_await orrery::spawn_array<Heavy>(5);
  const orrery::LatticeOptions options{.tile = orrery::Extent(50 / orrery::node_count(), 64, 64)};
  const auto block = co_await orrery::spawn_lattice<double>(
      {100, 70, 80}, orrery::Neighbourhood::moore(), {}, options);
  Checkpoint checkpoint("large");
  checkpoint.add("heavies", heavies);
  checkpoint.add("block", block);
  if (orrery::has_checkpoint(directory)) {
    co_await checkpoint.restore(directory);
  } else {
    co_await block.fill([](orrery::Point at) { return at.x + (0.01 * at.y) + (1e-4 * at.z); });
    co_await heavies.for_each([](Heavy& heavy) {
      heavy.words = orrery::make_buffer<std::uint32_t>(100'000 * orrery::this_index());
      std::iota(heavy.words.begin(), heavy.words.end(), 0);
    });
    co_await checkpoint.save(directory);
  }
  const auto total = [](const Heavy& heavy) {
    return std::accumulate(heavy.words.begin(), heavy.words.end(), std::uint64_t{0}, mixed);
  };
  const std::uint64_t words = co_await heavies.reduce(total, orrery::sum);
  const std::string cells = co_await block.state_hash();
  co_return fmt::format("{} {}", words, cells);
}

}  // namespace

TEST_CASE("the checkpoint of another program, or of other settings or types, is refused") {
  const test::ScratchFolder folder;
  run(saving, folder.path());
  orrery::Runtime({.nodes = 3}).run([&] { return refuse_others(folder.path()); });
}

TEST_CASE("a save that fails, as on a full disk, leaves the last checkpoint and the run") {
  const test::ScratchFolder folder;
  folder.write("orrery-checkpoint-notes", "the user's own");
  fs::create_directory(folder / ".orrery-checkpoint-draft-of-a-killed-run");
  run(saving, folder.path());
  orrery::Runtime({.nodes = 3}).run([&] { return refuse_to_save(folder.path()); });
  CHECK(names_in(folder.path()) ==
        std::vector<std::string>{"orrery-checkpoint-1", "orrery-checkpoint-notes"});
  CHECK(run(resumed, folder.path()) == expected());
}

TEST_CASE("elements and tiles larger than a chunk are restored") {
  const test::ScratchFolder folder;
  const std::string saved = run(large, folder.path(), 1);
  CHECK(run(large, folder.path(), 3, Transport::shm) == saved);
}
