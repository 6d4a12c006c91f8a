#include "lattices.hpp"
#include "support/files.hpp"

namespace {

using namespace orrery;
using namespace std::string_literals;
using Catch::Contains;
using std::filesystem::path;

template <class... Numbers>
std::string bytes_of(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                const std::string& fortran = "False") {
  const std::string header = fmt::format(
      "{:<117}\n",
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", type, fortran, shape));
  return "\x93NUMPY\x01\x00"s + bytes_of(std::uint16_t{118}) + header + data;
}

struct Mixed {
  std::int16_t count = 0;
  double level = 0;

  bool operator==(const Mixed&) const = default;
};
using Pair = std::array<float, 2>;

Mixed mixed_at(Point at) { return {static_cast<std::int16_t>(at.x - at.y), at.x + (0.5 * at.z)}; }
Pair pair_of(Mixed cell) {
  return {static_cast<float>(cell.count), static_cast<float>(cell.level)};
}

Task<Lattice<Mixed>> blank(Extent extent, LatticeOptions options = {}) {
  return spawn_lattice<Mixed>(extent, Neighbourhood::moore(), {}, options);
}

/// Larger than one band of a file.
Task<> save_and_load(path folder) {
  const Extent extent(61, 53, 37);
  const Lattice<Mixed> original = co_await blank(extent);
  co_await original.fill(mixed_at);
  co_await original.write_npy(folder / "a.npy", pair_of);
  co_await original.write_vti(folder / "a.vti");
  const std::string hash = co_await original.state_hash();
  for (const bool vti : {false, true}) {
    const Lattice<Mixed> copy = co_await blank(extent, {.tile = Extent(20, 30, 9)});
    Task<> reading = vti ? copy.read_vti(folder / "a.vti") : copy.read_npy(folder / "a.npy");
    co_await reading;
    const std::string copied = co_await copy.state_hash();
    CHECK(copied == hash);
  }
}

Task<> save_small(path folder) {
  const Lattice<Mixed> lattice = co_await blank({2, 2}, {.tile = Extent(1)});
  co_await lattice.fill(mixed_at);
  co_await lattice.write_npy(folder / "count.npy", &Mixed::count);
  co_await lattice.write_vti(folder / "both.vti", "count level");
  const auto mixed =
      co_await test::error_of<std::invalid_argument>(lattice.write_npy(folder / "no.npy"));
  CHECK_THAT(mixed.what(), Contains("the fields differ in type"));
  const auto twice = co_await test::error_of<std::invalid_argument>(
      lattice.write_vti(folder / "no.vti", "same same"));
  CHECK_THAT(twice.what(), Contains("names of fields"));
}

/// The two cells that a file gives, or why it gives none.
Task<std::string> load_two(path file, std::string names) {
  const Lattice<Mixed> lattice = co_await blank(2);
  try {
    Task<> reading =
        file.extension() == ".npy" ? lattice.read_npy(file) : lattice.read_vti(file, names);
    co_await reading;
  } catch (const std::runtime_error& error) {
    co_return error.what();
  }
  const std::vector<Mixed> cells = co_await lattice.read();
  co_return fmt::format("{} {} {} {}", cells[0].count, cells[0].level, cells[1].count,
                        cells[1].level);
}

std::string loaded(const std::string& name, const std::string& content,
                   const std::string& names = "") {
  const test::ScratchFolder folder;
  return Runtime({.nodes = 2}).run([&] { return load_two(folder.write(name, content), names); });
}

template <class Writer>
Task<> draw_and_load(path file) {
  const Extent extent(300, 200);
  const Lattice<Mixed> original = co_await blank(extent);
  co_await original.fill(mixed_at);
  const std::array<io::Rgb, 2> stops{io::Rgb{0, 0, 0}, io::Rgb{255, 255, 255}};
  Writer writer(file, extent.width(), extent.height(), io::gradient(stops));
  co_await original.draw(writer, [](Mixed cell) { return cell.count / 255.0; });
  writer.commit();

  const Lattice<Mixed> copy = co_await blank(extent, {.tile = Extent(64, 64)});
  co_await copy.read_image(file, [](double grey) { return Mixed{.level = 255 * grey}; });
  const auto error_at = [](Mixed cell, Point at) {
    return std::abs(cell.level - std::clamp(at.x - at.y, 0, 255));
  };
  const double error = co_await copy.reduce(error_at, maximum);
  CHECK(error < 1e-9);
}

Task<> draw_both_ways(path by_name, path by_writer) {
  const Lattice<Mixed> lattice = co_await blank(Extent(30, 20));
  co_await lattice.fill(mixed_at);
  const auto shade = [](Mixed cell) { return cell.count / 30.0; };
  co_await lattice.draw(by_name, shade);
  io::PngWriter writer(by_writer, 30, 20, io::default_palette());
  co_await lattice.draw(writer, shade);
  writer.commit();
}

}  // namespace

TEST_CASE("a lattice comes back from .npy and .vti, on other tiles") {
  const test::ScratchFolder folder;
  Runtime({.nodes = GENERATE(1, 2, 3, 5), .transport = Transport::shm}).run([&] {
    return save_and_load(folder.path());
  });
}

TEST_CASE("files are written as NumPy and VTK specify") {
  const test::ScratchFolder folder;
  Runtime({.nodes = 3}).run([&] { return save_small(folder.path()); });
  const std::string counts =
      bytes_of<std::int16_t, std::int16_t, std::int16_t, std::int16_t>(0, 1, -1, 0);
  CHECK_THAT(test::read_file(folder / "count.npy"), Contains("'descr': '<i2'") &&
                                                        Contains("'shape': (2,2") &&
                                                        Catch::EndsWith('\n' + counts));
  CHECK_THAT(test::read_file(folder / "both.vti"),
             Contains(R"(WholeExtent="0 1 0 1 0 0")") &&
                 Contains(R"(type="Float64" Name="level" format="appended" offset="16")") &&
                 Contains('_' + bytes_of(std::uint64_t{8}) + counts +
                          bytes_of(std::uint64_t{32}, 0.0, 1.0, 0.0, 1.0)));
  CHECK(!exists(folder / "no.vti"));
}

TEST_CASE("a .npy is converted where that loses nothing, and refused with the cause elsewhere") {
  const std::string doubles = bytes_of(1.0, 0.5, -3.0, 4.0);
  CHECK(loaded("a.npy", npy("<f8", "(2, 2)", doubles)) == "1 0.5 -3 4");
  CHECK(loaded("a.npy", npy(">u2", "(2, 2)", "\1\0\0\2\0\3\0\4"s)) == "256 2 3 4");
  CHECK(loaded("a.npy", npy("|b1", "(2, 2)", "\1\0\0\1"s)) == "1 0 0 1");
  CHECK_THAT(loaded("a.npy", npy("<f8", "(2, 2)", bytes_of(1.5, 0.0, 0.0, 0.0))),
             Contains("a.npy: 1.5 does not fit"));
  CHECK_THAT(loaded("a.npy", npy("<f8", "(4,)", doubles)), Contains("the shape is (4)"));
  CHECK(loaded("a.npy", npy("<f8", "(2, 2)", bytes_of(1.0, -3.0, 0.5, 4.0), "True")) ==
        "1 0.5 -3 4");
  CHECK_THAT(loaded("a.npy", npy("<c8", "(2, 2)", doubles)), Contains("the type '<c8'"));
  CHECK_THAT(loaded("a.npy", npy("<f8", "(2, 2)", doubles.substr(1))), Contains("ends too soon"));
  CHECK_THAT(loaded("a.npy", "1 0.5\n-3 4\n"), Contains("not a .npy"));
}

TEST_CASE("a cell's fields come from the arrays of a .vti that are named, or else from all") {
  const std::string vti = R"(<VTKFile type="ImageData"><ImageData><Piece Extent="3 5 0 1 0 1">
    <PointData><DataArray type="Int8" Name="corners" format="ascii"/></PointData><CellData>
    <DataArray type="Int32" Name="wind" NumberOfComponents="2" format="ascii">1 2 3 4</DataArray>
    <DataArray type="Float32" Name="wind speed" format="ascii">0.5 1.5</DataArray>
    <DataArray type="UInt8" Name="age" format="ascii">7 8</DataArray>
    </CellData></Piece></ImageData></VTKFile>)";
  CHECK(loaded("a.vti", vti, "wind") == "1 2 3 4");
  CHECK(loaded("a.vti", vti, "age wind speed") == "7 0.5 8 1.5");
  CHECK_THAT(loaded("a.vti", vti),
             Contains("'wind' (2 components), 'wind speed', 'age'") && Contains("name the arrays"));
  CHECK_THAT(loaded("a.vti", vti, "age corners"), Contains("is called 'corners'"));
  CHECK_THAT(loaded("a.vti", vti, "wind speed age"), Contains("0.5 does not fit"));
  CHECK_THAT(loaded("a.vti", "<svg/>"), Contains("a.vti: this is not VTK's image data"));
}

TEST_CASE("a lattice that is drawn by a file's name has the default palette") {
  const test::ScratchFolder folder;
  Runtime({.nodes = 2}).run([&] { return draw_both_ways(folder / "a.png", folder / "b.png"); });
  CHECK(test::read_file(folder / "a.png") == test::read_file(folder / "b.png"));
}

TEST_CASE("a lattice comes back from a PNG and a GIF") {
  const test::ScratchFolder folder;
  Runtime runtime({.nodes = 3});
  runtime.run([&] { return draw_and_load<io::PngWriter>(folder / "a.png"); });
  runtime.run([&] { return draw_and_load<io::GifWriter>(folder / "a.gif"); });
}
