#include <orrery/io/image.hpp>
#include <orrery/io/image_reader.hpp>
#include <orrery/io/input_error.hpp>

#include <random>

#include "support/catch.hpp"
#include "support/gzip.hpp"

namespace {

using namespace orrery;
using namespace std::string_literals;
using Catch::Contains;
using std::filesystem::path;

std::vector<double> greys_in(const path& file) {
  io::ImageReader image(file);
  std::vector<double> greys(std::size_t{1} * image.width() * image.height());
  image.read(greys);
  return greys;
}

/// It is larger than what a file reads or writes at once.
template <class Writer>
void draw_noise(const path& file) {
  constexpr int side = 400;
  std::vector<std::uint8_t> levels(std::size_t{side} * side);
  std::minstd_rand random;
  for (std::uint8_t& level : levels) level = static_cast<std::uint8_t>(random());
  const std::array<io::Rgb, 2> stops{io::Rgb{0, 0, 0}, io::Rgb{255, 255, 255}};
  Writer writer(file, side, side, io::gradient(stops));
  writer.write_rows(levels);
  writer.commit();
}

}  // namespace

TEMPLATE_TEST_CASE("a picture may be gzipped, and a file's failure comes through its codec", "",
                   io::PngWriter, io::GifWriter) {
  const test::ScratchFolder folder;
  draw_noise<TestType>(folder / "noise");
  std::string packed = test::gzipped(test::read_file(folder / "noise"));
  CHECK((greys_in(folder.write("whole.gz", packed)) == greys_in(folder / "noise")));
  CHECK_THROWS_WITH(greys_in(folder.write("cut.gz", packed.substr(0, 100'000))),
                    Contains("cut.gz: the gzipped file ends too soon"));
  ++packed[packed.size() - 6];  // In the checksum.
  CHECK_THROWS_AS(greys_in(folder.write("bad.gz", packed)), io::InputError);
  CHECK_THROWS_AS(draw_noise<TestType>("/dev/full"), std::system_error);
}

TEST_CASE("a PGM is read in all its forms, gzipped or not") {
  const test::ScratchFolder folder;
  const bool is_gzipped = GENERATE(false, true);
  const auto greys = [&](const std::string& content) {
    return greys_in(folder.write("a.pgm", is_gzipped ? test::gzipped(content) : content));
  };
  const std::vector<double> expected{0.1, 0.32, 1};
  CHECK(greys("P5 3 1 100\n\n d") == expected);  // The first two pixels look like white space.
  CHECK(greys("P5\r3 1\r100\r\n d") == expected);
  CHECK(greys("P5\r\n3 1\r\n100\r\n\n d") == expected);
  CHECK(greys("P5# 1 2\n3 # 4\r1\n#\n100\n\n d") == expected);
  CHECK(greys("P5 3 1 1000\n\x00\x64\x01\x40\x03\xe8"s) == expected);
  CHECK(greys("P2 3 1 50\n5 16 # last\n50") == expected);
  CHECK(greys("P3 2 1 10\n9 0 0 1 2 9\n") == std::vector{0.3, 0.4});

  CHECK_THROWS_WITH(greys("P5 3 1 100\n\n "), Contains("a.pgm: the file ends too soon"));
  CHECK_THROWS_WITH(greys("P5\r\n3 1\r\n100\r\n\r\n d"), Contains("saved as text"));
  CHECK_THROWS_WITH(greys("P2 1 1 50\n51"), Contains("51 is above 50"));
  CHECK_THROWS_WITH(greys("P2 2 1 50\n5 1.5"), Contains("expected a pixel of row 1"));
  CHECK_THROWS_WITH(greys("P2 2 1 50\n5 1 4\n"), Contains("more pixels than the header's 2x1"));
  CHECK_THROWS_WITH(greys("P5 0 1 255\n"), Contains("cannot be 0x1"));
  CHECK_THROWS_WITH(greys("P4 8 1\n\1"), Contains("only PGM and PPM"));
  CHECK_THROWS_WITH(greys("\xff\xd8\xff"), Contains("not a PNG"));
  CHECK_THROWS_WITH(greys("\x89PNG\r\n\x1a\n"), Contains("a.pgm: the file ends too soon"));
}
