#include "cell_files.hpp"

#include <orrery/io/npy.hpp>
#include <orrery/io/vtk.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>

#include "numbers.hpp"

namespace orrery::detail::lattice {
namespace {

using Arrays = std::vector<io::VtkImageReader::Array>;

/// An array of a file, and the run of fields that it fills.
struct Column {
  io::NumberReader numbers;
  std::size_t offset = 0;
  std::vector<io::NumberType> fields;
};

/// Lays arrays side by side, so that they make up cells.
class Columns {
 public:
  explicit Columns(Format format) : format_(std::move(format)) {}

  void add(io::NumberReader numbers, std::size_t fields) {
    Column& column = columns_.emplace_back(Column{std::move(numbers), offset_});
    while (column.fields.size() < fields) {
      column.fields.push_back(type_of(format_.fields.at(next_field_++)));
      offset_ += column.fields.back().size;
    }
  }

  void operator()(std::span<std::byte> cells) {
    for (Column& column : columns_) {
      column.numbers.read_fields(cells, format_.size(), column.offset, column.fields);
    }
  }

 private:
  Format format_;
  std::vector<Column> columns_;
  std::size_t next_field_ = 0;
  std::size_t offset_ = 0;
};

[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view cause) {
  throw io::InputError(fmt::format("{}: {}", path.string(), cause));
}

/// Such as "'u', 'velocity' (3 components)".
std::string listed(const Arrays& arrays, std::span<const std::size_t> indices) {
  constexpr std::size_t most = 20;
  std::vector<std::string> words;
  for (const std::size_t index : indices.first(std::min(indices.size(), most))) {
    const io::VtkArray& array = arrays[index];
    words.push_back(fmt::format("'{}'", array.name));
    if (array.components > 1) words.back() += fmt::format(" ({} components)", array.components);
  }
  return fmt::format("{}{}", fmt::join(words, ", "), indices.size() > most ? " and more" : "");
}

std::vector<std::size_t> of_size(const std::filesystem::path& path, const Arrays& arrays,
                                 const Extent& extent) {
  if (arrays.empty()) refuse(path, "the image has no array of numbers");
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].size == vtk_size(extent)) indices.push_back(i);
  }
  if (indices.empty()) {
    refuse(path, fmt::format("the image is {}, but the lattice is {}",
                             fmt::join(arrays.front().size, "x"), extent.text()));
  }
  return indices;
}

/// A name may itself have spaces, so the longest that fits is taken each time.
std::vector<std::size_t> named(const std::filesystem::path& path, const Arrays& arrays,
                               std::span<const std::size_t> candidates, std::string_view names) {
  std::vector<std::size_t> indices;
  while (names.find_first_not_of(' ') != std::string_view::npos) {
    names.remove_prefix(names.find_first_not_of(' '));
    std::optional<std::size_t> best;
    for (const std::size_t index : candidates) {
      const std::string& name = arrays[index].name;
      if (name != names && !names.starts_with(name + ' ')) continue;
      if (best && arrays[*best].name == name) {
        refuse(path, fmt::format("two arrays are called '{}'", name));
      }
      if (!best || arrays[*best].name.size() < name.size()) best = index;
    }
    if (!best) {
      refuse(path, fmt::format("no array of the lattice's size is called '{}'; there are {}",
                               names.substr(0, names.find(' ')), listed(arrays, candidates)));
    }
    indices.push_back(*best);
    names.remove_prefix(arrays[*best].name.size());
  }
  return indices;
}

}  // namespace

std::vector<std::size_t> npy_shape(const Extent& extent, const Format& format) {
  std::vector<std::size_t> shape;
  for (int axis = extent.dimensions(); axis-- > 0;) shape.push_back(extent.size()[axis]);
  if (format.fields.size() > 1) shape.push_back(format.fields.size());
  return shape;
}

std::array<std::size_t, 3> vtk_size(const Extent& extent) {
  std::array<std::size_t, 3> size{};
  for (int axis = 0; axis < 3; ++axis) size.at(axis) = extent.size()[axis];
  return size;
}

CellSource open_npy(const std::filesystem::path& path, const Extent& extent, const Format& format) {
  io::NpyReader file(path);
  const std::vector<std::size_t> wanted = npy_shape(extent, format);
  if (file.shape() != wanted) {
    refuse(path, fmt::format("the shape is ({}), but the lattice's is ({})",
                             fmt::join(file.shape(), ","), fmt::join(wanted, ",")));
  }
  Columns columns(format);
  columns.add(std::move(static_cast<io::NumberReader&>(file)), format.fields.size());
  return columns;
}

CellSource open_vti(const std::filesystem::path& path, const Extent& extent, const Format& format,
                    std::string_view names) {
  const io::VtkImageReader file(path);
  const Arrays& arrays = file.arrays();
  std::vector<std::size_t> chosen = of_size(path, arrays, extent);
  if (!names.empty()) chosen = named(path, arrays, chosen, names);

  const std::size_t wanted = format.fields.size();
  std::size_t fields = 0;
  for (const std::size_t index : chosen) fields += std::min(arrays[index].components, wanted + 1);
  if (fields != wanted) {
    refuse(path, fmt::format("a cell has {} field{}, which {} do not make up{}", wanted,
                             wanted == 1 ? "" : "s", listed(arrays, chosen),
                             fields > wanted && names.empty() ? ": name the arrays to read" : ""));
  }
  Columns columns(format);
  for (const std::size_t index : chosen) columns.add(file.open(index), arrays[index].components);
  return columns;
}

}  // namespace orrery::detail::lattice
