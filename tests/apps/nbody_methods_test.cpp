#include <array>

#include <orrery/io/npy.hpp>
#include <orrery/io/snapshot.hpp>

#include "apps/program.hpp"

namespace {

using Catch::Contains;
using test::orrery_json;

std::string sample(const std::string& name) {
  return test::in_source_tree("tests/io/samples/" + name);
}

}  // namespace

TEST_CASE("nbody --forces gives accelerations and potentials in the input's order") {
  const test::ScratchFolder folder;
  const auto bodies = folder.write("bodies", "m,x,y,vx,vy\n0,0,4,0,0\n2,0,0,0,0\n1,3,4,0,0\n");
  const std::string flags = GENERATE("", "--method tree", "--integrator gauss-legendre --blocks 2");
  orrery_json("nbody --steps 0 --G 10 " + flags, {bodies, "--forces", folder / "f.npy"});
  orrery::io::NpyReader file(folder / "f.npy");
  REQUIRE(file.shape() == std::vector<std::size_t>{3, 4});
  std::vector<double> numbers(12);
  file.read(numbers);
  const std::vector<double> truth{10.0 / 9, -1.25, 0,     -25.0 / 3, 0.24, 0.32,
                                  0,        -2,    -0.48, -0.64,     0,    -4};
  CHECK_THAT(numbers,
             Catch::Matchers::Approx(truth).epsilon(flags == "--method tree" ? 5e-3 : 1e-15));
}

TEST_CASE("only a generated crowd takes the tree unasked, and a long direct run mentions it") {
  const test::ScratchFolder folder;
  const auto crowd = orrery_json("nbody --generate galaxies --bodies 50001 --steps 0");
  CHECK(crowd["method"] == "tree");
  CHECK(crowd["force_error"] > 1e-5);
  CHECK(crowd["force_error"] < 5e-3);

  const std::string file = folder / "few.npy";
  CHECK(orrery_json("nbody --generate plummer --bodies 8000 --steps 0",
                    {"--out", file})["method"] == "direct");
  CHECK(orrery_json("nbody --steps 0 --force-error 0.01", {file})["method"] == "tree");
  // The blocks end the run before its first step.
  CHECK_THAT(test::orrery("nbody --dt 1e-3 --until 1 --blocks 9999", {file}).err,
             Contains("--method tree would be"));
}

TEST_CASE("nbody --until alone picks an integrator that suits the system") {
  const auto planets = orrery_json("nbody --generate solar-system --until -100");
  CHECK(planets["integrator"] == "wisdom-holman");
  CHECK(planets["energy_error"] < 1e-12);
  const test::ScratchFolder folder;
  const auto triangle = folder.write("three", "m,x,y,vx,vy\n3,1,3,0,0\n4,-2,-1,0,0\n5,1,-1,0,0\n");
  const auto chaos = orrery_json("nbody --until 80", {triangle});
  CHECK(chaos["integrator"] == "gauss-legendre");
  CHECK(chaos["energy_error"] < 1e-10);
  test::check_refusal("nbody --steps 5", {triangle}, 2, "give the time step with --dt");
}

TEST_CASE("a generated system resumes with the direct sums or the leapfrog that it began with") {
  const test::ScratchFolder folder;
  const std::string planets = "nbody --generate solar-system --until ";
  orrery_json(planets + "1 --integrator leapfrog", {"--checkpoint", folder / "planets"});
  CHECK(orrery_json(planets + "2", {"--resume", folder / "planets"})["state_hash"] ==
        orrery_json(planets + "2 --integrator leapfrog")["state_hash"]);
  orrery_json(planets + "1", {"--checkpoint", folder / "chosen"});
  CHECK(orrery_json(planets + "2", {"--resume", folder / "chosen"})["integrator"] ==
        "wisdom-holman");

  const std::string crowd = "nbody --generate plummer --bodies 50001 --precision f32 --steps 0";
  orrery_json(crowd + " --method direct", {"--checkpoint", folder / "crowd"});
  CHECK(orrery_json(crowd, {"--resume", folder / "crowd"})["method"] == "direct");
  test::check_refusal(crowd + " --method tree", {"--resume", folder / "crowd"}, 2, "--method");
}

TEST_CASE("a snapshot's types, ids, time and G are carried through a run") {
  const test::ScratchFolder folder;
  const std::string end = folder / "end.hdf5";
  const std::string job = "nbody --dt 1e-4 --steps 10";
  test::check_refusal(job, {sample("gadget.0.hdf5")}, 2, "give --G, which is 43007.1");
  const auto first = orrery_json(job + " --G 7", {sample("gadget.0.hdf5"), "--out", end});
  const auto labels = orrery::io::read_snapshot(orrery::io::InputFile(end)).labels;
  CHECK(labels.ids == std::vector<std::uint64_t>{7, 3, 5, 9});
  CHECK(labels.counts.at(4) == 1);
  CHECK(labels.time == Approx(2.501));
  const auto again = orrery_json("nbody --steps 0", {end});
  CHECK(again["G"] == 7);
  CHECK(again["state_hash"] == first["state_hash"]);
}
