#include <orrery/detail/checkpoint/archive.hpp>

#include <map>

#include "fuzz/targets.hpp"

namespace fuzz {
namespace {

namespace saved = orrery::detail::checkpoint;

enum class ValueKind { integer, bytes, list, record, truth, real, other };

/// By the first byte, as RFC 8949 has it.
ValueKind kind_of_value(char start) {
  const auto first = static_cast<unsigned char>(start);
  if (first < 0x40) return ValueKind::integer;
  if (first < 0x80) return ValueKind::bytes;
  if (first < 0x9f) return ValueKind::list;
  if (first == 0x9f) return ValueKind::record;
  if (first == 0xf4 || first == 0xf5) return ValueKind::truth;
  return first == 0xfb ? ValueKind::real : ValueKind::other;
}

/// At any depth, up to the first that is ill formed.
std::map<ValueKind, std::vector<std::string_view>> values_by_kind(std::string_view rest) {
  std::map<ValueKind, std::vector<std::string_view>> found;
  while (!rest.empty()) {
    std::size_t head = 1;
    if (rest[0] != '\xff') {
      std::string_view value;
      try {
        value = saved::Decoder(rest).skip();
      } catch (const std::runtime_error&) {
        break;
      }
      const ValueKind kind = kind_of_value(rest[0]);
      found[kind].push_back(value);
      const unsigned low_bits = rest[0] & 0x1f;
      if (kind == ValueKind::list && low_bits >= 24) head += std::size_t{1} << (low_bits - 24);
      if (kind != ValueKind::list && kind != ValueKind::record) head = value.size();
    }
    rest.remove_prefix(head);
  }
  return found;
}

template <class T>
T one_of(orrery::Random& random, std::initializer_list<T> choices) {
  return std::data(choices)[random.below(choices.size())];
}

/// Of the same kind, so that it gets past the decoder to whatever uses it. A record is dropped or
/// repeated.
std::string other_value(std::string_view value, orrery::Random& random) {
  saved::Decoder old(value);
  saved::Encoder encoder;
  switch (kind_of_value(value[0])) {
    case ValueKind::integer: {
      const std::uint64_t was = value[0] < 0x20 ? old.read<std::uint64_t>() : 0;
      const auto bits = one_of<unsigned>(random, {0, 1, 7, 16, 28, 31, 32, 40, 63});
      const std::uint64_t power = std::uint64_t{1} << bits;
      const auto number = one_of<std::uint64_t>(
          random, {was - 1, was + 1, was ^ power, power, power - 1, power - 2, 0 - power});
      encoder(static_cast<std::int64_t>(number));
      break;
    }
    case ValueKind::real: {
      const auto was = old.read<double>();
      encoder(one_of<double>(
          random, {0, -was, was + 1, was * 1e9, 5e-324, 1e308, HUGE_VAL, -HUGE_VAL, NAN}));
      break;
    }
    case ValueKind::bytes: {
      auto bytes = old.read<std::string>();
      if (bytes.empty() || random.chance(0.3)) {
        bytes.resize(random.below(bytes.size() + 9));
      } else {
        bytes[random.below(bytes.size())] = static_cast<char>(random());
      }
      encoder(bytes);
      break;
    }
    case ValueKind::list: {
      auto items = old.read<std::vector<saved::Item>>();
      const saved::Item last = items.empty() ? saved::Item{"\x01"} : items.back();
      items.resize(one_of<std::size_t>(random, {0, items.size() / 2, items.size() + 1}), last);
      encoder(items);
      break;
    }
    case ValueKind::truth:
      encoder(!old.read<bool>());
      break;
    case ValueKind::record:
    case ValueKind::other:
      return random.chance(0.5) ? "" : std::string(value).append(value);
  }
  return encoder.bytes();
}

}  // namespace

std::string with_value_changed(std::string_view values, std::uint64_t seed) {
  std::string changed(values);
  const auto kinds = values_by_kind(values);
  if (kinds.empty()) return changed;
  orrery::Random random(seed, values.size());
  const auto& alike = std::next(kinds.begin(), random.below(kinds.size()))->second;
  const std::string_view value = alike[random.below(alike.size())];
  return changed.replace(value.data() - values.data(), value.size(), other_value(value, random));
}

}  // namespace fuzz
