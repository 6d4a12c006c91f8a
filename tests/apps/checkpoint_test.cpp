#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "apps/program.hpp"

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Catch::Contains;

/// A command line, but for its length and its checkpoints.
struct Demo {
  std::string name;
  std::string arguments;
  std::string length_option = "--steps";

  std::string line(std::int64_t length, const std::string& more = "") const {
    return fmt::format("{} {} {} {} {}", name, arguments, length_option, length, more);
  }
  std::string hash(std::int64_t length) const {
    return test::orrery_json(line(length)).at("state_hash");
  }
};

std::string fixture(const std::string& name) {
  return test::in_source_tree("tests/checkpoints/" + name);
}

const Demo heat{"heat", "--size 61x43"};
const Demo life{"life", fixture("acorn.rle")};
const Demo nbody{"nbody", "--generate plummer --bodies 40 --blocks 5 --integrator hermite"};
const Demo epidemic{"epidemic", "--generate 2000 --transmission 0.03 --infectious-days 7",
                    "--days"};
const std::array demos{heat, life, nbody, epidemic};

std::vector<std::string> command_of(const std::string& line,
                                    std::vector<std::string> launcher = {}) {
  launcher.push_back(test::in_build_tree("bin/orrery"));
  std::istringstream words(line);
  launcher.insert(launcher.end(), std::istream_iterator<std::string>(words), {});
  return launcher;
}

struct Progress {
  int saved = 0;  ///< How many checkpoints there have been.
  bool writing = false;
};

Progress progress_in(const fs::path& directory) {
  Progress progress;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(directory, absent)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.')) {
      progress.writing = progress.writing || name.starts_with(".orrery-checkpoint");
    } else {
      progress.saved = std::max(progress.saved, std::stoi(name.substr(name.rfind('-') + 1)));
    }
  }
  return progress;
}

void wait_for_checkpoint(const fs::path& directory, int number) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (progress_in(directory).saved < number) {
    if (std::chrono::steady_clock::now() > deadline) FAIL("no checkpoint has appeared");
    std::this_thread::sleep_for(200us);
  }
}

/// For each MPI of this build, the words that start a program on so many ranks.
std::vector<std::vector<std::string>> launchers(int ranks) {
  std::vector<std::vector<std::string>> found;
  const std::string mpis = ORRERY_MPIS;
  if (mpis.find("openmpi") != std::string::npos) {
    // It sends SIGKILL a second after SIGTERM, which on a loaded machine is too soon.
    found.push_back({"mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "btl",
                     "self,vader", "--mca", "odls_base_sigkill_timeout", "4"});
  }
  if (mpis.find("mpich") != std::string::npos) {
    found.push_back({"mpiexec.mpich", "-genv", "UCX_TLS", "self,sm"});
  }
  for (auto& words : found) words.insert(words.end(), {"-n", std::to_string(ranks)});
  return found;
}

/// Signals a long run, once it is under way, and checks that it resumes.
test::Outcome interrupt(const std::string& runtime, const std::vector<std::string>& launcher,
                        int signal, bool whole_group) {
  const test::ScratchFolder folder;
  const std::string saved = folder / "saved";
  const std::string outputs =
      fmt::format("--out {0}/end.npy --picture {0}/run.gif --frames 1000", folder.path().string());
  const Demo slow{"heat", "--size 300x300"};
  test::Process process(command_of(
      slow.line(10'000'000,
                fmt::format("--json --checkpoint {} --every 1000 {} {}", saved, outputs, runtime)),
      launcher));
  wait_for_checkpoint(saved, 1);
  kill(whole_group ? -process.id() : process.id(), signal);
  const test::Outcome outcome = process.wait();
  INFO(outcome.err);
  REQUIRE_THAT(outcome.out, Contains("stopped_at"));
  nlohmann::json result;  // A launcher may print lines of its own around it.
  std::istringstream(outcome.out.substr(outcome.out.find('{'))) >> result;
  const std::int64_t step = result.at("stopped_at");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);

  const auto resumed = test::orrery_json(slow.line(step + 10, "--nodes 2 --resume " + saved));
  CHECK(resumed.at("resumed_from") == step);
  return outcome;
}

void check_refused(const std::string& line, const std::string& cause) {
  const test::Outcome outcome = test::orrery(line);
  INFO(line);
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, Contains(cause));
}

}  // namespace

