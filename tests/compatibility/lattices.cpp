// Lattices, and the files that they and orrery::io read and write.

#include <orrery/io/image.hpp>
#include <orrery/io/image_reader.hpp>
#include <orrery/io/npy.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/io/state_hash.hpp>
#include <orrery/orrery.hpp>

#include <array>

#include "expect.hpp"

namespace {

namespace io = orrery::io;
using namespace std::chrono_literals;
using orrery::Box;
using orrery::Extent;
using orrery::Neighbourhood;
using orrery::Point;
using orrery::Task;
using Numbers = std::vector<int>;
using Path = std::filesystem::path;

void geometry() {
  Point point{.x = 1, .y = 2, .z = 3};
  point[2] = 4;
  expect(std::as_const(point)[1] == 2 && point + point == point * 2 && Point() - point == -point);
  const Extent extent(4, 3, 2);
  expect(extent.width() == 4 && extent.height() == 3 && extent.depth() == 2);
  expect(extent.dimensions() == 3 && extent.cells() == 24 && extent.size() == Point{4, 3, 2});
  expect(extent.index_of({1, 2, 1}) == 21 && Extent(640, 480).text() == "640x480");
  expect(Extent().cells() == 1 && Extent(5).dimensions() == 1);
  const Box box = Box::at({1, 1, 1}, extent);
  expect(box == Box{.begin = {1, 1, 1}, .end = {5, 4, 3}} && box.size() == extent.size());
  expect((box & box.moved({3, 0, 0})).cells() == 6 && (box & box.moved({4, 0, 0})).empty());
  expect(box.grown({1, 0, 0}).cells() == 36);
  expect(Neighbourhood::von_neumann(2).offsets(2).size() == 12);
  expect(Neighbourhood::moore().offsets(3).size() == 26);
  expect(Neighbourhood::hexagonal().offsets(2).size() == 6);
}

struct SumOfNeighbours {
  int operator()(const orrery::View<int>& at) const {
    int total = 0;
    for (const Point offset : at.offsets()) total += at(offset);
    return total;
  }
};

/// One step from the row 1 2 3 4.
Task<Numbers> row_after(orrery::Boundaries<int> boundaries, orrery::Sync sync) {
  const Neighbourhood sides = Neighbourhood::of(std::vector<Point>{{-1}, {1}});
  const orrery::LatticeOptions options{.sync = sync, .tile = Extent(2), .steps_per_halo = 1};
  const orrery::Lattice<int> row =
      co_await orrery::spawn_lattice<int>(4, sides, boundaries, options);
  co_await row.fill([](Point cell) { return cell.x + 1; });
  co_await row.step(SumOfNeighbours{});
  co_return co_await row.read(Box::at({}, row.extent()));
}

Task<> boundaries() {
  Numbers row = co_await row_after(orrery::periodic, orrery::Sync::global);
  expect(row == Numbers{6, 4, 6, 4});
  row = co_await row_after(orrery::reflecting, orrery::Sync::local);
  expect(row == Numbers{3, 4, 6, 7});
  row = co_await row_after(orrery::fixed(10), orrery::Sync::async);
  expect(row == Numbers{12, 4, 6, 13});
  const orrery::Boundaries<int> mixed{
      .left = orrery::fixed(10),
      .right = orrery::reflecting,
      .top = orrery::Boundary<int>{.kind = orrery::BoundaryKind::fixed, .value = 0},
      .bottom = {orrery::BoundaryKind::reflecting},
      .front = orrery::periodic,
      .back = {orrery::BoundaryKind::periodic}};
  row = co_await row_after(mixed, orrery::Sync::local);
  expect(row == Numbers{12, 4, 6, 7});
}

constexpr std::uint64_t seed = 5;
constexpr int width = 4;

struct Cell {
  int level = 0;
  int age = 0;

