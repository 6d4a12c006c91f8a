#pragma once

// Binary numbers whose type is known only at run time, as files have them.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>

namespace orrery::io {

/// A type that NumPy and VTK have too.
template <class T>
concept Number = std::is_arithmetic_v<T> && sizeof(T) <= 8;

struct NumberType {
  char kind = 'u';  ///< As NumPy has them: 'b', 'i', 'u' or 'f'.
  std::size_t size = 1;

  friend bool operator==(const NumberType&, const NumberType&) = default;
};

template <Number T>
inline constexpr NumberType number_type{std::same_as<T, bool>    ? 'b'
                                        : std::floating_point<T> ? 'f'
                                        : std::is_signed_v<T>    ? 'i'
                                                                 : 'u',
                                        sizeof(T)};

/// Gives `visit` a zero of that type. A bool is a byte.
template <std::invocable<double> Visit>
auto with_type(NumberType type, Visit visit) {
  const bool is_signed = type.kind == 'i';
  if (type.kind == 'f') return type.size == 8 ? visit(double{}) : visit(float{});
  if (type.size == 1) return is_signed ? visit(std::int8_t{}) : visit(std::uint8_t{});
  if (type.size == 2) return is_signed ? visit(std::int16_t{}) : visit(std::uint16_t{});
  if (type.size == 4) return is_signed ? visit(std::int32_t{}) : visit(std::uint32_t{});
  return is_signed ? visit(std::int64_t{}) : visit(std::uint64_t{});
}

/// The number that lies at `bytes`. A `long double` holds any exactly.
long double value_of(NumberType type, const std::byte* bytes);

/// Gives the numbers of one stored array, piece by piece, in the type that is asked for. A number
/// is rounded to a `float` or `double`; one that fits no other way is an `InputError`.
class NumberReader {
 public:
  /// Fills its argument with the next stored bytes.
  using Source = std::function<void(std::span<std::byte>)>;

  /// `name` begins every error's text.
  NumberReader(std::string name, NumberType type, std::endian order, std::size_t count,
               Source source);

  /// How the numbers are stored.
  NumberType type() const { return type_; }

  /// Fills a vector, an array or a span with the next numbers.
  template <std::ranges::contiguous_range Range>
    requires Number<std::ranges::range_value_t<Range>>
  void read(Range&& numbers) {
    using T = std::ranges::range_value_t<Range>;
    read_fields(std::as_writable_bytes(std::span(numbers)), sizeof(T), 0, {&number_type<T>, 1});
  }

  /// Fills the `fields` that lie, unpadded, from `offset` on in each of `records`.
  void read_fields(std::span<std::byte> records, std::size_t record_size, std::size_t offset,
                   std::span<const NumberType> fields);

 private:
  void fetch(std::span<std::byte> numbers);

  std::string name_;
  NumberType type_;
  std::endian order_;
  std::size_t unread_;
  Source source_;
};

}  // namespace orrery::io
