// The run loop, and what a checkpoint has to keep or refuse for a run to resume rightly.

#include <orrery/orrery.hpp>

#include <csignal>
#include <queue>
#include <unordered_set>

#include "support/files.hpp"
#include "support/runtimes.hpp"

namespace {

namespace fs = std::filesystem;
using namespace orrery;
using Catch::Contains;

struct Job {
  int priority = 0;
  int number = 0;

  bool operator<(const Job& other) const { return priority < other.priority; }
};

/// All that it does depends on the order in which its containers give their elements.
struct Hoarder {
  std::unordered_set<std::uint64_t> items;
  std::unordered_set<Ref<Hoarder>> friends;
  std::priority_queue<Job> jobs;
  std::queue<std::uint64_t> history;
  std::uint64_t digest = 0;

  void live(std::int64_t steps) {
    for (; steps > 0; --steps) {
      Random random(digest, this_index());
      for (int i = 0; i < 3; ++i) {
        items.insert(random.below(1000));
        jobs.push({static_cast<int>(random.below(3)), static_cast<int>(random.below(99))});
      }
      const Array<Hoarder> all = this_array<Hoarder>();
      friends.insert(all[random.below(all.size())]);
      history.push(*items.begin() + jobs.top().number + (*friends.begin() == all[2] ? 1 : 0));
      items.erase(items.begin());
      jobs.pop();
      digest = (digest * 31) + history.back() + history.front();
    }
  }
};

/// A part of the user's own.
struct Village {
  Array<Hoarder> people;
  std::int64_t frames = 0;

  void add_to(Checkpoint& checkpoint, const std::string& name) {
    checkpoint.add(name + "'s people", people);
    checkpoint.add_variable(name + "'s frames", frames);
  }
};

static_assert(CheckpointPart<Village> && CheckpointPart<Lattice<int>> && !CheckpointPart<Job>);

/// Runs 100 steps, and at step 40 has the last node raise a signal, if there is one.
Task<std::string> chronicle(RunOptions options, fs::path file, int signal) {
  Village village;
  village.people = co_await spawn_array<Hoarder>(6);
  const auto digest = [&] { return village.people.reduce(&Hoarder::digest, std::plus<>()); };
  RunLoop loop("chronicle", options);
  loop.checkpoint().add("village", village);
  const auto half = [&] { return 0.5 * static_cast<double>(loop.step()); };
  loop.record(file, 25, "digest, \"whole\"", digest, "half", half);
  loop.frames(7, [&] { ++village.frames; });
  loop.every(
      10, [&] { return village.people.migrate(1, static_cast<int>(loop.step() % node_count())); });
  loop.every(40, [&] {
    const auto raise = [](Hoarder&, int number) {
      if (number != 0 && this_index() == 5) std::raise(number);
    };
    return village.people.for_each(raise, loop.step() == 40 ? signal : 0);
  });
  co_await loop.run(
      100, [&](std::int64_t steps) { return village.people.for_each(&Hoarder::live, steps); });
  co_return std::to_string(village.frames) + " frames\n" + test::read_file(file);
}

std::string run(const Options& runtime, const RunOptions& options, const fs::path& file,
                int signal = 0) {
  return Runtime(runtime).run([&] { return chronicle(options, file, signal); });
}

Task<std::string> refusal_of(Task<> operation) {
  const CheckpointError error = co_await test::error_of<CheckpointError>(std::move(operation));
  co_return error.what();
}

Task<> save_number(fs::path directory) {
  int number = 1;
  Checkpoint checkpoint("number");
  checkpoint.add_variable("number", number);
  co_await checkpoint.save(directory);
}

Task<> with_lattice(fs::path directory, Boundaries<float> boundaries, LatticeOptions options,
                    bool save) {
  const auto field =
      co_await spawn_lattice<float>({9, 9}, Neighbourhood::moore(), boundaries, options);
  Checkpoint checkpoint("field");
  checkpoint.add("field", field);
  Task<> operation = save ? checkpoint.save(directory) : checkpoint.restore(directory);
  co_await operation;
}

}  // namespace