  bool operator==(const Cell&) const = default;
};
using Field = orrery::Lattice<Cell, int>;

/// Takes the level from the left, and adds the terrain.
struct Drift {
  Cell operator()(const orrery::View<Cell, int>& at) const {
    expect(at.terrain(0, 1) == at.terrain(Point{0, 1}));
    return {at(-1, 0).level + at.terrain(), at().age + 1};
  }
};

struct DriftByHand {
  void update(const orrery::Patch<Cell, int>& patch) const {
    const orrery::Plane<const int> level = patch.in();
    for (int y = 0; y < patch.box().size().y; ++y) {
      for (int x = 0; x < patch.box().size().x; ++x) {
        patch.out<0>().row(y)[x] = level.row(y)[x - 1] + patch.terrain().row(y)[x];
        patch.out<1>().row(y)[x] = patch.in<1>().row(y)[x] + 1;
      }
    }
  }
};

Task<Field> new_field() {
  const Neighbourhood around = Neighbourhood::moore(1);
  co_return co_await orrery::spawn_lattice<Cell, int>(Extent(width, 2), around, orrery::periodic,
                                                      {.seed = seed});
}

Task<Field> stencils() {
  Field field;
  field = co_await new_field();
  const orrery::LatticeLayer<int> terrain = field.terrain();
  co_await terrain.fill([](Point cell) { return cell.y; });
  const std::vector<Cell> spike(1, Cell{.level = 100});
  co_await field.write(Box::at({0, 1}, Extent(1, 1)), spike);
  co_await field.step(Drift{}, 2);
  co_await field.step(DriftByHand{});

  const std::vector<Cell> cells = co_await field.read(Box::at({}, field.extent()));
  const std::vector<Cell> wanted{{0, 3}, {0, 3}, {0, 3}, {0, 3}, {3, 3}, {3, 3}, {3, 3}, {103, 3}};
  expect(cells == wanted);
  expect(co_await field.reduce(&Cell::level, orrery::sum) == 112);
  const auto moment = [](const Cell& cell, Point at) { return cell.level * at.x; };
  expect(co_await field.reduce(moment, orrery::maximum) == 309);

  io::StateHash hash;
  hash.add(std::as_bytes(std::span(wanted)));
  const std::string fingerprint = co_await field.state_hash();
  expect(fingerprint == hash.text());
  co_return field;
}

Task<> convergence() {
  const Neighbourhood sides = Neighbourhood::von_neumann();
  const auto rod = co_await orrery::spawn_lattice<int>(3, sides);
  co_await rod.fill([](Point /*cell*/) { return 8; });
  const auto halve = [](const orrery::View<int>& at) { return at() / 2; };
  const orrery::ConvergenceTest test{.tolerance = 1, .max_steps = 10, .check_every = 1};
  const orrery::Convergence end = co_await rod.converge(halve, test);
  expect(end.converged && end.steps == 3 && end.change == 1);
  co_await rod.destroy();
}

using Bead = orrery::Proxel<int, int, 2>;

/// Tells each neighbour the sum of all states on the other side.
struct Relay {
  int message(const orrery::Inbox<int, int, 2>& inbox) const {
    expect(inbox.sender(0) == -inbox.addressee());
    return inbox.state() + inbox.others()[0];
  }
};

Task<> message_passing() {
  const Neighbourhood sides = Neighbourhood::von_neumann();
  const orrery::LatticeOptions options{.tile = Extent(1), .read_latest = false};
  const auto string = co_await orrery::spawn_lattice<Bead>(4, sides, {}, options);
  co_await string.fill([](Point cell) { return Bead{.state = 1 << cell.x, .from = {}}; });
  co_await string.step(Relay{}, 3);
  const std::vector<Bead> beads = co_await string.read(Box::at({2}, 1));
  expect(beads.at(0).state == 4 && beads[0].from == std::array{1 + 2, 8});
  const orrery::LatticeCounts counts = co_await string.counts();
  expect(counts.generation == 3 && counts.proxel_messages == 18 && counts.tile_messages > 0);
}

Task<> lattice_files(Field field, Path folder) {
  const std::string hash = co_await field.state_hash();
  co_await field.write_npy(folder / "cells.npy");
  co_await field.write_vti(folder / "cells.vti", "level age");
  orrery::Checkpoint saved("field");
  saved.add("field", field);
  co_await saved.save(folder / "saved");
  for (int way = 0; way < 3; ++way) {
    const Field copy = co_await new_field();
    orrery::Checkpoint checkpoint("field");
    checkpoint.add("field", copy);
    if (way == 0) co_await copy.read_npy(folder / "cells.npy");
    if (way == 1) co_await copy.read_vti(folder / "cells.vti");
    if (way == 2) co_await checkpoint.restore(folder / "saved");
    const std::string copied = co_await copy.state_hash();
    expect(copied == hash);
  }

  const Box last = Box::at({3, 1}, Extent(1, 1));
  const auto terrain = field.terrain();
  co_await field.write_npy(folder / "level.npy", &Cell::level);
  co_await terrain.read_npy(folder / "level.npy");
  Numbers values = co_await terrain.read(last);
  expect(values.at(0) == 103);
  co_await field.write_vti(folder / "age.vti", "age", &Cell::age);
  co_await terrain.read_vti(folder / "age.vti");
  values = co_await terrain.read(last);
  expect(values.at(0) == 3);

  io::PngWriter picture(folder / "level.png", width, 2);
  co_await field.draw(picture, [](const Cell& cell) { return cell.level > 100 ? 1.0 : 0.0; });
  picture.commit();
  co_await terrain.read_image(folder / "level.png", [](double grey) { return grey > 0.5 ? 9 : 0; });
  values = co_await terrain.read(last);
  expect(values.at(0) == 9);
}

void expect_black_and_white(const Path& path) {
  io::ImageReader reader(path);
  std::array<double, 2> greys{};
  reader.read(greys);
  expect(reader.width() == 2 && reader.height() == 1 && greys == std::array{0.0, 1.0});
}

void other_files(const Path& folder) {
  const std::array<io::Rgb, 2> stops{{{.red = 255, .green = 255, .blue = 255}, {}}};
  const io::Palette negative = io::gradient(stops);
  expect(negative[0] == stops[0] && negative[55] == io::Rgb{200, 200, 200});
  const std::array<std::uint8_t, 2> row{255, 0};
  io::PngWriter png(folder / "row.png", 2, 1, negative);
  png.write_rows(row);
  png.commit();
  io::GifWriter gif(folder / "row.gif", 2, 1, negative, 100ms);
  gif.write_rows(row);
  gif.write_rows(row);
  gif.commit();
  io::check_writable(folder / "row.pgm");
  io::write_file(folder / "row.pgm", "P2 2 1 9\n0 9\n");
  for (const char* name : {"row.png", "row.gif", "row.pgm"}) expect_black_and_white(folder / name);
  expect(throws<std::system_error>([&] { io::check_writable(folder / "absent" / "file"); }));

  io::NpyWriter<std::uint8_t> npy(folder / "row.npy", {1, 2});
  npy.write(row);
  npy.commit();
  const std::string array = content_of(folder / "row.npy");
  expect(array.starts_with("\x93NUMPY") && array.ends_with(std::string("\xff\0", 2)));

  io::OutputFile file(folder / "text");
  file.write("a");
  file.write(std::as_bytes(std::span("b", 1)));
  expect(!std::filesystem::exists(file.path()));
  file.commit();
  expect(content_of(folder / "text") == "ab");

  // XXH3's known answer for no bytes.
  io::StateHash hash;
  hash = io::StateHash();
  expect(io::StateHash(std::move(hash)).text() == "2d06800538d394c2");
}

Task<> everything() {
  const Path folder = fresh_folder();
  geometry();
  co_await boundaries();
  const Field field = co_await stencils();
  co_await convergence();
  co_await message_passing();
  co_await lattice_files(field, folder);
  other_files(folder);
}

}  // namespace

int main(int argc, char** argv) { return orrery::run(argc, argv, everything); }
