// Birds that turn the way their neighbours fly (Vicsek's model), on a torus of tiles. A tile is an
// element; a bird is data that crosses from tile to tile in an event.

#include <cmath>
#include <complex>
#include <cstdio>
#include <orrery/orrery.hpp>
#include <vector>

constexpr int side = 12;  // In tiles, each as wide as a bird can see.
constexpr int birds_a_tile = 4;
constexpr double speed = 0.2;
constexpr double noise = 0.15;

using Vector = std::complex<double>;

struct Bird {
  Vector place;  // From the corner of its tile.
  Vector heading;
};

// A step takes one unit of time: show at 0, see at 0.25, fly at 0.5 and arrive at 0.75.
struct Hatch {};
struct Show {};
struct See {
  Vector corner;
  std::vector<Bird> birds;
};
struct Fly {};

Vector unit(Vector v) { return v / std::sqrt(std::norm(v)); }
Vector any_way(orrery::Random& random) { return unit({random.normal(), random.normal()}); }

orrery::Index beside(orrery::Index tile, int east, int north) {
  return ((tile / side + side + north) % side * side) + ((tile % side + side + east) % side);
}

struct Tile {
  using Event = orrery::Event<Tile>;

  std::vector<Bird> birds;
  std::vector<Bird> in_sight;

  void on(Hatch, Event& event) {
    for (int i = 0; i < birds_a_tile; ++i) {
      birds.push_back({{event.rng().uniform(), event.rng().uniform()}, any_way(event.rng())});
    }
    event.after(1, Show{});
  }

  void on(Show, Event& event) {
    for (const int north : {-1, 0, 1}) {
      for (const int east : {-1, 0, 1}) {
        event.after(0.25, beside(event.index(), east, north), See{-Vector(east, north), birds});
      }
    }
    event.after(0.5, Fly{});
  }

  void on(const See& see, Event&) {
    for (const Bird& bird : see.birds) in_sight.push_back({see.corner + bird.place, bird.heading});
  }

  void on(Fly, Event& event) {
    for (Bird bird : birds) {
      Vector flock;
      for (const Bird& other : in_sight) {
        if (std::norm(other.place - bird.place) < 1) flock += other.heading;
      }
      bird.heading = unit(unit(flock) + noise * any_way(event.rng()));
      bird.place += speed * bird.heading;
      const int east = static_cast<int>(std::floor(bird.place.real()));
      const int north = static_cast<int>(std::floor(bird.place.imag()));
      bird.place -= Vector(east, north);
      event.after(0.25, beside(event.index(), east, north), bird);
    }
    birds.clear();
    in_sight.clear();
    event.after(0.5, Show{});
  }

  void on(Bird bird, Event&) { birds.push_back(bird); }

  std::size_t count() const { return birds.size(); }
  Vector momentum() const {
    Vector sum;
    for (const Bird& bird : birds) sum += bird.heading;
    return sum;
  }
};

orrery::Task<> flock() {
  const auto sky = co_await orrery::spawn_array<Tile>(side * side);
  orrery::Timeline steps(sky, {.lookahead = 0.25});
  steps.schedule_all(0, Hatch{});
  for (const int step : {1, 10, 30, 100, 300}) {
    co_await steps.run_until(step);
    const std::size_t birds = co_await sky.reduce(&Tile::count, orrery::sum);
    const Vector momentum = co_await sky.reduce(&Tile::momentum, orrery::sum);
    std::printf("step %3d: %zu birds, alignment %.2f\n", step, birds,
                std::abs(momentum) / static_cast<double>(birds));
    co_await steps.balance();  // The flock bunches up, so some tiles have more to do.
  }
}

int main(int argc, char** argv) { return orrery::run(argc, argv, flock); }
