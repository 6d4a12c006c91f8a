// Ants leave their nest at random, the more slowly the more crowded it is. The run is balanced and
// shows its progress. With --checkpoint DIR --every N --resume DIR it can be killed, and ends in
// the same bits on any other node count.

#include <orrery/orrery.hpp>

#include <iomanip>
#include <iostream>

constexpr orrery::Position nest{10, 10};

struct Ant {
  orrery::Position at;
  std::uint64_t id = 0;
};

struct Meadow {
  std::vector<Ant> ants;
  std::int64_t step = 0;

  orrery::Task<> walk(const orrery::Subdomain& here, std::int64_t steps) {
    if (step == 0 && here.bounds().holds(nest)) {
      for (std::uint64_t id = 0; id < 500; ++id) ants.push_back({nest, id});
    }
    for (const std::int64_t end = step + steps; step < end; ++step) {
      std::vector<Ant> around = co_await here.ghosts(ants, &Ant::at, 1.0);
      around.insert(around.end(), ants.begin(), ants.end());
      for (Ant& ant : ants) {
        int crowd = 0;
        for (const Ant& other : around) crowd += length(other.at - ant.at) < 1 ? 1 : 0;
        orrery::Random luck(1, ant.id, step);
        ant.at += orrery::Position{luck.normal(), luck.normal()} * (1 / std::sqrt(crowd));
      }
      co_await here.hand_over(ants, &Ant::at);
    }
  }

  double distance_from_nest() const {
    double total = 0;
    for (const Ant& ant : ants) total += length(ant.at - nest);
    return total;
  }
};

orrery::Task<> simulate() {
  const auto tiling = orrery::Tiling::of_space({64, 64}, {8, 8}, /*periodicity=*/true);
  const auto meadow = co_await orrery::spawn_domain<Meadow>(tiling);

  orrery::RunLoop loop("ants");
  loop.checkpoint().add("meadow", meadow);
  loop.every(50, [&] { return meadow.balance(); });
  co_await loop.run(1000, [&](std::int64_t steps) { return meadow.run(&Meadow::walk, steps); });

  const double total = co_await meadow.tiles().reduce(&Meadow::distance_from_nest, orrery::sum);
  std::cout << "mean distance from the nest: " << std::setprecision(17) << total / 500 << '\n';
}

int main(int argc, char** argv) { return orrery::run(argc, argv, simulate); }
