#pragma once

// Takes a cell apart into its numbers, so that the rest of the library needs to know no types.

#include <orrery/detail/lattice/inlining.hpp>
#include <orrery/lattice/geometry.hpp>

#include <boost/pfr/core.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

ORRERY_BEGIN_INLINED
namespace orrery::detail::lattice {

template <class T>
concept Number = (std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) <= 8;

template <class T>
inline constexpr bool is_array = false;
template <class T, std::size_t N>
inline constexpr bool is_array<std::array<T, N>> = true;

/// The size of a `T` without padding.
template <class T>
consteval std::size_t packed_size() {
  if constexpr (Number<T>) {
    return sizeof(T);
  } else if constexpr (std::is_empty_v<T>) {
    return 0;
  } else if constexpr (is_array<T>) {
    return std::tuple_size_v<T> * packed_size<typename T::value_type>();
  } else {
    static_assert(std::is_aggregate_v<T>,
                  "orrery: a cell is made of numbers, std::arrays and aggregates of those.");
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (packed_size<boost::pfr::tuple_element_t<I, T>>() + ...);
    }(std::make_index_sequence<boost::pfr::tuple_size_v<T>>{});
  }
}

/// Short arrays are unrolled, or the loop over the cells around this would not be vectorised.
template <class T, class Visit>
constexpr void for_each_field(T& value, Visit&& visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (Number<Plain>) {
    visit(value);
  } else if constexpr (is_array<Plain>) {
    if constexpr (std::tuple_size_v<Plain> <= 32) {
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        (lattice::for_each_field(value[I], visit), ...);
      }(std::make_index_sequence<std::tuple_size_v<Plain>>{});
    } else {
      for (auto& element : value) lattice::for_each_field(element, visit);
    }
  } else if constexpr (!std::is_empty_v<Plain>) {
    boost::pfr::for_each_field(value, [&](auto& part) { lattice::for_each_field(part, visit); });
  }
}

/// A tuple of the fields.
template <class T>
auto flattened(const T& value) {
  const auto join = [](const auto&... parts) { return std::tuple_cat(flattened(parts)...); };
  if constexpr (Number<T>) {
    return std::tuple(value);
  } else if constexpr (is_array<T>) {
    return std::apply(join, value);
  } else {
    return std::apply(join, boost::pfr::structure_tie(value));
  }
}

template <class T, std::size_t Index>
using FieldType = std::tuple_element_t<Index, decltype(flattened(std::declval<T>()))>;

template <class T>
consteval std::size_t field_count() {
  if constexpr (Number<T>) {
    return 1;
  } else if constexpr (std::is_empty_v<T>) {
    return 0;
  } else if constexpr (is_array<T>) {
    return std::tuple_size_v<T> * field_count<typename T::value_type>();
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (field_count<boost::pfr::tuple_element_t<I, T>>() + ...);
    }(std::make_index_sequence<boost::pfr::tuple_size_v<T>>{});
  }
}

/// An object of which only the addresses are of use.
template <class T>
inline const T specimen{};

/// Which fields of a `Cell` one of its members is.
template <class Cell, auto Member>
struct MemberFields {
  using Type = std::remove_cvref_t<decltype(specimen<Cell>.*Member)>;

  static constexpr std::size_t count = field_count<Type>();
  static constexpr std::size_t first = []<std::size_t... I>(std::index_sequence<I...>) {
    const void* const wanted = &(specimen<Cell>.*Member);
    std::size_t before = 0;
    (void)((&boost::pfr::get<I>(specimen<Cell>) == wanted ||
            (before += field_count<boost::pfr::tuple_element_t<I, Cell>>(), false)) ||
           ...);
    return before;
  }(std::make_index_sequence<boost::pfr::tuple_size_v<Cell>>{});
};

/// Whether `test` holds for any field of a `T`.
template <class T, class Test>
consteval bool has_field(Test test) {
  if constexpr (Number<T>) {
    return test(T{});
  } else if constexpr (std::is_empty_v<T>) {
    return false;
  } else if constexpr (is_array<T>) {
    return has_field<typename T::value_type>(test);
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (has_field<boost::pfr::tuple_element_t<I, T>>(Test{}) || ...);
    }(std::make_index_sequence<boost::pfr::tuple_size_v<T>>{});
  }
}

