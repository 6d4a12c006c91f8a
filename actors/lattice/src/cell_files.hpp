#pragma once

// Reads the files of other programs as packed cells. Every failure is an `io::InputError` that
// names the file, and one that does not suit the lattice is refused on opening.

#include <orrery/detail/lattice/fields.hpp>

#include <filesystem>
#include <functional>
#include <string_view>

namespace orrery::detail::lattice {

/// Fills its argument with the next cells.
using CellSource = std::function<void(std::span<std::byte> cells)>;

CellSource open_npy(const std::filesystem::path& path, const Extent& extent, const Format& format);
/// `names` are as `LatticeLayer::read_vti` takes them.
CellSource open_vti(const std::filesystem::path& path, const Extent& extent, const Format& format,
                    std::string_view names);

std::vector<std::size_t> npy_shape(const Extent& extent, const Format& format);
std::array<std::size_t, 3> vtk_size(const Extent& extent);

}  // namespace orrery::detail::lattice
