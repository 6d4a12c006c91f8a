// Two chemicals that react and diffuse, and so form spots that divide. With a file name, such as
// `gray_scott spots.gif`, it films them.

#include <orrery/orrery.hpp>

#include <iostream>

struct Cell {
  float u = 1;
  float v = 0;
};

struct GrayScott {
  float feed;
  float kill;

  Cell operator()(const orrery::View<Cell>& at) const {
    const auto [u, v] = at();
    const float spread_u = at(-1, 0).u + at(1, 0).u + at(0, -1).u + at(0, 1).u - (4 * u);
    const float spread_v = at(-1, 0).v + at(1, 0).v + at(0, -1).v + at(0, 1).v - (4 * v);
    const float reaction = u * v * v;
    return {u + (0.16F * spread_u) - reaction + (feed * (1 - u)),
            v + (0.08F * spread_v) + reaction - ((feed + kill) * v)};
  }
};

// Patches of v, in a trace of it that keeps the arithmetic clear of slow subnormal numbers.
Cell seed(orrery::Point cell) {
  const bool in_patch = orrery::Random(1, cell.x / 8, cell.y / 8).chance(0.05);
  return in_patch ? Cell{0.5F, 0.25F} : Cell{1, 0.01F};
}

orrery::Task<> react() {
  const orrery::Extent size(192, 128);
  const auto dish = co_await orrery::spawn_lattice<Cell>(size, orrery::Neighbourhood::von_neumann(),
                                                         orrery::periodic);
  co_await dish.fill(seed);

  std::optional<orrery::io::GifWriter> film;
  if (!orrery::arguments().empty()) {
    film.emplace(orrery::arguments()[0], size.width(), size.height(),
                 orrery::io::default_palette());
  }
  for (int frame = 0; frame < 60; ++frame) {
    co_await dish.step(GrayScott{.feed = 0.035F, .kill = 0.065F}, 80);
    if (film) co_await dish.draw(*film, [](Cell cell) { return 2.5 * cell.v; });
  }
  if (film) film->commit();

  const std::size_t spotted = co_await dish.count([](Cell cell) { return cell.v > 0.2F; });
  std::cout << "spots cover " << 100 * spotted / size.cells() << "% of the dish\n";
}

int main(int argc, char** argv) { return orrery::run(argc, argv, react); }
