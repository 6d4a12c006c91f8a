#include <fmt/format.h>

#include <numbers>

#include <orrery/gravity/systems.hpp>
#include <orrery/io/table.hpp>

#include "apps/program.hpp"
#include "cli/nbody/read_bodies.hpp"
#include "cli/nbody/write_bodies.hpp"

namespace {

namespace fs = std::filesystem;
namespace gravity = orrery::gravity;
using Catch::Contains;
using gravity::Body;
using gravity::Vector;
using test::orrery_json;

struct Result {
  nlohmann::json summary;
  std::vector<Body> bodies;

  double operator[](const char* name) const { return summary.at(name).get<double>(); }
};

Result integrate(const std::vector<Body>& bodies, const std::string& flags) {
  const test::ScratchFolder folder;
  nbody::write_bodies(folder / "in.csv", bodies);
  nlohmann::json summary =
      orrery_json("nbody " + flags, {folder / "in.csv", "--out", folder / "out.csv"});
  return {std::move(summary), nbody::read_bodies(folder / "out.csv").bodies};
}

/// The bodies of the Horizons table on one date.
std::vector<Body> horizons_on(const std::string& date) {
  return nbody::read_bodies(test::shared_data("nbody/horizons_solar_system_2000-2025.csv"),
                            {.where = "date=" + date})
      .bodies;
}

Vector from_sun(const std::vector<Body>& bodies, std::size_t planet) {
  return bodies.at(planet).position - bodies.at(0).position;
}

}  // namespace

TEST_CASE("NBabel's Plummer sphere keeps its energy across two processes") {
  const auto summary = orrery_json("nbody --dt 0.001 --steps 100 --nodes 2 --transport shm",
                                   {test::shared_data("nbody/input1k")});
  CHECK(summary["bodies"] == 1024);
  CHECK(summary["steps"] == 100);
  CHECK(summary["seconds"].get<double>() > 0);
  CHECK(summary["energy_initial"].get<double>() == Approx(-0.25).epsilon(1e-10));
  CHECK(std::abs(summary["energy_final"].get<double>() + 0.25) < 1e-6);
}

TEST_CASE("the figure eight returns after its period") {
  const std::string flags =
      GENERATE("--dt 0.0005", "--integrator hermite", "--dt 0.0005 --precision f32",
               "--integrator hermite --precision f32 --blocks 2");
  const std::vector<Body> start = gravity::figure_eight().bodies;
  const Result result = integrate(start, flags + " --until 6.32591398");
  CHECK(result["time"] == 6.32591398);
  for (std::size_t i = 0; i < 3; ++i) {
    CHECK(length(result.bodies[i].position - start[i].position) < 1e-5);
  }
}

TEST_CASE("the Benchmarks Game's energies match to nine decimals") {
  std::vector<Body> bodies{
      {.mass = 1},
      {9.54791938424326609e-04,
       {4.84143144246472090e00, -1.16032004402742839e00, -1.03622044471123109e-01},
       {1.66007664274403694e-03, 7.69901118419740425e-03, -6.90460016972063023e-05}},
      {2.85885980666130812e-04,
       {8.34336671824457987e00, 4.12479856412430479e00, -4.03523417114321381e-01},
       {-2.76742510726862411e-03, 4.99852801234917238e-03, 2.30417297573763929e-05}},
      {4.36624404335156298e-05,
       {1.28943695621391310e01, -1.51111514016986312e01, -2.23307578892655734e-01},
       {2.96460137564761618e-03, 2.37847173959480950e-03, -2.96589568540237556e-05}},
      {5.15138902046611451e-05,
       {1.53796971148509165e01, -2.59193146099879641e01, 1.79258772950371181e-01},
       {2.68067772490389322e-03, 1.62824170038242295e-03, -9.51592254519715870e-05}}};
  for (std::size_t i = 1; i < bodies.size(); ++i) {
    bodies[i].velocity = bodies[i].velocity * 365.24;
    bodies[0].velocity -= bodies[i].velocity * bodies[i].mass;
  }
  for (Body& body : bodies) body.mass *= 4 * std::numbers::pi * std::numbers::pi;

  const Result result = integrate(bodies, "--integrator euler --dt 0.01 --steps 1000 --nodes 8");
  CHECK(fmt::format("{:.9f}", result["energy_initial"]) == "-0.169075164");
  CHECK(fmt::format("{:.9f}", result["energy_final"]) == "-0.169087605");
  CHECK(result["blocks"] == 1);
}

