#include "cli/heat/field_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include <orrery/io/npy.hpp>
#include <orrery/io/vtk.hpp>

namespace heat {
namespace {

using orrery::io::InputError;

/// Along x, y and perhaps z.
using Sides = std::vector<std::size_t>;

Sides sides_of_npy(const std::string& path) {
  const orrery::io::NpyReader file(path);
  return {file.shape().rbegin(), file.shape().rend()};
}

Sides sides_of_vti(const std::string& path, const std::string& name) {
  const orrery::io::VtkImageReader file(path);
  const auto& arrays = file.arrays();
  const auto found = std::ranges::find(arrays, name, &orrery::io::VtkArray::name);
  if (found == arrays.end() && (arrays.size() != 1 || !name.empty())) {
    std::vector<std::string_view> names;
    names.reserve(arrays.size());
    for (const orrery::io::VtkArray& array : arrays) names.emplace_back(array.name);
    throw InputError(fmt::format("{}: give --array with one of its arrays: {:.400}", path,
                                 fmt::format("{}", fmt::join(names, ", "))));
  }
  const auto [width, height, depth] = found == arrays.end() ? arrays.front().size : found->size;
  return depth == 1 ? Sides{width, height} : Sides{width, height, depth};
}

struct CountNotFinite {
  std::int64_t operator()(double temperature) const { return std::isfinite(temperature) ? 0 : 1; }
};

}  // namespace

void FieldFile::add_options(cli::Command& command) {
  command.option("--from FILE", path_, cli::text(),
                 "Start from the temperatures in a .npy or .vti, not from a sine wave");
  command.option("--array NAME", array_, cli::text(), "Which of a .vti's arrays those are");
}

bool FieldFile::is_npy() const {
  orrery::io::InputFile file(path_);
  if (!std::filesystem::is_regular_file(path_)) file.refuse("--from needs a file, not a pipe");
  return orrery::io::NpyReader::recognises(file);
}

orrery::Extent FieldFile::size(const std::optional<orrery::Extent>& stated) const {
  if (!array_.empty() && (!is_given() || is_npy()))
    throw InputError("--array needs --from and a .vti");
  if (!is_given() && !stated) throw InputError("--size is required, unless --from gives a file");
  if (!is_given()) return *stated;
  const Sides sides = is_npy() ? sides_of_npy(path_) : sides_of_vti(path_, array_);
  if (stated) return *stated;
  const auto is_side = [](std::size_t length) { return length >= 1 && length <= 1U << 29U; };
  if (sides.size() < 2 || sides.size() > 3 || !std::ranges::all_of(sides, is_side)) {
    throw InputError(fmt::format("{}: expected 2 or 3 axes of 1 to 2^29 cells, not [{}]", path_,
                                 fmt::join(sides, "x")));
  }
  const auto side = [&](int axis) { return static_cast<int>(sides[axis]); };
  return sides.size() == 2 ? orrery::Extent(side(0), side(1))
                           : orrery::Extent(side(0), side(1), side(2));
}

orrery::Task<std::string> FieldFile::read_into(orrery::Lattice<double> field) const {
  orrery::Task<> reading = is_npy() ? field.read_npy(path_) : field.read_vti(path_, array_);
  co_await reading;
  const std::int64_t bad = co_await field.reduce(CountNotFinite{}, orrery::sum);
  if (bad > 0)
    throw InputError(fmt::format("{}: {} of its temperatures are NaN or infinite", path_, bad));
  co_return co_await field.state_hash();
}

}  // namespace heat
