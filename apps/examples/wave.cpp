// A point in open air sends out a Ricker wavelet. At a distance r, a receiver has to hear it r / c
// later, and 4 π c² r times fainter. With a file name, it draws the pulse.

#include "wave.hpp"

#include <orrery/runtime.hpp>

#include <cmath>
#include <iostream>
#include <numbers>

using orrery::Point;
using std::numbers::pi;
using wave::Pressure;

constexpr double speed = 0.2;
constexpr double period = 60;

double ricker(double time) {
  const double phase = std::pow(pi * ((time / period) - 1.2), 2);
  return (1 - (2 * phase)) * std::exp(-phase);
}

orrery::Task<> sound() {
  const auto air = co_await orrery::spawn_lattice<Pressure, wave::Medium>(
      {64, 64, 64}, orrery::Neighbourhood::star(wave::radius));
  co_await air.terrain().fill([](Point) { return static_cast<wave::Medium>(speed * speed); });

  const Point source{32, 32, 32};
  const std::vector<Point> receivers{{42, 32, 32}, {32, 20, 41}, {40, 40, 40}};
  const auto rule =
      orrery::stages(wave::propagate(), orrery::inject<&Pressure::now>({source}, ricker));
  const auto traces = co_await air.step(rule, 220, receivers);
  for (const std::string& file : orrery::arguments()) {
    co_await air.draw(file, [](Pressure p) { return 0.4 + (8 * p.now); });
  }

  for (std::size_t i = 0; i < receivers.size(); ++i) {
    const Point way = receivers[i] - source;
    const double r = std::hypot(way.x, way.y, way.z);
    double time = 0;
    double error = 0;
    for (const Pressure& heard : traces[i]) {
      const double scaled = heard.now * 4 * pi * speed * speed * r;
      error = std::max(error, std::abs(scaled - ricker(++time - (r / speed))));
    }
    std::cout << std::lround(r) << " cells away: " << (error < 0.01 ? "within" : "NOT within")
              << " 1% of the exact pulse\n";
  }
}

int main(int argc, char** argv) { return orrery::run(argc, argv, sound); }
