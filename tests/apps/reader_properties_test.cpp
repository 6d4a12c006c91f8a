// Random content, saved in a random one of the ways that people save it, is read as it was.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <png.h>

#include <orrery/io/image_reader.hpp>

#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "cli/epidemic/network_file.hpp"
#include "cli/life/pattern_file.hpp"
#include "cli/nbody/read_bodies.hpp"
#include "support/files.hpp"
#include "support/properties.hpp"

namespace {

using test::from_to;
using test::require_always;
using Words = std::vector<std::string>;

bool maybe() { return from_to(0, 1) == 1; }
std::string one_of(const Words& words) { return *rc::gen::elementOf(words); }

std::uint64_t any_word() {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
}

std::filesystem::path file_of(const std::string& content) {
  static const test::ScratchFolder folder;
  RC_LOG() << content << '\n';
  return folder.write("file", content);
}

std::string text_of(const Words& lines) {
  const std::string end = one_of({"\n", "\r\n", "\r"});
  return fmt::format("{}{}{}", one_of({"", "\xef\xbb\xbf"}), fmt::join(lines, end),
                     one_of({"", end, end + end}));
}

std::string table_of(const std::vector<Words>& rows, const std::string& separator) {
  const std::string quote = one_of({"", "", "\""});
  const std::string between = quote + separator + quote;
  Words lines(from_to(0, 1),
              one_of({"# Made on Monday", "% run 7", "Results of the second trial"}));
  for (const Words& row : rows) {
    lines.push_back(fmt::format("{0}{1}{0}", quote, fmt::join(row, between)));
    if (from_to(0, 5) == 0) lines.push_back(one_of({"", "  ", "# a remark, of 2 parts"}));
  }
  return text_of(lines);
}

double any_number() {
  const auto bits = std::bit_cast<double>(any_word());
  return *rc::gen::element<double>(std::isfinite(bits) ? bits : 0, from_to(-9, 9),
                                   from_to(-99'999, 99'999) / 1000.0);
}

std::string spelling_of(double number, char decimal_mark) {
  std::string text = one_of({fmt::format("{}", number), fmt::format("{:.17g}", number),
                             fmt::format("{:+.16E}", number), fmt::format("{:.18e}", number)});
  if (maybe()) std::ranges::replace(text, 'E', 'D');
  std::ranges::replace(text, '.', decimal_mark);
  return text;
}

using Cells = std::set<std::pair<int, int>>;  // Rows and columns.

/// They touch the top and the left. Some rows and columns are far apart.
Cells any_cells() {
  const int stride = *rc::gen::element(1, 1, 3, 51);
  Cells cells{{0, from_to(0, 5)}, {from_to(0, 5), 0}};
  for (int left = from_to(0, 8); left > 0; --left) {
    const int row = stride * from_to(0, 4);
    const int first = stride * from_to(0, 4);
    for (int column = first + from_to(0, 70); column >= first; --column) cells.emplace(row, column);
  }
  return cells;
}

Cells cells_of(const life::Pattern& pattern) {
  const orrery::Box box = pattern.box();
  Cells cells;
  for (int y = box.begin.y; y < box.end.y; ++y) {
    for (int x = box.begin.x; x < box.end.x; ++x) {
      if ((pattern.word_at(x, y) & 1U) != 0) cells.emplace(y - box.begin.y, x - box.begin.x);
    }
  }
  return cells;
}

Words picture_of(const Cells& cells, char alive) {
  Words rows(cells.rbegin()->first + 1, ".");
  for (const auto& [row, column] : cells) {
    rows[row].resize(column + 1, '.');
    rows[row][column] = alive;
  }
  return rows;
}

/// Lines end anywhere, even within a count.
Words rle_of(const Cells& cells) {
  std::string letters;
  std::pair at(0, 0);
  for (const auto& [row, column] : cells) {
    if (row > at.first) at.second = 0;
    letters += std::string(row - at.first, '$') + std::string(column - at.second, 'b') + 'o';
    at = {row, column + 1};
  }
  std::string runs;
  for (std::size_t start = 0, count = 0; start < letters.size(); start += count) {
    count = std::min(letters.find_first_not_of(letters[start], start), letters.size()) - start;
    if (maybe()) count = from_to(1, static_cast<int>(count));
    runs += (count > 1 ? std::to_string(count) : "") + letters[start];
  }
  Words lines{"#C A soup", one_of({"x = 0, y = 0", "x=300,y=300,rule=b3/s23"})};
  const std::size_t width = from_to(1, 70);
  for (std::size_t start = 0; start < runs.size(); start += width) {
    lines.push_back(runs.substr(start, width));
  }
  lines.back() += '!';
  return lines;
}

struct Picture {
  int width = from_to(1, 11);
  int height = from_to(1, 11);
  int channels = maybe() ? 3 : 1;
  int white = 255;
  std::vector<int> samples;

