// Starting and ending: options, Runtime, exit statuses, the switch's report, and replay.

#include <orrery/cluster.hpp>
#include <orrery/graph/computation.hpp>
#include <orrery/orrery.hpp>

#include <array>

#include "expect.hpp"

namespace {

using namespace std::chrono_literals;
using orrery::Task;
using orrery::Transport;
using Words = std::vector<std::string>;

struct Get {};
struct Break {};

struct Diary {
  void on(int entry) { entries.push_back(entry); }
  std::vector<int> on(Get /*get*/) const { return entries; }
  void on(Break /*message*/) const { throw std::runtime_error("broken"); }

  std::vector<int> entries;
};

struct Writer {
  explicit Writer(orrery::Ref<Diary> diary) { diary.send(orrery::this_node()); }
};

Task<std::vector<int>> race() {
  const auto diary = orrery::spawn<Diary>(0);
  for (int node = 0; node < orrery::node_count(); ++node) orrery::spawn<Writer>(node, diary);
  co_await orrery::quiescence();
  co_return co_await diary.ask(Get{});
}

Task<> fail() {
  orrery::spawn<Diary>(0).send(Break{});
  co_return;
}

void expect_every_flag(const orrery::Options& options) {
  expect(options.nodes == 4 && options.workers == 2 && options.memory_cap == 2 << 20);
  expect(options.transport == Transport::emulated_switch && options.host_timeout == 30s);
  expect(options.fabric == "ring" && options.shuffle == 5U && options.measure_time);
  expect(options.link_load == "a.svg" && options.trace == "b" && options.replay == "c");
}

void flags_and_variables() {
  const std::array words{"program",
                         "--nodes",
                         "4",
                         "--workers=2",
                         "--mine",
                         "--transport=switch",
                         "--memory-cap",
                         "2MiB",
                         "--host-timeout=30",
                         "--fabric=ring",
                         "--shuffle=5",
                         "--link-load=a.svg",
                         "--measure-time",
                         "--trace=b",
                         "--replay=c",
                         "--",
                         "--nodes=absurd"};
  const orrery::Options options = orrery::parse_options(words.size(), words.data());
  expect_every_flag(options);
  expect(options.arguments == Words{"--mine", "--", "--nodes=absurd"});
  expect(mentions(orrery::options_help(), "--nodes"));

  const std::array<std::array<const char*, 2>, 11> variables{{{"ORRERY_NODES", "4"},
                                                              {"ORRERY_WORKERS", "2"},
                                                              {"ORRERY_TRANSPORT", "switch"},
                                                              {"ORRERY_MEMORY_CAP", "2MiB"},
                                                              {"ORRERY_HOST_TIMEOUT", "30"},
                                                              {"ORRERY_FABRIC", "ring"},
                                                              {"ORRERY_SHUFFLE", "5"},
                                                              {"ORRERY_MEASURE_TIME", "1"},
                                                              {"ORRERY_LINK_LOAD", "a.svg"},
                                                              {"ORRERY_TRACE", "b"},
                                                              {"ORRERY_REPLAY", "c"}}};
  for (const auto& [name, value] : variables) setenv(name, value, 1);
  expect_every_flag(orrery::enter_job(1, words.data()));
  const std::array overriding{"program", "--nodes=9", "--transport=mpi"};
  const orrery::Options overridden = orrery::parse_options(3, overriding.data());
  expect(overridden.nodes == 9 && overridden.transport == Transport::mpi);
  for (const auto& variable : variables) unsetenv(variable[0]);
}

void exit_statuses() {
  const std::array words{"program", "--nodes=0"};
  expect(orrery::run(1, words.data(), []() -> Task<> { co_return; }) == 0);
  expect(orrery::run(1, words.data(), []() -> Task<int> { co_return 7; }) == 7);
  expect(orrery::run(1, words.data(), fail) == 1);
  expect(orrery::run(2, words.data(), fail) == 2);
  expect(throws<orrery::UsageError>([&] { return orrery::parse_options(2, words.data()); }));
}

void one_run_after_another(Transport transport) {
  orrery::Runtime runtime({.nodes = 2,
                           .workers = 2,
                           .transport = transport,
                           .memory_cap = 1 << 24,
                           .memory = {.ring_bytes = 4096},
                           .host_timeout = 0s,
                           .exit_when_stuck = false,
                           .arguments = {"word"}});
  expect(runtime.node_count() == 2 && !runtime.switch_report());
  const auto diary = runtime.run([]() -> Task<orrery::Ref<Diary>> {
    expect(orrery::arguments().size() == 1 && orrery::arguments()[0] == "word");
    expect(orrery::worker_count() == 2);
    co_return orrery::spawn<Diary>(1);
  });
  runtime.run([&] { return diary.ask(3); });
  expect(runtime.run([&] { return diary.ask(Get{}); }) == std::vector{3});
  expect(runtime.dead_letters() == 0);
  runtime.run([&] {
    diary.stop();
    diary.send(4);
    return orrery::quiescence();
  });
  expect(runtime.dead_letters() == 1 && !runtime.warnings().empty());
  expect(throws<orrery::JobFailed>([&] { runtime.run(fail); }));
}

void virtual_time(const std::filesystem::path& folder) {
  {
    orrery::Runtime runtime({.transport = Transport::emulated_switch,
                             .fabric = "mesh:2x3",
                             .measure_time = false,
                             .link_load = folder / "load.svg"});
    const orrery::Duration taken = runtime.run([]() -> Task<orrery::Duration> {
      const orrery::Duration start = orrery::now();
      orrery::charge(1h);
      co_await orrery::sleep_for(2h);
      co_return orrery::now() - start;
    });
    expect(is_near(taken / 1h, 3) && runtime.run(race).size() == 6);
    expect(runtime.switch_report()->virtual_seconds >= 3 * 3600);
  }
  expect(mentions(content_of(folder / "load.svg"), "<svg"));
}

void shuffle_and_replay(const std::filesystem::path& folder) {
  const auto in_order = []() -> Task<> {
    const std::vector<int> entries = co_await race();
    if (!std::ranges::is_sorted(entries)) throw std::runtime_error("overtaken");
  };
  orrery::run_shuffled({.nodes = 1}, 3, in_order);
  expect(throws<orrery::JobFailed>([&] { orrery::run_shuffled({.nodes = 6}, 100, in_order); }));

  const std::string trace = folder / "race.trace";
  const std::vector<int> recorded =
      orrery::Runtime(
          {.nodes = 6, .transport = Transport::emulated_switch, .shuffle = 3, .trace = trace})
          .run(race);
  expect(orrery::Runtime({.replay = trace}).run(race) == recorded);
  const orrery::graph::Computation computation = orrery::graph::read_trace(trace);
  expect(computation.complete && computation.nodes == 6);
}

}  // namespace

int main() {
  const std::filesystem::path folder = fresh_folder();
  // First, because a process that has threads cannot fork its nodes.
  one_run_after_another(Transport::shm);
  one_run_after_another(Transport::threads);
  flags_and_variables();
  exit_statuses();
  virtual_time(folder);
  shuffle_and_replay(folder);
}
