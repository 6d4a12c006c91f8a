// 1,000 replicates of a rumour in a village. Each lives on one node, with a timeline of its own,
// and is destroyed when it is over: none waits for another, and memory does not grow with their
// number.

#include <array>
#include <cstdio>
#include <orrery/orrery.hpp>
#include <vector>

constexpr int villagers = 500;
constexpr int settings = 10;
constexpr int replicates = 100;  // For each setting.

double eagerness_of(int setting) { return (setting + 1.0) / settings; }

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

orrery::Task<std::size_t> replicate(int node, double eagerness, std::uint64_t seed) {
  const auto village = co_await orrery::spawn_array<Villager>(orrery::Layout::on(node, villagers));
  orrery::Timeline days(village, {.lookahead = 1, .seed = seed});
  days.schedule(0, 0, Rumour{eagerness});
  co_await days.run();
  const std::size_t reached = co_await village.count(&Villager::knows);
  co_await village.destroy();
  co_return reached;
}

struct Sweep {
  int next = 0;
  std::array<double, settings> reached{};

  orrery::Task<> work_on(int node) {
    while (next < settings * replicates) {
      const int run = next++;
      const std::size_t count = co_await replicate(node, eagerness_of(run % settings), run);
      reached[run % settings] += static_cast<double>(count);
    }
  }
};

orrery::Task<> sweep_eagerness() {
  Sweep sweep;
  // Two at a time on each node, so that one can run while the other is set up.
  std::vector<orrery::Task<>> lanes(2 * orrery::node_count());
  for (int lane = 0; lane < std::ssize(lanes); ++lane) lanes[lane] = sweep.work_on(lane / 2);
  co_await orrery::when_all(std::move(lanes));
  for (int setting = 0; setting < settings; ++setting) {
    std::printf("eagerness %.1f: %5.1f%% hear it\n", eagerness_of(setting),
                100.0 * sweep.reached[setting] / (replicates * villagers));
  }
}

int main(int argc, char** argv) { return orrery::run(argc, argv, sweep_eagerness); }
