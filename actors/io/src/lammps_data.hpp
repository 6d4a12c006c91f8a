#pragma once

#include <orrery/io/atoms.hpp>

namespace orrery::io {

Atoms read_lammps_data(const std::string& name, std::string_view text);

}  // namespace orrery::io
