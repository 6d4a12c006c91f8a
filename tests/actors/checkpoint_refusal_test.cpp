// Checkpoints that are damaged or foreign, and saves that fail.

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "actors/checkpoint_world.hpp"
#include "checkpoint/manifest.hpp"
#include "support/files.hpp"
#include "support/runtimes.hpp"

namespace world {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using orrery::detail::checkpoint::checksum_of;

Task<std::string> failure_of(Task<> task) {
  const auto error = co_await test::error_of<orrery::CheckpointError>(std::move(task));
  co_return error.what();
}

struct Box {
  orrery::AnyRef held;
};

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
  CHECK_THAT(text, Contains("traders[5]: an event of type world::Leave is pending"));

  Checkpoint stranger("world");
  Box box{world.relays[0]};
  stranger.add_variable("box", box);
  text = co_await failure_of(stranger.save(directory));
  CHECK_THAT(text, Contains("box: it refers to an actor outside the checkpoint's arrays"));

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

/// Why it is refused, if it is.
Task<std::string> only_restored(fs::path directory) {
  World world = co_await World::make();
  try {
    co_await world.checkpoint().restore(directory);
  } catch (const orrery::CheckpointError& error) {
    co_return error.what();
  }
  co_return "";
}

/// Changes one byte, and all checksums to match, as a faulty writer would.
void miswrite(const fs::path& folder, const std::string& name, std::size_t at, char flips) {
  const auto manifest = orrery::detail::checkpoint::read_manifest(folder);
  std::string body = test::read_file(folder / "manifest");
  body.resize(body.size() - checksum_of("").size());
  if (name == "manifest") {
    body[at % body.size()] ^= flips;
  } else {
    std::string share = test::read_file(folder / name);
    share[at] ^= flips;
    std::ofstream(folder / name, std::ios::binary) << share;
    for (const auto& chunk : manifest.shards.at(name.back() - '0').chunks) {
      body.replace(body.find(chunk.checksum), chunk.checksum.size(),
                   checksum_of(share.substr(0, chunk.size)));
      share.erase(0, chunk.size);
    }
  }
  std::ofstream(folder / "manifest", std::ios::binary) << body << checksum_of(body);
}

}  // namespace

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
  CHECK_THAT(run(resumed, folder / "orrery-checkpoint-1/"), Contains("directory that holds"));
}

TEST_CASE("a later format is refused as such") {
  const test::ScratchFolder folder;
  fs::create_directory(folder / "orrery-checkpoint-1");
  const std::string content = "orrery checkpoint 3\nanything";
  folder.write("orrery-checkpoint-1/manifest", content + checksum_of(content));
  CHECK_THAT(run(resumed, folder.path()), Contains("format 3, which needs a later version"));
}

TEST_CASE("nonsense under right checksums is restored or refused, and never ends the job") {
  const fs::path fixture = test::in_source_tree("tests/checkpoints/format-1/world");
  int refused = 0;
  for (const std::string name : {"manifest", "share-0", "share-3"}) {
    const std::size_t size = fs::file_size(fixture / "orrery-checkpoint-1" / name);
    for (std::size_t at = 0; at < size; at += 3) {
      const test::ScratchFolder folder;
      fs::copy(fixture, folder.path(), fs::copy_options::recursive);
      miswrite(folder / "orrery-checkpoint-1", name, at, static_cast<char>(1U << (at % 8)));
      CAPTURE(name, at);
      const std::string refusal = run(only_restored, folder.path(), 2, Transport::emulated_switch);
      CHECK_THAT(refusal, !Contains("its checksum"));
      if (name != "manifest") CHECK_THAT(refusal, !Contains("checksum"));
      refused += refusal.empty() ? 0 : 1;
    }
  }
  CHECK(refused > 100);
}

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

}  // namespace world
