// A hot square cools on a plate. The run keeps a time series, and with --checkpoint DIR it saves
// itself when it is told to stop.

#include <orrery/orrery.hpp>

#include <iostream>

using orrery::Neighbourhood;

constexpr auto diffuse = [](const orrery::View<double>& u) {
  return u() + (0.2 * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - (4 * u())));
};

orrery::Task<> cool() {
  const auto plate = co_await orrery::spawn_lattice<double>({99, 99}, Neighbourhood::von_neumann());
  co_await plate.fill([](orrery::Point at) { return at.x / 33 == 1 && at.y / 33 == 1 ? 100 : 0; });
  const auto hottest = [&] { return plate.reduce(std::identity{}, orrery::maximum); };

  orrery::RunLoop loop("cooling");
  loop.checkpoint().add("plate", plate);
  loop.record("cooling.csv", 100, "hottest", hottest);
  co_await loop.run(2000, [&](std::int64_t steps) { return plate.step(diffuse, steps); });
  std::cout << "the hottest cell is at " << co_await hottest() << '\n';
  co_await plate.draw("cooling.png", [](double degrees) { return degrees / 20; });
}

int main(int argc, char** argv) { return orrery::run(argc, argv, cool); }