template <class T>
inline constexpr bool has_integer =
    has_field<T>([]<class F>(F) { return !std::floating_point<F>; });
template <class T>
inline constexpr bool has_narrow_field = has_field<T>([]<class F>(F) { return sizeof(F) < 4; });

/// Some fields of a cell, by their numbers.
using FieldList = std::vector<std::size_t>;

template <class T>
void pack(const T& value, std::byte* out) {
  if constexpr (packed_size<T>() == sizeof(T)) {
    std::memcpy(out, &value, sizeof value);
  } else {
    lattice::for_each_field(value, [&](const auto& field) {
      std::memcpy(out, &field, sizeof field);
      out += sizeof field;
    });
  }
}

template <class T>
T unpack(const std::byte* in) {
  T value{};
  if constexpr (packed_size<T>() == sizeof(T)) {
    std::memcpy(static_cast<void*>(&value), in, sizeof value);
  } else {
    lattice::for_each_field(value, [&](auto& field) {
      std::memcpy(&field, in, sizeof field);
      in += sizeof field;
    });
  }
  return value;
}

template <class T>
std::vector<std::byte> pack_all(std::span<const T> values) {
  std::vector<std::byte> bytes(values.size() * packed_size<T>());
  for (std::size_t i = 0; i < values.size(); ++i) {
    pack(values[i], bytes.data() + (i * packed_size<T>()));
  }
  return bytes;
}

struct Field {
  char kind = 'u';  ///< As NumPy has them: 'b', 'i', 'u' or 'f'.
  std::size_t size = 1;

  friend bool operator==(const Field&, const Field&) = default;
};

template <Number T>
constexpr Field field_of() {
  if constexpr (std::is_enum_v<T>) {
    return field_of<std::underlying_type_t<T>>();
  } else if constexpr (std::same_as<T, bool>) {
    return {'b', 1};
  } else if constexpr (std::same_as<T, char>) {
    return {'i', 1};  // Also where it is unsigned, so that a checkpoint opens on any processor.
  } else {
    return {std::floating_point<T> ? 'f' : (std::is_signed_v<T> ? 'i' : 'u'), sizeof(T)};
  }
}

/// A type, as far as bytes can tell.
struct Format {
  std::vector<Field> fields;
  std::vector<std::byte> blank;  ///< `T{}`, packed.

  std::size_t size() const { return blank.size(); }
};

template <class T>
Format format_of() {
  const T blank{};
  Format format{{}, pack_all(std::span(&blank, 1))};
  lattice::for_each_field(blank,
                          [&]<class F>(const F&) { format.fields.push_back(field_of<F>()); });
  return format;
}

inline std::size_t offset_of(Point point, const std::array<std::size_t, 3>& strides) {
  return (point.x * strides[0]) + (point.y * strides[1]) + (point.z * strides[2]);
}

/// How a field of one byte is loaded and stored. A store of a `char` might change anything, for all
/// that the compiler knows, so that it would take nothing out of the loop.
enum class Octet : std::uint8_t { zero };

template <class F>
using Stored = std::conditional_t<sizeof(F) == 1, Octet, F>;

/// Where the cells around one cell lie. Each field has a plane of its own, and all planes have the
/// same strides, which count values.
struct Rows {
  std::byte* const* planes = nullptr;
  std::ptrdiff_t index = 0;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t slice_stride = 0;

  Rows moved(Point by) const {
    return {planes, index + by.x + (by.y * row_stride) + (by.z * slice_stride), row_stride,
            slice_stride};
  }
  Rows from_field(std::size_t first) const {
    return {planes + first, index, row_stride, slice_stride};
  }

  template <class F>
  F* field(std::size_t number) const {
    return reinterpret_cast<F*>(planes[number]) + index;
  }

  template <class T>
  T load() const {
    T value{};
    std::size_t number = 0;
    lattice::for_each_field(
        value, [&]<class F>(F& part) { part = static_cast<F>(*field<Stored<F>>(number++)); });
    return value;
  }

  template <class T>
  void store(const T& value) const {
    std::size_t number = 0;
    lattice::for_each_field(value, [&]<class F>(const F& part) {
      *field<Stored<F>>(number++) = static_cast<Stored<F>>(part);
    });
  }
};

}  // namespace orrery::detail::lattice
ORRERY_END_INLINED