TEST_CASE("Mercury and Venus and Mars are where Horizons has them 25 years later") {
  const Result result =
      integrate(horizons_on("2451544.5"),
                "--G 39.47692641425194 --integrator hermite --until 25.00205338809035");
  const std::vector<Body> later = horizons_on("2460676.5");
  for (const std::size_t planet : {1, 2, 4}) {
    CHECK(length(from_sun(result.bodies, planet) - from_sun(later, planet)) < 2e-4);
  }
}

TEST_CASE("the generated solar system is that of Horizons") {
  const std::vector<Body> truth = horizons_on("2451544.5");
  const std::vector<Body> generated = gravity::solar_system().bodies;
  constexpr double half_a_day = 0.5 / 365.25;  // From the table's midnight to the epoch's noon.
  for (std::size_t planet = 1; planet <= 8; ++planet) {
    const Vector place = from_sun(truth, planet) + truth[planet].velocity * half_a_day;
    CHECK(length(from_sun(generated, planet) - place) < 0.004 * length(place));
    const Vector velocity = generated[planet].velocity - generated[0].velocity;
    const Vector fall = place * (-39.477 * half_a_day / std::pow(length(place), 3));
    CHECK(length(velocity - truth[planet].velocity - fall) < 0.005 * length(velocity));
  }
}

TEST_CASE("the Pythagorean problem ejects its lightest body") {
  const Result result = integrate({{3, {1, 3, 0}}, {4, {-2, -1, 0}}, {5, {1, -1, 0}}},
                                  "--integrator hermite --until 80");
  // Szebehely and Peters saw it leave into the first quadrant, and the others recoil as a binary.
  CHECK(result.bodies[0].position.x > 5);
  CHECK(result.bodies[0].position.y > 20);
  CHECK(length(result.bodies[1].position - result.bodies[2].position) < 1.5);
  CHECK(result["energy_error"] < 1e-6);
}

TEST_CASE("a binary split across nodes keeps its period") {
  const std::vector<Body> binary{{0.5, {0.5, 0, 0}, {0, 0.5, 0}},
                                 {0.5, {-0.5, 0, 0}, {0, -0.5, 0}}};
  const Result result = integrate(
      binary,
      "--blocks 2 --nodes 2 --transport shm --integrator hermite --until 6.283185307179586");
  CHECK(length(result.bodies[0].position - binary[0].position) < 1e-7);
}

TEST_CASE("floats hold a system in metres and kilograms that lies far from the origin") {
  const std::vector<Body> galaxies{{1e42, {1e25, 0, 0}}, {0, {1e25, 1e21, 0}}};
  const Result result =
      integrate(galaxies, "--G 6.674e-11 --precision f32 --integrator euler --dt 1 --steps 1");
  CHECK(result.bodies[1].velocity.y == Approx(-6.674e-11).epsilon(1e-6));
  CHECK(result.bodies[0].velocity == Vector());
}

