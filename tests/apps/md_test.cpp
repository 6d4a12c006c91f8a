#include <orrery/io/atoms.hpp>

#include <fmt/format.h>

#include <cmath>

#include "apps/program.hpp"
#include "cli/md/sample.hpp"
#include "support/files.hpp"

namespace {

/// A hot crystal in an uneven box away from the origin, which has run long enough to have image
/// flags and atoms out of order.
constexpr const char* melt = R"in(
units lj
lattice fcc 0.8442
region crystal block -2 {length} 1 4 -7 -3
create_box 2 crystal
create_atoms 1 box
set group all type/fraction 2 0.3 5
mass 1 1
mass 2 {mass}
velocity all create 3 7
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
pair_coeff 2 2 {second}
neigh_modify delay 0 every 1 check yes
fix all all nve
timestep 0.004
run 60
write_data {data} {pairs}
run 100
print "$(temp:%.15g) $(epair:%.15g)" file {data}.end
write_data {data}.later
)in";

TEST_CASE("md agrees with LAMMPS on what its write_data writes") {
  if (test::run({"sh", "-c", "command -v lmp"}).status != 0) test::skip("LAMMPS is not installed");
  using Setting = std::tuple<int, double, std::string, std::string>;
  const auto [length, mass, second, pairs] =
      GENERATE(Setting{20, 1, "1 1", "nocoeff"}, Setting{2, 2.5, "0.5 0.88", ""},
               Setting{2, 0.7, "0.25 0.81 1.6", "pair ij"});
  const test::ScratchFolder folder;
  const std::string data = folder / "melt.data";
  const std::string script =
      fmt::format(fmt::runtime(melt), fmt::arg("length", length), fmt::arg("mass", mass),
                  fmt::arg("second", second), fmt::arg("data", data), fmt::arg("pairs", pairs));
  REQUIRE(test::run({"lmp", "-log", "none", "-in", folder.write("in", script)}).status == 0);
  double temperature = 0;
  double energy = 0;
  std::istringstream(test::read_file(data + ".end")) >> temperature >> energy;

  const auto check = [&](const nlohmann::json& end) {
    CHECK(end["temperature"].get<double>() == Approx(temperature).epsilon(1e-9));
    CHECK(end["pair_energy"].get<double>() == Approx(energy).epsilon(1e-9));
  };
  const std::string run = "md --dt 0.004 --cutoff 2.5 --steps ";
  const nlohmann::json whole = test::orrery_json(run + "100", {data});
  check(whole);
  CHECK(whole["atoms"] == 4 * (length + 2) * 3 * 4);
  for (const char* const nodes : {"2", "3", "5"}) {
    CHECK(test::orrery_json(run + "100", {data, "--nodes", nodes})["state_hash"] ==
          whole["state_hash"]);
  }

  const std::string half = folder / "half.xyz";
  const std::string saved = folder / "saved";
  test::orrery_json(run + "37 --nodes 2", {data, "--out", half, "--checkpoint", saved});
  check(test::orrery_json(run + "63", {half, "--out", half}));
  const orrery::io::Atoms ours = orrery::io::read_atoms(half);
  const orrery::io::Atoms theirs = orrery::io::read_atoms(data + ".later");
  double farthest = 0;
  for (std::size_t i = 0; i < ours.atoms.size(); ++i) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const int sides = ours.atoms[i].image[axis] - theirs.atoms[i].image[axis];
      const double way = ours.atoms[i].at[axis] - theirs.atoms[i].at[axis];
      farthest = std::max(farthest, std::abs(way + (sides * ours.box->size[axis])));
    }
  }
  CHECK(farthest < 1e-6);
  CHECK(test::orrery_json(run + "100 --nodes 3", {data, "--resume", saved})["state_hash"] ==
        whole["state_hash"]);
}

TEST_CASE("md gives two atoms their known energy, and keeps their names") {
  const test::ScratchFolder folder;
  const std::string pair = folder.write("pair.xyz", "2\n\nAr -3 0 0\nKr -1.877537951690627 0 0\n");
  const nlohmann::json end =
      test::orrery_json("md --steps 50", {pair, "--out", folder / "out.xyz"});
  CHECK(end["pair_energy"].get<double>() == Approx(-0.5));
  CHECK(end["temperature"].get<double>() < 1e-20);
  const orrery::io::Atoms out = orrery::io::read_atoms(folder / "out.xyz");
  CHECK(out.species == std::vector<std::string>{"Ar", "Kr"});
  CHECK(out.atoms[0].at[0] == Approx(-3));

  // They meet across a periodic face, and one has the momentum 3 and the mass 2.
  const std::string across = folder.write(
      "across.xyz",
      "2\nLattice=\"9 0 0 0 9 0 0 0 9\" Properties=species:S:1:pos:R:3:masses:R:1:momenta:R:3\n"
      "Ar 0.5 1 1 2 0 3 0\nAr 8.5 1 1 1 0 0 0\n");
  const nlohmann::json start = test::orrery_json("md --steps 0", {across});
  CHECK(start["pair_energy"].get<double>() == Approx(0).margin(1e-12));
  CHECK(start["temperature"].get<double>() == Approx(9.0 / 2 / 3));
}

