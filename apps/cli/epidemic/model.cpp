#include "cli/epidemic/model.hpp"

#include <algorithm>
#include <cmath>
#include <orrery/checkpoint.hpp>
#include <orrery/timeline.hpp>

namespace epidemic {
namespace {

/// What the people of one node share.
struct World {
  Network network;
  std::int32_t infectious_days = 0;
  /// Entry k is the chance that a contact is infected within k + 1 days.
  std::vector<double> infected_within;

  /// Only a person's first exposure counts, so a node sends none that is no earlier than one that
  /// it has sent them. That changes no result, and saves most of the events at the peak.
  std::vector<std::int32_t> earliest_sent;
  std::vector<Rank> contacts;  ///< Scratch space.
};

struct Expose {};
struct Recover {};

class Person {
 public:
  explicit Person(World& world) : world_(world) {}

  void on(Expose /*expose*/, orrery::Event<Person>& event) {
    if (infected_on_ != Case::not_yet) return;
    infected_on_ = static_cast<std::int32_t>(event.now());
    event.after(world_.infectious_days, Recover{});

    if (world_.earliest_sent.empty()) world_.earliest_sent.resize(world_.network.people, INT32_MAX);
    world_.network.find_contacts(static_cast<Rank>(event.index()), world_.contacts);
    for (const Rank contact : world_.contacts) __builtin_prefetch(&world_.earliest_sent[contact]);
    const std::vector<double>& within = world_.infected_within;
    for (const Rank contact : world_.contacts) {
      const auto success = std::ranges::upper_bound(within, event.rng().uniform());
      const auto day = static_cast<std::int32_t>(infected_on_ + 1 + (success - within.begin()));
      if (success == within.end() || day >= world_.earliest_sent[contact]) continue;
      world_.earliest_sent[contact] = day;
      event.at(day, contact, Expose{});
    }
  }

  void on(Recover /*recover*/, orrery::Event<Person>& event) {
    recovered_on_ = static_cast<std::int32_t>(event.now());
  }

  std::vector<Case> cases() const {
    if (infected_on_ == Case::not_yet) return {};
    return {{static_cast<Rank>(orrery::this_index()), infected_on_, recovered_on_}};
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(infected_on_, recovered_on_);
  }

 private:
  World& world_;
  std::int32_t infected_on_ = Case::not_yet;
  std::int32_t recovered_on_ = Case::not_yet;
};

std::vector<Case> concatenate(std::vector<Case> first, std::vector<Case> second) {
  if (first.empty()) return second;
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

orrery::Task<orrery::Array<Person>> spawn_people(const Network& network, const Scenario& scenario) {
  World world{.network = network, .infectious_days = scenario.disease.infectious_days};
  double escapes = 1;
  for (int day = 0; day < world.infectious_days; ++day) {
    escapes *= 1 - scenario.disease.transmission;
    world.infected_within.push_back(1 - escapes);
  }
  return orrery::spawn_array<Person>(network.people, world);
}

/// Takes the days of an outbreak one by one, but for those on which nothing happens.
struct Course {
  orrery::Task<orrery::Milestone> run_through(std::int64_t day) {
    while (days.now() <= static_cast<double>(day) && !std::isinf(next)) {
      const double busy = std::clamp(next, days.now(), static_cast<double>(day));
      const orrery::TimelineReport report = co_await days.run_until(busy + 1);
      next = report.next;
      if (scenario.balance) migrations += co_await days.balance();
    }
    const double done = days.now() - 1;
    const bool is_over = std::isinf(next) || done >= scenario.last_day;
    co_return orrery::Milestone{std::llround(done), is_over ? 1 : done / scenario.last_day};
  }

  orrery::Timeline<Person>& days;
  const Scenario& scenario;
  std::uint64_t& migrations;
  double next = 0;  ///< No event is earlier.
};

}  // namespace

orrery::Task<Outbreak> simulate(const Network& network, const Scenario& scenario,
                                orrery::RunLoop& loop) {
  const auto people = co_await spawn_people(network, scenario);
  orrery::Timeline days(people, {.lookahead = 1, .seed = scenario.seed});
  days.schedule(0, scenario.first_case, Expose{});

  Outbreak outbreak;
  loop.checkpoint().add<Expose, Recover>("people", days);
  loop.checkpoint().add_variable("migrations", outbreak.migrations);
  co_await loop.resume(scenario.last_day);

  Course course{days, scenario, outbreak.migrations};
  const auto advance = [&](orrery::Milestone goal) {
    return course.run_through(std::min<std::int64_t>(goal.step, scenario.last_day));
  };
  const orrery::Milestone start = co_await course.run_through(loop.step());
  co_await loop.run(start, advance);
  outbreak.cases = co_await people.reduce(&Person::cases, concatenate);
  co_await people.destroy();
  co_return outbreak;
}

}  // namespace epidemic
