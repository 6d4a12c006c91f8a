// The tutorial's model: a fire spreads through a forest, in which each tree is an actor. With
// a file name, it draws what has burnt at the threshold.

#include <orrery/orrery.hpp>

#include <iostream>

using namespace std::chrono_literals;

constexpr orrery::Index side = 400;

struct Weather {
  double dryness = 0;  ///< The chance that a burning tree lights each of its neighbours.
};

struct Spark {};

class Tree {
 public:
  explicit Tree(const Weather& weather) : weather_(weather) {}

  void on(Spark spark, orrery::Event<Tree>& event) {
    if (std::exchange(burnt_, true)) return;
    orrery::charge(5us);
    for (const orrery::Index neighbour : neighbours_of(event.index())) {
      if (event.rng().chance(weather_.dryness)) {
        event.after(1 + event.rng().exponential(), neighbour, spark);
      }
    }
  }

  bool burnt() const { return burnt_; }

 private:
  static std::array<orrery::Index, 4> neighbours_of(orrery::Index tree) {
    const auto at = [](orrery::Index x, orrery::Index y) { return (y % side * side) + (x % side); };
    const orrery::Index x = tree % side;
    const orrery::Index y = tree / side;
    return {at(x + 1, y), at(x + side - 1, y), at(x, y + 1), at(x, y + side - 1)};
  }

  const Weather& weather_;
  bool burnt_ = false;
};

orrery::Task<> draw(orrery::Array<Tree> forest, std::string file) {
  const auto pixel = [](const Tree& tree) {
    return std::string(1, tree.burnt() ? '\xff' : '\x50');
  };
  const std::string pixels = co_await forest.reduce(pixel, std::plus<>());
  orrery::io::PngWriter picture(file, side, side, orrery::io::default_palette());
  picture.write_rows(std::vector<std::uint8_t>(pixels.begin(), pixels.end()));
  picture.commit();
}

orrery::Task<std::size_t> burn(Weather weather) {
  const orrery::Array<Tree> forest = co_await orrery::spawn_array<Tree>(side * side, weather);
  orrery::Timeline minutes(forest, {.lookahead = 1, .seed = 1});
  for (orrery::Index y = 0; y < side; ++y) minutes.schedule(0, y * side, Spark{});
  co_await minutes.run();
  for (const std::string& file : orrery::arguments()) {
    if (weather.dryness == 0.5) co_await draw(forest, file);
  }

  const std::size_t burnt = co_await forest.count(&Tree::burnt);
  co_await forest.destroy();
  co_return burnt;
}

orrery::Task<> compare() {
  for (const double dryness : {0.45, 0.5, 0.55}) {
    const std::size_t burnt = co_await burn({dryness});
    std::cout << "dryness " << dryness << ": " << burnt << " trees burn\n";
  }
}

int main(int argc, char** argv) { return orrery::run(argc, argv, compare); }
