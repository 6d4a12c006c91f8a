#include <orrery/io/input_error.hpp>
#include "cli/nbody/read_bodies.hpp"
#include "fuzz/targets.hpp"

bool fuzz::table(std::string_view input) try {
  const auto bodies = nbody::read_bodies(scratch().write("bodies", input)).bodies;
  expect(!bodies.empty(), "there is a body");
  for (const auto& body : bodies) {
    expect(body.mass >= 0 && std::isfinite(body.mass), "a mass is finite and not negative");
    expect(is_finite(body.position) && is_finite(body.velocity), "a body's motion is finite");
  }
  return true;
} catch (const orrery::io::InputError& error) {
  return refused(error, "bodies");
}
