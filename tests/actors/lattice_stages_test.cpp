// Steps of several stages, from the root and in programs, against a serial model of them.

#include <orrery/checkpoint.hpp>

#include "actors/lattices.hpp"
#include "support/files.hpp"

namespace {

using namespace orrery;
using Catch::Contains;
using test::mix;
using test::Shape;

struct Cell {
  std::uint64_t now = 0;
  std::uint32_t aside = 0;
  std::uint64_t before = 0;

  bool operator==(const Cell&) const = default;
};
using Ground = std::uint8_t;
using Cells = std::vector<Cell>;

std::uint32_t low(std::uint64_t word) { return static_cast<std::uint32_t>(word >> 20U); }
Cell first_cell(Point at) { return {mix(1, at), low(mix(2, at)), mix(3, at)}; }
Cell beyond(int face) { return {mix(4, face), low(mix(5, face)), mix(4, face)}; }
Ground ground_at(Point at) { return static_cast<Ground>(mix(6, at) % 3); }

Cell ghost(Point at, std::uint64_t step, const Cell& mirrored) {
  const std::uint64_t salt = mix(step, at);
  return {mix(salt, mirrored.now), low(mix(salt, mirrored.aside)), mix(salt, mirrored.before)};
}

/// A lattice on one node, in which every stage makes a new copy of all cells.
struct Serial {
  struct Seen {
    Cell operator()(Point offset = {}) const { return model.at(place + offset); }
    const std::vector<Point>& offsets() const { return model.shape.offsets; }
    Point position() const { return place; }

    const Serial& model;
    Point place;
  };

  explicit Serial(Shape given) : shape(std::move(given)) {
    std::ranges::transform(test::points_of(shape.extent), std::back_inserter(cells), first_cell);
  }

  Cell at(Point place) const {
    int mirror = -1;
    for (int axis = 0; axis < 3; ++axis) {
      const int length = shape.extent.size()[axis];
      if (place[axis] >= 0 && place[axis] < length) continue;
      const int face = (2 * axis) + (place[axis] < 0 ? 0 : 1);
      if (shape.faces[face] == BoundaryKind::fixed) return beyond(face);
      if (shape.faces[face] == BoundaryKind::periodic) {
        place[axis] = (place[axis] + (8 * length)) % length;
      } else {
        mirror = face;
      }
    }
    if (mirror < 0) return cells[shape.extent.index_of(place)];
    Point image = place;
    const int wall = mirror % 2 == 0 ? 0 : shape.extent.size()[mirror / 2];
    image[mirror / 2] = (2 * wall) - 1 - place[mirror / 2];
    return shape.faces[mirror] == BoundaryKind::prescribed ? ghost(place, step, at(image))
                                                           : at(image);
  }

  void apply(const std::function<void(Cell&, Seen)>& change) {
    Cells next = cells;
    for (const Point place : test::points_of(shape.extent)) {
      change(next[shape.extent.index_of(place)], {*this, place});
    }
    cells = next;
  }

