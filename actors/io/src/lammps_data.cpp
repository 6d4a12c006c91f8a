#include "lammps_data.hpp"

#include <orrery/io/input_error.hpp>
#include <orrery/io/table_syntax.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <utility>

namespace orrery::io {
namespace {

using Words = std::vector<std::string>;

class DataReader {
 public:
  DataReader(const std::string& name, std::string_view text) : name_(name), rows_(text, ' ') {
    const Words title = words_of(text.substr(0, text.find_first_of("\r\n")));
    const auto units = std::ranges::find(title, "units");
    for (const char* const style : {"real", "metal", "si", "cgs", "electron", "micro", "nano"}) {
      if (title.end() - units < 2 || units[1] != style) continue;
      throw InputError(name_, 1, fmt::format("the units are {}, and have to be lj", style));
    }
    // The first line is a title, but a file that has lost it means the same.
    advance();
    const bool is_count = fields().size() == 2 && parse_id(fields()[0]) && fields()[1] == "atoms";
    if (rows_.line() == 1 && !is_count) advance();
    for (; !at_end_ && parse_number(fields()[0]); advance()) read_header_line();
    check_header();
    while (!at_end_) read_section();
    finish();
  }

  Atoms take() { return std::move(result_); }

 private:
  const Fields& fields() const { return rows_.fields(); }

  void advance() {
    do {
      at_end_ = !rows_.next();
    } while (!at_end_ && fields().empty());
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(name_, std::max<std::size_t>(rows_.line(), 1), cause);
  }

  double number(std::size_t field) const {
    if (const std::optional<double> value = parse_number(fields()[field])) return *value;
    fail(fmt::format("'{:.40}' is not a finite number", fields()[field]));
  }

  double positive(std::size_t field, std::string_view what) const {
    if (number(field) <= 0) fail(fmt::format("{} has to be positive", what));
    return number(field);
  }

  std::uint64_t whole(std::size_t field) const {
    if (const std::optional<std::uint64_t> value = parse_id(fields()[field])) return *value;
    fail(fmt::format("'{:.40}' is not a whole number", fields()[field]));
  }

  int type(std::size_t field) const {
    if (const auto label = labels_.find(fields()[field]); label != labels_.end())
      return label->second;
    if (whole(field) >= 1 && std::cmp_less_equal(whole(field), result_.types)) {
      return static_cast<int>(whole(field));
    }
    fail(fmt::format("there is no type {} among the {} announced", whole(field), result_.types));
  }

  void read_header_line() {
    const auto numbers = static_cast<std::size_t>(
        std::ranges::find_if_not(fields(),
                                 [](auto field) { return parse_number(field).has_value(); }) -
        fields().begin());
    const std::string keyword =
        fmt::format("{}", fmt::join(std::span(fields()).subspan(numbers), " "));
    const auto is_zero = [](std::string_view field) { return parse_number(field) == 0; };
    constexpr std::array faces{"xlo xhi", "ylo yhi", "zlo zhi"};
    const auto axis = static_cast<std::size_t>(std::ranges::find(faces, keyword) - faces.begin());
    if (numbers == 1 && keyword == "atoms") {
      count_ = whole(0);
    } else if (numbers == 1 && keyword == "atom types") {
      if (whole(0) < 1 || whole(0) > Atoms::most_types) {
        fail(fmt::format("there may be 1 to {} atom types", Atoms::most_types));
      }
      result_.types = static_cast<int>(whole(0));
    } else if (numbers == 2 && axis < 3) {
      box_.origin[axis] = number(0);
      box_.size[axis] = number(1) - number(0);
      if (box_.size[axis] <= 0 || !std::isfinite(box_.size[axis]))
        fail("the box has no length here");
    } else if (keyword.empty() ||
               !std::ranges::all_of(std::span(fields()).first(numbers), is_zero)) {
      fail(keyword == "xy xz yz" || keyword.ends_with("vec")
               ? "the box has to have right angles, and be given by xlo xhi and the like"
               : fmt::format("'{:.60}' is no header line of atom_style atomic", rows_.text()));
    }
  }

  void check_header() {
    if (!count_) fail("this is neither XYZ nor a LAMMPS data file, whose header says 'N atoms'");
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (box_.size[axis] == 0) fail(fmt::format("the header has no '{0}lo {0}hi'", "xyz"[axis]));
    }
    result_.box = box_;
    masses_.assign(result_.types, 0);
  }

  /// Refuses a section whose comment names another style.
  void expect_style(std::string_view style) const {
    const std::size_t mark = rows_.text().find('#');
    if (mark == std::string_view::npos) return;
    RowSplitter comment(rows_.text().substr(mark + 1), ' ');
    if (!comment.next() || comment.fields().empty()) return;
    for (const char* const suffix : {"", "/opt", "/omp", "/intel", "/gpu", "/kk"}) {
      if (comment.fields()[0] == std::string(style) + suffix) return;
    }
    fail(fmt::format("the style is {:.40}, and has to be {}", comment.fields()[0], style));
  }

