// The atoms of `orrery md`.

#include <orrery/particles.hpp>

#include <nanobind/stl/array.h>

#include "cli/md/model.hpp"
#include "runs.hpp"

namespace python {
namespace {

using md::Atom;
using orrery::Position;

/// A row of the arrays that Python gives and takes.
struct AtomRow {
  Position at;
  Position velocity;
  Position force;
  double mass = 1;
  double type = 0;
};

/// From a square table of `md::LennardJones`.
md::Mixture mixture_of(const Numbers<const double>& table) {
  const std::span laws = span_of<const md::LennardJones>(table);
  return {static_cast<int>(table.shape(0)), {laws.begin(), laws.end()}};
}

struct Gas {
  auto forces() const {
    return mixture.types == 1 ? orrery::pairs(&Atom::force, mixture.laws[0])
                              : orrery::pairs(&Atom::force, mixture);
  }

  orrery::World<Atom> world;
  md::Mixture mixture;
};

Task<Gas> spawn_gas(orrery::Space space, double reach, Numbers<const double> rows,
                    Numbers<const double> laws) {
  std::vector<Atom> atoms;
  for (const AtomRow& row : span_of<const AtomRow>(rows)) {
    atoms.push_back({.at = space.wrapped(row.at),
                     .velocity = row.velocity,
                     .inverse_mass = 1 / row.mass,
                     .type = static_cast<int>(row.type)});
  }
  const orrery::WorldOptions options{.reach = reach};
  Gas gas{.mixture = mixture_of(laws)};
  gas.world = co_await orrery::spawn_world<Atom>(space, options);
  co_await gas.world.add(atoms);
  const auto forces = gas.forces();
  co_await gas.world.apply(forces);
  co_return gas;
}

Task<> read_atoms(orrery::World<Atom> world, Numbers<double> array) {
  const auto atoms = co_await world.read<Atom>();
  const std::span rows = span_of<AtomRow>(array);
  if (rows.size() != atoms.size()) throw std::invalid_argument("there is another number of atoms");
  std::ranges::transform(atoms, rows.begin(), [](const auto& entry) {
    const Atom& atom = entry.second;
    return AtomRow{atom.at, atom.velocity, atom.force, 1 / atom.inverse_mass, 1.0 * atom.type};
  });
}

Task<> step_gas(const Gas& gas, double dt, std::int64_t steps, nb::handle saving) {
  const auto verlet =
      orrery::phases(orrery::each(md::KickAndDrift{dt}), gas.forces(), orrery::each(md::Kick{dt}));
  const auto advance = [world = gas.world, verlet](std::int64_t n) {
    return world.step(verlet, n);
  };
  return run_steps("atoms", gas.world, Saving(saving), steps, advance);
}

}  // namespace

void bind_particles(nb::module_& core) {
  core.def("spawn_gas", [](std::array<double, 3> size, bool is_periodic, double reach,
                           const Numbers<const double>& rows, const Numbers<const double>& laws) {
    const auto space = orrery::Space::box(
        {size[0], size[1], size[2]}, is_periodic ? orrery::Edge::periodic : orrery::Edge::open);
    return launch([&] { return spawn_gas(space, reach, rows, laws); });
  });

  nb::class_<Gas>(core, "Gas")
      .def(
          "step",
          [](const Gas& gas, double dt, std::int64_t steps, nb::handle saving) {
            return launch([&] { return step_gas(gas, dt, steps, saving); });
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def("read",
           [](const Gas& gas, const Numbers<double>& rows) {
             return launch([&] { return read_atoms(gas.world, rows); });
           })
      .def("pair_totals",
           [](const Gas& gas, const Numbers<const double>& laws) {
             return launch([&] { return gas.world.pair_totals<Atom>(mixture_of(laws)); },
                           [](orrery::PairTotals totals) -> nb::object {
                             return nb::make_tuple(totals.energy, totals.virial);
                           });
           })
      .def("kinetic_energy",
           [](const Gas& gas) {
             return launch([&] { return gas.world.reduce(&Atom::kinetic_energy, orrery::sum); });
           })
      .def("steps", [](const Gas& gas) { return launch([&] { return gas.world.steps_taken(); }); })
      .def("state_hash",
           [](const Gas& gas) { return launch([&] { return gas.world.state_hash(); }); })
      .def("checkpoint",
           [](const Gas& gas, const std::filesystem::path& directory, bool saves) {
             return launch([&] { return checkpoint_part("atoms", gas.world, directory, saves); });
           })
      .def("destroy", [](const Gas& gas) { return launch([&] { return gas.world.destroy(); }); });
}

}  // namespace python
