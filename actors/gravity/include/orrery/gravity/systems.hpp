#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <orrery/gravity/body.hpp>
#include <orrery/gravity/model.hpp>

namespace orrery::gravity {

/// A system, with the units and the run that suit it.
struct Scenario {
  std::vector<Body> bodies;
  Model model;
};

/// Equal masses drawn from Plummer's model, in Hénon's units: G = M = 1, and an energy near -1/4.
Scenario plummer(std::size_t bodies, std::uint64_t seed);

/// Two or more bodies: discs around heavy cores, on a parabolic orbit that draws out tidal tails.
Scenario galaxies(std::size_t bodies, std::uint64_t seed);

/// The Sun and eight planets on 1 January 2000, in AU, years and solar masses.
Scenario solar_system();

/// Chenciner and Montgomery's three equal masses on one orbit, for one period.
Scenario figure_eight();

}  // namespace orrery::gravity
