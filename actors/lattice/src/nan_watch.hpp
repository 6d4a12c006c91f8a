#pragma once

#include <orrery/detail/lattice/fields.hpp>

#include <optional>
#include <vector>

namespace orrery::detail::lattice {

/// Of floating-point numbers of one type, side by side.
bool holds_nan(std::span<const std::byte> numbers, const Field& type);

/// The fields of some cells that are NaN.
struct NanTally {
  std::int64_t given = 0;          ///< By `fill` and `write`, as for a mask.
  std::int64_t present = 0;        ///< Those may have moved since, but must not have multiplied.
  std::optional<Point> first_new;  ///< The first cell with one that was not given there.
};

/// Remembers the NaNs that a tile was given.
struct NanWatch {
  /// For packed cells that are written to `part` of `tile`.
  void note_given(const Box& tile, const Box& part, std::span<const std::byte> cells,
                  const Format& format);
  /// Adds those that are present in such cells.
  void look_at(const Box& tile, const Box& part, std::span<const std::byte> cells,
               const Format& format, NanTally& tally) const;

  std::vector<bool> given;       ///< By cell and field. Empty until there has been one.
  std::int64_t given_count = 0;  ///< Less those that were overwritten, which may have moved here.
};

}  // namespace orrery::detail::lattice
