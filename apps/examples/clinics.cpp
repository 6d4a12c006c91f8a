// A ring of clinics, spread over the nodes. A patient who finds no bed soon is driven to the next.

#include <cstdio>
#include <orrery/process.hpp>

using namespace orrery;

constexpr int clinics = 12;
constexpr double drive = 0.5;  // In hours. It is the least delay between clinics: the lookahead.

struct Patient {
  double arrival = 0;
};

struct Clinic : Model {
  Resource beds{"beds", 6};
  Tally delay{"delay"};

  Process on(Patient patient) {
    const Claim bed = co_await beds.acquire({.patience = 1});
    if (bed) {
      delay.add(now() - patient.arrival);
      co_await hold(rng().lognormal(1.5, 0.5));
    } else {
      after(drive, array<Clinic>()[(index() + 1) % clinics], patient);
    }
  }

  Process run() {
    for (;;) {
      co_await hold(rng().exponential(index() % 3 == 0 ? 0.7 : 1.5));
      start(on(Patient{now()}));
    }
  }
};

Task<> run_a_year() {
  const auto ring = co_await spawn_array<Clinic>(clinics);
  Timeline hours(ring, {.lookahead = drive, .seed = 5});
  co_await hours.run_until(365 * 24);

  const double used = co_await ring.reduce([](Clinic& one) { return one.beds.utilisation(); }, sum);
  const auto driven = co_await ring.reduce([](Clinic& one) { return one.beds.reneged(); }, sum);
  const double longest = co_await ring.reduce([](Clinic& one) { return one.delay.max(); }, maximum);
  std::printf("beds %.1f%% full, %ld drives, and the longest wait is %.2f hours\n",
              100 * used / clinics, driven, longest);
}

int main(int argc, char** argv) { return run(argc, argv, run_a_year); }
