// The samples were written by NumPy, VTK and PyVista themselves: see samples/make.py.

#include <map>
#include <numeric>

#include <orrery/io/npy.hpp>
#include <orrery/io/vtk.hpp>

#include "support/catch.hpp"
#include "support/gzip.hpp"

namespace {

using namespace orrery::io;
using namespace std::string_literals;
using Catch::Contains;
using std::filesystem::path;

std::string sample(const std::string& name) {
  return test::read_file(test::in_source_tree("tests/io/samples/" + name));
}

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  return text.replace(text.find(old), old.size(), with);
}

/// In pieces that fit no block, row or group of base64's letters.
std::vector<double> numbers_of(NumberReader& reader, std::size_t count) {
  std::vector<double> numbers(count);
  for (std::size_t at = 0; at < count; at += 5) {
    reader.read(std::span(numbers).subspan(at, std::min<std::size_t>(5, count - at)));
  }
  return numbers;
}

std::vector<double> counting(std::size_t count, double first = 0, double divisor = 1) {
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  for (double& number : numbers) number /= divisor;
  return numbers;
}

std::vector<double> npy_numbers(const std::string& content, std::size_t count = 24) {
  const test::ScratchFolder folder;
  NpyReader file(folder.write("a.npy", content));
  return numbers_of(file, count);
}

using Contents = std::map<std::string, std::vector<double>>;

Contents contents_of(const path& vti) {
  const VtkImageReader file(vti);
  Contents contents;
  for (std::size_t index = 0; const VtkImageReader::Array& array : file.arrays()) {
    NumberReader reader = file.open(index++);
    const auto [width, height, depth] = array.size;
    contents[array.name] = numbers_of(reader, width * height * depth * array.components);
  }
  return contents;
}

Contents vti_numbers(const std::string& content) {
  const test::ScratchFolder folder;
  return contents_of(folder.write("a.vti", content));
}

}  // namespace

TEST_CASE("a .npy gives its numbers in C order, however they are stored") {
  const std::string name = GENERATE("c-order.npy", "fortran-order.npy");
  CHECK(NpyReader(test::in_source_tree("tests/io/samples/" + name)).shape() ==
        std::vector<std::size_t>{2, 3, 4});
  const std::string content = sample(name);
  CHECK(npy_numbers(content) == counting(24));
  CHECK(npy_numbers(test::gzipped(content)) == counting(24));
  CHECK_THROWS_AS(npy_numbers(content, 25), std::out_of_range);

  const std::string cut = content.substr(0, content.size() - 1);
  CHECK_THROWS_WITH(npy_numbers(cut, 0), Contains("a.npy: the file ends too soon"));
  CHECK_THROWS_WITH(npy_numbers(test::gzipped(cut)), Contains("a.npy: the file ends too soon"));
}

TEST_CASE("a .npy may hold numbers of half precision") {
  CHECK(npy_numbers(sample("halves.npy"), 4) == std::vector{1.5, -65504.0, 0x1p-24, HUGE_VAL});
}

TEST_CASE("a .npy that cannot be read is refused with the cause") {
  const auto with_shape = [](const std::string& name, const std::string& shape) {
    std::string content = sample(name);
    return content.replace(content.find("(2, 3, 4)"), shape.size(), shape);
  };
  CHECK_THROWS_WITH(npy_numbers(sample("records.npy")), Contains("named fields"));
  CHECK_THROWS_WITH(npy_numbers("PK\3\4 and so on"), Contains(".npz"));
  CHECK_THROWS_WITH(npy_numbers(with_shape("c-order.npy", "(2,-3, 4)")),
                    Contains("a shape cannot"));
  CHECK_THROWS_WITH(npy_numbers(with_shape("c-order.npy", "(4294967296,4294967296)}")),
                    Contains("too large"));
  CHECK_THROWS_WITH(npy_numbers(test::gzipped(with_shape("fortran-order.npy", "(70000,70000)}"))),
                    Contains("8 GiB"));
}

