#include <orrery/io/xyz.hpp>

#include <orrery/io/input_error.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/io/table_syntax.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <span>
#include <stdexcept>
#include <utility>

namespace orrery::io {
namespace {

constexpr std::size_t most_fields = 4096;

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

/// Takes the text up to one of `stops`, and leaves that.
std::string_view take_until(std::string_view& rest, std::string_view stops) {
  const std::string_view taken = rest.substr(0, rest.find_first_of(stops));
  rest.remove_prefix(taken.size());
  return taken;
}

void skip(std::string_view& rest, std::string_view letters) {
  rest.remove_prefix(std::min(rest.find_first_not_of(letters), rest.size()));
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = take_until(rest, "\r\n");
  if (rest.starts_with('\r')) rest.remove_prefix(1);
  if (rest.starts_with('\n')) rest.remove_prefix(1);
  return line;
}

Fields pieces_of(std::string_view text, std::string_view separators) {
  Fields pieces;
  for (skip(text, separators); !text.empty(); skip(text, separators)) {
    pieces.push_back(take_until(text, separators));
  }
  return pieces;
}

/// The `key=value` and `key="value"` of a line. Any other word is a comment.
std::map<std::string, std::string> keys_of(std::string_view line) {
  std::map<std::string, std::string> keys;
  for (skip(line, " \t"); !line.empty(); skip(line, " \t")) {
    const std::string_view key = take_until(line, " \t=");
    skip(line, " \t");
    if (!line.starts_with('=')) continue;
    skip(line, " \t=");
    const std::size_t quote =
        line.empty() ? std::string_view::npos : std::string_view("\"'{").find(line[0]);
    const bool is_quoted = quote != std::string_view::npos;
    line.remove_prefix(is_quoted ? 1 : 0);
    keys[lower_case(key)] =
        take_until(line, is_quoted ? std::string_view("\"'}").substr(quote, 1) : " \t");
    line.remove_prefix(is_quoted && !line.empty() ? 1 : 0);
  }
  return keys;
}

class XyzReader {
 public:
  XyzReader(const std::string& name, std::string_view text) : name_(name) {
    for (std::string_view rest = text;
         !rest.empty() && pieces_of(take_line(rest), " \t").empty();) {
      text = rest;
      ++line_;
    }
    const Fields first = pieces_of(take_line(text), " \t");
    const std::optional<std::uint64_t> count = first.empty() ? std::nullopt : parse_id(first[0]);
    if (!count) fail("an XYZ file starts with its number of atoms");
    ++line_;
    const std::string_view second = take_line(text);
    frame_.notes = keys_of(second);
    // In a plain file the line is a comment, which may well say "lattice = 5.26".
    if (!frame_.notes.contains("properties") &&
        second.find_first_of("\"'{[") == std::string_view::npos)
      frame_.notes.clear();
    read_box();
    read_properties();
    read_atoms(text, *count);
  }

  XyzFrame take() { return std::move(frame_); }

 private:
  struct Property {
    std::size_t width = 0;
    std::optional<std::size_t> column;
    bool is_species = false;
  };

  [[noreturn]] void fail(std::string_view cause) const { throw InputError(name_, line_, cause); }

  double number(std::string_view field) const {
    if (const std::optional<double> value = parse_number(field)) return *value;
    fail(fmt::format("'{:.40}' is not a finite number", field));
  }

  /// The words of a note, which is used up.
  std::optional<std::vector<std::string>> take_note(const std::string& key, std::size_t count) {
    const auto note = frame_.notes.extract(key);
    if (note.empty()) return std::nullopt;
    const Fields words = pieces_of(note.mapped(), " \t,[]");
    if (words.size() != count)
      fail(fmt::format("{} has {} values, not {}", key, words.size(), count));
    return std::vector<std::string>(words.begin(), words.end());
  }

  void read_box() {
    const auto lattice = take_note("lattice", 9);
    const auto origin = take_note("origin", 3);
    const auto periodic = take_note("pbc", 3);
    AtomBox box;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::string flag = periodic ? lower_case((*periodic)[axis]) : (lattice ? "t" : "f");
      box.periodic[axis] = flag == "t" || flag == "true" || flag == "1";
      if (!box.periodic[axis] && flag != "f" && flag != "false" && flag != "0") {
        fail("pbc is T or F for each axis");
      }
      box.origin[axis] = origin ? number((*origin)[axis]) : 0;
      box.size[axis] = lattice ? number((*lattice)[4 * axis]) : 0;
      if (box.periodic[axis] && box.size[axis] <= 0) {
        fail(fmt::format("{} is periodic, but the Lattice gives it no length", "xyz"[axis]));
      }
    }
    if (!lattice || box.periodic == std::array{false, false, false}) return;
    for (std::size_t entry = 0; entry < 9; ++entry) {
      // A writer that works from angles leaves the cosine of 90 degrees.
      if (entry % 4 == 0 || std::abs(number((*lattice)[entry])) <= 1e-12 * box.size[entry / 3])
        continue;
      fail("the Lattice has to have right angles, and lie along the axes");
    }
    frame_.box = box;
  }

