// Three service stations in a row, from whose end a quarter of the customers go round again. By
// Jackson's theorem each behaves as an M/M/1 queue, with ρ / (1 − ρ) customers on average.

#include <array>
#include <cmath>
#include <cstdio>
#include <orrery/orrery.hpp>

constexpr double arrival_rate = 0.75;
constexpr double again = 0.25;
constexpr std::array service_rates{2.0, 1.5, 4.0};
constexpr double walk = 50;  // The time between two stations, and so the lookahead.
constexpr double closing_time = 500'000;

struct Enter {};
struct Arrive {};
struct Leave {};
struct Average {};

struct Station {
  using Event = orrery::Event<Station>;

  int customers = 0;
  double since = 0;
  double customer_time = 0;

  void on(Enter, Event& event) {
    event.after(event.rng().exponential(1 / arrival_rate), Enter{});
    on(Arrive{}, event);
  }

  void on(Arrive, Event& event) {
    count(+1, event);
    if (customers == 1) serve(event);
  }

  void on(Leave, Event& event) {
    count(-1, event);
    if (customers > 0) serve(event);
    const orrery::Index next = (event.index() + 1) % service_rates.size();
    if (next != 0 || event.rng().chance(again)) event.after(walk, next, Arrive{});
  }

  double on(Average) const { return customer_time / since; }

  static void serve(Event& event) {
    event.after(event.rng().exponential(1 / service_rates[event.index()]), Leave{});
  }

  void count(int change, const Event& event) {
    customer_time += customers * (event.now() - since);
    since = event.now();
    customers += change;
  }
};

orrery::Task<int> compare() {
  const auto stations = co_await orrery::spawn_array<Station>(service_rates.size());
  orrery::Timeline day(stations, {.lookahead = walk, .seed = 7});
  day.schedule(0, 0, Enter{});
  co_await day.run_until(closing_time);

  bool agrees = true;
  for (orrery::Index i = 0; i < stations.size(); ++i) {
    const double load = arrival_rate / (1 - again) / service_rates[i];
    const double theory = load / (1 - load);
    const double measured = co_await stations[i].ask(Average{});
    std::printf("station %zu: %.3f customers, in theory %.3f\n", i, measured, theory);
    agrees = agrees && std::abs(measured / theory - 1) < 0.03;
  }
  co_return agrees ? 0 : 1;
}

int main(int argc, char** argv) { return orrery::run(argc, argv, compare); }
