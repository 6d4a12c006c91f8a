#include <orrery/io/numbers.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include <orrery/io/input_error.hpp>

namespace orrery::io {
namespace {

template <Number T>
T load(const std::byte* bytes) {
  T number{};
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

/// IEEE 754's binary16, which C++20 lacks.
float half_precision(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  float size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 == 0 ? size : -size;
}

/// False if the type cannot hold the value.
bool store(NumberType type, std::byte* bytes, long double value) {
  return with_type(type, [&]<class T>(T) {
    if constexpr (std::integral<T>) {
      const long double most = type.kind == 'b' ? 1 : std::numeric_limits<T>::max();
      const bool in_range = value >= std::numeric_limits<T>::min() && value <= most;
      if (!in_range || value != std::floor(value)) return false;
    } else if (std::isfinite(value) && std::abs(value) > std::numeric_limits<T>::max()) {
      return false;
    }
    const auto number = static_cast<T>(value);
    std::memcpy(bytes, &number, sizeof number);
    return true;
  });
}

}  // namespace

long double value_of(NumberType type, const std::byte* bytes) {
  if (type == NumberType{'f', 2}) return half_precision(load<std::uint16_t>(bytes));
  return with_type(type, [&]<class T>(T) { return static_cast<long double>(load<T>(bytes)); });
}

NumberReader::NumberReader(std::string name, NumberType type, std::endian order, std::size_t count,
                           Source source)
    : name_(std::move(name)),
      type_(type),
      order_(order),
      unread_(count),
      source_(std::move(source)) {}

void NumberReader::fetch(std::span<std::byte> numbers) {
  const std::size_t count = numbers.size() / type_.size;
  if (count > unread_) throw std::out_of_range(name_ + ": more numbers are asked for than it has");
  unread_ -= count;
  if (count > 0) source_(numbers);
  if (order_ == std::endian::native) return;
  for (std::size_t at = 0; at < numbers.size(); at += type_.size) {
    std::ranges::reverse(numbers.subspan(at, type_.size));
  }
}

void NumberReader::read_fields(std::span<std::byte> records, std::size_t record_size,
                               std::size_t offset, std::span<const NumberType> fields) {
  // A stored bool may be any byte, and so is checked like a conversion.
  const auto is_as_stored = [&](NumberType field) { return field == type_ && field.kind != 'b'; };
  if (record_size == fields.size() * type_.size && std::ranges::all_of(fields, is_as_stored)) {
    return fetch(records);
  }
  std::vector<std::byte> numbers(records.size() / record_size * fields.size() * type_.size);
  fetch(numbers);
  const std::byte* number = numbers.data();
  for (std::size_t record = 0; record < records.size(); record += record_size) {
    std::byte* out = &records[record + offset];
    for (const NumberType field : fields) {
      if (is_as_stored(field)) {
        std::memcpy(out, number, field.size);
      } else if (!store(field, out, value_of(type_, number))) {
        throw InputError(fmt::format("{}: {} does not fit a field of type {}{}", name_,
                                     value_of(type_, number), field.kind, field.size));
      }
      number += type_.size;
      out += field.size;
    }
  }
}

}  // namespace orrery::io
