// Saving and resuming, and the format.

#include <fmt/format.h>

#include <fstream>
#include <numeric>

#include "actors/checkpoint_world.hpp"
#include "support/files.hpp"
#include "support/runtimes.hpp"

namespace world {
namespace {

namespace fs = std::filesystem;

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
  const std::uint64_t words = co_await heavies.reduce(total, std::plus<>());
  const std::string cells = co_await block.state_hash();
  co_return fmt::format("{} {}", words, cells);
}

}  // namespace

TEST_CASE("a checkpoint of 4 nodes resumes on every network and node count", "[everywhere]") {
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

TEST_CASE("every network and node count saves a checkpoint, in place of the last", "[everywhere]") {
  const test::ScratchFolder folder;
  const std::string end = expected();
  test::with_every_network([&](const orrery::Options& options) {
    CHECK(orrery::Runtime(options).run([&] { return saving(folder / "new/place"); }) == end);
    CHECK(run(resumed, folder / "new/place", 3, Transport::emulated_switch) == end);
    CHECK(names_in(folder / "new/place").size() == 1);
  });
}

TEST_CASE("elements and tiles larger than a chunk are restored") {
  const test::ScratchFolder folder;
  const std::string saved = run(large, folder.path(), 1);
  CHECK(run(large, folder.path(), 3, Transport::shm) == saved);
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
    for (const char byte : encoder.bytes()) text += fmt::format("{:02x}", byte & 0xff);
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

TEST_CASE("a value is passed over, however deeply it is nested") {
  constexpr std::size_t depth = 1'000'000;
  std::string value;
  for (std::size_t i = 0; i < depth; ++i) value += "\x82\x9f";
  for (std::size_t i = 0; i < depth; ++i) value += "\xff\x01";
  const std::string longer = value + "\x02";
  CHECK(orrery::detail::checkpoint::Decoder(longer).skip().size() == value.size());
  value.pop_back();
  CHECK_THROWS_WITH(orrery::detail::checkpoint::Decoder(value).skip(), "a value is cut short");
}

}  // namespace world
