// Wilensky's predators and prey. A cell of the lattice holds the step at which its grass is ripe.
// With a file name, it draws the sheep dark and the wolves pale.

#include <iostream>
#include <orrery/orrery.hpp>
#include <orrery/particles.hpp>

using namespace orrery;

void starve_or_breed(auto& animal, Agent& me, double fertility) {
  if (--animal.energy < 0) return me.die();
  if (!me.rng().chance(fertility)) return;
  animal.energy /= 2;
  me.give_birth(animal);
}

struct Sheep {
  Point at;
  double energy = 0;
  void graze(Agent& me) {
    at = me.rng().pick(me.cells_around());
    if (const auto now = static_cast<int>(me.step()); me.cell<int>() <= now) {
      me.change_cell<int>() = now + 10;
      energy += 5;
    }
    starve_or_breed(*this, me, 0.4);
  }
};

struct Wolf {
  Point at;
  double energy = 0;
  void hunt(Agent& me) {
    at = me.rng().pick(me.cells_around());
    if (const auto prey = me.nearby<Sheep>(0)) {
      me.kill(me.rng().pick(prey));
      energy += 13;
    }
    starve_or_breed(*this, me, 0.2);
  }
};

template <class Animal, int MostEnergy>
constexpr auto founder =
    [](Index, Agent& me) { return Animal{me.random_cell(), me.rng().uniform(0, MostEnergy)}; };

Task<std::size_t> wolves_and_sheep(int side, std::uint64_t seed) {
  const auto grass = co_await spawn_lattice<int>({side, side}, Neighbourhood::moore());
  co_await grass.fill(
      [](Point at) { return static_cast<int>(Random(1, at.x, at.y).below(20)) - 9; });
  const auto meadow =
      co_await spawn_world<Sheep, Wolf>(Space::grid({side, side}, Edge::walled), {.seed = seed});
  co_await meadow.add(side * side / 10, founder<Sheep, 10>);
  co_await meadow.add(side * side / 20, founder<Wolf, 26>);
  co_await meadow.step(phases(in_turn(&Sheep::graze, grass), in_turn(&Wolf::hunt)), 100);
  for (const std::string& file : arguments()) {
    co_await meadow.draw(
        file, {300, 300}, [](const Sheep&) { return 0.45; }, [](const Wolf&) { return 1; });
  }
  co_return co_await meadow.count<Wolf>();
}

Task<> report() { std::cout << co_await wolves_and_sheep(100, 1) << " wolves are left\n"; }

int main(int argc, char** argv) { return run(argc, argv, report); }
