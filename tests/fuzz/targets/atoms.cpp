#include <orrery/io/atoms.hpp>
#include <orrery/io/input_error.hpp>

#include <cmath>

#include "fuzz/targets.hpp"

bool fuzz::atoms(std::string_view input) try {
  const orrery::io::Atoms read = orrery::io::read_atoms("sample", input);
  for (const auto& atom : read.atoms) {
    expect(atom.mass > 0, "a mass is positive");
    for (std::size_t axis = 0; axis < 3; ++axis) {
      expect(std::isfinite(atom.at[axis]) && std::isfinite(atom.velocity[axis]),
             "an atom's motion is finite");
    }
    expect(atom.type >= 1 && atom.type <= read.types, "a type is among those of the file");
  }
  for (const auto& pair : read.coefficients) {
    expect(pair.first <= read.types && pair.second <= read.types, "a pair is of those types");
  }
  return true;
} catch (const orrery::io::InputError& error) {
  return refused(error, "sample");
}
