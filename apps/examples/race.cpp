// A deliberate race: who reaches the judge first, round after round, depends on timing.
// Record it with --trace, and --replay gives the same winners every time.

#include <orrery/orrery.hpp>

#include <iostream>
#include <string>

struct Finish {
  char runner;
};
struct Results {};

struct Judge {
  void on(Finish finish) { order += finish.runner; }
  std::string on(Results /*results*/) const { return order; }

  std::string order;
};

struct Go {
  orrery::Ref<Judge> judge;
};

struct Runner {
  orrery::Task<> on(Go go) const {
    for (int lap = 0; lap < 20; ++lap) co_await go.judge.ask(Finish{name});
  }

  char name;
};

orrery::Task<> race() {
  const auto judge = orrery::spawn<Judge>(0);
  for (const char name : {'a', 'b', 'c'}) {
    orrery::spawn<Runner>(name % orrery::node_count(), name).send(Go{judge});
  }
  co_await orrery::quiescence();
  std::cout << co_await judge.ask(Results{}) << '\n';
}

int main(int argc, char** argv) { return orrery::run(argc, argv, race); }