TEST_CASE("a .vti is read in every form that VTK and PyVista save") {
  const std::string content = sample(
      GENERATE("pyvista", "vtk", "ascii", "inline-plain-64", "raw-plain", "raw-blocks-64-big") +
      ".vti"s);
  const Contents expected{
      {"heat flux", counting(24, 0, 7)}, {"wind", counting(72, 0, 2)}, {"rock", counting(6, -3)}};
  CHECK(vti_numbers(content) == expected);
  CHECK(vti_numbers(test::gzipped(content)) == expected);
  // Wherever it is cut, it is refused or, if only tags are missing, still right.
  for (std::size_t size = 0; size < content.size(); size += 7) {
    try {
      const Contents found = vti_numbers(content.substr(0, size));
      CHECK(found == expected);
    } catch (const InputError& error) {
      CHECK_THAT(error.what(), Contains("a.vti: "));
    }
  }
}

TEST_CASE("a .vti that cannot be read is refused with the cause") {
  const auto cause = [](const std::string& name, const std::string& old, const std::string& with) {
    try {
      vti_numbers(replaced(sample(name + ".vti"), old, with));
    } catch (const InputError& error) {
      return std::string(error.what());
    }
    return "none"s;
  };
  const std::string piece = "Piece Extent=\"0 3";
  const std::string narrower = "Piece Extent=\"0 2";
  CHECK_THAT(cause("lz4", "", ""), Contains("vtkLZ4DataCompressor: save it with zlib"));
  CHECK_THAT(cause("vtk", "<?xml", "# vtk DataFile"), Contains("legacy format"));
  CHECK_THAT(cause("vtk", "\"ImageData\"", "\"PolyData\""), Contains("'PolyData', not ImageData"));
  CHECK_THAT(cause("vtk", "</Piece>", "</Piece><Piece/>"), Contains("in one piece"));
  CHECK_THAT(cause("vtk", piece, narrower), Contains("'heat flux': it has 192 bytes, not 144"));
  CHECK_THAT(cause("raw-plain", piece, narrower), Contains("it has 192 bytes, not 144"));
  CHECK_THAT(cause("ascii", piece, narrower), Contains("it has 24 numbers, not 18"));
  CHECK_THAT(cause("ascii", "-3 -2", "-3 200"), Contains("'200' is not a number of type Int8"));
  CHECK_THAT(cause("pyvista", "==eF5jYIC", "==e?5jYIC"), Contains("base64 is damaged"));
  CHECK_THAT(cause("pyvista", "==eF5jYICASS", "==eF5jYICATT"),
             Contains("compressed data is damaged"));
}

TEST_CASE("VTK files are written whole or not at all, and names stay text") {
  const test::ScratchFolder folder;
  const std::string name = "a_\"<b>&";
  VtkWriter image(folder / "a.vti", VtkImage{{3, 1, 1}, {{name}, {"v", number_type<int>, 2}}});
  image.write(counting(3));
  CHECK_THROWS_AS(image.write(counting(1)), std::logic_error);
  CHECK_THROWS_AS(image.commit(), std::logic_error);
  image.write(std::array{1, 2, 3, 4, 5, 6});
  image.commit();
  CHECK(contents_of(folder / "a.vti") == Contents{{name, counting(3)}, {"v", counting(6, 1)}});

  VtkWriter points(folder / "a.vtp", VtkPoints{2, {{"mass"}}});
  points.write(counting(6));
  CHECK_THROWS_AS(points.commit(), std::logic_error);
  points.write(counting(2));
  points.commit();
  const std::array<std::int64_t, 6> vertices{16, 0, 1, 16, 1, 2};
  CHECK_THAT(test::read_file(folder / "a.vtp"),
             Contains(R"(Name="mass" format="appended" offset="56")") &&
                 Contains(std::string(reinterpret_cast<const char*>(&vertices), sizeof vertices)));

  VtkCollection film;
  film.add(0.25, "a&b.vtp");
  film.write(folder / "a.pvd");
  CHECK_THAT(test::read_file(folder / "a.pvd"),
             Contains(R"(<DataSet timestep="0.25" file="a&amp;b.vtp")"));
}