  Shape shape;
  Cells cells;
  std::uint64_t step = 0;
};

/// Depends on all that a view shows, and has no symmetry.
struct Digest {
  std::uint64_t operator()(const auto& at) const {
    std::uint64_t digest = mix(mix(at().now, at().before), at.position());
    for (const Point way : at.offsets()) {
      digest = mix(mix(mix(digest, at(way).now), at(way).before), at(way).aside);
    }
    return digest;
  }
};

struct Rewrite {
  Cell operator()(const auto& at) const { return {Digest{}(at), at().aside + 1, at().now}; }
};

struct Stir {
  Cell operator()(Cell cell, Point at) const {
    return {cell.now, low(mix(cell.now + cell.aside, at)), mix(cell.before, 1)};
  }
};

struct Gather {
  std::uint64_t operator()(const Cell& cell, const View<std::uint32_t, Ground>& aside) const {
    std::uint64_t digest = cell.now;
    for (const Point way : aside.offsets()) digest = mix(digest, aside(way));
    return digest;
  }
};

std::uint64_t pulse(std::uint64_t step, std::size_t source) { return mix(step, source); }

/// The corners, and the middle twice.
std::vector<Point> marks_of(const Extent& extent) {
  const Point size = extent.size();
  const Point middle{size.x / 2, size.y / 2, size.z / 2};
  return {middle, {}, size - Point{1, 1, 1}, middle};
}

auto every_kind(const Extent& extent) {
  return stages(rotating<&Cell::now, &Cell::before>(Digest{}),
                inject<&Cell::now>(marks_of(extent), pulse),
                writing<&Cell::aside, &Cell::before>(Stir{}),
                where<Ground{1}>(writing<&Cell::now>(reading<&Cell::aside>(Gather{}))));
}

void step_every_kind(Serial& model) {
  model.apply([](Cell& cell, Serial::Seen at) { cell = {Digest{}(at), cell.aside, cell.now}; });
  std::size_t source = 0;
  for (const Point mark : marks_of(model.shape.extent)) {
    model.cells[model.shape.extent.index_of(mark)].now += pulse(model.step, source++);
  }
  model.apply([](Cell& cell, Serial::Seen at) { cell = Stir{}(cell, at.place); });
  model.apply([](Cell& cell, Serial::Seen at) {
    if (ground_at(at.place) != 1) return;
    for (const Point way : at.offsets()) cell.now = mix(cell.now, at(way).aside);
  });
  ++model.step;
}

Task<Lattice<Cell, Ground>> spawn(Shape shape) {
  Boundaries<Cell> faces = shape.boundaries(beyond);
  for (Boundary<Cell>* face :
       {&faces.left, &faces.right, &faces.top, &faces.bottom, &faces.front, &faces.back}) {
    if (face->kind == BoundaryKind::prescribed) *face = prescribed(ghost);
  }
  const auto lattice = co_await spawn_lattice<Cell, Ground>(
      shape.extent, Neighbourhood::of(shape.offsets), faces, shape.options);
  co_await lattice.fill(first_cell);
  co_await lattice.terrain().fill(ground_at);
  co_return lattice;
}

/// Gives the sum of `aside` at the end.
Task<double> in_a_program(Tiles<Cell, Ground> tiles, int steps) {
  const auto rule = every_kind(tiles.extent());
  co_await tiles.step(rule, steps - 1);
  co_return co_await tiles.step(rule, [](const Cell& cell) { return cell.aside; }, sum);
}

Task<> check_every_kind(Shape shape, int steps) {
  const Lattice<Cell, Ground> lattice = co_await spawn(shape);
  const auto rule = every_kind(shape.extent);
  const std::vector<Point> probes = marks_of(shape.extent);
  const std::vector<Cells> traces = co_await lattice.step(rule, steps, probes);
  co_await lattice.step(Rewrite{}, 3);
  const double total = co_await lattice.run(in_a_program, steps);
  const Cells cells = co_await lattice.read(shape.whole());
  co_await lattice.destroy();

  INFO(shape.text());
  Serial model(shape);
  std::vector<Cells> heard(probes.size());
  for (int step = 0; step < steps; ++step) {
    step_every_kind(model);
    for (std::size_t i = 0; i < probes.size(); ++i) heard[i].push_back(model.at(probes[i]));
  }
  CHECK((traces == heard));
  for (int step = 0; step < 3; ++step, ++model.step) {
    model.apply([](Cell& cell, Serial::Seen at) { cell = Rewrite{}(at); });
  }
  for (int step = 0; step < steps; ++step) step_every_kind(model);
  CHECK((cells == model.cells));
  double expected = 0;
  for (const Cell& cell : model.cells) expected += cell.aside;
  CHECK(total == expected);
}

Shape next_shape(test::ShapeSource& source) {
  Shape shape = source.next();
  if (shape.options.sync != Sync::global) shape.options.steps_per_halo = source.between(0, 5);
  for (BoundaryKind& face : shape.faces) {
    if (face == BoundaryKind::reflecting && source.between(0, 3) == 0) {
      face = BoundaryKind::prescribed;
    }
  }
  return shape;
}

/// `slope` is the colouring that the manual gives for the shape's neighbourhood.
template <int Colours>
Task<> check_colours(Shape shape, Point slope) {
  const Lattice<Cell, Ground> lattice = co_await spawn(shape);
  const auto sweep = coloured<Colours>(writing<&Cell::now>(Digest{}));
  co_await lattice.step(stages(sweep, backwards(sweep)), 3);
  const Cells cells = co_await lattice.read(shape.whole());

  Serial model(shape);
  for (; model.step < 3; ++model.step) {
    for (int turn = 0; turn < 2 * Colours; ++turn) {
      model.apply([&](Cell& cell, Serial::Seen at) {
        const int colour = (at.place.x + (slope.y * at.place.y) + (slope.z * at.place.z)) % Colours;
        if (colour == std::min(turn, (2 * Colours) - 1 - turn)) cell.now = Digest{}(at);
      });
    }
  }
  INFO(shape.text());
  CHECK((cells == model.cells));
}

}  // namespace

