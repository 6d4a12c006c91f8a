#include <orrery/orrery.hpp>

#include <iostream>

struct Greet {
  std::string name;
};

struct Greeter {
  std::string on(const Greet& greet) {
    return "hello " + greet.name + " from node " + std::to_string(orrery::this_node());
  }
};

orrery::Task<int> hello() {
  for (int node = 0; node < orrery::node_count(); ++node) {
    orrery::Ref<Greeter> greeter = orrery::spawn<Greeter>(node);
    std::cout << co_await greeter.ask<Greet>("world") << '\n';
  }
  co_return 0;
}

int main(int argc, char** argv) { return orrery::run(argc, argv, hello); }
