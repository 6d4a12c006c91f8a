// Flow through a channel by the D2Q9 lattice-Boltzmann method: first empty, where it has to give
// Poiseuille's parabola, and then past a cylinder. `lattice_boltzmann flow.vti` saves the latter.

#include <orrery/orrery.hpp>

#include <cmath>
#include <iostream>

constexpr int length = 96;
constexpr int width = 24;  // Of the fluid, between two rows of wall.
constexpr double relaxation = 0.9;
constexpr double viscosity = (relaxation - 0.5) / 3;
constexpr double force = 2e-5;

// Directions i and 8 - i are opposite.
constexpr std::array<int, 9> along{-1, 0, 1, -1, 0, 1, -1, 0, 1};
constexpr std::array<int, 9> across{-1, -1, -1, 0, 0, 0, 1, 1, 1};
constexpr std::array<double, 9> weight{1. / 36, 1. / 9,  1. / 36, 1. / 9, 4. / 9,
                                       1. / 9,  1. / 36, 1. / 9,  1. / 36};

struct Cell {
  std::array<double, 9> moving = weight;
};

enum class Ground : std::int64_t { open, solid };

struct Flow {
  double density = 0;
  double x = 0;
  double y = 0;
};

Flow flow_in(const Cell& cell) {
  Flow sum;
  for (int i = 0; i < 9; ++i) {
    const double part = cell.moving[i];
    sum = {sum.density + part, sum.x + (along[i] * part), sum.y + (across[i] * part)};
  }
  return {sum.density, sum.x / sum.density, sum.y / sum.density};
}

struct StreamAndCollide {
  Cell operator()(const orrery::View<Cell, Ground>& at) const {
    Cell cell;
    for (int i = 0; i < 9; ++i) {
      const double streamed = at(-along[i], -across[i]).moving[i];
      const double bounced = at().moving[8 - i];
      cell.moving[i] = at.terrain(-along[i], -across[i]) == Ground::solid ? bounced : streamed;
    }
    const Flow flow = flow_in(cell);
    const double speed2 = (flow.x * flow.x) + (flow.y * flow.y);
    for (int i = 0; i < 9; ++i) {
      const double u = (along[i] * flow.x) + (across[i] * flow.y);
      const double calm = weight[i] * flow.density * (1 + (3 * u) + (4.5 * u * u) - (1.5 * speed2));
      cell.moving[i] +=
          ((calm - cell.moving[i]) * (1 / relaxation)) + (3 * weight[i] * along[i] * force);
    }
    return at.terrain() == Ground::solid ? Cell{} : cell;
  }
};

struct Channel {
  double cylinder_radius = 0;

  Ground operator()(orrery::Point cell) const {
    const bool wall = cell.y == 0 || cell.y > width;
    const bool cylinder = std::hypot(cell.x - 24.5, cell.y - 12.5) < cylinder_radius;
    return wall || cylinder ? Ground::solid : Ground::open;
  }
};

constexpr double poiseuille(double from_wall) {
  return force / (2 * viscosity) * from_wall * (width - from_wall);
}

double relative_error(const Cell& cell, orrery::Point at) {
  const double expected = std::max(0.0, poiseuille(at.y - 0.5));
  return std::abs(flow_in(cell).x - expected) / poiseuille(width / 2.0);
}

orrery::Task<int> flow() {
  const auto fluid = co_await orrery::spawn_lattice<Cell, Ground>(
      {length, width + 2}, orrery::Neighbourhood::moore(),
      {.left = orrery::periodic, .right = orrery::periodic});
  const auto speed = [](const Cell& cell) { return flow_in(cell).x; };

  co_await fluid.terrain().fill(Channel{});
  co_await fluid.converge(StreamAndCollide{}, {.tolerance = 1e-9});
  const double error = co_await fluid.reduce(relative_error, orrery::maximum);
  const double free_flow = co_await fluid.reduce(speed, orrery::sum);
  std::cout << (error < 0.005 ? "within" : "NOT within") << " 0.5% of Poiseuille's flow\n";

  co_await fluid.terrain().fill(Channel{.cylinder_radius = 4});
  co_await fluid.step(StreamAndCollide{}, 2000);
  const double hindered = co_await fluid.reduce(speed, orrery::sum);
  std::cout << "a cylinder lets " << std::lround(100 * hindered / free_flow) << "% through\n";
  if (!orrery::arguments().empty()) {
    co_await fluid.write_vti(orrery::arguments()[0], "density speed_x speed_y", flow_in);
  }
  co_return error < 0.005 ? 0 : 1;
}

int main(int argc, char** argv) { return orrery::run(argc, argv, flow); }
