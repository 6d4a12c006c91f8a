// A Lennard-Jones crystal melts at constant energy, in reduced units. With a file name, it draws a
// layer of the liquid.

#include <orrery/particles.hpp>
#include <orrery/runtime.hpp>

#include <cstdio>

using namespace orrery;

constexpr double dt = 0.005;
constexpr double spacing = 1.6795961913825073;  // Of the crystal, for a density of 0.8442.

struct Atom {
  Position at;
  Vector velocity;
  Vector force;
};

constexpr auto lennard_jones = [](double r2) {
  const double inverse2 = 1 / r2;
  const double inverse6 = inverse2 * inverse2 * inverse2;
  return PairTerms{inverse6 * (48 * inverse6 - 24) * inverse2, 4 * inverse6 * (inverse6 - 1)};
};
constexpr auto kick = [](Atom& atom) { atom.velocity += atom.force * (dt / 2); };
constexpr auto kick_and_drift = [](Atom& atom) {
  kick(atom);
  atom.at += atom.velocity * dt;
};

/// Face-centred cubes at a temperature of 1.44.
struct Crystal {
  int cubes = 0;

  Atom operator()(Index number, Agent& me) const {
    const int n = static_cast<int>(number);
    const int x = n % (2 * cubes), y = n / (2 * cubes) % (2 * cubes), z = n / (4 * cubes * cubes);
    const Vector heat{me.rng().normal(), me.rng().normal(), me.rng().normal()};
    return {Position{x / 2.0, y / 2.0, z + (x + y) % 2 / 2.0} * spacing, 1.2 * heat};
  }
};

/// Melts a crystal in the corner of a box that is `room` times as wide. Gives an atom's energy.
Task<double> melt(int cubes, double room, std::int64_t steps) {
  const double side = room * cubes * spacing;
  const auto gas = co_await spawn_world<Atom>(Space::box({side, side, side}, Edge::periodic),
                                              {.reach = 2.5, .skin = 0.3});
  const int atoms = 4 * cubes * cubes * cubes;
  co_await gas.add(atoms, Crystal{cubes});

  const auto forces = pairs(&Atom::force, lennard_jones);
  co_await gas.apply(forces);
  co_await gas.step(phases(each(kick_and_drift), forces, each(kick)), steps);
  for (const std::string& file : arguments()) {
    co_await gas.draw(file, {300, 300}, [](const Atom& atom) { return 1 - atom.at.z / 1.5; });
  }

  const PairTotals totals = co_await gas.pair_totals<Atom>(lennard_jones);
  co_return totals.energy / atoms;
}

Task<> report() { std::printf("potential energy %.4f\n", co_await melt(20, 1, 100)); }

int main(int argc, char** argv) { return run(argc, argv, report); }
