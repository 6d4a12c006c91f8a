#include <orrery/io/atoms.hpp>

#include <orrery/io/table.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lammps_data.hpp"

namespace orrery::io {
namespace {

/// The note that holds type, type, epsilon, sigma and cutoff of each pair.
constexpr const char* coefficients_key = "lj_coefficients";

bool is_whole(double number, double least, double most) {
  return number >= least && number <= most && number == std::floor(number);
}

class FromXyz {
 public:
  FromXyz(const std::string& name, std::string_view text)
      : name_(name), frame_(read_xyz(name, text)) {}

  Atoms convert() const {
    Atoms result{.box = frame_.box};
    const XyzColumn* const positions = column({"pos"}, 3);
    const XyzColumn* const velocities = column({"velo", "vel", "velocity", "velocities"}, 3);
    const XyzColumn* const momenta = velocities == nullptr ? column({"momenta"}, 3) : nullptr;
    const std::array speeds{column({"vx"}, 1), column({"vy"}, 1), column({"vz"}, 1)};
    const XyzColumn* const images = column({"image_flags"}, 3);
    const std::array flags{column({"ix"}, 1), column({"iy"}, 1), column({"iz"}, 1)};
    const XyzColumn* const masses = column({"masses", "mass"}, 1);
    const XyzColumn* const types = column({"type"}, 1);
    const XyzColumn* const ids = column({"id"}, 1);
    if (momenta != nullptr && masses == nullptr && !are_all_x()) {
      fail("there are momenta but no masses: add a column masses, or give velocities as velo");
    }
    for (std::size_t i = 0; i < positions->numbers.size() / 3; ++i) {
      const auto of_this = [i](const XyzColumn* some, double otherwise) {
        return some == nullptr ? otherwise : some->numbers[i];
      };
      const double id = of_this(ids, static_cast<double>(i + 1));
      const double type = of_this(types, 1);
      const double mass = of_this(masses, 1);
      if (!is_whole(id, 0, Atoms::largest_id) || !is_whole(type, 1, Atoms::most_types) ||
          mass <= 0) {
        fail(fmt::format("atom number {} needs a whole id, a type from 1 to {} and a positive mass",
                         i + 1, Atoms::most_types));
      }
      Atoms::Atom& atom = result.atoms.emplace_back(
          Atoms::Atom{static_cast<std::uint64_t>(id), static_cast<int>(type), mass});
      result.types = std::max(result.types, atom.type);
      for (std::size_t axis = 0; axis < 3; ++axis) {
        atom.at[axis] = positions->numbers[(3 * i) + axis];
        const double image =
            images != nullptr ? images->numbers[(3 * i) + axis] : of_this(flags[axis], 0);
        if (!is_whole(image, -Atoms::most_crossings, Atoms::most_crossings)) {
          fail(fmt::format("atom number {} needs whole image flags, of up to 1e9", i + 1));
        }
        atom.image[axis] = static_cast<int>(image);
        if (velocities != nullptr) atom.velocity[axis] = velocities->numbers[(3 * i) + axis];
        if (speeds[axis] != nullptr) atom.velocity[axis] = speeds[axis]->numbers[i];
        if (momenta != nullptr) atom.velocity[axis] = momenta->numbers[(3 * i) + axis] / mass;
        if (std::isfinite(atom.velocity[axis])) continue;
        fail(fmt::format("atom number {} has a momentum too large for its mass", i + 1));
      }
    }
    sort_by_id(result);
    read_coefficients(result);
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", name_, cause));
  }

  const XyzColumn* column(std::initializer_list<const char*> names, std::size_t width) const {
    for (const char* const name : names) {
      const XyzColumn* const found = frame_.find(name);
      if (found == nullptr) continue;
      if (found->width != width)
        fail(fmt::format("{} has to have {} numbers an atom", name, width));
      return found;
    }
    return nullptr;
  }

