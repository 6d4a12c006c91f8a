#pragma once

#include <orrery/graph/schedule.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace orrery::detail {

/// Stirs `value` into a hash.
inline std::uint64_t stir(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 29U);
}

/// What a member has called. The first values are those of `graph::Collective`.
enum class Verb : std::uint8_t {
  barrier = static_cast<int>(graph::Collective::scan) + 1,
  visit,
  symmetric_visit,
  sparse_exchange
};

inline Verb verb_for(graph::Collective collective) { return static_cast<Verb>(collective); }
std::string_view name_of(Verb verb);

/// A call in one word, which leads each of its messages so that the receiver can compare.
class Signature {
 public:
  Signature() = default;
  /// `details` is a hash of whatever else has to agree.
  Signature(Verb verb, std::size_t block_bytes, std::uint64_t details)
      : word_(static_cast<std::uint64_t>(verb) | (block_bytes & bytes_mask) << verb_bits |
              details >> (verb_bits + bytes_bits) << (verb_bits + bytes_bits)) {}

  Verb verb() const { return static_cast<Verb>(word_ & ((1U << verb_bits) - 1)); }
  std::size_t block_bytes() const { return (word_ >> verb_bits) & bytes_mask; }
  std::uint64_t word() const { return word_; }

  friend bool operator==(Signature, Signature) = default;

 private:
  static constexpr unsigned verb_bits = 4;
  static constexpr unsigned bytes_bits = 36;
  static constexpr std::uint64_t bytes_mask = (std::uint64_t{1} << bytes_bits) - 1;

  std::uint64_t word_ = 0;
};

/// These throw `CollectiveMismatch`.
[[noreturn]] void throw_mismatch(int rank, Signature own, int peer, Signature theirs);
[[noreturn]] void throw_schedules_differ();

}  // namespace orrery::detail
