#include <fmt/format.h>

#include <orrery/io/image_reader.hpp>
#include <orrery/random.hpp>

#include "program.hpp"
#include "support/gzip.hpp"

namespace {

using Catch::Contains;
using std::filesystem::path;

path sample(const std::string& name) { return test::shared_data("life/" + name); }

nlohmann::json life(const path& file, int steps, const std::string& options = "") {
  return test::orrery_json(fmt::format("life --steps {} {}", steps, options), {file});
}

/// The runs of an RLE file, which say where the cells are within their bounding box.
std::string runs_in(const path& file) {
  std::string text = test::read_file(file);
  text.erase(0, text.find('\n', text.find("x = ")));
  std::erase(text, '\n');
  return text;
}

void check_against_golly(const path& file, int steps, const std::string& options = "") {
  INFO(file << ' ' << options);
  const test::ScratchFolder folder;
  const test::Outcome golly = test::run(
      {"bgolly", "-q", "-q", "-m", std::to_string(steps), "-o", folder / "golly.rle", file});
  REQUIRE(golly.status == 0);
  test::orrery_json(fmt::format("life --steps {} {}", steps, options),
                    {file, "--out", folder / "ours.rle"});
  CHECK(runs_in(folder / "ours.rle") == runs_in(folder / "golly.rle"));
}

std::string soup(int width, int height, const std::string& rule) {
  orrery::Random random(width, height);
  std::string text = fmt::format("x = {}, y = {}, rule = {}\n", width, height, rule);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) text += random.chance(0.4) ? 'o' : 'b';
    text += y + 1 < height ? "$\n" : "!\n";
  }
  return text;
}

nlohmann::json life_of(const std::string& text, int steps, const std::string& options = "") {
  INFO(text);
  return life(test::ScratchFolder().write("pattern", text), steps, options);
}

std::string refusal_of(const std::string& text, const std::string& options = "") {
  const test::Outcome outcome =
      test::orrery("life --steps 1 " + options, {test::ScratchFolder().write("bad.rle", text)});
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  return outcome.err;
}

}  // namespace

TEST_CASE("Life's famous patterns have their known populations") {
  const auto [name, steps, population] =
      GENERATE(table<std::string, int, int>({{"rpentomino.rle", 1103, 116},
                                             {"rpentomino.cells", 1103, 116},
                                             {"acorn.rle", 5206, 633},
                                             {"diehard.rle", 129, 2},
                                             {"diehard.rle", 130, 0},
                                             {"gosperglidergun.rle", 0, 36},
                                             {"gosperglidergun.rle", 30, 41},
                                             {"gosperglidergun.cells", 30, 41},
                                             {"gosperglidergun_106.lif", 30, 41},
                                             {"replicator.rle", 12, 24},
                                             {"empty.rle", 9, 0}}));
  INFO(name);
  CHECK(life(sample(name), steps, "--nodes 2").at("population") == population);
}

TEST_CASE("Life's oscillators have their periods") {
  const auto [name, period] =
      GENERATE(table<std::string, int>({{"35p52.rle", 52}, {"104p25.rle", 25}}));
  const nlohmann::json start = life(sample(name), 0).at("state_hash");
  CHECK(life(sample(name), period).at("state_hash") == start);
  CHECK(life(sample(name), period - 1).at("state_hash") != start);
}

TEST_CASE("Life's sample files evolve as in Golly, cell for cell") {
  for (const char* name :
       {"torus.rle", "tannersp46_gun.rle", "rabbits_105.lif", "max.rle", "replicator.rle"}) {
    check_against_golly(sample(name), 700, "--nodes 3");
  }
}

TEST_CASE("Life's sample files with more than two states are run, or refused by their rules") {
  test::check_refusal("life --steps 1", {sample("Sawfish.rle")}, 2, "'3458/37/4'");
  const path glider = sample("lifehistory-torus.rle");
  CHECK(life(glider, 4 * 31 * 20).at("state_hash") == life(glider, 0).at("state_hash"));
}

TEST_CASE("Life runs a pattern of millions of cells, and one that is a million wide") {
  std::string blocks;
  for (int block = 0; block < 1000; ++block) blocks += "2o2b";
  std::string field;
  for (int row = 0; row < 500; ++row) field += fmt::format("{0}$\n{0}3$\n", blocks);
  CHECK(life(test::ScratchFolder().write("field", field + '!'), 2).at("population") == 2'000'000);
  CHECK(life_of("3o1000000b3o50$3o!", 2).at("population") == 9);
}

