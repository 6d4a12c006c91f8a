#include "cli/nbody/model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace nbody {
namespace {

double power_of_two_near(double value) {
  return std::isnormal(value) ? std::ldexp(1, std::ilogb(value)) : 1;
}

}  // namespace

Units Units::for_system(std::span<const Body> bodies, const Model& model) {
  double mass = 0;
  Vector moment;
  for (const Body& body : bodies) {
    mass += body.mass;
    moment += body.position * body.mass;
  }
  Units units;
  if (model.precision == Precision::f32 && mass > 0) units.origin = moment * (1 / mass);

  double extent = model.softening;
  double fastest = 0;
  for (const Body& body : bodies) {
    extent = std::max(extent, nbody::length(body.position - units.origin));
    fastest = std::max(fastest, nbody::length(body.velocity));
  }
  units.length = power_of_two_near(extent);
  units.speed =
      power_of_two_near(std::max(fastest, std::sqrt(model.gravity * mass / units.length)));
  return units;
}

int default_blocks(std::size_t bodies) {
  const auto rough = static_cast<unsigned>(std::sqrt(static_cast<double>(bodies)) / 12);
  return static_cast<int>(std::bit_floor(std::max(rough, 1U)));
}

}  // namespace nbody
