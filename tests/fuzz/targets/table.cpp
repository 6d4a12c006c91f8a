// The input is a table, a .npy or a .vtp of bodies.

#include <orrery/io/input_error.hpp>
#include "cli/nbody/read_bodies.hpp"
#include "fuzz/targets.hpp"

bool fuzz::table(std::string_view input) try {
  const FlaggedFile file(input);
  if (file.content().starts_with('\x89')) return false;  // That would fuzz libhdf5.
  const nbody::Reading reading{.columns = file.flag("columns").value_or(""),
                               .where = file.flag("where").value_or(""),
                               .has_header = file.has_header()};
  const char* const name = file.content().starts_with('<') ? "bodies.vtp" : "bodies";
  const auto [bodies, taken, units, stray_unit, labels] =
      nbody::read_bodies(file.write(name), reading);
  expect(!units.gravity() || (*units.gravity() > 0 && !units.time().empty()), "units make sense");
  expect(!bodies.empty(), "there is a body");
  for (const auto& body : bodies) {
    expect(body.mass >= 0 && std::isfinite(body.mass), "a mass is finite and not negative");
    expect(is_finite(body.position) && is_finite(body.velocity), "a body's motion is finite");
  }
  return true;
} catch (const orrery::io::InputError& error) {
  return refused(error, "bodies");
}