TEST_CASE("the same blocks and schedule give the same bits on any nodes and transport") {
  const std::string job =
      fmt::format("nbody --generate plummer --steps 3 {}",
                  GENERATE("--bodies 2500", "--bodies 2500 --blocks 1",
                           "--bodies 300 --blocks 8 --schedule cube --precision f32",
                           "--bodies 3 --blocks 6 --integrator hermite"));
  const auto expected = orrery_json(job);
  for (const char* machine : {"--nodes 2 --transport shm", "--nodes 3", "--nodes 5 --transport shm",
                              "--workers 3", "--transport switch --nodes 5 --shuffle 3"}) {
    const auto summary = orrery_json(fmt::format("{} {}", job, machine));
    CHECK(summary["state_hash"] == expected["state_hash"]);
    CHECK(summary["energy_final"] == expected["energy_final"]);
  }
  CHECK(orrery_json(job + " --seed 2")["state_hash"] != expected["state_hash"]);
}

TEST_CASE("emulated hypercubes and meshes give the bits of threads and report their traffic") {
  const std::string job = fmt::format("nbody --generate plummer --bodies 640 --steps 1 {}",
                                      GENERATE("--blocks 64", "--blocks 32 --schedule cube"));
  const auto expected = orrery_json(job);
  for (const char* fabric : {"hypercube:6", "mesh:4x6"}) {
    const auto summary = orrery_json(fmt::format("{} --transport switch --fabric {}", job, fabric));
    CHECK(summary["state_hash"] == expected["state_hash"]);
    CHECK(summary["virtual_stepping_seconds"].get<double>() > 0);
    CHECK(summary["virtual_seconds"] > summary["virtual_stepping_seconds"]);
    CHECK(summary["busiest_links"].size() == 5);
  }
}

TEST_CASE("a run says when it leaves nodes idle") {
  const std::string job = "nbody --generate plummer --steps 1 --nodes 3";
  CHECK_THAT(test::orrery(job).err, Contains("only 2 of the 3 nodes") && Contains("--blocks 3"));
  CHECK(test::orrery(job + " --blocks 3").err.empty());
  CHECK(test::orrery(job + " --bodies 5").err.empty());
}

TEST_CASE("a run says when a table is flat for want of names") {
  const test::ScratchFolder folder;
  const auto table = folder.write("table", "m x y h vx vy w\n1 2 3 4 5 6 7\n");
  CHECK_THAT(test::orrery("nbody --steps 0", {table}).err, Contains("flat; columns 4, 7 are"));
}

TEST_CASE("bodies sent to standard output join what is already there") {
  const test::ScratchFolder folder;
  const auto output = folder.write("output", "earlier\n");
  test::run({"/bin/sh", "-c", R"("$0" nbody --generate figure-eight --out /dev/stdout >>"$1")",
             test::in_build_tree("bin/orrery"), output});
  CHECK_THAT(test::read_file(output),
             Catch::StartsWith("earlier\nmass,x,") && Contains("state hash"));
}

TEST_CASE("a run lands exactly on its end") {
  const std::vector<Body> drifter{{1, {}, {1, 0, 0}}};
  const Result uneven = integrate(drifter, "--dt 0.25 --until 0.875");
  CHECK(uneven["steps"] == 4);
  CHECK(uneven.bodies[0].position.x == 0.875);
  CHECK(integrate(drifter, "--integrator hermite --until 3").bodies[0].position.x == 3);

  const std::string job = "nbody --generate figure-eight --dt 0.1 ";
  CHECK(orrery_json(job + "--until 0.7")["state_hash"] ==
        orrery_json(job + "--steps 7")["state_hash"]);
}