TEST_CASE(
    "a loop that any signal stops, on any node, resumes to the time series of an unbroken one") {
  const test::ScratchFolder folder;
  const std::string whole = run({}, {}, folder / "whole.csv");
  CHECK_THAT(whole,
             Catch::StartsWith("8 frames\nstep,\"digest, \"\"whole\"\"\",half\n0,0,0\n25,") &&
                 Catch::EndsWith(",50\n"));
  int round = 0;
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU, SIGPIPE}) {
    INFO("signal " << signal);
    std::signal(signal, SIG_DFL);
    const fs::path saved = folder / std::to_string(signal);
    const RunOptions options{.checkpoint = saved, .resume = saved};
    const std::array nodes{1, 2, 3, 5};
    try {
      run({.nodes = nodes[round++ % 4], .transport = Transport::shm}, options, folder / "part.csv",
          signal);
      FAIL("it did not stop");
    } catch (const RunStopped& stopped) {
      CHECK((stopped.step() == 40 && stopped.status() == 128 + signal));
    }
    CHECK(std::ranges::count(test::read_file(folder / "part.csv"), '\n') == 3);
    CHECK(run({.nodes = nodes[round % 4]}, options, folder / "part.csv") == whole);
    CHECK(run({}, {.resume = saved}, folder / "again.csv") == whole);  // Its end was saved.
  }
}

TEST_CASE("a loop's flags are read among a program's own") {
  const std::vector<std::string> words{"--size",   "3", "--checkpoint=a", "--every", "20",
                                       "--resume", "b"};
  const RunOptions options = RunOptions::parse(words);
  CHECK((options.checkpoint == "a" && options.every == 20 && options.resume == "b"));
  for (const char* slip : {"--checkpont", "--chekcpoint=x", "--check-point", "--resum"}) {
    CHECK_THROWS_WITH(RunOptions::parse(std::vector<std::string>{slip}), Contains("did you mean"));
  }
  CHECK_NOTHROW(
      RunOptions::parse(std::vector<std::string>{"--result", "--checkpoints", "--check"}));
  CHECK_THROWS_WITH(RunOptions::parse(std::span(words).first(4)), "--every needs a value");
  CHECK_THROWS_WITH(RunOptions::parse(std::vector<std::string>{"--every", "2x"}),
                    "--every 2x: expected a whole number");
}

TEST_CASE("a hash table with more buckets than memory holds is refused") {
  detail::checkpoint::Encoder encoder;
  encoder(std::tuple(std::uint64_t{1} << 50U, 1.0F, std::vector{5, 6}));
  CHECK_THROWS_WITH(detail::checkpoint::Decoder(encoder.bytes()).read<std::unordered_set<int>>(),
                    Catch::Contains("a hash table has 1125899906842624 buckets"));
}

TEST_CASE("a restore replaces what a hash table held") {
  const test::ScratchFolder folder;
  const auto root = [](fs::path directory) -> Task<std::unordered_set<int>> {
    std::unordered_set<int> numbers{5, 6};
    Checkpoint checkpoint("numbers");
    checkpoint.add_variable("numbers", numbers);
    co_await checkpoint.save(directory);
    numbers.insert(7);
    co_await checkpoint.restore(directory);
    co_return numbers;
  };
  CHECK(Runtime().run([&] { return root(folder.path()); }) == std::unordered_set{5, 6});
}

TEST_CASE("each loop of a program has its own checkpoint, and runs once") {
  const test::ScratchFolder folder;
  const auto sweep = []() -> Task<std::int64_t> {
    std::int64_t digits = 0;
    for (int rate = 1; rate <= 3; ++rate) {
      std::int64_t total = 0;
      RunLoop loop("sweep");
      loop.checkpoint().add_variable("total", total);
      const auto advance = [&](std::int64_t steps) {
        total += rate * steps;
        return Task<>();
      };
      co_await loop.run(100, advance);
      digits = (1000 * digits) + total;
      const auto again = co_await test::error_of<std::logic_error>(loop.run(200, advance));
      CHECK_THAT(again.what(), Contains("runs once"));
    }
    co_return digits;
  };
  const Options options{.arguments = {"--checkpoint", folder.path(), "--resume", folder.path()}};
  for (int round = 0; round < 2; ++round) CHECK(Runtime(options).run(sweep) == 100'200'300);
}

