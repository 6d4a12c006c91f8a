// 1,000 replicates of a rumour in a village. Each lives on one node, with a timeline of its own,
// and is destroyed when it is over: none waits for another.

#include <iostream>
#include <orrery/experiment.hpp>

constexpr int villagers = 500;

struct Rumour {
  double eagerness;
};

struct Villager {
  bool knows = false;

  void on(Rumour rumour, orrery::Event<Villager>& event) {
    if (std::exchange(knows, true)) return;
    for (int meeting = 0; meeting < 3; ++meeting) {
      const double delay = 1 + event.rng().exponential();
      const orrery::Index listener = event.rng().below(villagers);
      if (event.rng().chance(rumour.eagerness)) event.after(delay, listener, rumour);
    }
  }
};

orrery::Task<orrery::Measures> spread(orrery::Trial& trial) {
  const auto here = orrery::Layout::on(orrery::this_node(), villagers);
  const auto village = co_await orrery::spawn_array<Villager>(here);
  orrery::Timeline days(village, {.lookahead = 1, .seed = trial.seed});
  days.schedule(0, 0, Rumour{trial.parameter("eagerness", 1.0)});
  co_await days.run();
  const std::size_t reached = co_await village.count(&Villager::knows);
  co_await village.destroy();
  co_return orrery::Measures{{"% who hear it", 100.0 * static_cast<double>(reached) / villagers}};
}

orrery::Task<> sweep_eagerness() {
  orrery::Sweep sweep;
  sweep.vary("eagerness", {0.2, 0.4, 0.6, 0.8, 1});
  const orrery::Study study = co_await orrery::replicate(spread, 200, {}, sweep);
  std::cout << study;
  study.plot("sweep.svg", "% who hear it");
}

int main(int argc, char** argv) { return orrery::run(argc, argv, sweep_eagerness); }
