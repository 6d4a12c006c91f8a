#pragma once

// Lennard-Jones atoms at constant energy, by velocity Verlet.

#include <orrery/particles/agent.hpp>
#include <orrery/particles/pair.hpp>

#include <cmath>
#include <vector>

namespace md {

using orrery::Vector;

struct Atom {
  orrery::Position at;
  Vector velocity;
  Vector force;
  double inverse_mass = 1;
  int type = 0;
  orrery::Point image{};  ///< How often it has crossed the periodic faces.

  double kinetic_energy() const { return dot(velocity, velocity) / (2 * inverse_mass); }

  /// Brings it back through the periodic faces, and counts them.
  void wrap(const orrery::Space& space) {
    if (space.holds(at)) return;
    const orrery::Position inside = space.wrapped(at);
    for (int axis = 0; axis < 3; ++axis) {
      const double crossings =
          image[axis] + std::round((at[axis] - inside[axis]) / space.size()[axis]);
      image[axis] = static_cast<int>(std::fmax(-1e9, std::fmin(crossings, 1e9)));
    }
    at = inside;
  }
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
  void operator()(Atom& atom, orrery::Agent& me) const {
    Kick{dt}(atom);
    atom.at += atom.velocity * dt;
    atom.wrap(me.space());
  }

  double dt = 0;
};

}  // namespace md
