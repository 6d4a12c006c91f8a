#include <orrery/experiment.hpp>

#include <atomic>
#include <sstream>

#include "support/files.hpp"
#include "support/runtimes.hpp"

namespace {

using namespace orrery;
using Catch::Contains;

struct Queue : Model {
  Resource servers{"servers", parameter("servers", 3)};
  double load = parameter("load", 2.0);

  Process customer(double service) {
    const Claim server = co_await servers.acquire();
    co_await hold(service);
  }

  Process run() {
    for (;;) {
      co_await hold(rng("arrivals").exponential(1 / load));
      start(customer(rng("services").exponential()));
    }
  }
};

/// Erlang's C formula, over the rate at which the queue drains.
double mean_wait(int servers, double load) {
  double term = 1;
  double others = 0;
  for (int n = 1; n <= servers; ++n) others += std::exchange(term, term * load / n);
  const double all_busy = term * servers / (servers - load);
  return all_busy / (all_busy + others) / (servers - load);
}

std::string text_of(const Study& study) {
  std::ostringstream text;
  text << study << std::hexfloat;
  for (const double wait : study.values("servers.wait", 1)) text << wait;
  return text.str();
}

Task<std::string> small_study() {
  Sweep sweep;
  sweep.vary("servers", {3, 4});
  const Study study = co_await replicate<Queue>(7, {.warm_up = 10, .until = 100}, sweep);
  co_return text_of(study);
}

std::atomic<int> trials_run;
std::atomic<int> trials_allowed;

Task<Measures> count_up(Trial& trial) {
  if (++trials_run > trials_allowed) throw std::runtime_error("the power has failed");
  const double value = trial.parameter("a,b", 1.0) * static_cast<double>(trial.replication + 1);
  Measures measures{{"value", value}, {"=odd", trial.replication % 2 == 1 ? value : NAN}};
  co_return measures;
}

Task<Study> count_up_to(int replications, int settings, std::uint64_t seed = 1) {
  Sweep sweep;
  sweep.vary("a,b", settings == 2 ? std::vector{1.0, 10.0} : std::vector{5.0, 1.0, 10.0});
  return replicate(count_up, replications, {.seed = seed}, sweep);
}

struct Hop {};

struct Walker {
  int visits = 0;

  void on(Hop hop, Event<Walker>& event) {
    ++visits;
    event.after(event.rng().chance(0.5) ? 0 : 1, event.rng().below(4), hop);
  }
};

Task<Measures> walk(Trial& trial) {
  const auto walkers = co_await spawn_array<Walker>(Layout::on(this_node(), 4));
  Timeline timeline(walkers, {.seed = trial.seed});
  timeline.schedule(0, 0, Hop{});
  const TimelineReport report = co_await timeline.run_until(trial.until);
  co_await walkers.destroy();
  Measures measures{{"hops", static_cast<double>(report.events)}};
  co_return measures;
}

struct Stuck : Model {
  Store<int> parts{"parts"};
  Counter early{"early"};

  Process run() {
    early.add();
    co_await hold(2);
    co_await parts.get();
  }
  void report(Measures& measures) const { measures.push_back({"end", now()}); }
};

}  // namespace

TEST_CASE("M/M/c agrees with Erlang's formula, and common random numbers narrow a difference") {
  Runtime({.nodes = 2}).run([]() -> Task<> {
    Sweep sweep;
    sweep.vary("servers", {3, 10}).vary("load", {2, 2.05});
    ExperimentOptions options{.warm_up = 100, .until = 2100, .confidence = 0.999};
    const Study study = co_await replicate<Queue>(60, options, sweep);
    for (std::size_t setting = 0; setting < 2; ++setting) {
      const double load = sweep.setting(setting)[1];
      const Estimate wait = study.estimate("servers.wait", setting);
      CHECK((wait.low() < mean_wait(3, load) && mean_wait(3, load) < wait.high()));
      CHECK(wait.half_width < 0.1 * wait.mean);
      CHECK(study.estimate("servers.queue", setting).mean ==
            Approx(load * wait.mean).epsilon(0.01));
      CHECK(study.estimate("servers.utilisation", 2 + setting).mean ==
            Approx(load / 10).epsilon(0.01));
    }
    options.common_random_numbers = false;
    const Study apart = co_await replicate<Queue>(60, options, sweep);
    CHECK(4 * study.difference("servers.wait", 1, 0).half_width <
          apart.difference("servers.wait", 1, 0).half_width);
  });
}

TEST_CASE("a study is the same on any nodes", "[everywhere]") {
  static const std::string expected = Runtime().run(small_study);
  test::run_everywhere([]() -> Task<> {
    const std::string text = co_await small_study();
    CHECK(text == expected);
    const Study walks = co_await replicate(walk, 6, {.until = 500});
    static const std::vector<double> hops = walks.values("hops");
    CHECK((walks.values("hops") == hops && hops[0] != hops[1]));
    CHECK(walks.estimate("hops").mean == Approx(1000).epsilon(0.1));
  });
}

