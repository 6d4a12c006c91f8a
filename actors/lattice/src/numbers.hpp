#pragma once

// Arithmetic on fields whose types are known only at run time.

#include <orrery/detail/lattice/fields.hpp>
#include <orrery/io/numbers.hpp>

#include <cmath>

namespace orrery::detail::lattice {

inline io::NumberType type_of(const Field& field) { return {field.kind, field.size}; }

inline double distance(const Field& field, const std::byte* one, const std::byte* other) {
  if (field == field_of<double>()) return std::abs(unpack<double>(one) - unpack<double>(other));
  if (field == field_of<float>())
    return std::abs(double{unpack<float>(one)} - unpack<float>(other));
  return static_cast<double>(
      std::abs(io::value_of(type_of(field), one) - io::value_of(type_of(field), other)));
}

}  // namespace orrery::detail::lattice
