// Reynolds's flocking: each bird steers towards those that it sees, matches their heading, and
// keeps away from the nearest. With a file name, it draws them.

#include <orrery/particles.hpp>
#include <orrery/runtime.hpp>

#include <cstdio>

using orrery::Vector;

constexpr double vision = 15;
constexpr double too_near = 1;

struct Bird {
  orrery::Position at;
  Vector heading;

  void fly(orrery::Agent& me) {
    const auto flock = me.nearby<Bird>(vision);
    Vector steering;
    for (const Bird& other : flock) {
      const Vector way = me.way_to(other);
      steering += 0.03 * way + 0.05 * other.heading;
      if (dot(way, way) < too_near * too_near) steering -= 0.015 * way;
    }
    if (flock) heading += steering / static_cast<double>(flock.size());
    heading = heading / length(heading);
    at += heading;
  }
};

/// Gives the length of the mean heading: 0 in disorder, and 1 once all fly one way.
orrery::Task<double> flocking(double side, orrery::Index birds, std::uint64_t seed) {
  const auto sky = co_await orrery::spawn_world<Bird>(
      orrery::Space::box({side, side}, orrery::Edge::periodic), {.reach = vision, .seed = seed});
  co_await sky.add(birds, [](orrery::Index, orrery::Agent& me) {
    const Vector any{me.rng().uniform(-1, 1), me.rng().uniform(-1, 1)};
    return Bird{me.random_position(), any / length(any)};
  });

  co_await sky.step(orrery::in_turn(&Bird::fly), 100);
  for (const std::string& file : orrery::arguments()) {
    co_await sky.draw(file, {300, 300},
                      [](const Bird& bird) { return 0.7 + 0.3 * bird.heading.x; });
  }

  const Vector total = co_await sky.reduce(&Bird::heading, orrery::sum);
  co_return length(total) / static_cast<double>(birds);
}

orrery::Task<> report() { std::printf("alignment %.3f\n", co_await flocking(150, 400, 1)); }

int main(int argc, char** argv) { return orrery::run(argc, argv, report); }
