#pragma once

// The starting state of molecular dynamics, in LAMMPS's data files and in extended XYZ.

#include <orrery/io/xyz.hpp>

#include <cstdint>

namespace orrery::io {

struct Atoms {
  struct Atom {
    std::uint64_t id = 0;
    int type = 1;  ///< From 1.
    double mass = 1;
    std::array<double, 3> at{};
    std::array<double, 3> velocity{};
    /// How often it has crossed the box, so that its unwrapped place is `at` plus so many sides.
    std::array<int, 3> image{};
  };

  /// Of Lennard-Jones forces between two types.
  struct Coefficients {
    int first = 1;
    int second = 1;
    double epsilon = 1;
    double sigma = 1;
    double cutoff = 0;  ///< 0 if the file has none.
  };

  static constexpr int most_types = 1000;
  static constexpr int most_crossings = 1'000'000'000;
  static constexpr std::uint64_t largest_id = std::uint64_t{1} << 53U;

  std::optional<AtomBox> box;
  std::vector<Atom> atoms;           ///< In the order of their ids.
  std::vector<std::string> species;  ///< Of each, if the file names them.
  int types = 1;
  std::vector<Coefficients> coefficients;
};

/// Reads XYZ, or what LAMMPS's `write_data` writes for `atom_style atomic` in `lj` units: a first
/// line that is one number tells them apart. Throws an `InputError` that names file, line and
/// cause.
Atoms read_atoms(const std::filesystem::path& path);
Atoms read_atoms(const std::string& name, std::string_view text);

/// As extended XYZ, which holds all of it.
void write_atoms(const std::filesystem::path& path, const Atoms& atoms);

}  // namespace orrery::io
