#pragma once

#include <orrery/detail/lattice/fields.hpp>

#include <optional>
#include <vector>

namespace orrery::detail::lattice {

/// Of floating-point numbers of one type, side by side.
bool holds_nan(std::span<const std::byte> numbers, const Field& type);

/// Tells the NaNs that a rule has made in a tile from those that it was given, such as a mask.
struct NanWatch {
  /// For packed cells that are written to `part` of `tile`.
  void note_given(const Box& tile, const Box& part, std::span<const std::byte> cells,
                  const Format& format);
  /// The first of such cells with a field that is NaN, and was not given so.
  std::optional<Point> first_made(const Box& tile, const Box& part,
                                  std::span<const std::byte> cells, const Format& format) const;

  std::vector<bool> given;  ///< By cell and field. Empty until there has been one.
};

}  // namespace orrery::detail::lattice
