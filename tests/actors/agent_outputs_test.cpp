#include <orrery/io/table.hpp>
#include <orrery/io/vtk.hpp>
#include <orrery/io/xyz.hpp>

#include "actors/worlds.hpp"
#include "support/files.hpp"

namespace {

using namespace orrery;

struct Mouse {
  Point at;
  int grain = 0;
};

struct Cat {
  Point at;
};

struct Canvas {
  void write_rows(std::span<const std::uint8_t> rows) { levels.assign(rows.begin(), rows.end()); }

  std::vector<std::uint8_t> levels;
};

Task<> check_outputs(const test::ScratchFolder& folder) {
  const auto world =
      co_await spawn_world<Mouse, Cat>(Space::grid({6, 1}, Edge::walled), {.tiles = Extent(2, 1)});
  const std::vector<Mouse> mice{{{5, 0}, 4}, {{0, 0}, 1}, {{2, 0}, 2}, {{2, 0}, 9}};
  const std::vector<Cat> cats{{{0, 0}}};
  co_await world.add(mice);
  co_await world.add(cats);
  co_await world.step(each([](Cat&) {}), 7);

  const std::vector<std::size_t> counts = co_await world.histogram(&Mouse::grain, 0, 4, 2);
  CHECK(counts == std::vector<std::size_t>{1, 2});

  Canvas canvas;
  co_await world.draw(
      canvas, {12, 1}, [](const Mouse&) { return 0.2; }, [](const Cat&) { return 1; });
  CHECK(canvas.levels == std::vector<std::uint8_t>{255, 255, 0, 0, 51, 51, 0, 0, 0, 0, 51, 51});

  co_await world.write_frame<Mouse>(folder / "mice_*.xyz", "grain", &Mouse::grain);
  const io::XyzFrame frame = io::read_xyz("frame", io::read_text(folder / "mice_000007.xyz"));
  CHECK(frame.find("grain")->numbers == std::vector<double>{4, 1, 2, 9});
  CHECK(frame.find("pos")->numbers[0] == 5);

  co_await world.write_frame<Mouse>(folder / "mice.vtp", "grain", &Mouse::grain, "cell",
                                    &Mouse::at);
  std::vector<double> cells(12);
  io::VtkPointsReader(folder / "mice.vtp").open("cell", 3).read(cells);
  CHECK(cells == std::vector<double>{5, 0, 0, 0, 0, 0, 2, 0, 0, 2, 0, 0});
}

TEST_CASE("a world gives histograms, pictures and frames") {
  const test::ScratchFolder folder;
  for (const int nodes : {1, 2}) test::run_on(nodes, [&] { return check_outputs(folder); });
}

}  // namespace