TEST_CASE("each command, saved on 4 nodes, resumes on 3 and 5 and on other transports") {
  for (const Demo& demo : demos) {
    const test::ScratchFolder folder;
    const std::string saved = folder / "saved";
    const auto first =
        test::orrery_json(demo.line(40, "--nodes 4 --every 15 --checkpoint " + saved));
    CHECK(first.at("state_hash") == demo.hash(40));
    CHECK_FALSE(first.contains("resumed_from"));
    const std::string longer = demo.hash(70);
    for (const std::string runtime :
         {"--nodes 3 --transport shm", "--nodes 5 --transport switch"}) {
      const auto resumed = test::orrery_json(demo.line(70, runtime), {"--resume", saved});
      CHECK(resumed.at("resumed_from") == 30);
      CHECK(resumed.at("state_hash") == longer);
    }
    CHECK(test::orrery_json(demo.line(30), {"--resume", saved}).at("state_hash") == demo.hash(30));
  }
}

TEST_CASE("killed at 50 random moments, a run resumes on another node count to the same hash") {
  constexpr int length = 40;
  std::array<std::string, demos.size()> hashes;
  std::ranges::transform(demos, hashes.begin(), [](const Demo& demo) { return demo.hash(length); });
  std::mt19937 random(0);
  int kills = 0;
  int during_writes = 0;
  while (kills < 50 || during_writes < 5) {
    const test::ScratchFolder folder;
    const std::size_t demo = kills % demos.size();
    const auto line = [&](int every, std::size_t nodes) {
      return demos[demo].line(
          length,
          fmt::format("--checkpoint {0} --every {1} --resume {0} --nodes {2} --transport {3}",
                      folder.path().string(), every, nodes, random() % 2 == 0 ? "threads" : "shm"));
    };
    const std::size_t nodes = random() % 4;
    test::Process process(command_of(line(1, 1 + nodes)));
    wait_for_checkpoint(folder.path(), static_cast<int>(random() % 8));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 4000));
    kill(random() % 2 == 0 ? process.id() : -process.id(), SIGKILL);
    const int status = process.wait().status;
    if (status == 0) continue;
    REQUIRE(status == 128 + SIGKILL);
    const Progress left = progress_in(folder.path());
    ++kills;
    during_writes += left.writing ? 1 : 0;

    const auto resumed = test::orrery_json(line(length, 1 + ((nodes + 1 + (random() % 4)) % 5)));
    CHECK(resumed.at("resumed_from") == left.saved);
    CHECK(resumed.at("state_hash") == hashes[demo]);
    if (left.saved < length) CHECK_FALSE(progress_in(folder.path()).writing);
  }
}

TEST_CASE("SIGTERM and Ctrl-C checkpoint and stop, and leave no output half-written") {
  for (const std::string transport : {"threads", "shm"}) {
    for (const auto& [signal, whole_group] :
         {std::pair(SIGTERM, false), std::pair(SIGTERM, true), std::pair(SIGINT, true)}) {
      INFO(transport << ", signal " << signal << (whole_group ? " to the group" : ""));
      const test::Outcome outcome =
          interrupt("--nodes 3 --transport " + transport, {}, signal, whole_group);
      CHECK(outcome.status == 128 + signal);
      CHECK_THAT(outcome.err, Contains("carry on with --resume"));
    }
  }
}

TEST_CASE("a checkpoint passes between MPI jobs and other transports") {
  for (const std::vector<std::string>& launcher : launchers(3)) {
    for (const Demo& demo : {heat, epidemic}) {
      const test::ScratchFolder folder;
      const std::string saving =
          fmt::format("--checkpoint {0} --every 10 --resume {0} --json", folder.path().string());
      test::orrery_json(demo.line(15, saving + " --nodes 2"));
      const test::Outcome outcome = test::run(command_of(demo.line(25, saving), launcher));
      INFO(launcher.front() << '\n' << outcome.err);
      REQUIRE(outcome.status == 0);
      CHECK(nlohmann::json::parse(outcome.out).at("resumed_from") == 10);
      const auto last = test::orrery_json(demo.line(35, saving + " --nodes 5"));
      CHECK(last.at("resumed_from") == 20);
      CHECK(last.at("state_hash") == demo.hash(35));
    }
  }
}