TEST_CASE("a collision stops the run and names step and body") {
  const test::ScratchFolder folder;
  const auto meeting =
      folder.write("meeting", "1e-30 9 9 9 0 0 0\n1e-30 -2 0 0 1 0 0\n1e-30 2 0 0 -1 0 0\n");
  const test::Outcome fixed = test::orrery("nbody --G 1e-300 --dt 1 --steps 5 --blocks 3 --nodes 2",
                                           {meeting, "--out", folder / "out.csv"});
  CHECK(fixed.status == 1);
  CHECK_THAT(fixed.err, Contains("step 2 (time 2): body 2 ") && Contains("give --softening"));
  CHECK(!fs::exists(folder / "out.csv"));

  const auto falling = folder.write("falling", "1 -1 0 0 0 0 0\n1 1 0 0 0 0 0\n");
  const test::Outcome adaptive = test::orrery("nbody --integrator hermite --until 5", {falling});
  CHECK(adaptive.status == 1);
  CHECK_THAT(adaptive.err, Contains("(time 2.22144): body 1 is colliding"));
  test::check_refusal("nbody --dt 0.01 --until 5", {falling}, 1, "give a shorter --dt");
  CHECK(orrery_json("nbody --dt 0.01 --until 5 --max-energy-error 1e9", {falling})["energy_error"] >
        1);

  const auto fast = folder.write("fast", "1e300 0 0 0 1e10 0 0\n");
  CHECK_THAT(test::orrery("nbody --steps 0", {fast}).err, Contains("energy does not fit"));
}

