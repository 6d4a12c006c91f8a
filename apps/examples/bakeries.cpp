// Households and bakeries. A bakery closes after three days without an order, and a household that
// gets no bread tries another, or opens one itself.

#include <cstdio>
#include <orrery/orrery.hpp>

constexpr double patience = 3;

struct Hunger {};
struct Order {};
struct Bread {};
struct GiveUp {};
struct Open {};
struct Close {};

struct Bakery {
  orrery::EventId closing;

  void on(Open /*open*/, orrery::Event<Bakery>& event) {
    event.after(patience, Close{}, {.id = &closing});
  }
  void on(Order /*order*/, orrery::Event<Bakery>& event);
  void on(Close /*close*/, orrery::Event<Bakery>& /*event*/) { orrery::stop(); }
};

struct Household {
  orrery::Index bakery = 0;
  orrery::EventId deadline;

  // Bread that comes at the very deadline is in time.
  void on(Hunger /*hunger*/, orrery::Event<Household>& event) {
    event.at(event.now() + 1, event.array<Bakery>()[bakery], Order{});
    event.at(event.now() + 1 + 1, GiveUp{}, {.priority = 1, .id = &deadline});
  }

  void on(Bread /*bread*/, orrery::Event<Household>& event) {
    event.cancel(deadline);
    if (event.rng().chance(0.1)) look_around(event);
    event.after(event.rng().gamma(4), Hunger{});
  }

  void on(GiveUp /*give_up*/, orrery::Event<Household>& event) {
    if (event.rng().chance(0.05)) event.spawn<Bakery>(1, Open{});
    look_around(event);
    on(Hunger{}, event);
  }

  /// Among the ten newest.
  void look_around(orrery::Event<Household>& event) {
    bakery = event.array<Bakery>().size() - 1 - event.rng().below(10);
  }
};

void Bakery::on(Order /*order*/, orrery::Event<Bakery>& event) {
  event.after(1, event.sender<Household>(), Bread{});
  event.cancel(closing);
  event.after(patience, Close{}, {.id = &closing});
}

orrery::Task<> run_a_year() {
  const auto households = co_await orrery::spawn_array<Household>(100);
  const auto bakeries = co_await orrery::spawn_array<Bakery>(10);
  orrery::Timeline days(households, bakeries, {.lookahead = 1});
  days.schedule_all(0, Hunger{});
  days.schedule_all(0, bakeries, Open{});
  const orrery::TimelineReport year = co_await days.run_until(365);
  const std::size_t open = co_await bakeries.count([](Bakery& /*any*/) { return true; });
  std::printf("%lu bakeries have opened, %zu are left, and %lu orders found the door shut\n",
              year.births, open, year.dropped);
}

int main(int argc, char** argv) { return orrery::run(argc, argv, run_a_year); }
