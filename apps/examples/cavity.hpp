#pragma once

// An incompressible fluid by the D3Q19 lattice-Boltzmann method, with two relaxation times.

#include <orrery/lattice.hpp>

namespace cavity {

using orrery::Point;
using Velocity = orrery::Position;

/// One of each pair of opposite directions.
constexpr std::array<Point, 9> ways{{{1, 0, 0},
                                     {0, 1, 0},
                                     {0, 0, 1},
                                     {1, 1, 0},
                                     {1, -1, 0},
                                     {1, 0, 1},
                                     {1, 0, -1},
                                     {0, 1, 1},
                                     {0, 1, -1}}};
constexpr double weight(int i) { return i < 3 ? 1. / 18 : 1. / 36; }

/// The populations, less those of the fluid at rest.
struct Cell {
  double resting = 0;
  std::array<double, 9> along{};
  std::array<double, 9> against{};
};

/// As wide as a population, so that as many fit in a vector.
enum class Ground : std::int64_t { fluid, wall, lid };

/// A compiler has to multiply by 0, in case of a NaN. Adding -0 it can leave out.
constexpr double times(int way, double value) { return way == 0 ? -0.0 : way * value; }

struct Flow {
  double density = 0;
  Velocity velocity{-0.0, -0.0, -0.0};
};

inline Flow flow_in(const Cell& f) {
  Flow flow{f.resting};
  for (int i = 0; i < 9; ++i) {
    const double net = f.along[i] - f.against[i];
    flow.density += f.along[i] + f.against[i];
    flow.velocity += {times(ways[i].x, net), times(ways[i].y, net), times(ways[i].z, net)};
  }
  return flow;
}

struct StreamAndCollide {
  double viscosity = 0;
  double lid_speed = 0;

  Cell operator()(const orrery::View<Cell, Ground>& at) const {
    Cell f{at().resting};
    for (int i = 0; i < 9; ++i) {
      f.along[i] = at(-ways[i]).along[i];
      f.against[i] = at(ways[i]).against[i];
    }
    auto [density, u] = flow_in(f);

    // The rates at which the even and the odd part of each pair relax. Their product puts a wall
    // halfway between two cells. A solid keeps the one part and reverses the other: it bounces.
    double even_rate = 1 / (0.5 + (3 * viscosity));
    double odd_rate = 1 / (0.5 + (1 / (16 * viscosity)));
    if (at.terrain() != Ground::fluid) {
      even_rate = 0;
      odd_rate = 2;
      u = {at.terrain() == Ground::lid ? lid_speed : 0, 0, 0};
    }

    const double calm = density - (1.5 * ((u.x * u.x) + (u.y * u.y) + (u.z * u.z)));
    f.resting += even_rate * ((calm * (1. / 3)) - f.resting);
    for (int i = 0; i < 9; ++i) {
      const double speed = times(ways[i].x, u.x) + times(ways[i].y, u.y) + times(ways[i].z, u.z);
      const double even = ((1 - even_rate) / 2 * (f.along[i] + f.against[i])) +
                          (even_rate * weight(i) * (calm + (4.5 * speed * speed)));
      const double odd =
          ((1 - odd_rate) / 2 * (f.along[i] - f.against[i])) + (odd_rate * weight(i) * 3 * speed);
      f.along[i] = even + odd;
      f.against[i] = even - odd;
    }
    return f;
  }
};

/// Walls in the outermost cells along x and y. The last row is the lid.
struct Walls {
  int side = 0;

  Ground operator()(Point cell) const {
    if (cell.x == 0 || cell.x == side - 1 || cell.y == 0) return Ground::wall;
    return cell.y == side - 1 ? Ground::lid : Ground::fluid;
  }
};

}  // namespace cavity
