#include "cli/nbody/read_bodies.hpp"
#include "fuzz/targets.hpp"
#include <orrery/io/input_error.hpp>

bool fuzz::table(std::string_view input) try {
  const std::vector<nbody::Body> bodies = nbody::read_bodies(scratch().write("bodies", input));
  expect(!bodies.empty(), "there is a body");
  for (const nbody::Body& body : bodies) {
    expect(body.mass >= 0 && std::isfinite(body.mass), "a mass is finite and not negative");
    expect(is_finite(body.position) && is_finite(body.velocity), "a body's motion is finite");
  }
  return true;
} catch (const orrery::io::InputError& error) {
  return refused(error, "bodies");
}