  void read_properties() {
    const auto note = frame_.notes.extract("properties");
    const std::string list = note.empty() ? "species:S:1:pos:R:3" : note.mapped();
    const Fields parts = pieces_of(list, ":");
    if (parts.size() % 3 != 0) fail("Properties is a list of name:type:count");
    for (std::size_t i = 0; i < parts.size(); i += 3) {
      const std::string name = lower_case(parts[i]);
      const std::string type = lower_case(parts[i + 1]);
      Property& property = properties_.emplace_back(Property{parse_id(parts[i + 2]).value_or(0)});
      if (property.width == 0 || property.width > most_fields - fields_) {
        fail(fmt::format("the property {:.40} needs a count, and all together {} at most", name,
                         most_fields));
      }
      if (std::ranges::count(frame_.columns, name, &XyzColumn::name) != 0) {
        fail(fmt::format("the property {:.40} comes twice", name));
      }
      fields_ += property.width;
      property.is_species = type == "s" && name == "species" && !std::exchange(has_species_, true);
      if (type != "r" && type != "i") continue;
      property.column = frame_.columns.size();
      frame_.columns.push_back({name, property.width, type == "i"});
    }
    const XyzColumn* const positions = frame_.find("pos");
    if (positions == nullptr || positions->width != 3) fail("the Properties have no pos:R:3");
  }

  void read_atoms(std::string_view text, std::uint64_t count) {
    const std::size_t lines_above = line_;
    RowSplitter rows(text, ' ');
    std::uint64_t found = 0;
    while (rows.next()) {
      line_ = lines_above + rows.line();
      std::span<const std::string_view> fields = rows.fields();
      if (fields.empty()) continue;
      if (++found > count) {
        fail(fields.size() == 1 ? "a second frame starts here: keep only the one that is meant"
                                : fmt::format("there are more atoms than the {} announced", count));
      }
      if (fields.size() != fields_) {
        fail(fmt::format("an atom has {} fields here, and {} by the Properties", fields.size(),
                         fields_));
      }
      for (const Property& property : properties_) {
        if (property.is_species) frame_.species.emplace_back(fields[0]);
        for (std::size_t i = 0; property.column && i < property.width; ++i) {
          frame_.columns[*property.column].numbers.push_back(number(fields[i]));
        }
        fields = fields.subspan(property.width);
      }
    }
    if (found < count) fail(fmt::format("the file ends after {} of its {} atoms", found, count));
  }

  const std::string& name_;
  std::size_t line_ = 1;
  XyzFrame frame_;
  std::vector<Property> properties_;
  std::size_t fields_ = 0;
  bool has_species_ = false;
};

std::string checked(const std::string& word, std::string_view forbidden) {
  if (!word.empty() && word.find_first_of(forbidden) == std::string::npos) return word;
  throw std::invalid_argument(fmt::format("an XYZ file cannot hold the name '{}'", word));
}

std::string second_line(const XyzFrame& frame) {
  std::string line;
  if (const std::optional<AtomBox>& box = frame.box) {
    const auto flag = [&](std::size_t axis) { return box->periodic[axis] ? 'T' : 'F'; };
    line = fmt::format(R"(Lattice="{} 0 0 0 {} 0 0 0 {}" Origin="{}" pbc="{} {} {}" )",
                       box->size[0], box->size[1], box->size[2], fmt::join(box->origin, " "),
                       flag(0), flag(1), flag(2));
  }
  constexpr std::string_view not_in_names = " \t\r\n:=\"'\\";
  line += "Properties=species:S:1";
  for (const XyzColumn& column : frame.columns) {
    line += fmt::format(":{}:{}:{}", checked(column.name, not_in_names),
                        column.is_whole ? 'I' : 'R', column.width);
  }
  for (const auto& [key, value] : frame.notes) {
    line += fmt::format(R"( {}="{}")", checked(key, not_in_names), checked(value, "\r\n\"\\"));
  }
  return line;
}

}  // namespace

const XyzColumn* XyzFrame::find(std::string_view name) const {
  const auto found = std::ranges::find(
      columns, lower_case(name), [](const XyzColumn& column) { return lower_case(column.name); });
  return found == columns.end() ? nullptr : &*found;
}

XyzFrame read_xyz(const std::string& name, std::string_view text) {
  return XyzReader(name, text).take();
}

void write_xyz(const std::filesystem::path& path, const XyzFrame& frame) {
  const XyzColumn* const positions = frame.find("pos");
  const std::size_t count = positions == nullptr ? 0 : positions->numbers.size() / 3;
  const auto fits = [count](const XyzColumn& column) {
    return column.numbers.size() == count * column.width;
  };
  if (positions == nullptr || !std::ranges::all_of(frame.columns, fits) ||
      (!frame.species.empty() && frame.species.size() != count)) {
    throw std::invalid_argument("an XYZ file needs a column pos, and all columns of one length");
  }
  OutputFile file(path);
  file.write(fmt::format("{}\n{}\n", count, second_line(frame)));
  std::string line;
  for (std::size_t atom = 0; atom < count; ++atom) {
    line = frame.species.empty() ? "X" : checked(frame.species[atom], " \t\r\n\"");
    for (const XyzColumn& column : frame.columns) {
      for (const double number :
           std::span(column.numbers).subspan(atom * column.width, column.width)) {
        if (column.is_whole) {
          fmt::format_to(std::back_inserter(line), " {:.0f}", number);
        } else {
          fmt::format_to(std::back_inserter(line), " {}", number);
        }
      }
    }
    file.write(line += '\n');
  }
  file.commit();
}

}  // namespace orrery::io
