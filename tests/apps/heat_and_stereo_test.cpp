#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include <orrery/io/image_reader.hpp>
#include <orrery/random.hpp>

#include "program.hpp"
#include "support/gzip.hpp"

namespace {

using Catch::Contains;
using std::filesystem::path;

const std::vector<std::string> ways_to_run{
    "--tile 1 --sync async --nodes 3", "--tile 1 --sync global --nodes 2 --transport shm",
    "--tile 5x2 --sync local --nodes 5 --transport switch --shuffle 4", "--sync global --nodes 5",
    "--sync async --nodes 2 --workers 2"};

std::vector<int> levels_in(const path& file) {
  orrery::io::ImageReader image(file);
  std::vector<double> greys(std::size_t{1} * image.width() * image.height());
  image.read(greys);
  std::vector<int> levels(greys.size());
  std::ranges::transform(greys, levels.begin(),
                         [](double grey) { return std::lround(255 * grey); });
  return levels;
}

/// Random texture, of which the view starts `shift` pixels in.
std::string texture(int width, int height, int shift, double exposure = 1) {
  std::string text = fmt::format("P5 {} {} 255\n", width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const auto grey = static_cast<std::uint8_t>(orrery::Random(5, x + shift, y)());
      text += static_cast<char>(std::lround(std::min(255.0, exposure * grey)));
    }
  }
  return text;
}

std::string refusal_of(const std::string& line, const std::vector<std::string>& more = {}) {
  const test::Outcome outcome = test::orrery(line, more);
  CHECK(outcome.status == 2);
  return outcome.err;
}

}  // namespace

TEST_CASE("heat decays as the continuous equation says, in two and three dimensions") {
  const auto [size, sides, rate] = GENERATE(table<std::string, std::vector<int>, double>(
      {{"700x90", {700, 90}, 0.2}, {"60x50x40", {60, 50, 40}, 0.125}}));
  constexpr int steps = 300;
  double expected = 1;
  for (const int side : sides) {
    const double wave_number = std::numbers::pi / (side + 1);
    expected *= 2 / wave_number * std::exp(-rate * wave_number * wave_number * steps);
  }
  const nlohmann::json result =
      test::orrery_json(fmt::format("heat --size {} --steps {} --nodes 2", size, steps));
  CHECK(result.at("total_heat").get<double>() == Approx(expected).epsilon(0.002));
  CHECK(result.at("max_error") < 1e-13);
}

TEST_CASE("heat has one hash for any tile, mode, node count and transport") {
  const std::string line = fmt::format("heat --size {} --steps 21 ", GENERATE("19x11", "9x4x5"));
  const nlohmann::json expected = test::orrery_json(line);
  for (const std::string& options : ways_to_run) {
    INFO(options);
    const nlohmann::json result = test::orrery_json(line + options);
    CHECK(result.at("state_hash") == expected.at("state_hash"));
    CHECK(result.at("total_heat") == expected.at("total_heat"));
  }
}

TEST_CASE("heat goes on from its own output as if it had never stopped") {
  const std::string size = GENERATE("19x11", "9x4x5");
  const test::ScratchFolder folder;
  const path half = folder / GENERATE("half.npy", "half.vti");
  test::orrery_json("heat --steps 8 --size " + size, {"--out", half});
  const nlohmann::json unbroken = test::orrery_json("heat --steps 21 --size " + size);
  for (const path& file : {half, folder.write("half.gz", test::gzipped(test::read_file(half)))}) {
    const nlohmann::json result = test::orrery_json("heat --steps 13 --nodes 3", {"--from", file});
    CHECK(result.at("size") == size);
    CHECK(result.at("state_hash") == unbroken.at("state_hash"));
  }
}

TEST_CASE("heat starts from the array of a .vti that is named") {
  const std::vector<std::string> from{"--from",
                                      test::in_source_tree("tests/io/samples/pyvista.vti")};
  const nlohmann::json rock = test::orrery_json("heat --steps 0 --array rock", from);
  CHECK(rock.at("size") == "3x2");
  CHECK(rock.at("total_heat") == -3);
  CHECK_THAT(refusal_of("heat --steps 0", from),
             Contains("--array") && Contains("heat flux, wind, rock"));
  CHECK_THAT(refusal_of("heat --steps 0 --array wind", from), Contains("3 components"));
  CHECK_THAT(refusal_of("heat --steps 0 --array rock --size 9x9", from),
             Contains("lattice is 9x9"));
  CHECK_THAT(refusal_of("heat --steps 0"), Contains("--size is required"));
}