  void read_section() {
    const std::string section = fmt::format("{}", fmt::join(fields(), " "));
    if (!sections_.insert(section).second) fail(fmt::format("{} comes twice", section));
    const auto types = static_cast<std::uint64_t>(result_.types);
    if (section == "Atom Type Labels") {
      read_rows(section, types, {2, 2}, [&] { labels_.emplace(fields()[1], type(0)); });
    } else if (section == "Masses") {
      read_rows(section, types, {2, 2}, [&] { read_mass(); });
    } else if (section == "Pair Coeffs") {
      expect_style("lj/cut");
      read_rows(section, types, {3, 4}, [&] { read_coefficients(0); });
    } else if (section == "PairIJ Coeffs") {
      expect_style("lj/cut");
      read_rows(section, types * (types + 1) / 2, {4, 5}, [&] { read_coefficients(1); });
    } else if (section == "Atoms") {
      expect_style("atomic");
      read_rows(section, *count_, {5, 8}, [&] { read_atom(); });
      sort_atoms();
    } else if (section == "Velocities") {
      if (!sections_.contains("Atoms")) fail("Velocities has to come after Atoms");
      has_velocity_.resize(*count_);
      read_rows(section, *count_, {4, 4}, [&] { read_velocity(); });
    } else {
      fail(parse_number(fields()[0])
               ? "the section above has more lines than the header announces"
               : fmt::format("'{:.60}' is no section of atom_style atomic", section));
    }
  }

  template <std::invocable Read>
  void read_rows(const std::string& section, std::uint64_t count, std::array<std::size_t, 2> widths,
                 Read read) {
    for (std::uint64_t done = 0; done < count; ++done) {
      advance();
      if (at_end_ || (!parse_number(fields()[0]) && !labels_.contains(fields()[0]))) {
        fail(fmt::format("{} ends after {} of its {} lines", section, done, count));
      }
      if (fields().size() != widths[0] && fields().size() != widths[1]) {
        fail(fmt::format("a line of {} has {}{} fields, and not {}", section, widths[0],
                         widths[0] == widths[1] ? "" : fmt::format(" or {}", widths[1]),
                         fields().size()));
      }
      read();
    }
    advance();
  }

  void read_mass() {
    double& mass = masses_[type(0) - 1];
    if (mass != 0) fail("this type has a mass already");
    mass = positive(1, "a mass");
  }

  /// `second` is the field of the second type.
  void read_coefficients(std::size_t second) {
    if (number(second + 1) < 0) fail("epsilon cannot be negative");
    if (!paired_.insert(std::minmax({type(0), type(second)})).second) fail("this pair comes twice");
    result_.coefficients.push_back(
        {type(0), type(second), number(second + 1), positive(second + 2, "sigma"),
         fields().size() > second + 3 ? positive(second + 3, "a cutoff") : 0});
  }

  void read_atom() {
    if (whole(0) > Atoms::largest_id) fail("an id may be 2^53 at most");
    Atoms::Atom atom{.id = whole(0), .type = type(1), .at = {number(2), number(3), number(4)}};
    for (std::size_t axis = 0; 5 + axis < fields().size(); ++axis) {
      const double flag = number(5 + axis);
      if (flag != std::floor(flag) || std::abs(flag) > Atoms::most_crossings) {
        fail("an image flag has to be a whole number, of up to 1e9");
      }
      atom.image[axis] = static_cast<int>(flag);
    }
    result_.atoms.push_back(atom);
    lines_.push_back(rows_.line());
  }

  void sort_atoms() {
    std::vector<Atoms::Atom> sorted = result_.atoms;
    std::ranges::sort(sorted, {}, &Atoms::Atom::id);
    const auto twice = std::ranges::adjacent_find(sorted, {}, &Atoms::Atom::id);
    for (std::size_t i = lines_.size(); twice != sorted.end() && i-- > 0;) {
      if (result_.atoms[i].id != twice->id) continue;
      throw InputError(name_, lines_[i], fmt::format("there is an atom {} already", twice->id));
    }
    result_.atoms = std::move(sorted);
  }

  void read_velocity() {
    const auto atom = std::ranges::lower_bound(result_.atoms, whole(0), {}, &Atoms::Atom::id);
    if (atom == result_.atoms.end() || atom->id != whole(0))
      fail(fmt::format("there is no atom {}", whole(0)));
    auto has_one = has_velocity_[atom - result_.atoms.begin()];
    if (has_one) fail(fmt::format("atom {} has a velocity already", atom->id));
    has_one = true;
    atom->velocity = {number(1), number(2), number(3)};
  }

  void finish() {
    if (result_.atoms.size() != *count_) fail("the file has no section Atoms");
    if (!sections_.contains("Masses")) return;
    for (Atoms::Atom& atom : result_.atoms) atom.mass = masses_[atom.type - 1];
  }

  const std::string& name_;
  RowSplitter rows_;
  bool at_end_ = false;
  Atoms result_;
  AtomBox box_;
  std::optional<std::uint64_t> count_;
  std::set<std::string> sections_;
  std::map<std::string_view, int> labels_;
  std::vector<double> masses_;
  std::set<std::pair<int, int>> paired_;
  std::vector<std::size_t> lines_;  // Of the atoms, in the file's order.
  std::vector<bool> has_velocity_;
};

}  // namespace

Atoms read_lammps_data(const std::string& name, std::string_view text) {
  return DataReader(name, text).take();
}

}  // namespace orrery::io
