// A checkpoint in brief: random walkers are saved half way, and a second set of them carries on.
// That could as well be a later run of this program, on another number of nodes.

#include <orrery/orrery.hpp>

#include <filesystem>
#include <iostream>
#include <random>

struct Step {};

struct Walker {
  int position = 0;

  void on(Step step, orrery::Event<Walker>& event) {
    position += event.rng().chance(0.5) ? 1 : -1;
    event.after(event.rng().exponential(), step);
  }
  int square() const { return position * position; }
};

orrery::Task<int> walk(std::filesystem::path directory, double until) {
  const auto walkers = co_await orrery::spawn_array<Walker>(1000);
  orrery::Timeline time(walkers, {.lookahead = 1});
  time.schedule_all(0, Step{});

  orrery::Checkpoint checkpoint("walkers");
  checkpoint.add<Step>("walkers", time);
  if (orrery::has_checkpoint(directory)) co_await checkpoint.restore(directory);

  while (time.now() < until) {
    co_await time.run_until(time.now() + 25);
    co_await checkpoint.save(directory);
  }
  co_return co_await walkers.reduce(&Walker::square, orrery::sum);
}

orrery::Task<> compare() {
  const std::filesystem::path folder = "walkers-" + std::to_string(std::random_device()());
  std::cout << "unbroken, at 100: " << co_await walk(folder / "unbroken", 100) << '\n';
  std::cout << "broken off at 50: " << co_await walk(folder / "broken", 50) << '\n';
  std::cout << "resumed, at 100:  " << co_await walk(folder / "broken", 100) << '\n';
  std::filesystem::remove_all(folder);
}

int main(int argc, char** argv) { return orrery::run(argc, argv, compare); }
