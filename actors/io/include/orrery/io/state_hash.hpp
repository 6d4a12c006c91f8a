#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

namespace orrery::io {

/// A fingerprint by which two runs are compared: the 64-bit XXH3 of the bytes added, however they
/// were cut into pieces. The bytes must hold no padding.
class StateHash {
 public:
  StateHash();
  StateHash(StateHash&&) noexcept;
  StateHash& operator=(StateHash&&) noexcept;
  ~StateHash();

  void add(std::span<const std::byte> bytes);
  /// Sixteen hexadecimal digits.
  std::string text() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace orrery::io