TEST_CASE("SIGTERM and Ctrl-C checkpoint and stop a job under mpirun") {
  for (const std::vector<std::string>& launcher : launchers(3)) {
    INFO(launcher.front());
    // The status is the launcher's, and MPICH's is at times 0 after a signal, whatever its ranks'.
    const auto check_stop = [&](int signal, bool whole_group) {
      CHECK_THAT(interrupt("", launcher, signal, whole_group).err,
                 Contains("carry on with --resume"));
    };
    // Open MPI 5 passes this one on, and answers the other two with SIGKILL.
    if (test::run({launcher.front(), "--version"}).out.find("(Open MPI) 5") != std::string::npos) {
      check_stop(SIGUSR1, false);
    } else {
      check_stop(SIGTERM, false);
      check_stop(SIGINT, true);
    }
  }
}

TEST_CASE("a run that is killed leaves no part of an output") {
  const test::ScratchFolder saved;
  const test::ScratchFolder outputs;
  const fs::path film = outputs.write("run.gif", "an earlier one");
  test::Process process(
      command_of(heat.line(10'000'000, fmt::format("--checkpoint {} --every 100 --picture {}",
                                                   saved.path().string(), film.string()))));
  wait_for_checkpoint(saved.path(), 1);
  kill(process.id(), SIGKILL);
  process.wait();
  CHECK(test::read_file(film) == "an earlier one");
  const int unnamed = open(outputs.path().c_str(), O_TMPFILE | O_WRONLY, 0600);
  if (unnamed < 0) return;  // Here a draft needs a name.
  close(unnamed);
  CHECK(std::distance(fs::directory_iterator(outputs.path()), {}) == 1);
}

TEST_CASE("a disk that fills up loses nothing that was saved") {
  if (test::run({"unshare", "--map-root-user", "--mount", "true"}).status != 0) {
    test::skip("a small disk needs the right to make a mount namespace");
  }
  // It has room for one checkpoint, but not for two.
  const char* const script = R"(mount -t tmpfs -o size=512k small "$0" && cd "$0" || exit
    "$@" --steps 30 --checkpoint saved --every 10 --nodes 3
    echo "status $? with" $(ls -A saved | grep -v lock) >&2
    "$@" --steps 30 --resume saved --json)";
  const test::ScratchFolder disk;
  const test::Outcome outcome =
      test::run(command_of("heat --size 200x200", {"unshare", "--map-root-user", "--mount", "sh",
                                                   "-c", script, disk.path()}));
  CHECK_THAT(outcome.err, Contains("No space left on device\nstatus 1 with orrery-checkpoint-1\n"));
  const auto resumed = nlohmann::json::parse(outcome.out);
  CHECK(resumed.at("resumed_from") == 10);
  CHECK(resumed.at("state_hash") == Demo{"heat", "--size 200x200"}.hash(30));
}

TEST_CASE("a resumed nbody writes the log, snapshots and picture of an unbroken one") {
  const test::ScratchFolder unbroken;
  const test::ScratchFolder broken;
  const test::ScratchFolder saved;
  const auto line = [](const test::ScratchFolder& folder) {
    return fmt::format(
        "nbody --generate figure-eight --steps 50 --frames 7 --log {0}/log.csv --out {0}/end.csv "
        "--snapshots {0}/all.pvd --picture {0}/end.png",
        folder.path().string());
  };
  const auto whole = test::orrery_json(line(unbroken));
  test::orrery_json(line(broken) + " --every 29", {"--checkpoint", saved.path()});
  for (const char* late : {"log.csv", "end.csv", "all.pvd", "end.png", "all_0005.vtp"}) {
    REQUIRE(fs::remove(broken / late));
  }
  const auto resumed = test::orrery_json(line(broken), {"--resume", saved.path()});
  CHECK(resumed.at("energy_initial") == whole.at("energy_initial"));
  for (const auto& entry : fs::directory_iterator(unbroken.path())) {
    INFO(entry.path());
    CHECK((test::read_file(broken / entry.path().filename()) == test::read_file(entry.path())));
  }
}