TEST_CASE("a loop's refusal ends a job whose actors never fall silent") {
  struct Beat {};
  struct Heart {
    void on(Beat beat) const { self<Heart>().send_after(std::chrono::milliseconds(100), beat); }
  };
  const auto root = []() -> Task<> {
    spawn<Heart>(test::last_node()).send(Beat{});
    RunLoop loop("twice");
    for (int i = 0; i < 2; ++i) loop.record("series.csv", 1, "one", [] { return 1; });
    co_return;
  };
  CHECK_THROWS_WITH(Runtime({.nodes = 2, .transport = Transport::emulated_switch}).run(root),
                    Contains("series.csv is named twice"));
}

TEST_CASE("a job keeps its checkpoint's directory to itself until it ends") {
  const test::ScratchFolder folder;
  const auto save = [&] { return save_number(folder.path()); };
  {
    Runtime first;
    first.run(save);
    CHECK_THROWS_WITH(Runtime().run(save), Contains("another run is saving to"));
    CHECK_THROWS_WITH(
        run({}, {.checkpoint = folder.path(), .resume = folder.path()}, folder / "x.csv"),
        Contains("another run is saving to"));
    first.run(save);
  }
  Runtime().run(save);
  CHECK(fs::exists(folder / "orrery-checkpoint-3"));
}

TEST_CASE("a save refuses a value that has yet to be received, and a lattice whose step threw") {
  const test::ScratchFolder folder;
  const auto root = [](fs::path directory) -> Task<> {
    const auto people = co_await spawn_array<Hoarder>(6);
    Checkpoint posted("posted");
    posted.add("people", people);
    post(people[5], {.operation = 7}, 2.5);
    const std::string unreceived = co_await refusal_of(posted.save(directory));
    CHECK_THAT(unreceived, Contains("people[5]: it has yet to receive the double"));

    const auto field =
        co_await spawn_lattice<int>({40, 40}, Neighbourhood::moore(), {}, {.tile = Extent(8, 8)});
    const auto rule = [](const View<int>& u) {
      return u.step() == 3 && u.position() == Point{} ? u(2, 2) : 1;
    };
    co_await test::error_of(field.step(rule, 50));
    Checkpoint broken("broken");
    broken.add("field", field);
    const std::string uneven = co_await refusal_of(broken.save(directory));
    CHECK_THAT(uneven, Contains("field: a step failed part of the way"));
  };
  Runtime({.nodes = GENERATE(1, 2, 3, 5)}).run([&] { return root(folder.path()); });
  CHECK_FALSE(has_checkpoint(folder.path()));
}

TEST_CASE("a restore names a lattice's other boundary or seed") {
  const test::ScratchFolder folder;
  const auto attempt = [&](const Boundaries<float>& boundaries, std::uint64_t seed,
                           bool save = false) {
    Runtime().run([&] { return with_lattice(folder.path(), boundaries, {.seed = seed}, save); });
  };
  attempt({.top = fixed(0.1F)}, 1, true);
  attempt({.top = fixed(0.1F)}, 1);
  CHECK_THROWS_WITH(
      attempt({.top = fixed(0.2F)}, 1),
      Contains("the top boundary of field: it was fixed(0.1) when saved, and is fixed(0.2)"));
  CHECK_THROWS_WITH(attempt(periodic, 1), Contains("left boundary") && Contains("is periodic now"));
  CHECK_THROWS_WITH(attempt({.top = fixed(0.1F)}, 2), Contains("the seed of field: it was 1"));
}

TEST_CASE("a checkpoint of format 2 opens") {
  const fs::path fixture = test::in_source_tree("tests/checkpoints/format-2/chronicle");
  const test::ScratchFolder folder;
  const std::string end = test::read_file(fixture / "end.txt");
  CHECK(run({.nodes = GENERATE(1, 3)}, {.resume = fixture}, folder / "rows.csv") == end);
}