  explicit Picture(int greatest) : white(greatest), samples(width * height * channels) {
    for (int& sample : samples) sample = from_to(0, white);
    if (maybe()) samples[0] = std::min<int>(white, one_of({"\n", "\r", " ", "#"})[0]);
  }

  std::string bytes() const {
    std::string bytes;
    for (const int sample : samples) {
      if (white > 255) bytes += static_cast<char>(sample / 256);
      bytes += static_cast<char>(sample % 256);
    }
    return bytes;
  }
};

std::string netpbm_of(const Picture& picture) {
  const bool plain = maybe();
  std::string text = fmt::format("P{}", (plain ? 2 : 5) + (picture.channels / 3));
  for (const int number : {picture.width, picture.height, picture.white}) {
    text += one_of({" ", "\n", "\r\n", "\t ", "\n# 12 by 7\n", "#\n"}) + std::to_string(number);
  }
  text += one_of({"\n", " ", "\r\n"});
  if (!plain) return text + picture.bytes();
  return fmt::format("{}{}", text, fmt::join(picture.samples, one_of({" ", "\n", " \r\n"})));
}

std::string png_of(const Picture& picture, bool interlaced) {
  std::string file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto append = [](png_structp writer, png_bytep data, std::size_t size) {
    static_cast<std::string*>(png_get_io_ptr(writer))->append(data, data + size);
  };
  png_set_write_fn(png, &file, append, [](png_structp) {});
  png_set_IHDR(png, info, picture.width, picture.height, std::bit_width<unsigned>(picture.white),
               picture.channels == 3 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_GRAY,
               interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  std::string bytes = picture.bytes();
  std::vector<png_bytep> rows(picture.height);
  for (std::size_t y = 0; y < rows.size(); ++y) {
    rows[y] = reinterpret_cast<png_bytep>(&bytes[y * bytes.size() / rows.size()]);
  }
  png_set_rows(png, info, rows.data());
  png_write_png(png, info, PNG_TRANSFORM_PACKING, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

void check_picture(const std::string& file, const Picture& picture) {
  orrery::io::ImageReader reader(file_of(file));
  RC_ASSERT(reader.width() == picture.width);
  RC_ASSERT(reader.height() == picture.height);
  for (auto pixel = picture.samples.begin(); pixel != picture.samples.end();
       pixel += picture.channels) {
    double grey = -1;
    reader.read({&grey, 1});
    RC_ASSERT(std::lround(grey * picture.white * picture.channels) ==
              std::accumulate(pixel, pixel + picture.channels, 0L));
  }
}

}  // namespace

TEST_CASE("any bodies come back from a table") {
  require_always([] {
    const std::string separator = one_of({" ", "   ", "\t", ",", ", ", ";"});
    const char decimal_mark = separator == ";" && maybe() ? ',' : '.';
    std::vector<Words> rows{
        {one_of({"m", "Mass", "mass (kg)"}), "x", "Y", "z [AU]", "vx", "V_y", "vel_z", "name"}};
    using orrery::gravity::Body;
    std::vector<Body> bodies(from_to(1, 9));
    for (Body& body : bodies) {
      std::array<double, 7> numbers{};
      std::ranges::generate(numbers, any_number);
      numbers[0] = std::abs(numbers[0]);
      body = std::bit_cast<Body>(numbers);
      Words& row = rows.emplace_back();
      for (const double number : numbers) row.push_back(spelling_of(number, decimal_mark));
      row.push_back(one_of({"Sun", "HD189733b"}));
    }
    const bool headed = maybe();
    for (int column = 1; headed && column < 8; ++column) {
      const int other = from_to(0, column);
      for (Words& row : rows) std::swap(row[column], row[other]);
    }
    if (!headed) rows.erase(rows.begin());
    const nbody::Reading reading{.columns = headed ? "" : "m,x,y,z,vx,vy,vz", .softened = true};
    RC_ASSERT(nbody::read_bodies(file_of(table_of(rows, separator)), reading).bodies == bodies);
  });
}

TEST_CASE("any contacts come back from an edge list or a matrix, under their own ids") {
  require_always([] {
    const bool matrix = maybe();
    std::vector<std::uint64_t> ids(from_to(2, 9));
    for (std::uint64_t& id : ids) id = matrix ? from_to(1, 40) : any_word() >> from_to(0, 63);
    const bool weighted = maybe();
    std::set<std::pair<std::uint64_t, std::uint64_t>> contacts;
    std::vector<Words> rows(from_to(1, 12));
    for (Words& row : rows) {
      const std::uint64_t one = *rc::gen::elementOf(ids);
      const std::uint64_t other = *rc::gen::elementOf(ids);
      row = {std::to_string(one), std::to_string(other)};
      if (weighted) row.push_back(one_of({"1", "0.25", "2e3"}));
      if (one != other) contacts.insert({{one, other}, {other, one}});
    }
    Words lines{"%%MatrixMarket matrix coordinate real general", "% 2 by 2",
                fmt::format("40 40 {}", rows.size())};
    for (const Words& row : rows) lines.push_back(fmt::format("{}", fmt::join(row, " ")));
    epidemic::Reading reading;
    if (maybe()) {
      rows.insert(rows.begin(), {one_of({"source", "From", "who"}), "to", "weight"});
      rows[0].resize(rows[1].size());
    } else if (!matrix) {
      reading = {.columns = "source,target", .has_header = false};
    }
    const epidemic::Population population =
        epidemic::read_network(
            file_of(matrix ? text_of(lines) : table_of(rows, one_of({" ", "\t", ",", ", ", ";"}))),
            reading)
            .population;

    decltype(contacts) found;
    std::vector<epidemic::Rank> others;
    for (epidemic::Rank person = 0; person < population.network.people; ++person) {
      population.network.find_contacts(person, others);
      for (const auto other : others)
        found.emplace(population.id_of(person), population.id_of(other));
    }
    RC_ASSERT(found == contacts);
  });
}

TEST_CASE("any cells come back from a pattern in each format") {
  require_always([] {
    const Cells cells = any_cells();
    Words blocks = picture_of(cells, '*');
    blocks.insert(blocks.begin(), {"#Life 1.05", fmt::format("#P {} 7", from_to(-99, 99))});
    Words listed{"#Life 1.06"};
    const int shift = from_to(-1'000'000, 1'000'000);
    for (const auto& [row, column] : cells) {
      listed.push_back(fmt::format("{} {}", column + shift, row - shift));
    }
    for (const Words& lines : {rle_of(cells), picture_of(cells, 'O'), blocks, listed}) {
      const std::string text = text_of(lines);
      RC_LOG() << text << '\n';
      RC_ASSERT(cells_of(life::read_pattern(file_of(text)).pattern) == cells);
    }
  });
}

TEST_CASE("any pixels come back from a PGM or a PPM") {
  require_always([] {
    const Picture picture(*rc::gen::element(1, 255, 256, 65'535, from_to(1, 65'535)));
    check_picture(netpbm_of(picture), picture);
  });
}

TEST_CASE("any pixels come back from a PNG") {
  require_always([] {
    const Picture picture(*rc::gen::element(1, 3, 15, 255, 65'535));
    RC_PRE(picture.channels == 1 || picture.white >= 255);
    check_picture(png_of(picture, maybe()), picture);
  });
}
