#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <span>
#include <type_traits>
#include <vector>

#include <orrery/io/output_file.hpp>

namespace orrery::io {

/// A type that NumPy has too.
template <class T>
concept NpyNumber = std::is_arithmetic_v<T> && sizeof(T) <= 8;

namespace detail {

/// The part of `NpyWriter` that does not depend on the type of the elements.
class NpyFile {
 public:
  NpyFile(const std::filesystem::path& path, char kind, std::size_t element_bytes,
          const std::vector<std::size_t>& shape);
  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  OutputFile file_;
  std::size_t missing_bytes_;
};

}  // namespace detail

/// Writes one array in NumPy's `.npy` format, piece by piece, through an `OutputFile`.
template <NpyNumber T>
class NpyWriter {
 public:
  /// The last axis of `shape` varies fastest.
  NpyWriter(const std::filesystem::path& path, const std::vector<std::size_t>& shape)
      : file_(path, kind, sizeof(T), shape) {}

  void write(std::span<const T> elements) { file_.write(std::as_bytes(elements)); }
  /// Throws unless every element has been written.
  void commit() { file_.commit(); }

 private:
  static constexpr char kind = std::same_as<T, bool>    ? 'b'
                               : std::floating_point<T> ? 'f'
                               : std::is_signed_v<T>    ? 'i'
                                                        : 'u';
  detail::NpyFile file_;
};

}  // namespace orrery::io
