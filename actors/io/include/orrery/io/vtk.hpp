#pragma once

// The XML files of VTK, which ParaView and PyVista read and write.

#include <array>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include <orrery/io/numbers.hpp>
#include <orrery/io/output_file.hpp>

namespace orrery::io {

/// So many numbers for each point, one point after another.
struct VtkArray {
  std::string name;
  NumberType type = number_type<double>;
  std::size_t components = 1;
};

/// A grid of points, for a `.vti`. In its arrays x varies fastest, then y, then z.
struct VtkImage {
  std::array<std::size_t, 3> size{1, 1, 1};
  std::vector<VtkArray> arrays;
};

/// Loose points, for a `.vtp`. Their positions, three doubles each, are written before the arrays.
struct VtkPoints {
  std::size_t count = 0;
  std::vector<VtkArray> arrays;
  std::map<std::string, double> constants{};  ///< Of the whole set: its field data.
};

/// Writes the numbers of one array after another, piece by piece, through an `OutputFile`.
///
///     VtkWriter file("stars.vtp", VtkPoints{stars.size(), {{"mass"}}});
///     for (const Star& star : stars) file.write(std::array{star.x, star.y, star.z});
///     for (const Star& star : stars) file.write(std::array{star.mass});
///     file.commit();
class VtkWriter {
 public:
  VtkWriter(const std::filesystem::path& path, const VtkImage& image);
  VtkWriter(const std::filesystem::path& path, const VtkPoints& points);

  /// The next numbers, which have to be of their array's type and may not run past its end.
  template <std::ranges::contiguous_range Range>
    requires Number<std::ranges::range_value_t<Range>>
  void write(const Range& numbers) {
    write(number_type<std::ranges::range_value_t<Range>>, std::as_bytes(std::span(numbers)));
  }
  void write(NumberType type, std::span<const std::byte> numbers);

  /// Throws unless every number has been written.
  void commit();

 private:
  class Layout;
  struct Block {
    NumberType type;
    std::size_t missing_bytes = 0;
  };

  void start(const Layout& layout);
  void open_blocks();

  OutputFile file_;
  std::vector<Block> blocks_;
  std::size_t opened_blocks_ = 0;
  std::size_t vertices_ = 0;
  std::string closing_tags_;
};

/// A `.pvd`: the list of files that ParaView plays as a film.
struct VtkCollection {
  std::string entries;  ///< As XML. It is all that a checkpoint needs to keep.

  /// `file` is relative to the folder of the `.pvd`.
  void add(double time, const std::filesystem::path& file);
  void write(const std::filesystem::path& path) const;
};

namespace detail {
struct VtkDocument;
}

/// Reads a `.vti` of one piece: ASCII, inline or appended, raw or base64, plain or compressed with
/// zlib. Every failure is an `InputError` that names the file.
///
/// Appended data is streamed from a plain file. Any other file is held whole, up to 4 GiB.
class VtkImageReader {
 public:
  /// An array of numbers on the image's points, or on the cells between them.
  struct Array : VtkArray {
    std::array<std::size_t, 3> size{};  ///< How many of those there are along x, y and z.
  };

  explicit VtkImageReader(const std::filesystem::path& path);

  const std::vector<Array>& arrays() const { return arrays_; }
  /// The numbers of `arrays()[index]`. Several can be read side by side, and outlive this object.
  NumberReader open(std::size_t index) const;

 private:
  std::shared_ptr<detail::VtkDocument> document_;
  std::vector<Array> arrays_;
};

/// Reads the points of a `.vtp` of one piece, in the same encodings and within the same limits.
class VtkPointsReader {
 public:
  explicit VtkPointsReader(const std::filesystem::path& path);

  std::size_t count() const { return count_; }
  /// Three numbers a point.
  NumberReader positions() const;
  /// An array that has to be there, with so many numbers a point.
  NumberReader open(const std::string& name, std::size_t components) const;
  /// A single number among the field data, if there is one of that name.
  std::optional<double> constant(const std::string& name) const;

 private:
  std::shared_ptr<detail::VtkDocument> document_;
  std::size_t count_ = 0;
};

}  // namespace orrery::io
