// A program that ends in the way that its first argument names.

#include <orrery/actor.hpp>
#include <orrery/keyed.hpp>
#include <orrery/lattice.hpp>
#include <orrery/runtime.hpp>
#include <orrery/workers.hpp>

#include <unistd.h>

#include <iostream>
#include <thread>

namespace {

using namespace orrery;
using namespace std::chrono_literals;

struct Fail {};
struct FailSoon {};
struct Wait {};
struct Block {};
struct ProcessId {};

struct Worker {
  void on(Fail /*message*/) const { throw std::runtime_error("out of luck"); }
  void on(FailSoon /*message*/) const { self<Worker>().send_after(200ms, Fail{}); }
  Task<int> on(Wait /*message*/) const { return receive<int>({}); }
  void on(Block /*message*/) const { std::this_thread::sleep_for(60s); }
  pid_t on(ProcessId /*message*/) const { return getpid(); }
  void on(const std::string& /*ballast*/) const {}
};

Task<> withhold_halo() {
  const auto rod = co_await spawn_lattice<int>(8, Neighbourhood::moore(), {}, {.tile = Extent(4)});
  const auto rule = [](const View<int>& cell) { return cell(-1) + cell(1); };
  co_await rod.step(rule, 5);
  co_await rod.fill([](Point at) {
    if (at.x == 7) stop();
    return 0;
  });
  co_await rod.step(rule);
}

Task<int> trouble() {
  const std::string kind = arguments().front();
  const Ref<Worker> worker = spawn<Worker>(node_count() - 1);
  if (kind == "status") co_return std::stoi(arguments()[1]);
  if (kind == "root") throw std::runtime_error("the root gave up");
  if (kind == "halo") co_await withhold_halo();
  if (kind == "exception") worker.send(Fail{});
  if (kind == "deadlock" || kind == "flood") worker.send(Wait{});
  if (kind == "flood") {
    for (int i = 0; i < 10'000; ++i) worker.send(std::string(1000, 'x'));
  }
  if (kind == "dead letter") {
    worker.stop();
    worker.send("late");
  }
  if (kind == "blocked") {
    spawn<Worker>(std::stoi(arguments()[1])).send(Block{});
    worker.send(FailSoon{});
  }
  if (kind == "workers") {
    parallel_for(1000, [](std::size_t /*begin*/, std::size_t /*end*/) {});
    co_await offload([] {});
  }
  if (kind == "linger") {
    for (int node = 0; node < node_count(); ++node) {
      std::cout << co_await spawn<Worker>(node).ask(ProcessId{}) << ' ';
    }
    std::cout << '\n' << std::flush;
    co_await sleep_for(60s);
  }
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) { return orrery::run(argc, argv, trouble); }
