#pragma once

// Reads the files of other programs as packed cells. Every failure is a `std::runtime_error` that
// names the file, and one that does not suit the lattice is refused on opening.

#include <orrery/detail/lattice/fields.hpp>

#include <filesystem>
#include <functional>

namespace orrery::detail::lattice {

/// Fills its argument with the next cells.
using CellSource = std::function<void(std::span<std::byte> cells)>;

CellSource open_npy(const std::filesystem::path& path, const Extent& extent, const Format& format);
CellSource open_vti(const std::filesystem::path& path, const Extent& extent, const Format& format);

std::vector<std::size_t> npy_shape(const Extent& extent, const Format& format);
std::string vti_type_name(const Field& field);

}  // namespace orrery::detail::lattice
