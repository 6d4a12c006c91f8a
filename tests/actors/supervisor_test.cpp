#include <orrery/supervisor.hpp>

#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using Catch::Contains;
using test::last_node;

struct Child {
  void on(const std::string& complaint) const { throw std::runtime_error(complaint); }
  Task<> on(AnyRef supervisor) const {
    supervisor.stop();
    co_await supervisor.ended();
    throw std::runtime_error("orphaned");
  }
  int on(int /*question*/) const { return number; }

  int number = 0;
};

TEST_CASE("a supervisor that has ended does not hide its child's failure") {
  test::with_every_network([](const Options& options) {
    const auto root = []() -> Task<> {
      const Supervisor<Child> supervisor = spawn_supervisor<Child>(0, 5);
      const Ref<Child> child = co_await supervisor.child(co_await supervisor.start(last_node(), 1));
      child.send(AnyRef(supervisor));
    };
    CHECK_THAT(test::failure_of(options, root), Contains("orphaned"));
  });
}

TEST_CASE("each of many children is restarted under its own number, unless it has stopped") {
  test::run_everywhere([]() -> Task<> {
    const Supervisor<Child> supervisor = spawn_supervisor<Child>(last_node(), 2);
    for (int i = 0; i < 9; ++i) co_await supervisor.start(i % node_count(), i);
    const Ref<Child> stopped = co_await supervisor.child(0);
    stopped.stop();
    for (int life = 0; life < 2; ++life) {
      for (int i = 8; i > 0; --i) (co_await supervisor.child(i)).send("again");
      co_await quiescence();
    }
    for (int i = 1; i < 9; ++i) {
      const Ref<Child> child = co_await supervisor.child(i);
      const int number = co_await child.ask(0);
      CHECK(number == i);
    }
    const Ref<Child> still = co_await supervisor.child(0);
    CHECK(still == stopped);
  });
}

}  // namespace
