#pragma once

// Boxes whose cells lie one after another, with x varying fastest.

#include <orrery/detail/lattice/fields.hpp>

#include <array>
#include <vector>

namespace orrery::detail::lattice {

/// Cuts a box into pieces of about `bytes` that follow each other in the order of the cells.
std::vector<Box> bands(const Box& box, std::size_t cell_size, std::size_t bytes);

/// The bytes from one cell to the next along each axis.
std::array<std::size_t, 3> packed_strides(const Box& box, std::size_t cell_size);

/// Copies the cells of `part` from one packed box to another.
void copy_part(const Box& part, std::size_t cell_size, const Box& source_box,
               const std::byte* source, const Box& target_box, std::byte* target);

}  // namespace orrery::detail::lattice
