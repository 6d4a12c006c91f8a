#include "plain.hpp"

#include <orrery/particles/agent_random.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace bench::particles::plain {
namespace {

/// It is several times as fast as the generators and distributions of <random>.
using Random = orrery::AgentRandom;

int below(Random& random, std::size_t bound) { return static_cast<int>(random.below(bound)); }

template <class T>
void shuffle(std::vector<T>& items, Random& random) {
  for (std::size_t left = items.size(); left > 1; --left) {
    std::swap(items[left - 1], items[random.below(left)]);
  }
}

std::vector<int> numbers_below(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

struct Bird {
  double x, y, vx, vy;
};

struct Animal {
  int x, y;
  double energy;
};

void walk(Animal& animal, int side, Random& random) {
  for (;;) {
    const int way = below(random, 8);
    const int x = animal.x + ((way + (way / 4)) % 3) - 1;
    const int y = animal.y + ((way + (way / 4)) / 3) - 1;
    if (x < 0 || x >= side || y < 0 || y >= side) continue;
    animal.x = x;
    animal.y = y;
    return;
  }
}

/// Has each animal walk, feed, and then starve or breed.
template <class Feed>
void live(std::vector<Animal>& animals, int side, double fertility, Random& random, Feed feed) {
  shuffle(animals, random);
  for (std::size_t i = 0, count = animals.size(); i < count; ++i) {
    Animal& animal = animals[i];
    walk(animal, side, random);
    animal.energy += feed(animal.x + (side * animal.y)) - 1;
    if (animal.energy < 0 || !random.chance(fertility)) continue;
    animal.energy /= 2;
    animals.push_back(animal);
  }
}

}  // namespace

double flocking(int side, int birds, std::uint64_t seed) {
  constexpr double vision = 15;
  Random random(orrery::Random(seed, 0)(), 0);
  const int across = static_cast<int>(side / vision);
  const auto column_of = [&](double at) {
    return std::min(across - 1, static_cast<int>(at * across / side));
  };
  const auto cell_of = [&](const Bird& bird) {
    return column_of(bird.x) + (across * column_of(bird.y));
  };
  const auto shortest = [&](double way) {
    return way - (side * std::nearbyint(way * (1.0 / side)));
  };
  const auto wrapped = [&](double at) {
    return at < 0 ? at + side : (at >= side ? at - side : at);
  };

  std::vector<Bird> flock(birds);
  std::vector<std::vector<int>> cells(std::size_t{1} * across * across);
  for (int i = 0; i < birds; ++i) {
    const double vx = random.uniform(-1, 1);
    const double vy = random.uniform(-1, 1);
    const double speed = std::sqrt((vx * vx) + (vy * vy));
    flock[i] = {random.uniform(0, side), random.uniform(0, side), vx / speed, vy / speed};
    cells[cell_of(flock[i])].push_back(i);
  }
  std::vector<int> order = numbers_below(birds);
  for (int step = 0; step < 100; ++step) {
    shuffle(order, random);
    for (const int i : order) {
      Bird& bird = flock[i];
      const int cell = cell_of(bird);
      double steer_x = 0;
      double steer_y = 0;
      int seen = 0;
      for (int near = 0; near < 9; ++near) {
        const int x = ((cell % across) + (near % 3) - 1 + across) % across;
        const int y = ((cell / across) + (near / 3) - 1 + across) % across;
        for (const int j : cells[x + (across * y)]) {
          const double dx = shortest(flock[j].x - bird.x);
          const double dy = shortest(flock[j].y - bird.y);
          const double distance2 = (dx * dx) + (dy * dy);
          if (distance2 > vision * vision || j == i) continue;
          const double pull = distance2 < 1 ? 0.03 - 0.015 : 0.03;
          steer_x += (pull * dx) + (0.05 * flock[j].vx);
          steer_y += (pull * dy) + (0.05 * flock[j].vy);
          ++seen;
        }
      }
      const double vx = bird.vx + (steer_x / std::max(seen, 1));
      const double vy = bird.vy + (steer_y / std::max(seen, 1));
      const double speed = std::sqrt((vx * vx) + (vy * vy));
      bird = {wrapped(bird.x + (vx / speed)), wrapped(bird.y + (vy / speed)), vx / speed,
              vy / speed};
      if (cell_of(bird) == cell) continue;
      std::erase(cells[cell], i);
      cells[cell_of(bird)].push_back(i);
    }
  }
  double x = 0;
  double y = 0;
  for (const Bird& bird : flock) {
    x += bird.vx;
    y += bird.vy;
  }
  return std::sqrt((x * x) + (y * y)) / birds;
}

double schelling(int side, std::uint64_t seed) {
  struct Household {
    int x, y, group, alike;
  };
  Random random(orrery::Random(seed, 0)(), 0);
  const int count = side * side * 4 / 5;
  std::vector<int> empty = numbers_below(side * side);
  shuffle(empty, random);
  std::vector<Household> town(count);
  std::vector<int> residents(empty.size(), -1);
  for (int i = 0; i < count; ++i) {
    town[i] = {empty.back() % side, empty.back() / side, i % 2, 0};
    residents[empty.back()] = i;
    empty.pop_back();
  }
  std::vector<int> order = numbers_below(count);
  for (int step = 0; step < 20; ++step) {
    shuffle(order, random);
    for (const int i : order) {
      Household& own = town[i];
      int alike = -1;
      for (int y = std::max(own.y - 2, 0); y <= std::min(own.y + 2, side - 1); ++y) {
        for (int x = std::max(own.x - 2, 0); x <= std::min(own.x + 2, side - 1); ++x) {
          const int other = residents[x + (side * y)];
          if (other >= 0) alike += town[other].group == own.group ? 1 : 0;
        }
      }
      own.alike = alike;
      if (alike >= 8) continue;
      const int old = own.x + (side * own.y);
      const int cell = std::exchange(empty[random.below(empty.size())], old);
      residents[old] = -1;
      residents[cell] = i;
      own.x = cell % side;
      own.y = cell / side;
    }
  }
  double alike = 0;
  for (const Household& household : town) alike += household.alike;
  return alike / count;
}

double wolves_and_sheep(int side, std::uint64_t seed) {
  Random random(orrery::Random(seed, 0)(), 0);
  std::vector<int> ripe_from(std::size_t{1} * side * side);
  for (int& step : ripe_from) step = below(random, 20) - 9;
  const auto founders = [&](int count, double most_energy) {
    std::vector<Animal> animals(count);
    for (Animal& one : animals)
      one = {below(random, side), below(random, side), random.uniform(0, most_energy)};
    return animals;
  };
  std::vector<Animal> sheep = founders(side * side / 10, 10);
  std::vector<Animal> wolves = founders(side * side / 20, 26);
  const auto is_dead = [](const Animal& animal) { return animal.energy < 0; };
  std::vector<int> first_sheep(ripe_from.size());
  std::vector<int> next_sheep;
  for (int step = 0; step < 100; ++step) {
    live(sheep, side, 0.4, random, [&](int cell) {
      if (ripe_from[cell] > step) return 0;
      ripe_from[cell] = step + 10;
      return 5;
    });
    std::ranges::fill(first_sheep, -1);
    next_sheep.resize(sheep.size());
    for (int i = 0; i < std::ssize(sheep); ++i) {
      if (!is_dead(sheep[i]))
        next_sheep[i] = std::exchange(first_sheep[sheep[i].x + (side * sheep[i].y)], i);
    }
    live(wolves, side, 0.2, random, [&](int cell) {
      int herd = 0;
      for (int i = first_sheep[cell]; i >= 0; i = next_sheep[i]) ++herd;
      if (herd == 0) return 0;
      int* link = &first_sheep[cell];
      for (int passed = below(random, herd); passed > 0; --passed) link = &next_sheep[*link];
      sheep[*link].energy = -1;
      *link = next_sheep[*link];
      return 13;
    });
    std::erase_if(sheep, is_dead);
    std::erase_if(wolves, is_dead);
  }
  return static_cast<double>(wolves.size());
}

}  // namespace bench::particles::plain