TEST_CASE("stereo leaves at most 2.7% of Tsukuba's pixels wrong") {
  const auto [left, right, exposure] = GENERATE(
      table<std::string, std::string, double>({{"stereo/left.pgm", "stereo/right.pgm", 1},
                                               {"stereo/left.pgm", "stereo/right.pgm", 0.8},
                                               {"stereo/imL.png", "stereo/imR.png", 1}}));
  const test::ScratchFolder folder;
  std::string exposed = "P5 384 288 255\n";
  for (const int level : levels_in(test::shared_data(right))) {
    exposed += static_cast<char>(std::lround(std::min(255.0, exposure * level)));
  }
  const nlohmann::json result = test::orrery_json(
      "stereo --labels 16 --steps 100 --scale 16 --nodes 2",
      {test::shared_data(left),
       exposure == 1 ? test::shared_data(right) : folder.write("right.pgm", exposed), "--out",
       folder / "depth.pgm"});
  CHECK(result.at("proxel_messages") == 100 * ((4 * 288 * 384) - (2 * 288) - (2 * 384)));

  const std::vector<int> found = levels_in(folder / "depth.pgm");
  const std::vector<int> truth = levels_in(test::shared_data("stereo/truth.pgm"));
  const std::vector<int> scored = levels_in(test::shared_data("stereo/scored.pgm"));
  REQUIRE(found.size() == truth.size());
  double wrong = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (scored[i] == 255 && std::abs(found[i] - truth[i]) > 16) ++wrong;
  }
  CHECK(wrong / static_cast<double>(std::ranges::count(scored, 255)) <= 0.027);
}

TEST_CASE("stereo finds a plain shift, with one hash for any tile, mode and transport") {
  const test::ScratchFolder folder;
  const std::vector<std::string> files{folder.write("left.pgm", texture(30, 6, 0)),
                                       folder.write("right.pgm", texture(30, 6, 3)), "--out",
                                       folder / "depth.png"};
  const std::string line =
      fmt::format("stereo --labels {} --steps 25 --scale 2 ", GENERATE(5, 17, 33, 65));
  const nlohmann::json expected = test::orrery_json(line, files);
  CHECK(levels_in(folder / "depth.png") == std::vector<int>(180, 6));
  for (const std::string& options : ways_to_run) {
    INFO(options);
    const nlohmann::json result = test::orrery_json(line + options, files);
    CHECK(result.at("state_hash") == expected.at("state_hash"));
    CHECK(result.at("proxel_messages") == 25 * ((4 * 6 * 30) - (2 * 6) - (2 * 30)));
  }
}

TEST_CASE("stereo finds a shift between views of unequal exposure") {
  const auto [left, right] =
      GENERATE(table<double, double>({{1, 0.8}, {0.8, 1}, {1, 1.2}, {0.4, 1}}));
  const test::ScratchFolder folder;
  const nlohmann::json result =
      test::orrery_json("stereo --labels 9 --steps 40",
                        {folder.write("left.pgm", texture(50, 20, 0, left)),
                         folder.write("right.pgm.gz", test::gzipped(texture(50, 20, 5, right))),
                         "--out", folder / "depth.pgm"});
  CHECK(result.at("exposure_ratio").get<double>() == Approx(right / left).epsilon(0.04));
  CHECK(levels_in(folder / "depth.pgm") == std::vector<int>(1000, 5));
}

TEST_CASE("stereo names swapped views and too few labels") {
  const test::ScratchFolder folder;
  const std::string left = folder.write("left.pgm", texture(60, 20, 0));
  const std::string right = folder.write("right.pgm", texture(60, 20, 6, 0.8));
  const std::string out = folder / "depth.pgm";
  CHECK_THAT(refusal_of("stereo --labels 8 --steps 5", {right, left, "--out", out}),
             Contains("swapped") && Contains("give " + left + " first"));
  CHECK_THAT(refusal_of("stereo --labels 6 --steps 5", {left, right, "--out", out}),
             Contains("--labels 6 is too few") && Contains("give --labels 7"));
  CHECK(!exists(folder / "depth.pgm"));
  CHECK(test::orrery("stereo --labels 7 --steps 5", {left, right, "--out", out}).err.empty());
  test::orrery_json("stereo --labels 6 --steps 5 --any-range", {left, right, "--out", out});
}

TEST_CASE("heat and stereo refuse bad input") {
  CHECK_THAT(refusal_of("heat --size 64 --steps 1"), Contains("expected WxH or WxHxD"));
  CHECK_THAT(refusal_of("heat --size 8x8 --steps 1 --tile 0"), Contains("--tile"));
  CHECK_THAT(refusal_of("heat --size 9999999x9999999 --steps 1"), Contains("GB on this host"));
  CHECK_THAT(refusal_of("heat --size 65536x65536 --steps 1 --tile 1"),
             Contains("in 4294967296 tiles needs"));

  const test::ScratchFolder folder;
  const std::string left = folder.write("left.pgm", texture(8, 4, 0));
  const auto stereo = [&](const std::string& options, const path& right) {
    return refusal_of("stereo --labels 16 --steps 1 " + options,
                      {left, right, "--out", folder / "depth.pgm"});
  };
  CHECK_THAT(stereo("", folder.write("right.pgm", texture(8, 5, 0))), Contains("right.pgm is 8x5"));
  CHECK_THAT(stereo("", folder / "absent.pgm"), Contains("absent.pgm: No such file"));
  CHECK_THAT(stereo("--scale 18", left), Contains("brighter than 255"));
  CHECK(!exists(folder / "depth.pgm"));
  CHECK_THAT(refusal_of("stereo --labels 2 --steps 1", {left, left, "--out", left}),
             Contains("would be overwritten"));
}
