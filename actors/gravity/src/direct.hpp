#pragma once

#include <span>

#include <orrery/gravity/forces.hpp>

namespace orrery::gravity {

/// By sums over pairs, whatever the model's method. It leaves the potentials as they are.
Task<> direct_accelerations(const Member& me, std::span<const Body> bodies, const Gravity& gravity,
                            std::span<Field> result);

double potential_energy_of(std::span<const Body> bodies, std::span<const Field> fields);

}  // namespace orrery::gravity
