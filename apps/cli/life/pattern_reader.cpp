#include "cli/life/pattern_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <deque>
#include <sstream>
#include <utility>

#include <orrery/io/input_error.hpp>
#include <orrery/io/table.hpp>

namespace life {
namespace {

using orrery::Box;
using orrery::Point;
using std::string_view;

constexpr std::size_t longest_text = std::size_t{1} << 30U;
constexpr int farthest = 1 << 27;
constexpr std::size_t most_cells = std::size_t{1} << 34U;
constexpr string_view blanks = " \t";

string_view trimmed(string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<string_view> lines_of(string_view text) {
  std::vector<string_view> lines;
  while (!text.empty()) {
    const auto ends_line = [](char letter) { return letter == '\r' || letter == '\n'; };
    const std::size_t end = std::ranges::find_if(text, ends_line) - text.begin();
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  }
  return lines;
}

bool is_comment(string_view line) { return line.starts_with('#') || line.starts_with('!'); }

bool is_rle_header(string_view line) {
  return (line.starts_with('x') || line.starts_with('X')) &&
         trimmed(line.substr(1)).starts_with('=');
}

Point centre_of(const Box& box) { return box.begin + Point{box.size().x / 2, box.size().y / 2}; }

class PatternReader {
 public:
  PatternReader(const std::string& name, string_view text) : name_(name), lines_(lines_of(text)) {}

  PatternFile read() {
    const auto first =
        std::ranges::find_if(lines_, [](auto line) { return !trimmed(line).empty(); });
    if (first == lines_.end()) throw orrery::io::InputError(name_ + ": the file is empty");
    const auto body = std::ranges::find_if(lines_, [](string_view line) {
      return !trimmed(line).empty() && !is_comment(trimmed(line));
    });
    const string_view title = trimmed(*first);
    const string_view start = body != lines_.end() ? trimmed(*body) : "";
    const bool has_blocks =
        title.starts_with("#P") ||
        std::any_of(first, body, [](string_view line) { return trimmed(line).starts_with("#P "); });
    if (title.starts_with("#Life 1.06")) {
      for_each_line(&PatternReader::read_life_106);
    } else if (title.starts_with("#Life") || (has_blocks && is_picture(start))) {
      for_each_line(&PatternReader::read_life_105);
    } else if (is_rle_header(start) || (!is_picture(start) && is_runs(start))) {
      for_each_line(&PatternReader::read_rle);
      if (!ended_) fail("the file is cut off: an RLE pattern ends with !");
    } else {
      for_each_line(&PatternReader::read_plaintext);
      if (start.empty() && !title.starts_with('!')) fail("there are only comments");
    }
    return assemble();
  }

 private:
  struct Run {
    Point start;
    int length = 0;
  };

  static bool is_picture(string_view line) {
    return line.find_first_not_of(".*Oo") == string_view::npos;
  }
  static bool is_runs(string_view line) {
    return line.find_first_of("bo$!") != string_view::npos &&
           line.substr(0, line.find('!')).find_first_not_of("0123456789bo$ ") == string_view::npos;
  }

  void for_each_line(void (PatternReader::*read_line)(string_view)) {
    while (line_ < lines_.size() && !ended_) (this->*read_line)(lines_[line_++]);
  }

  [[noreturn]] void fail(string_view cause) const {
    throw orrery::io::InputError(name_, line_, cause);
  }

  [[noreturn]] void fail_at(char letter, string_view expected) const {
    const bool visible = std::isprint(static_cast<unsigned char>(letter)) != 0;
    fail(fmt::format("expected {}, not {}", expected,
                     visible ? fmt::format("'{}'", letter)
                             : fmt::format("the byte {}", static_cast<std::uint8_t>(letter))));
  }

  void set_world(string_view text) {
    try {
      file_.world = parse_world(trimmed(text));
    } catch (const orrery::io::InputError& error) {
      fail(error.what());
    }
  }

  Point pair_in(string_view text) const {
    std::string words(text);
    std::ranges::replace(words, ',', ' ');
    std::istringstream in(words);
    Point pair;
    if (!(in >> pair.x >> pair.y) || !(in >> std::ws).eof()) {
      fail(fmt::format("expected two whole numbers, not '{}'", text.substr(0, 40)));
    }
    check(pair);
    return pair;
  }

  void check(Point cell) const {
    if (std::max(cell.x, cell.y) > farthest || std::min(cell.x, cell.y) < -farthest) {
      fail(fmt::format("a cell is more than {} from the origin", farthest));
    }
  }

  void put(int count, bool alive) {
    if (alive && count > 0) {
      runs_.push_back({cursor_, count});
      box_ = around(box_, Box::at(cursor_, count));
    }
    cursor_.x += count;
    check(cursor_);
  }

  void next_row(int count) {
    cursor_ = {margin_, cursor_.y + count};
    check(cursor_);
  }

  void read_picture_row(string_view line, string_view expected) {
    line = line.substr(0, line.find_last_not_of(blanks) + 1);
    const Point start = cursor_;
    for (const char letter : line) {
      if (letter != ' ' && !is_picture({&letter, 1})) fail_at(letter, expected);
      put(1, letter != '.' && letter != ' ');
    }
    picture_ = around(picture_, Box::at(start, cursor_.x - start.x));
    next_row(1);
  }

  void read_plaintext(string_view line) {
    if (is_comment(trimmed(line))) return;
    read_picture_row(line, "a pattern in RLE, plaintext (. and O), Life 1.05 or Life 1.06");
  }

  void read_life_105(string_view line) {
    line = trimmed(line);
    if (line.starts_with("#P")) {
      cursor_ = line.size() > 2 ? pair_in(line.substr(2)) : Point{};
      margin_ = cursor_.x;
      position_ = Point{};
    } else if (line.starts_with("#R")) {
      set_world(line.substr(2));
    } else if (!line.starts_with('#') && !line.empty()) {
      read_picture_row(line, ". or *");
    }
  }

  void read_life_106(string_view line) {
    line = trimmed(line);
    if (line.starts_with("#R")) set_world(line.substr(2));
    if (line.starts_with('#') || line.empty()) return;
    cursor_ = pair_in(line);
    position_ = Point{};
    put(1, true);
  }

  void read_rle(string_view line) {
    line = trimmed(line);
    const bool has_corner = line.starts_with("#R ") || line.starts_with("#P ");
    if (line.starts_with("#r ") ||
        (line.starts_with("#R ") && line.find('/') != string_view::npos)) {
      set_world(line.substr(2));
    } else if (has_corner && line.find_first_not_of("-+0123456789, \t", 2) == string_view::npos) {
      if (!position_) position_ = pair_in(line.substr(2));
    } else if (line.starts_with("#CXRLE") && line.find("Pos=") != string_view::npos) {
      line.remove_prefix(line.find("Pos=") + 4);
      position_ = pair_in(line.substr(0, line.find_first_of(blanks)));
    } else if (is_rle_header(line) && !declared_) {
      read_rle_header(line);
    } else if (!line.starts_with('#')) {
      for (std::size_t i = 0; i < line.size() && !ended_; ++i) read_rle_letter(line[i]);
    }
  }

  void read_rle_header(string_view line) {
    std::string lower(line);
    for (char& letter : lower)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const std::size_t rule = std::min(lower.find("rule"), lower.size());
    if (rule < line.size()) {
      const string_view value = trimmed(line.substr(rule + 4));
      set_world(value.substr(value.starts_with('=') ? 1 : 0));
    }
    lower.resize(rule);
    std::ranges::replace_if(
        lower, [](char letter) { return letter == 'x' || letter == 'y' || letter == '='; }, ' ');
    declared_ = pair_in(lower);
  }

  void read_rle_letter(char letter) {
    if (letter >= '0' && letter <= '9') {
      count_ = (10 * count_) + (letter - '0');
      check({count_, 0});
      return;
    }
    if (letter == ' ' || letter == '\t') return;
    const int count = std::max(1, std::exchange(count_, 0));
    if (letter == '$') {
      next_row(count);
    } else if (letter == '!') {
      ended_ = true;
    } else if (letter == 'b' || letter == '.') {
      put(count, false);
    } else if (letter == 'o' || letter == 'A' || (letter >= 'x' && letter <= 'z')) {
      put(count, true);  // Old files mark some live cells with x, y and z.
    } else if (!file_.world.has_history) {
      fail_at(letter, "one of two states, b or o");
    } else if (letter >= 'B' && letter <= 'E') {
      put(count, (letter - 'A') % 2 == 0);
    } else if (letter == 'F') {
      fail("LifeHistory's boundary cells, F, which kill their neighbours, are not supported");
    } else {
      fail_at(letter, "one of LifeHistory's states, . or A to E");
    }
  }

  PatternFile assemble() {
    if (runs_.empty()) return file_;
    if (box_.cells() > most_cells) {
      throw orrery::io::InputError(
          fmt::format("{}: the pattern is {}x{}, which is too large: its box may have {} cells",
                      name_, box_.size().x, box_.size().y, most_cells));
    }
    file_.pattern = Pattern(box_);
    for (const Run& run : runs_) {
      for (int done = 0; done < run.length; done += 64) {
        file_.pattern.add_word(run.start.x + done, run.start.y,
                               first_cells(std::min(64, run.length - done)));
      }
    }
    // A header's size counts if it is true, since it may include dead margins.
    const Box stated = Box::at({}, {declared_.value_or(Point{}).x, declared_.value_or(Point{}).y});
    const Box frame = (stated & box_) == box_ ? stated : box_;
    file_.pattern.move(-centre_of(frame));
    if (position_) {
      file_.to_position = centre_of(frame) + *position_;
    } else if (!picture_.empty()) {
      file_.to_position = centre_of(frame) - centre_of(picture_);
    }
    return std::move(file_);
  }

  const std::string& name_;
  std::vector<string_view> lines_;
  std::size_t line_ = 0;
  PatternFile file_;
  std::deque<Run> runs_;
  Box box_;      ///< Around the live cells.
  Box picture_;  ///< Around the cells that are drawn, dead ones too.
  Point cursor_;
  int margin_ = 0;
  int count_ = 0;  ///< The digits so far. A line may end between them and their letter.
  bool ended_ = false;
  std::optional<Point> declared_;
  std::optional<Point> position_;  ///< Of the cursor's origin, if the file states a place.
};

void check_length(const std::string& name, std::size_t bytes) {
  if (bytes > longest_text)
    throw orrery::io::InputError(name + ": a pattern has at most 1 GiB of text");
}

}  // namespace

PatternFile read_pattern(const std::filesystem::path& path) {
  if (std::error_code error; is_regular_file(path, error)) check_length(path, file_size(path));
  return read_pattern(path, orrery::io::read_text(path));
}

PatternFile read_pattern(const std::string& name, string_view text) {
  check_length(name, text.size());
  constexpr std::pair<string_view, string_view> foreign[] = {{"[M2]", "Golly's macrocell format"},
                                                             {"#MCell", "MCell's format"}};
  for (const auto& [start, what] : foreign) {
    if (!text.starts_with(start)) continue;
    throw orrery::io::InputError(fmt::format("{}: this is {}; save it as plain RLE", name, what));
  }
  return PatternReader(name, text).read();
}

}  // namespace life
