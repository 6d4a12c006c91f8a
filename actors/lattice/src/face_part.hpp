#pragma once

#include <orrery/detail/checkpoint/part.hpp>
#include <orrery/detail/lattice/handle.hpp>

namespace orrery::detail::lattice {

/// The part of a checkpoint that refuses another function on a prescribed face. Code cannot be
/// compared between builds, so it goes by what the function gives, at steps that the run has taken.
std::shared_ptr<checkpoint::Part> face_part(const Handle& lattice, int face);

}  // namespace orrery::detail::lattice