TEST_CASE("a comet that the step is too long for fails the run") {
  const test::ScratchFolder folder;
  const auto comet = folder.write("comet", "2 0 0 0 0 0 0\n0 0 3 0 0.05 0 0\n");
  const test::Outcome outcome =
      test::orrery("nbody --dt 0.02 --until 9", {comet, "--out", folder / "out.csv"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err,
             Contains("(time 4.0") && Contains("body 2 ") && Contains("--integrator hermite"));
  CHECK(!fs::exists(folder / "out.csv"));
  CHECK(orrery_json("nbody --integrator hermite --until 9", {comet})["columns"] ==
        "m,x,y,z,vx,vy,vz");
}

TEST_CASE("a header's units give G, and are kept by the tables that are written") {
  const test::ScratchFolder folder;
  const std::string rows = "\n1,0,0,0,0\n0,1,0,0,6.2830666\n";
  const auto file =
      folder.write("earth.csv", "m (Msun),x (au),y (au),vx (au/yr),vy (au/yr)" + rows);
  for (int quarter = 0; quarter < 2; ++quarter) {
    CHECK(orrery_json("nbody --dt 0.001 --until 0.25", {file, "--out", file})["time_unit"] == "yr");
  }
  CHECK(length(nbody::read_bodies(file).bodies[1].position - Vector{-1, 0, 0}) < 1e-3);

  const auto vague = folder.write("vague.csv", "m,x (au),y (au),vx,vy" + rows);
  test::check_refusal("nbody --steps 0", {vague}, 2, "give --G");
  CHECK(orrery_json("nbody --steps 0 --G 3", {vague})["G"] == 3);
}

TEST_CASE("units outlive --G, and those that the columns do not carry ask for it") {
  const test::ScratchFolder folder;
  const auto file = folder.write("in.csv", "m (kg),x (m),y (m),vx (m/s),vy (m/s)\n1,0,0,0,0\n");
  orrery_json("nbody --steps 0 --G 6.674e-11", {file, "--out", file});
  CHECK(orrery_json("nbody --steps 0", {file})["G"].get<double>() == Approx(6.6743e-11));

  for (const std::string top : {"# m x y vx vy\n# kg km km km/s km/s\n", "# m x y vx vy in pc\n",
                                "In solar masses\nm x y vx vy\n"}) {
    const auto loose = folder.write("loose", top + "1 0 0 0 0\n");
    test::check_refusal("nbody --steps 0", {loose}, 2, "give --G");
    CHECK(orrery_json("nbody --steps 0 --G 2", {loose})["G"] == 2);
  }
  const auto plain = folder.write("plain", "# The Sun, one day\nm x y vx vy\n1 0 0 0 0 # au\n");
  CHECK(orrery_json("nbody --steps 0", {plain})["G"] == 1);
}

TEST_CASE("G is handed on through every format") {
  const test::ScratchFolder folder;
  std::string file = folder / "0.csv";
  const std::string leg = "nbody --dt 0.001 --steps 10";
  const auto whole = orrery_json("nbody --generate solar-system --steps 60");
  nlohmann::json end = orrery_json("nbody --generate solar-system --steps 0", {"--out", file});
  for (const char* const name : {"1.npy", "2.vtp", "3.hdf5", "4.csv", "5.vtp", "6.npy"}) {
    const std::string earlier = std::exchange(file, folder / name);
    end = orrery_json(leg, {earlier, "--out", file});
    CHECK(end["G"] == whole["G"]);
  }
  CHECK(end["energy_final"].get<double>() == Approx(whole["energy_final"].get<double>()));
  orrery_json("nbody --steps 0 --G 2", {file, "--out", file});
  CHECK(orrery_json("nbody --steps 0", {file})["G"] == 2);

  const std::string header = "m,x,y,vx,vy,gravitational_constant\n";
  test::check_refusal(leg, {folder.write("two", header + "1,0,0,0,0,2\n1,1,0,0,0,3\n")}, 2,
                      "the same in every row");
  test::check_refusal(leg, {folder.write("none", header + "1,0,0,0,0,0\n")}, 2,
                      "not a positive number");
}

TEST_CASE("a negative step retraces a run") {
  const Result there = integrate(gravity::figure_eight().bodies, "--dt 0.01 --steps 200");
  const Result back = integrate(there.bodies, "--dt -0.01 --until -2");
  CHECK(back["time"] == -2);
  CHECK(length(back.bodies[0].position - gravity::figure_eight().bodies[0].position) < 1e-12);
}

TEST_CASE("a finished run goes on to a later end as if unbroken") {
  const std::string job = fmt::format("nbody --generate figure-eight {} --until ",
                                      GENERATE("--dt 0.01", "--integrator hermite --accuracy 0.1"));
  const test::ScratchFolder saved;
  orrery_json(job + GENERATE("0.07", "0.125") + " --every 1", {"--checkpoint", saved.path()});
  const auto resumed = orrery_json(job + "0.503 --nodes 2", {"--resume", saved.path()});
  CHECK(resumed["resumed_from"] > 0);
  CHECK(resumed["state_hash"] == orrery_json(job + "0.503")["state_hash"]);
  test::check_refusal(job + "0.01", {"--resume", saved.path()}, 2, "this run ends at 0.01");
}

TEST_CASE("a checkpoint of the first release, saved after a step cut short, is not carried on") {
  const std::string job = "nbody --integrator hermite --until ";
  const std::vector<std::string> files{test::in_source_tree("tests/checkpoints/triple.csv"),
                                       "--resume",
                                       test::in_source_tree("tests/checkpoints/landed-nbody")};
  CHECK(orrery_json(job + "0.03", files)["time"] == 0.03);
  test::check_refusal(job + "1", files, 2, "cut short");
}

TEST_CASE("snapshots that a longer run has left are pointed out") {
  const test::ScratchFolder folder;
  const auto complaints = [&](const std::string& steps) {
    return test::orrery("nbody --generate figure-eight --steps " + steps,
                        {"--snapshots", folder / "s.csv"})
        .err;
  };
  CHECK_THAT(complaints("10"), !Contains("warning"));
  CHECK_THAT(complaints("3"), Contains("s_0004.csv on are not of this run"));
}

TEST_CASE("a count may have an exponent") {
  CHECK(orrery_json("nbody --generate figure-eight --steps 1.2e2")["steps"] == 120);
  test::check_refusal("nbody --generate figure-eight --steps 1.25e1", {}, 2, "a whole number");
}

TEST_CASE("logs and snapshots and pictures record a run without changing it") {
  const test::ScratchFolder folder;
  const std::string job = "nbody --generate galaxies --bodies 200 --steps 12 --frames 4";
  const auto summary =
      orrery_json(job, {"--log", folder / "log.csv", "--snapshots", folder / "a&b.pvd", "--out",
                        folder / "end.npy", "--picture", folder / "end.png", "--animation",
                        folder / "all.gif"});
  CHECK(summary["state_hash"] == orrery_json(job, {"--snapshots", folder / "s.csv"})["state_hash"]);

  orrery::io::Table log(folder / "log.csv");
  std::vector<std::uint64_t> steps;
  std::vector<double> spins;
  while (log.next()) {
    steps.push_back(log.id(log.column("step")));
    spins.push_back(log.number(log.column("lz")));
    CHECK(log.number(log.column("energy")) ==
          Approx(summary["energy_initial"].get<double>()).epsilon(1e-2));
    CHECK(std::abs(log.number(log.column("px"))) < 1e-14);
  }
  CHECK(steps == std::vector<std::uint64_t>{0, 3, 6, 9, 12});
  CHECK(spins.front() > 1);
  CHECK(spins.back() == Approx(spins.front()).epsilon(1e-13));

  CHECK(nbody::read_bodies(folder / "s_0000.csv").bodies == gravity::galaxies(200, 1).bodies);
  const std::vector<Body> last = nbody::read_bodies(folder / "s_0004.csv").bodies;
  CHECK(test::read_file(folder / "end.npy")
            .ends_with(std::string_view(reinterpret_cast<const char*>(last.data()),
                                        last.size() * sizeof(Body))));
  CHECK_THAT(test::read_file(folder / "a&b.pvd"),
             Contains("timestep=\"0\" file=\"a&amp;b_0000.vtp\""));
  CHECK(nbody::read_bodies(folder / "a&b_0004.vtp").bodies == last);
  CHECK(test::read_file(folder / "end.png").starts_with("\x89PNG"));
  CHECK(test::read_file(folder / "all.gif").starts_with("GIF89a"));
}

TEST_CASE("bad usage exits with status 2 and says what is wrong") {
  const auto [line, message] = GENERATE(table<std::string, std::string>({
      {"nbody", "either a FILE of bodies or --generate"},
      {"nbody absent.txt --dt 1 --steps 1", "absent.txt: No such file"},
      {"nbody --generate plummer --out end.csv --log ./end.csv", "end.csv is named twice"},
      {"nbody bodies.csv --log bodies.csv", "bodies.csv is named twice"},
      {"nbody ./s_0100.csv --snapshots s.csv", "--snapshots s.csv would overwrite ./s_0100.csv"},
      {"nbody s_0101.csv --snapshots s.csv", "s_0101.csv: No such file"},
      {"nbody --generate spiral", "--generate spiral: expected plummer|galaxies|"},
      {"nbody --generate plummer --dt 0", "--dt 0: expected a number above 0"},
      {"nbody --generate plummer --blocks 65536", "there may be 4096 at most"},
      {"nbody --generate plummer --dt -1 --until 1", "--until has to be negative too"},
      {"nbody --generate plummer --dt nan", "--dt nan: expected"},
      {"nbody --generate plummer --steps -1", "--steps -1: expected a whole number, 0 or more"},
      {"nbody --generate plummer --steps 1 --until 1", "not both"},
      {"nbody --generate plummer --blocks 6 --schedule cube", "a power of two, not 6"},
      {"nbody --generate figure-eight --bodies 4", "--bodies goes only with"},
      {"nbody --generate plummer --until 1e9 --out absent/end.csv",
       "--out absent/end.csv: cannot be written"},
      {"nbody --generate plummer --method tree --integrator hermite", "the tree goes only with"},
      {"nbody --generate plummer --method direct --force-error 1e-3", "only with --method tree"},
      {"nbody --generate plummer --integrator wisdom-holman", "needs --softening 0"},
      {"nbody --generate figure-eight --method tree --until 1", "or a --softening"},
      {"nbody --generate plummer --picture end.jpg", "expected a name ending in .png"},
  }));
  INFO(line);
  test::check_refusal(line, {}, 2, message);
}