TEST_CASE("stages, sources, probes and programs equal a serial model, for any shape and network",
          "[everywhere]") {
  test::ShapeSource source(2);
  test::run_everywhere(
      [&]() -> Task<> {  // NOLINT(*-capturing-lambda-coroutines): it outlives the run.
        for (int round = 0; round < 8; ++round) {
          co_await check_every_kind(next_shape(source), source.between(1, 4));
        }
      });
}

TEST_CASE("stages keep their order in blocks of several steps, shared among workers") {
  using enum BoundaryKind;
  const Extent extent = GENERATE(Extent(9'001), Extent(901, 47), Extent(21, 39, 47));
  const Shape shape{
      extent,
      Neighbourhood::star(extent.dimensions() == 3 ? 1 : 2).offsets(extent.dimensions()),
      GENERATE(test::Faces{periodic, periodic, reflecting, fixed, fixed, reflecting},
               test::Faces{prescribed, fixed, periodic, periodic, fixed, prescribed}),
      {.steps_per_halo = 5}};
  for (const Options& options : {Options{.nodes = 1, .workers = 3}, Options{.nodes = 2}}) {
    Runtime(options).run([&] { return check_every_kind(shape, 4); });
  }
}

TEST_CASE("colours are updated in place, one after the other") {
  using enum BoundaryKind;
  const test::Faces faces =
      GENERATE(test::Faces{periodic, periodic, fixed, fixed, periodic, periodic},
               test::Faces{reflecting, prescribed, periodic, periodic});
  const LatticeOptions options =
      GENERATE(LatticeOptions{.steps_per_halo = 5}, LatticeOptions{.tile = Extent(5, 3, 2)});
  const Shape solid{{6, 4, 4}, Neighbourhood::von_neumann().offsets(3), faces, options};
  const Shape flat{{12, 8}, Neighbourhood::moore().offsets(2), faces, options};
  for (const int nodes : {1, 2, 3, 5}) {
    Runtime runtime({.nodes = nodes});
    runtime.run([&] { return check_colours<2>(solid, {1, 1, 1}); });
    runtime.run([&] { return check_colours<4>(flat, {1, 2, 0}); });
  }
  const Shape wide{
      {700, 90}, Neighbourhood::von_neumann().offsets(2), faces, {.steps_per_halo = 7}};
  Runtime({.workers = 2}).run([&] { return check_colours<2>(wide, {1, 1, 1}); });
}

TEST_CASE("time levels, sources and boundaries resume from a checkpoint, on other tiles") {
  using enum BoundaryKind;
  const test::ScratchFolder folder;
  const auto run = [](Shape shape, std::filesystem::path saved, bool resumes) -> Task<std::string> {
    const Lattice<Cell, Ground> lattice = co_await spawn(shape);
    const auto rule = every_kind(shape.extent);
    Checkpoint checkpoint("stages");
    checkpoint.add("cells", lattice);
    if (resumes) {
      co_await checkpoint.restore(saved);
    } else {
      co_await lattice.step(rule, 7);
      co_await checkpoint.save(saved);
    }
    co_await lattice.step(rule, 9);
    co_return co_await lattice.state_hash();
  };
  Shape shape{{30, 20}, Neighbourhood::moore().offsets(2), {periodic, periodic, prescribed, fixed}};
  const std::string unbroken =
      Runtime({.nodes = 2}).run([&] { return run(shape, folder / "saved", false); });
  shape.options.balance = true;
  CHECK(Runtime({.nodes = 5}).run([&] { return run(shape, folder / "saved", true); }) == unbroken);
}

/// Warms one cell's worth of a face for some steps.
struct Inlet {
  double operator()(Point at, std::uint64_t step, double mirrored) const {
    return (at.y == place && step < steps ? 2 * warmth : 0) - mirrored;
  }

  int place = 3;
  std::uint64_t steps = 100;
  double warmth = 1;
};

Task<> pass_checkpoint(Inlet inlet, std::filesystem::path directory, bool resumes) {
  const Boundaries<double> faces{.right = prescribed(inlet)};
  const auto plate = co_await spawn_lattice<double>({8, 500}, Neighbourhood::star(), faces);
  Checkpoint checkpoint("inlet");
  checkpoint.add("plate", plate);
  if (resumes) co_return co_await checkpoint.restore(directory);
  co_await plate.step([](const View<double>& u) { return (u() + u(1, 0)) / 2; }, 20);
  co_await checkpoint.save(directory);
}

TEST_CASE("a checkpoint refuses a boundary that would have given other values so far") {
  const test::ScratchFolder folder;
  const auto run = [&](int nodes, Inlet inlet, bool resumes = true) {
    Runtime({.nodes = nodes}).run([&] { return pass_checkpoint(inlet, folder.path(), resumes); });
  };
  run(2, {}, false);
  CHECK_NOTHROW(run(3, {.steps = 20, .warmth = 1 + 0x1p-52}));
  CHECK_THROWS_WITH(run(1, {.place = 4}), Contains("the right boundary's function of plate"));
  CHECK_THROWS_WITH(run(5, {.warmth = 1.000001}), Contains("other values for step 0"));
  CHECK_THROWS_WITH(run(2, {.steps = 19}), Contains("other values for step 19"));
}

TEST_CASE("a stage that a lattice cannot take is refused, and leaves it whole") {
  Runtime({.nodes = 2}).run([]() -> Task<> {
    const auto sweep = red_black(writing<&Cell::now>(Digest{}));
    const auto corners = co_await spawn_lattice<Cell, Ground>({8, 8}, Neighbourhood::moore());
    const auto alike = co_await test::error_of<std::invalid_argument>(corners.step(sweep));
    CHECK_THAT(alike.what(), Contains("needs coloured<4>"));
    const auto odd = co_await spawn_lattice<Cell, Ground>({8, 7}, Neighbourhood::star(), periodic);
    const auto seam = co_await test::error_of<std::invalid_argument>(odd.step(sweep));
    CHECK_THAT(seam.what(), Contains("multiples of 2"));

    const auto rule = every_kind(odd.extent());
    const std::vector<Point> outside{{3, 7}};
    const auto probe = co_await test::error_of<std::out_of_range>(odd.step(rule, 1, outside));
    CHECK_THAT(probe.what(), Contains("the probe at (3, 7, 0) is not within a lattice of 8x7"));
    CHECK_THROWS_WITH(odd.step(every_kind({9, 9})), Contains("the source at (8, 8, 0)"));
    co_await odd.step(rule);

    const auto uneven =
        co_await spawn_lattice<Cell, Ground>({8, 7}, Neighbourhood::star(), fixed(Cell{.now = 1}));
    const auto levels = co_await test::error_of<std::invalid_argument>(uneven.step(rule));
    CHECK_THAT(levels.what(), Contains("all time levels"));
  });
}