TEST_CASE("Life's soups evolve as in Golly, under any rule and on any board") {
  const test::ScratchFolder folder;
  for (const char* rule :
       {"B3/S23", "B36/S23", "B3678/S34678", "B1357/S02468", "B2/S", "B45/S01578"}) {
    for (const char* board : {"", ":T70,40", ":T641,35", ":P128,41", ":P601,30"}) {
      check_against_golly(folder.write("soup.rle", soup(69, 30, std::string(rule) + board)), 330,
                          "--nodes 2");
    }
  }
}

TEST_CASE("Life has one hash for any tile, mode, node count and transport") {
  const test::ScratchFolder folder;
  const path file = folder.write("soup.rle", soup(12, 9, GENERATE("B3/S23", "B3/S23:T13,10")));
  const nlohmann::json expected = life(file, 14);
  REQUIRE(expected.at("population") > 0);
  for (const char* options :
       {"--tile 1 --sync async --nodes 3", "--tile 1 --sync global --nodes 2 --transport shm",
        "--tile 5x2 --nodes 5 --transport switch --shuffle 4", "--tile 100 --nodes 3",
        "--sync global --nodes 5"}) {
    INFO(options);
    CHECK(life(file, 14, options).at("state_hash") == expected.at("state_hash"));
  }
}

TEST_CASE("Life on a board goes on from its own output, and draws it") {
  const test::ScratchFolder folder;
  const path start = folder.write("soup.rle", soup(20, 20, "23/36"));
  const std::string board = "--size 51x40 --boundary periodic";
  test::orrery_json("life --steps 60 " + board, {start, "--out", folder / "half.rle"});
  const nlohmann::json end =
      test::orrery_json("life --steps 40", {folder / "half.rle", "--picture", folder / "end.png"});
  CHECK(end.at("state_hash") == life(start, 100, board).at("state_hash"));

  orrery::io::ImageReader picture(folder / "end.png");
  REQUIRE(picture.width() == 51 * 12);
  std::vector<double> greys(std::size_t{51} * 12 * 40 * 12);
  picture.read(greys);
  CHECK(end.at("population") ==
        std::ranges::count_if(greys, [](double grey) { return grey > 0.5; }) / 144);
}

TEST_CASE("Life goes on from its own output as if it had never stopped") {
  const std::string flags =
      GENERATE("", "--size 30x26", "--size 17x15 --boundary periodic", "--rule B36/S23:P21,22");
  INFO(flags);
  const test::ScratchFolder folder;
  const path start = folder.write("start.rle", "#CXRLE Pos=-7,1\n" + soup(9, 6, "B3/S23"));
  test::orrery_json("life --steps 25 " + flags, {start, "--out", folder / "half.rle"});
  const nlohmann::json unbroken = life(start, 45, flags);
  REQUIRE(unbroken.at("population") > 0);
  CHECK(life(folder / "half.rle", 20, flags).at("state_hash") == unbroken.at("state_hash"));
  CHECK(life(folder / "half.rle", 20).at("state_hash") == unbroken.at("state_hash"));
}

TEST_CASE("Life keeps a pattern where its file puts it, in any format") {
  // The glider meets the bottom edge, where a centred one would meet the corner.
  const test::ScratchFolder folder;
  const path stated =
      folder.write("a.rle", "#CXRLE Pos=-4,0\nx = 3, y = 3, rule = B3/S23:P10,9\nbo$2bo$3o!\n");
  check_against_golly(stated, 12, "--size 10x9");
  const nlohmann::json expected = life(stated, 12).at("state_hash");
  const std::string centred = "--size 12x9 --centre";
  CHECK(life(stated, 0, centred).at("state_hash") != life(stated, 0).at("state_hash"));
  test::orrery_json("life --steps 8 " + centred, {stated, "--out", folder / "half.rle"});
  CHECK(life(folder / "half.rle", 4, centred).at("state_hash") ==
        life(stated, 12, centred).at("state_hash"));
  for (const char* text :
       {"#CXRLE Pos=-4,0 Gen=7\nx = 3, y = 3\nbo$2bo$3o!", "#R -4 0\nx = 3, y = 3\nbo$2bo$3o!",
        "x = 10, y = 9\n4$2bo$3bo$b3o!", "#Life 1.05\n#P -4 0\n.*\n..*\n***\n",
        "#Life 1.06\n-3 0\n-2 1\n-4 2\n-3 2\n-2 2\n",
        "!Board\n\n..........\n.\n.\n.\n..O\n...O\n.OOO\n.\n.\n\n"}) {
    CHECK(life_of(text, 12, "--size 10x9").at("state_hash") == expected);
  }
}