TEST_CASE("checkpoints that do not suit the command line are refused, and kept") {
  const test::ScratchFolder folder;
  const std::string saved = folder / "saved";
  const std::string resume = "--resume " + saved;
  test::orrery_json(epidemic.line(10, "--every 10 --checkpoint " + saved));
  check_refused(heat.line(20, resume), "saved by orrery epidemic, not by orrery heat");
  check_refused(epidemic.line(20, resume + " --seed 2"), "--seed: it was 1 when saved, and is 2");
  check_refused(epidemic.line(20, resume + " --contacts 4"), "the network's hash");
  check_refused(epidemic.line(9, resume), "the checkpoint is at 10, but this run ends at 9");
  check_refused(epidemic.line(20, "--checkpoint " + saved), "carry on with --resume");
  check_refused(epidemic.line(20, resume + "-not"), "saved-not: there is none");
  check_refused(epidemic.line(20, "--every 5"), "--every goes only with --checkpoint");
  check_refused(epidemic.line(20, "--checkpoint /dev/null"), "expected a directory");
  check_refused(epidemic.line(20, "--checkpoint /dev/null/below"), "cannot be written");

  const test::Outcome full =
      test::run(command_of(epidemic.line(20, resume + " --every 5 --checkpoint " + saved),
                           {"sh", "-c", "ulimit -f 2; exec \"$@\"", "sh"}));
  CHECK(full.status == 1);
  CHECK_THAT(full.err, Contains("cannot save the checkpoint in " + saved));
  CHECK(test::orrery_json(epidemic.line(20, resume)).at("resumed_from") == 10);

  const fs::path share = folder / "saved/orrery-checkpoint-1/share-0";
  fs::resize_file(share, fs::file_size(share) / 2);
  check_refused(epidemic.line(20, resume), share.string() + ": it is truncated");
}

TEST_CASE("a finished run is saved, and goes on to a later --until as an unbroken one would") {
  for (const std::string steps : {"--dt 0.007", "--integrator hermite"}) {
    const test::ScratchFolder saved;
    const std::string line = "nbody --generate figure-eight " + steps;
    test::orrery_json(line + " --until 1", {"--checkpoint", saved.path()});
    const auto longer = test::orrery_json(line + " --until 2.5", {"--resume", saved.path()});
    CHECK(longer.at("resumed_from") > 100);
    CHECK(longer.at("state_hash") == test::orrery_json(line + " --until 2.5").at("state_hash"));
  }
}

TEST_CASE("a run whose output has no reader left is saved, and other ids are refused") {
  const test::ScratchFolder folder;
  const std::string saved = folder / "saved";
  const char* const script = R"({ "$@"; echo "status $?" >&3; } 3>&2 2>&1 | true)";
  const test::Outcome outcome = test::run(
      command_of(heat.line(1'000'000'000, "--checkpoint " + saved), {"sh", "-c", script, "sh"}));
  CHECK(outcome.err == fmt::format("status {}\n", 128 + SIGPIPE));
  CHECK(progress_in(saved).saved == 1);

  const std::string people = folder / "people";
  const Demo first{"epidemic", folder.write("first.txt", "1 2\n2 3\n"), "--days"};
  const Demo other{"epidemic", folder.write("other.txt", "1 20\n20 30\n"), "--days"};
  test::orrery_json(first.line(1, "--checkpoint " + people));
  check_refused(other.line(5, "--resume " + people), "the people's ids");
}

TEST_CASE("each command opens its checkpoint of format 1") {
  // Bodies come from a file, and take no step: generators and forces round by the processor.
  const std::array<std::pair<Demo, int>, 4> saved{
      {{{"heat", "--size 5x4"}, 6},
       {{"life", fixture("acorn.rle") + " --size 20x16"}, 20},
       {{"nbody", fixture("triple.csv") + " --dt 0.125 --blocks 2"}, 6},
       {{"epidemic", "--generate 40 --contacts 4 --transmission 0.25", "--days"}, 20}}};
  for (const auto& [demo, length] : saved) {
    const std::string folder = fixture("format-1/" + demo.name);
    const auto resumed = test::orrery_json(demo.line(length, "--nodes 3"), {"--resume", folder});
    CHECK(resumed.at("resumed_from") == 6);
    CHECK(resumed.at("state_hash").get<std::string>() + '\n' ==
          test::read_file(folder + "/end.txt"));
  }
  const std::string longer = saved[2].first.line(12);
  const auto resumed = test::orrery_json(longer, {"--resume", fixture("format-1/nbody")});
  CHECK(resumed.at("energy_final").get<double>() ==
        Approx(test::orrery_json(longer).at("energy_final").get<double>()).epsilon(1e-12));
}
