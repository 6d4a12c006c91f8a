#pragma once

// Solves A x = b, where A is the five-point form of -h² ∇², by conjugate gradients.

#include <orrery/lattice.hpp>

namespace poisson {

using orrery::reading;
using orrery::sum;
using orrery::Task;
using orrery::writing;

struct Cell {
  double x = 0;
  double r = 0;       ///< The residual, which starts as b.
  double p = 0;       ///< The direction of the search.
  double z = 0;       ///< What multigrid makes of A⁻¹ r.
  double defect = 0;  ///< r - A z.
};

using Grid = orrery::Tiles<Cell>;
using Field = orrery::View<double>;
using Levels = std::span<const orrery::Lattice<Cell>>;

inline double around(const Field& u) { return u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1); }
inline double a_times(const Field& u) { return (4 * u()) - around(u); }

/// Makes z of r, with the help of the `coarser` lattices.
inline Task<> v_cycle(Grid grid, Levels coarser) {
  const auto smooth = orrery::red_black(writing<&Cell::z>(
      reading<&Cell::z>([](const Cell& c, const Field& z) { return (c.r + around(z)) / 4; })));

  co_await grid.step(orrery::stages(writing<&Cell::z>([](const Cell&) { return 0.0; }), smooth));
  if (!coarser.empty()) {
    const Grid coarse = grid.of(coarser.front());
    const double ratio = (grid.extent().width() + 1.0) / (coarse.extent().width() + 1);
    co_await grid.step(writing<&Cell::defect>(reading<&Cell::z>(
        [ratio](const Cell& c, const Field& z) { return ratio * ratio * (c.r - a_times(z)); })));
    co_await coarse.fill_from<&Cell::r, &Cell::defect>(grid);
    co_await v_cycle(coarse, coarser.subspan(1));
    co_await grid.add_from<&Cell::z>(coarse);
  }
  co_await grid.step(orrery::backwards(smooth));
}

struct Goal {
  double reduction = 0;  ///< Of the residual's norm.
  int most_iterations = 0;
};

/// Gives the number of iterations. Without `coarser` lattices there is no preconditioner.
inline Task<int> solve(Grid grid, std::vector<orrery::Lattice<Cell>> coarser, Goal goal) {
  const auto square = [](const Cell& c) { return c.r * c.r; };
  const auto curvature =
      reading<&Cell::p>([](const Cell& c, const Field& p) { return c.p * a_times(p); });

  double rr = co_await grid.reduce(square, sum);
  const double enough = rr * goal.reduction * goal.reduction;
  double last_rz = 0;
  int iterations = 0;
  for (; rr > enough && iterations < goal.most_iterations; ++iterations) {
    double rz = rr;
    if (!coarser.empty()) {
      co_await v_cycle(grid, coarser);
      rz = co_await grid.reduce([](const Cell& c) { return c.r * c.z; }, sum);
    }
    const double beta = iterations == 0 ? 0 : rz / last_rz;
    last_rz = rz;

    const auto turn = [beta, plain = coarser.empty()](const Cell& c) {
      return (plain ? c.r : c.z) + (beta * c.p);
    };
    const double alpha = rz / co_await grid.step(writing<&Cell::p>(turn), curvature, sum);

    const auto descend = [alpha](Cell c, const Field& p) {
      c.x += alpha * p();
      c.r -= alpha * a_times(p);
      return c;
    };
    rr = co_await grid.step(writing<&Cell::x, &Cell::r>(reading<&Cell::p>(descend)), square, sum);
  }
  co_return iterations;
}

}  // namespace poisson