TEST_CASE("a study has Student's intervals, and is written as tidy tables and a plot") {
  trials_allowed = INT32_MAX;
  const Study study = Runtime().run([] { return count_up_to(3, 2); });
  CHECK(study.estimate("value", 1).half_width == Approx(4.302653 * 10 / std::sqrt(3)));
  CHECK_THROWS_WITH(study.estimate("valeu"), Contains("they are value, =odd"));
  CHECK_THROWS_AS(study.estimate("value", 2), std::out_of_range);

  std::ostringstream text;
  text << Estimate{31.624, 0.171, 9} << ", " << Estimate{5, 2.7e-15, 9};
  CHECK(text.str() == "31.62 ± 0.17, 5");

  const test::ScratchFolder folder;
  study.write_csv(folder / "means.csv");
  study.write_replications(folder / "all.csv");
  study.plot(folder / "plot.svg", "value");
  CHECK_THAT(test::read_file(folder / "means.csv"),
             Catch::StartsWith("\"a,b\",measure,mean,low,high,replications\n1,value,2,-0.484") &&
                 Catch::EndsWith("10,\"'=odd\",20,,,1\n"));
  CHECK_THAT(test::read_file(folder / "all.csv"),
             Catch::StartsWith("\"a,b\",replication,measure,value\n1,0,value,1\n1,0,\"'=odd\",\n"));
  CHECK_THAT(test::read_file(folder / "plot.svg"), Contains("95% intervals") && Contains(">a,b<"));
}

TEST_CASE("a sweep that has been cut short resumes, and runs only what is missing") {
  const test::ScratchFolder folder;
  const auto run = [&](int nodes, int allowed, int replications, int settings, int seed = 1) {
    trials_run = 0;
    trials_allowed = allowed;
    const std::string saved = folder.path();
    return Runtime({.nodes = nodes,
                    .transport = Transport::threads,
                    .arguments = {"--checkpoint", saved, "--resume", saved}})
        .run([&] { return count_up_to(replications, settings, seed); });
  };
  CHECK_THROWS_WITH(run(1, 7, 5, 2), Contains("replication 3 of a,b = 10, whose seed is") &&
                                         Contains("the power has failed"));
  const std::filesystem::path journal = folder / "replications";
  std::filesystem::resize_file(journal, std::filesystem::file_size(journal) - 3);
  CHECK(run(3, 5, 5, 2).values("value", 1) == std::vector<double>{10, 20, 30, 40, 50});
  CHECK(trials_run == 4 + 1);  // A saved one is checked.
  CHECK(run(2, 1, 4, 2).values("value", 0) == std::vector<double>{1, 2, 3, 4});
  CHECK(run(5, 9, 6, 3).estimate("value", 2).mean == 35);
  CHECK(trials_run == 8 + 1);
  CHECK_THROWS_WITH(run(1, 0, 6, 3, 2), Contains("seed: it was 1 when saved, and is 2 now"));
}

/// What a later build of the model adds to its second setting, or a clock to each trial.
std::atomic<double> edit;
std::atomic<bool> is_clocked;

Task<Measures> edited(Trial& trial) {
  const double load = trial.parameter("load", 0.0);
  Measures measures{
      {"wait", load + (load == 2 ? edit.load() : 0) + (is_clocked ? ++trials_run : 0)}};
  co_return measures;
}

TEST_CASE("an experiment does not mix the results of two models") {
  const test::ScratchFolder folder;
  const int nodes = GENERATE(1, 2, 3, 5);
  const auto run = [&](int replications) {
    const std::string saved = folder.path();
    Sweep sweep;
    sweep.vary("load", {1, 2, 3});
    return Runtime({.nodes = nodes,
                    .transport = Transport::threads,
                    .arguments = {"--checkpoint", saved, "--resume", saved}})
        .run([&] { return replicate(edited, replications, {}, sweep); });
  };
  edit = 0;
  is_clocked = false;
  run(10);
  edit = 0.5;
  for (const int replications : {10, 12}) {
    CHECK_THROWS_WITH(run(replications),
                      Contains("of load = 2, its wait was 2 when saved, and is 2.5 now"));
  }
  edit = 1e-15;
  CHECK(run(12).estimate("wait", 1).mean == Approx(2));
  is_clocked = true;
  CHECK(run(13).values("wait", 1).front() == 2);
}

TEST_CASE("an experiment tells of a standstill, and refuses what makes no sense") {
  Runtime({.nodes = 2}).run([]() -> Task<> {
    const Study study = co_await replicate<Stuck>(3, {.warm_up = 1});
    CHECK((study.estimate("end").mean == 2 && study.estimate("early").mean == 0));
    CHECK_THAT(study.stalls(), Contains("In 3 of 3 replications") &&
                                   Contains("run #1 waits for something from parts"));
    const Study timed = co_await replicate<Stuck>(1, {.until = 50});
    CHECK((timed.estimate("end").mean == 50 && timed.estimate("parts.queue").mean == 0.96));

    Sweep misspelt;
    CHECK_THROWS_WITH(misspelt.vary("server", {1, 1}), Contains("twice"));
    misspelt.vary("server", {3, 4});
    Sweep fractional;
    fractional.vary("servers", {2.5});
    std::runtime_error error =
        co_await test::error_of<std::runtime_error>(replicate<Queue>(2, {.until = 9}, misspelt));
    CHECK_THAT(error.what(), Contains("the sweep varies server, but the model has not read it"));
    error =
        co_await test::error_of<std::runtime_error>(replicate<Queue>(2, {.until = 9}, fractional));
    CHECK_THAT(error.what(), Contains("servers is 2.5"));
    co_await test::error_of<std::invalid_argument>(replicate<Queue>(0));
    co_await test::error_of<std::invalid_argument>(replicate<Queue>(2, {.warm_up = 9, .until = 5}));
    co_await test::error_of<std::invalid_argument>(replicate<Queue>(2, {.confidence = 95}));
  });
}
