// An emergency room: doctors see the urgent first, the others may give up, and some patients need
// the one scanner. Times are in minutes.

#include <cmath>
#include <iostream>
#include <orrery/experiment.hpp>

using namespace orrery;

struct EmergencyRoom : Model {
  Resource doctors{"doctors", parameter("doctors", 4)};
  Resource scanner{"scanner", 1};
  Tally stay{"stay"};

  Process patient(int triage, double treatment, double scan) {
    const double arrival = now();
    const double patience = triage == 0 ? INFINITY : 90;
    const Claim doctor = co_await doctors.acquire({.priority = triage, .patience = patience});
    if (!doctor) co_return;
    co_await hold(treatment);
    if (scan > 0) {
      const Claim slot = co_await scanner.acquire({.priority = triage});
      co_await hold(scan);
    }
    stay.add(now() - arrival);
  }

  // All of a patient is drawn on arrival, so that each number of doctors meets the same people.
  Process run() {
    for (;;) {
      co_await hold(rng().exponential(8));
      const int triage = static_cast<int>(rng().weighted({1, 3, 6}));
      const double treatment = rng().gamma(3, 7);
      const double scan = rng().chance(0.3) ? rng().triangular(5, 12, 25) : 0;
      start(patient(triage, treatment, scan));
    }
  }
};

Task<> compare_staffing() {
  Sweep sweep;
  sweep.vary("doctors", {3, 4, 5});
  const Study study = co_await replicate<EmergencyRoom>(200, {.warm_up = 1e3, .until = 2e4}, sweep);
  std::cout << study << "a fifth doctor saves " << study.difference("stay", 1, 2) << " minutes\n";
  study.write_csv("emergency_room.csv");
  study.plot("emergency_room.svg", "stay");
}

int main(int argc, char** argv) { return run(argc, argv, compare_staffing); }