TEST_CASE("md counts how often an atom has crossed the box, across a checkpoint too") {
  const test::ScratchFolder folder;
  const std::string start =
      folder.write("one.data",
                   "title\n\n1 atoms\n1 atom types\n0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\n\n"
                   "Atoms\n\n1 1 1 1 10 4 0 -2\n\nVelocities\n\n1 3 -1 0\n");
  const std::string saved = folder / "saved";
  test::orrery_json("md --dt 0.125 --steps 50", {start, "--checkpoint", saved});
  test::orrery_json("md --dt 0.125 --steps 96",
                    {start, "--resume", saved, "--out", folder / "end.xyz"});
  const orrery::io::Atoms::Atom end = orrery::io::read_atoms(folder / "end.xyz").atoms.at(0);
  CHECK(end.image == std::array{8, -2, -1});
  CHECK(end.at == std::array{1.0, 7.0, 1.0});
}

TEST_CASE("md tells the file's atoms from others that a checkpoint may hold") {
  const test::ScratchFolder folder;
  const md::Sample sample(folder.write("pair.xyz", "2\n\nAr 0 0 0\nAr 1 0 0\n"), 2.5);
  using Saved = std::vector<std::pair<std::uint64_t, md::Atom>>;
  CHECK(sample.has_become(Saved{{0, {.at = {3, 2, 1}}}, {1, {}}}));
  CHECK_FALSE(sample.has_become(Saved{{0, {}}}));
  CHECK_FALSE(sample.has_become(Saved{{0, {}}, {7, {}}}));
  CHECK_FALSE(sample.has_become(Saved{{0, {}}, {1, {.type = 1}}}));
}

TEST_CASE("md reads files as other programs write them") {
  const test::ScratchFolder folder;
  for (const char* const text :
       {"2\nProperties=species:S:1:pos:R:3:vx:R:1:vy:R:1:vz:R:1\nAr 0 0 0 0 1 0\nAr 5 0 0 0 0 -1\n",
        "2\nLattice=\"9 0 0 3 9 0 0 0 9\" pbc=\"F F F\" Properties=species:S:1:pos:R:3:vel:R:3\n"
        "Ar 0 0 0 0 1 0\nAr 5 0 0 0 0 -1\n",
        "2024\n\n2 atoms\n1 atom types\n0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\n\nAtoms\n\n"
        "1 1 1 1 1\n2 1 5 1 1\n\nVelocities\n\n2 1 0 0\n1 0 1 0\n"}) {
    const nlohmann::json start = test::orrery_json("md --steps 0", {folder.write("two", text)});
    CHECK(start["temperature"].get<double>() == Approx(2.0 / 3));
  }
  const std::string plain = folder.write("plain", "1\nargon, lattice = 5.26\nAr 0 0 0\n");
  CHECK(test::orrery_json("md --steps 0", {plain})["atoms"] == 1);
}

TEST_CASE("md refuses what it cannot run rightly, and says where and why") {
  const std::string header =
      "title\n\n2 atoms\n1 atom types\n0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\n";
  const std::string atoms = "\nAtoms\n\n1 1 1 1 1\n2 1 2 1 1\n";
  const std::vector<std::pair<std::string, std::string>> files{
      {header + "0.5 0 0 xy xz yz\n" + atoms, ":8: the box has to have right angles"},
      {header + "3 bonds\n" + atoms, ":8: '3 bonds' is no header line"},
      {header + "\nAtoms # charge\n\n1 1 0 1 1 1\n", ":9: the style is charge"},
      {header + "\nPair Coeffs # morse\n\n1 1 1 1\n" + atoms, ":9: the style is morse"},
      {header + "\nAtoms\n\n1 1 1 1 1\n", "Atoms ends after 1 of its 2 lines"},
      {header + atoms + "3 1 3 1 1\n", ":13: the section above has more lines"},
      {header + "\nAtoms\n\n1 1 1 1 1\n1 1 2 1 1\n", ":12: there is an atom 1 already"},
      {header + "\nAtoms\n\n1 1 1 1 1\n2 2 2 1 1\n", ":12: there is no type 2"},
      {header + "\nAtoms\n\n4 1 1 1 1\n7 1 10 1 1\n", "atoms 4 and 7 are in one place"},
      {header + atoms + "\nVelocities\n\n1 0 0 0\n3 0 0 0\n", ":17: there is no atom 3"},
      {"data, units = metal" + header.substr(5) + atoms, ":1: the units are metal"},
      {"1\n\nAr 0 0 nan\n", ":3: 'nan' is not a finite number"},
      {"1\n\nAr 0 0 0\n1\n\nAr 1 0 0\n", ":4: a second frame starts here"},
      {"1\nLattice=\"2 0 0 0 9 0 0 0 9\"\nAr 0 0 0\n", "less than the cutoff"},
      {"1\nLattice=\"9 0 0 1 9 0 0 0 9\"\nAr 0 0 0\n", ":2: the Lattice has to have right angles"},
      {"1\nProperties=species:S:1:pos:R:3:momenta:R:3\nAr 0 0 0 1 1 1\n", "momenta but no masses"}};
  const test::ScratchFolder folder;
  for (const auto& [text, cause] : files) {
    test::check_refusal("md --steps 1", {folder.write("bad", text)}, 2, cause);
  }
  test::check_refusal("md --steps 10 --dt 0.5", {folder.write("fast", header + atoms)}, 1,
                      "take a smaller --dt");
}

}  // namespace
