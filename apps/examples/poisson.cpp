// A square membrane sags under an even load: -∇²x = 1. With multigrid, a finer lattice takes no
// more iterations. Fourier's series puts the middle at 0.0736714. With a file name, it draws the
// contours of the sag.

#include "poisson.hpp"

#include <orrery/runtime.hpp>

#include <iomanip>
#include <iostream>

using poisson::Cell;

struct Load {
  double h = 0;
  Cell operator()(orrery::Point /*cell*/) const { return {.r = h * h}; }
};

orrery::Task<> sag() {
  const auto sides = orrery::Neighbourhood::von_neumann();
  for (const int n : {63, 255, 1000}) {
    const auto membrane = co_await orrery::spawn_lattice<Cell>({n, n}, sides);
    std::vector<orrery::Lattice<Cell>> coarser;
    for (int m = n / 2; m > 0; m /= 2) {
      coarser.push_back(co_await orrery::spawn_lattice<Cell>({m, m}, sides));
    }
    co_await membrane.fill(Load{1.0 / (n + 1)});

    const poisson::Goal goal{.reduction = 1e-10, .most_iterations = 100};
    const int iterations = co_await membrane.run(poisson::solve, coarser, goal);
    const double deepest = co_await membrane.reduce(&Cell::x, orrery::maximum);
    std::cout << n << " x " << n << ": " << iterations << " iterations, and a sag of "
              << std::setprecision(5) << deepest << '\n';
    if (n != 255 || orrery::arguments().empty()) continue;
    co_await membrane.draw(orrery::arguments()[0],
                           [](Cell c) { return std::ceil(135 * c.x) / 10; });
  }
}

int main(int argc, char** argv) { return orrery::run(argc, argv, sag); }
