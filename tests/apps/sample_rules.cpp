// Rules as people write them, for `orrery rules` to judge. This is never run.

#include <cmath>

#include "examples/cavity.hpp"
#include "examples/ising.hpp"
#include "examples/wave.hpp"

using orrery::Lattice;
using orrery::Point;
using orrery::View;

struct Life {
  bool operator()(const View<bool>& alive) const {
    int around = 0;
    for (const Point way : alive.offsets()) around += alive(way) ? 1 : 0;
    return around == 3 || (around == 2 && alive());
  }
};

enum class Forest : std::uint8_t { bare, tree, fire };

struct Burn {
  Forest operator()(const View<Forest>& at) const {
    if (at() != Forest::tree) return Forest::bare;
    if (at(-1) == Forest::fire || at(1) == Forest::fire) return Forest::fire;
    return Forest::tree;
  }
};

struct Upwind {
  double operator()(const View<double>& u) const {
    if (u() > 0) return u() - (u() * (u() - u(-1)));
    return u() - (u() * (u(1) - u())) + u.random().normal();
  }
};

using Populations = std::array<double, 19>;

struct Stream {
  Populations operator()(const View<Populations>& at) const {
    Populations f;
    for (int i = 0; i < 19; ++i) f[i] = at((i % 3) - 1, (i / 3 % 3) - 1, (i / 9) - 1)[i];
    return f;
  }
};

struct Flame {
  float operator()(const View<float>& h) const {
    const auto bend = [&](int x, int y) {
      return h(x - 1, y) + h(x + 1, y) + h(x, y - 1) + h(x, y + 1) - (4 * h(x, y));
    };
    return h() - bend(-1, 0) - bend(1, 0) - bend(0, -1) - bend(0, 1) + (3 * bend(0, 0));
  }
};

struct Pendulum {
  double operator()(const View<double>& u) const { return std::sin(u(1)); }
};

struct Blur {
  int radius = 1;

  double operator()(const View<double>& u) const {
    double total = 0;
    for (int x = -radius; x <= radius; ++x) total += u(x);
    return total;
  }
};

struct Wary {
  double operator()(const View<double>& u) const {
    if (u() < 0) throw std::domain_error("negative");
    return u(1);
  }
};

struct Share {
  int operator()(const View<int>& u) const { return u() / u(1); }
};

double shift(const View<double>& u) { return u(1); }

void step_all(std::vector<orrery::Task<>>& steps) {
  steps.push_back(Lattice<cavity::Cell, cavity::Ground>().step(cavity::StreamAndCollide{}));
  steps.push_back(Lattice<ising::Spin>().step(orrery::red_black(ising::Metropolis{})));
  steps.push_back(Lattice<wave::Pressure, wave::Medium>().step(wave::propagate()));
  steps.push_back(Lattice<bool>().step(Life{}));
  steps.push_back(Lattice<Forest>().step(Burn{}));
  steps.push_back(Lattice<Populations>().step(Stream{}));
  steps.push_back(Lattice<float>().step(Flame{}));
  steps.push_back(Lattice<int>().step(Share{}));
  steps.push_back(
      Lattice<double>().step(orrery::stages(Upwind{}, Pendulum{}, Blur{}, Wary{}, shift)));
}
