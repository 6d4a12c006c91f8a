// A lid drags the fluid in a square cavity around, at a Reynolds number of 100. The flow has to be
// the one that Ghia, Ghia and Shin found in 1982. `cavity flow.vti` saves it for ParaView,
// and `cavity flow.png` draws its speed.

#include "cavity.hpp"

#include <orrery/runtime.hpp>

#include <cmath>
#include <iostream>

using cavity::Cell;
using cavity::flow_in;

constexpr int side = 41;  // Of the fluid.
constexpr double lid_speed = 0.1;
constexpr double reynolds = 100;

struct Sample {
  double height;
  double speed;
};

/// Along the lid, on the vertical line through the middle. The side and the lid's speed are 1.
constexpr std::array<Sample, 9> ghia{{{0.0547, -0.03717},
                                      {0.1016, -0.06434},
                                      {0.1719, -0.10150},
                                      {0.2813, -0.15662},
                                      {0.4531, -0.21090},
                                      {0.6172, -0.13641},
                                      {0.7344, 0.00332},
                                      {0.8516, 0.23151},
                                      {0.9531, 0.68717}}};

orrery::Task<> stir() {
  const auto fluid = co_await orrery::spawn_lattice<Cell, cavity::Ground>(
      {side + 2, side + 2, 1}, orrery::Neighbourhood::moore(),
      {.front = orrery::periodic, .back = orrery::periodic});
  co_await fluid.terrain().fill(cavity::Walls{side + 2});
  co_await fluid.step(cavity::StreamAndCollide{lid_speed * side / reynolds, lid_speed}, 6000);

  const std::vector<Cell> middle = co_await fluid.read_slice(0, (side + 1) / 2);
  const auto speed_in = [&](int row) { return flow_in(middle[row]).velocity.x / lid_speed; };
  double error = 0;
  for (const auto [height, speed] : ghia) {
    const double row = (height * side) + 0.5;
    const int below = static_cast<int>(row);
    const double found = std::lerp(speed_in(below), speed_in(below + 1), row - below);
    error = std::max(error, std::abs(found - speed));
  }
  std::cout << (error < 0.01 ? "within" : "NOT within")
            << " 1% of the lid's speed of Ghia's flow\n";

  const auto shade = [](const Cell& f) {
    return std::sqrt(length(flow_in(f).velocity) / lid_speed);
  };
  for (const std::string& file : orrery::arguments()) {
    if (file.ends_with(".png")) {
      co_await fluid.draw(file, shade);
    } else {
      co_await fluid.write_vti(file, "density speed_x speed_y speed_z", flow_in);
    }
  }
}

int main(int argc, char** argv) { return orrery::run(argc, argv, stir); }
