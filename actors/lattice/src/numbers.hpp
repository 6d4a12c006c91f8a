#pragma once

// Arithmetic on fields whose types are known only at run time.

#include <orrery/detail/lattice/fields.hpp>

#include <cmath>
#include <cstdint>
#include <limits>

namespace orrery::detail::lattice {

/// Gives `visit` a zero of the field's type. A bool is a byte.
template <class Visit>
auto with_type(const Field& field, Visit visit) {
  const bool is_signed = field.kind == 'i';
  if (field.kind == 'f') return field.size == 8 ? visit(double{}) : visit(float{});
  if (field.size == 1) return is_signed ? visit(std::int8_t{}) : visit(std::uint8_t{});
  if (field.size == 2) return is_signed ? visit(std::int16_t{}) : visit(std::uint16_t{});
  if (field.size == 4) return is_signed ? visit(std::int32_t{}) : visit(std::uint32_t{});
  return is_signed ? visit(std::int64_t{}) : visit(std::uint64_t{});
}

/// A `long double` holds any field exactly.
inline long double value_of(const Field& field, const std::byte* bytes) {
  return with_type(field, [&]<class T>(T) { return static_cast<long double>(unpack<T>(bytes)); });
}

inline double distance(const Field& field, const std::byte* one, const std::byte* other) {
  if (field == field_of<double>()) return std::abs(unpack<double>(one) - unpack<double>(other));
  return static_cast<double>(std::abs(value_of(field, one) - value_of(field, other)));
}

/// False if the field cannot hold the value. One of floating point may round it.
inline bool assign(const Field& field, std::byte* bytes, long double value) {
  return with_type(field, [&]<class T>(T) {
    if constexpr (std::integral<T>) {
      const long double most = field.kind == 'b' ? 1 : std::numeric_limits<T>::max();
      const bool in_range = value >= std::numeric_limits<T>::min() && value <= most;
      if (!in_range || value != std::floor(value)) return false;
    } else if (std::isfinite(value) && std::abs(value) > std::numeric_limits<T>::max()) {
      return false;
    }
    pack(static_cast<T>(value), bytes);
    return true;
  });
}

}  // namespace orrery::detail::lattice
