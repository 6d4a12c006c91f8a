// Schelling's segregation: a household with too few of its own group nearby moves to a random
// empty cell. A mild wish divides the whole town. With a file name, it draws the town.

#include <orrery/particles.hpp>
#include <orrery/runtime.hpp>

#include <cstdio>

constexpr int radius = 2;
constexpr int wanted = 8;  // Of 24 neighbours.

struct Household {
  orrery::Point at;
  int group = 0;
  int alike = 0;

  void consider(orrery::Agent& me) {
    int count = 0;
    for (const Household& other : me.nearby<Household>(radius)) count += other.group == group;
    alike = count;
    if (alike < wanted) me.move_to_empty_cell();
  }
};

/// Gives how many neighbours of its own group a household has in the end, on average.
orrery::Task<double> schelling(int side, std::uint64_t seed) {
  const auto town = co_await orrery::spawn_world<Household>(
      orrery::Space::grid({side, side}, orrery::Edge::walled), {.reach = radius, .seed = seed});
  const int households = side * side * 4 / 5;
  co_await town.add(households, [](orrery::Index number, orrery::Agent& me) {
    me.move_to_empty_cell();
    return Household{.group = static_cast<int>(number % 2)};
  });

  co_await town.step(orrery::in_turn(&Household::consider), 20);
  for (const std::string& file : orrery::arguments()) {
    co_await town.draw(file, {300, 300},
                       [](const Household& one) { return 0.4 + 0.6 * one.group; });
  }

  const std::int64_t alike = co_await town.reduce(&Household::alike, orrery::sum);
  co_return static_cast<double>(alike) / households;
}

orrery::Task<> report() { std::printf("%.2f alike\n", co_await schelling(100, 1)); }

int main(int argc, char** argv) { return orrery::run(argc, argv, report); }
