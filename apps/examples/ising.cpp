// A magnet is warmed, and has to lose its order as Onsager's formula says. With a file name,
// it draws the spins at the critical temperature.

#include "ising.hpp"

#include <orrery/runtime.hpp>

#include <iostream>

using ising::Spin;

constexpr int side = 192;

orrery::Task<> warm() {
  const auto magnet = co_await orrery::spawn_lattice<Spin>(
      {side, side}, orrery::Neighbourhood::von_neumann(), orrery::periodic);
  co_await magnet.fill([](orrery::Point) { return Spin{1}; });

  for (const float temperature : {1.5F, 2.0F, 2.15F}) {
    const auto sweep = orrery::red_black(ising::Metropolis::at(temperature));
    co_await magnet.step(sweep, 200);
    double mean = 0;
    for (int sample = 0; sample < 100; ++sample) {
      co_await magnet.step(sweep, 6);
      const auto total = co_await magnet.reduce(std::identity{}, orrery::sum);
      mean += static_cast<double>(total) / (side * side) / 100;
    }
    const bool agrees = std::abs(mean - ising::onsager(temperature)) < 0.005;
    std::cout << "at " << temperature << ", the magnetisation is "
              << (agrees ? "within" : "NOT within") << " 0.005 of Onsager's\n";
  }

  if (orrery::arguments().empty()) co_return;
  co_await magnet.step(orrery::red_black(ising::Metropolis::at(2.27F)), 5000);
  co_await magnet.draw(orrery::arguments()[0], [](Spin spin) { return spin > 0 ? 0.1 : 0.9; });
}

int main(int argc, char** argv) { return orrery::run(argc, argv, warm); }
