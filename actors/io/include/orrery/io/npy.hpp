#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <orrery/io/input_file.hpp>
#include <orrery/io/numbers.hpp>
#include <orrery/io/output_file.hpp>

namespace orrery::io {

/// Reads one array in NumPy's `.npy` format. Numbers come with the last axis varying fastest,
/// however they are stored. Every failure is an `InputError` that names the file.
///
///     NpyReader file("bodies.npy");
///     std::vector<double> row(file.shape().back());
///     file.read(row);
///
/// The header may have 64 KiB and 64 axes. An array in Fortran order is held whole, up to 8 GiB.
class NpyReader : public NumberReader {
 public:
  explicit NpyReader(const std::filesystem::path& path) : NpyReader(InputFile(path)) {}
  explicit NpyReader(InputFile file);

  /// Whether a file that has not been read yet starts like a `.npy`. It takes nothing from it.
  static bool recognises(InputFile& file);

  const std::vector<std::size_t>& shape() const { return shape_; }
  /// What follows a `#` in the header, which NumPy passes over.
  const std::string& comment() const { return comment_; }

 private:
  struct Header;
  NpyReader(const Header& header, InputFile& file);

  std::vector<std::size_t> shape_;
  std::string comment_;
};

namespace detail {

/// The part of `NpyWriter` that does not depend on the type of the elements.
class NpyFile {
 public:
  NpyFile(const std::filesystem::path& path, NumberType type, const std::vector<std::size_t>& shape,
          std::string_view comment = {});
  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  OutputFile file_;
  std::size_t missing_bytes_;
};

}  // namespace detail

/// Writes one array in NumPy's `.npy` format, piece by piece, through an `OutputFile`.
template <Number T>
class NpyWriter {
 public:
  /// The last axis of `shape` varies fastest. A `comment` is one line of up to 1,000 characters.
  NpyWriter(const std::filesystem::path& path, const std::vector<std::size_t>& shape,
            std::string_view comment = {})
      : file_(path, number_type<T>, shape, comment) {}

  void write(std::span<const T> elements) { file_.write(std::as_bytes(elements)); }
  /// Throws unless every element has been written.
  void commit() { file_.commit(); }

 private:
  detail::NpyFile file_;
};

}  // namespace orrery::io
