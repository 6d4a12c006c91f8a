#pragma once

// Lennard-Jones atoms at constant energy, by velocity Verlet.

#include <orrery/particles/pair.hpp>

#include <vector>

namespace md {

using orrery::Vector;

struct Atom {
  orrery::Position at;
  Vector velocity;
  Vector force;
  double inverse_mass = 1;
  int type = 0;

  double kinetic_energy() const { return dot(velocity, velocity) / (2 * inverse_mass); }
};

/// U = repulsion / r^12 - attraction / r^6 - shift.
struct LennardJones {
  orrery::PairTerms operator()(double r2) const {
    const double inverse2 = 1 / r2;
    const double inverse6 = inverse2 * inverse2 * inverse2;
    return {inverse6 * ((12 * repulsion * inverse6) - (6 * attraction)) * inverse2,
            (inverse6 * ((repulsion * inverse6) - attraction)) - shift};
  }

  friend bool operator==(const LennardJones&, const LennardJones&) = default;

  double repulsion = 4;
  double attraction = 4;
  double cutoff2 = 0;
  double shift = 0;
};

/// A law for each pair of types.
struct Mixture {
  orrery::PairTerms operator()(const orrery::Pair<Atom>& pair) const {
    const LennardJones& law = laws[(pair.first.type * types) + pair.second.type];
    const orrery::PairTerms terms = law(pair.distance2);
    const double within = pair.distance2 < law.cutoff2 ? 1 : 0;
    return {within * terms.force_over_r, within * terms.energy};
  }

  int types = 1;
  std::vector<LennardJones> laws;
};

struct Kick {
  void operator()(Atom& atom) const { atom.velocity += atom.force * (dt / 2 * atom.inverse_mass); }

  double dt = 0;
};

struct KickAndDrift {
  void operator()(Atom& atom) const {
    Kick{dt}(atom);
    atom.at += atom.velocity * dt;
  }

  double dt = 0;
};

}  // namespace md
