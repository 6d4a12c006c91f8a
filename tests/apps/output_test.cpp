#include <gif_lib.h>
#include <png.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include <orrery/io/image.hpp>
#include <orrery/io/npy.hpp>
#include <orrery/io/state_hash.hpp>

#include <orrery/io/line_plot.hpp>
#include "cli/summary.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

namespace fs = std::filesystem;
namespace io = orrery::io;
using Catch::Contains;

std::ptrdiff_t files_in(const test::ScratchFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

std::vector<std::uint8_t> decode_png(const fs::path& path, png_uint_32 format) {
  png_image image{.version = PNG_IMAGE_VERSION};
  REQUIRE(png_image_begin_read_from_file(&image, path.c_str()) != 0);
  image.format = format;
  std::vector<std::uint8_t> pixels(PNG_IMAGE_SIZE(image));
  REQUIRE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr) != 0);
  return pixels;
}

const io::Palette black_to_red = io::gradient(std::array{io::Rgb{}, io::Rgb{255, 0, 0}});

}  // namespace

TEST_CASE("an output file replaces the old one only when it is committed") {
  const test::ScratchFolder folder;
  const fs::path path = folder.write("result", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  {
    io::OutputFile abandoned(path);
    abandoned.write(std::string(100'000, 'x'));
  }
  io::check_writable(path);
  io::check_writable(folder / "other");
  CHECK(test::read_file(path) == "old");
  CHECK(files_in(folder) == 1);

  fs::create_symlink(path, folder / "link");
  io::write_file(folder / "link", "new");
  CHECK(test::read_file(path) == "new");
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(files_in(folder) == 2);
}

TEST_CASE("an output that cannot be written is refused by name and cause") {
  const test::ScratchFolder folder;
  CHECK_THROWS_WITH(io::check_writable(folder / "absent/file"),
                    Contains("absent/file: No such file"));
  CHECK_THROWS_WITH(io::check_writable(folder.path()), Contains("Is a directory"));
  CHECK_THROWS_WITH(io::write_file("/dev/full", "text"), Contains("/dev/full: No space left"));
}

TEST_CASE("a stream gets what was written to it, though nothing is committed") {
  const test::ScratchFolder folder;
  const fs::path path = folder.write("log", "earlier, ");
  std::FILE* const stream = std::fopen(path.c_str(), "a");
  io::OutputFile("/dev/fd/" + std::to_string(fileno(stream))).write("later");
  std::fclose(stream);
  CHECK(test::read_file(path) == "earlier, later");
}

TEST_CASE("a PNG written in pieces decodes to its pixels") {
  const test::ScratchFolder folder;
  const std::vector<std::uint8_t> levels{0, 1, 2, 100, 200, 255};
  io::PngWriter grey(folder / "grey.png", 2, 3);
  grey.write_rows(std::span(levels).first(2));
  CHECK_THROWS_WITH(grey.commit(), Contains("1 rows for a height of 3"));
  CHECK_THROWS_WITH(grey.write_rows(std::span(levels).first(3)), Contains("whole rows"));
  grey.write_rows(std::span(levels).last(4));
  grey.commit();
  CHECK(decode_png(folder / "grey.png", PNG_FORMAT_GRAY) == levels);

  io::PngWriter red(folder / "red.png", 2, 1, black_to_red);
  red.write_rows(std::span(levels).last(2));
  red.commit();
  CHECK(decode_png(folder / "red.png", PNG_FORMAT_RGB) ==
        std::vector<std::uint8_t>{200, 0, 0, 255, 0, 0});
}

TEST_CASE("a GIF decodes to its frames") {
  const test::ScratchFolder folder;
  std::vector<std::uint8_t> levels(3 * 4 * 5);
  std::iota(levels.begin(), levels.end(), 150);
  io::GifWriter writer(folder / "a.gif", 4, 5, black_to_red, std::chrono::milliseconds(70));
  CHECK_THROWS(writer.commit());
  writer.write_rows(levels);
  writer.commit();

  GifFileType* const gif = DGifOpenFileName((folder / "a.gif").c_str(), nullptr);
  REQUIRE(gif != nullptr);
  REQUIRE(DGifSlurp(gif) == GIF_OK);
  REQUIRE(gif->ImageCount == 3);
  CHECK(std::memcmp(gif->SavedImages[2].RasterBits, &levels[40], 20) == 0);
  CHECK(gif->SColorMap->Colors[150].Red == 150);
  GraphicsControlBlock control{};
  DGifSavedExtensionToGCB(gif, 1, &control);
  CHECK(control.DelayTime == 7);
  DGifCloseFile(gif, nullptr);
}

TEST_CASE("an .npy file has NumPy's header and then the elements") {
  const test::ScratchFolder folder;
  io::NpyWriter<std::int16_t> writer(folder / "a.npy", {2, 1});
  const std::array<std::int16_t, 1> element{0x4142};
  writer.write(element);
  CHECK_THROWS_WITH(writer.commit(), Contains("fewer elements"));
  writer.write(element);
  CHECK_THROWS_WITH(writer.write(element), Contains("more elements"));
  writer.commit();

  std::string header("\x93NUMPY\x01\x00\x76\x00", 10);
  header += "{'descr': '<i2', 'fortran_order': False, 'shape': (2,1,)}";
  header.resize(127, ' ');
  CHECK(test::read_file(folder / "a.npy") == header + "\nBABA");
}

TEST_CASE("the state hash is XXH3 however the bytes are cut") {
  io::StateHash hash;
  CHECK(hash.text() == "2d06800538d394c2");
  for (const std::string_view piece : {"a", "", "bc"}) hash.add(std::as_bytes(std::span(piece)));
  CHECK(hash.text() == "78af5f94892f3950");
}

TEST_CASE("a line plot places its points and keeps text as text") {
  const std::string svg = orrery::io::to_svg(
      {.title = "a < b & c",
       .x = {"bytes", true},
       .curves = {{"</svg>", {{1, 0}, {10, 4}, {0, 1}, {100, 8}, {1000, std::nan("")}}}}});
  CHECK_THAT(svg, Contains("a &lt; b &amp; c") && Contains("&lt;/svg&gt;") && !Contains("nan"));
  CHECK_THAT(svg, Contains(R"(d="M80.0 408.0h0L266.7 228.0M453.3 48.0h0")"));
  CHECK_THAT(orrery::io::to_svg({.x = {"bytes", true}, .curves = {{"", {{1e3, 0}, {1e7, 1}}}}}),
             Contains(">10000<") && Contains(">1e7<"));
  CHECK_THAT(orrery::io::to_svg({}), !Contains("nan") && !Contains("inf"));
}

TEST_CASE("a summary prints as JSON and as text") {
  std::vector<cli::Summary> rows(2);
  rows[0].add("name", "a\"b").add("cost", 0.5);
  rows[1].add("name", "\xff").add("cost", cli::Value());
  cli::Summary summary;
  summary.add("new_cases", std::vector{1, 8}).add("done", true).add("rows", rows);
  CHECK(summary.json() ==
        R"({"new_cases":[1,8],"done":true,"rows":[{"name":"a\"b","cost":0.5},{"name":")"
        "\ufffd\",\"cost\":null}]}\n");
  CHECK_THAT(
      summary.text(),
      Catch::StartsWith("new cases  1 8\ndone       yes\nrows\n  name  cost\n  a\"b   0.5\n"));
}