  /// Without masses, ASE takes each element's, and 1 for X.
  bool are_all_x() const {
    return std::ranges::all_of(frame_.species, [](const std::string& name) { return name == "X"; });
  }

  void sort_by_id(Atoms& result) const {
    std::vector<std::size_t> order(result.atoms.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) { return result.atoms[i].id; });
    const std::vector<Atoms::Atom> unsorted = result.atoms;
    for (std::size_t i = 0; i < order.size(); ++i) {
      result.atoms[i] = unsorted[order[i]];
      if (!frame_.species.empty()) result.species.push_back(frame_.species[order[i]]);
    }
    const auto twice = std::ranges::adjacent_find(result.atoms, {}, &Atoms::Atom::id);
    if (twice != result.atoms.end()) fail(fmt::format("two atoms have the id {}", twice->id));
  }

  void read_coefficients(Atoms& result) const {
    const auto note = frame_.notes.find(coefficients_key);
    if (note == frame_.notes.end()) return;
    RowSplitter words(note->second, ' ');
    words.next();
    for (std::size_t i = 0; i < words.fields().size(); i += 5) {
      std::array<double, 5> given{-1, -1, -1, -1, -1};
      for (std::size_t k = 0; k < 5 && i + k < words.fields().size(); ++k) {
        given[k] = parse_number(words.fields()[i + k]).value_or(-1);
      }
      const auto [first, second, epsilon, sigma, cutoff] = given;
      if (!is_whole(first, 1, Atoms::most_types) || !is_whole(second, 1, Atoms::most_types) ||
          epsilon < 0 || sigma <= 0 || cutoff < 0) {
        fail(
            fmt::format("{} is a list of type, type, epsilon, sigma and cutoff", coefficients_key));
      }
      const Atoms::Coefficients& pair = result.coefficients.emplace_back(Atoms::Coefficients{
          static_cast<int>(first), static_cast<int>(second), epsilon, sigma, cutoff});
      result.types = std::max({result.types, pair.first, pair.second});
    }
  }

  const std::string& name_;
  XyzFrame frame_;
};

}  // namespace

Atoms read_atoms(const std::filesystem::path& path) {
  return read_atoms(path.string(), read_text(path));
}

Atoms read_atoms(const std::string& name, std::string_view text) {
  RowSplitter first(text, ' ');
  bool is_xyz = first.next() && first.fields().size() == 1 && parse_id(first.fields()[0]);
  // A data file's title may be a number too.
  if (is_xyz && first.next() && first.line() > 2 && first.fields().size() == 2)
    is_xyz = first.fields()[1] != "atoms";
  return is_xyz ? FromXyz(name, text).convert() : read_lammps_data(name, text);
}

void write_atoms(const std::filesystem::path& path, const Atoms& atoms) {
  XyzFrame frame{
      .box = atoms.box,
      .species = atoms.species,
      .columns = {{"pos", 3}, {"velo", 3}, {"masses", 1}, {"type", 1, true}, {"id", 1, true}}};
  if (atoms.box) frame.columns.push_back({"image_flags", 3, true});
  for (const Atoms::Atom& atom : atoms.atoms) {
    std::ranges::copy(atom.at, std::back_inserter(frame.columns[0].numbers));
    std::ranges::copy(atom.velocity, std::back_inserter(frame.columns[1].numbers));
    frame.columns[2].numbers.push_back(atom.mass);
    frame.columns[3].numbers.push_back(atom.type);
    frame.columns[4].numbers.push_back(static_cast<double>(atom.id));
    if (atoms.box) std::ranges::copy(atom.image, std::back_inserter(frame.columns[5].numbers));
  }
  for (const Atoms::Coefficients& pair : atoms.coefficients) {
    std::string& list = frame.notes[coefficients_key];
    list += fmt::format("{}{} {} {} {} {}", list.empty() ? "" : " ", pair.first, pair.second,
                        pair.epsilon, pair.sigma, pair.cutoff);
  }
  write_xyz(path, frame);
}

}  // namespace orrery::io