TEST_CASE("Life takes the odd states of LifeHistory as alive") {
  CHECK(life_of("x = 4, y = 3, rule = LifeHistory\nBE2D$2.CB$A2C!", 5).at("state_hash") ==
        life_of("x = 4, y = 3\nbo$2bo$3o!", 5).at("state_hash"));
  CHECK(life_of("x = 1, y = 1, rule = B36/S23History:T9,9\nC!", 0).at("rule") == "B36/S23");
}

TEST_CASE("Life reads a glider however it is written") {
  const nlohmann::json expected = life_of("x = 3, y = 3, rule = B3/S23\nbo$2bo$3o!\n", 8);
  for (const char* text :
       {"x=3,y=3,rule=b3s23\r\nbob$bbo$ooo!",
        "\xef\xbb\xbf#N Glider\rx = 3, y = 3, rule = S23/B3\rbo$2bo$3\ro!",
        "#r 23/3\n\nX = 3, Y = 3\n  bo$ 2bo$\n#C here\n3o! and a remark\n3o!", "bo$2bo$3o!",
        "x = 0, y = 0, rule = Life\n.A$2.x$3o!", "!Name: Glider\n.O\n..O  \nOOO",
        ".*.\n..*\n***\n\n", "#Life 1.05\n#N\n#P 4 -1\n.*\n#P 4 0\n..*\n***\n",
        "#C Glider\n#P 4 1\n***\n#P 4 -1\n.*\n..*\n",
        "#Life 1.06\n0 -1\n1 0\n-1 1\n0\t1\n1 1\n1 1\n"}) {
    CHECK(life_of(text, 8, "--centre").at("state_hash") == expected.at("state_hash"));
  }
  CHECK(life_of(test::gzipped("bo$2bo$3o!"), 8).at("state_hash") == expected.at("state_hash"));
  CHECK(life_of("o3$o!", 0).at("state_hash") == life_of("O\n\n\nO\n", 0).at("state_hash"));
  CHECK(life_of("o$$$o!", 0).at("state_hash") == life_of("O\n\n\nO\n", 0).at("state_hash"));
}

TEST_CASE("Life refuses what it cannot run, by name") {
  CHECK_THAT(refusal_of("#C\nx = 1, y = 1, rule = 3458/37/4\no!"),
             Contains("bad.rle:2") && Contains("'3458/37/4'"));
  CHECK_THAT(refusal_of("x = 2, y = 1, rule = LifeHistory\nAF!"), Contains("boundary cells"));
  CHECK_THAT(refusal_of("x = 3, y = 3\nbo$2bo$\n"), Contains("bad.rle:2: the file is cut off"));
  CHECK_THAT(refusal_of("x = 3, y = 3\n"), Contains("cut off"));
  CHECK_THAT(refusal_of("x = 8, y = 8\n3o!", "--boundary periodic"), Contains("give a --size"));
  CHECK_THAT(refusal_of("#Life 1.06\n4 0\n", "--size 8x8"), Contains("or --centre"));
  CHECK_THAT(refusal_of("x = 1, y = 1, rule = B2-a/S12\no!"), Contains("'B2-a/S12'"));
  CHECK_THAT(refusal_of("x = 1, y = 1, rule = B2/S34H\no!"), Contains("'B2/S34H'"));
  CHECK_THAT(refusal_of("x = 1, y = 1, rule = B3/S23:K9*,9\no!"), Contains("':K9*,9'"));
  CHECK_THAT(refusal_of("x = 1, y = 1, rule = B03/S23\no!"), Contains("give a --size"));
  CHECK_THAT(refusal_of("x = 2, y = 1\n\noC!"), Contains("bad.rle:3") && Contains("'C'"));
  CHECK_THAT(refusal_of("[M2] (golly 3.3)\n"), Contains("macrocell"));
  CHECK_THAT(refusal_of("#Life 1.06\n1 2.5\n"), Contains("'1 2.5'"));
  CHECK_THAT(refusal_of("0 0\n1 0\n"), Contains("bad.rle:1: expected a pattern"));
  CHECK_THAT(refusal_of("99999999999o!"), Contains("from the origin"));
  CHECK_THAT(refusal_of("o9999999$9999999bo!"), Contains("too large"));
  CHECK_THAT(refusal_of("9o!", "--size 8x8"), Contains("give a larger --size"));
  CHECK_THAT(refusal_of(""), Contains("empty"));
}
