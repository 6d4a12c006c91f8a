// Models resume from what a faulty writer might have saved, and take a few more steps. The inputs
// lack sizes and checksums, which are made right, so that damage reaches each model's decoders.

#include <orrery/experiment.hpp>
#include <orrery/gravity.hpp>
#include <orrery/particles.hpp>
#include <orrery/run_loop.hpp>

#include <sstream>
#include <unordered_map>

#include "actors/checkpoint_world.hpp"
#include "checkpoint/directory.hpp"
#include "checkpoint/shard_file.hpp"
#include "experiment/journal.hpp"
#include "fuzz/targets.hpp"
#include "text_hash.hpp"

namespace fuzz {
namespace {

namespace fs = std::filesystem;
using namespace orrery;
using namespace orrery::detail::checkpoint;

/// One run of a model, which saves half way or starts from there.
struct Leg {
  Task<> pass(const Checkpoint& checkpoint) {
    Task<> passing = saves ? checkpoint.save(directory) : checkpoint.restore(directory);
    co_await passing;
    has_passed = true;
  }

  std::string program;
  fs::path directory;
  bool saves = false;
  bool has_passed = false;
};

/// An array, a timeline, a lattice and variables.
Task<> run_world(Leg& leg) {
  world::World all = co_await world::World::make();
  if (leg.saves) co_await all.first_half();
  const Checkpoint checkpoint = all.checkpoint();
  co_await leg.pass(checkpoint);
  co_await all.second_half();
}

Task<> run_loop(Leg& leg) {
  RunOptions options;
  (leg.saves ? options.checkpoint : options.resume) = leg.directory;
  RunLoop loop(leg.program, options);
  std::unordered_map<int, int> visits;
  loop.checkpoint().add_variable("visits", visits);
  co_await loop.resume(9);
  expect(loop.step() >= 0, "a run is at a step that it can have reached");
  leg.has_passed = true;
  co_await loop.run(leg.saves ? 5 : 9, [&](std::int64_t /*steps*/) {
    ++visits[7];
    return Task<>();
  });
}

struct Atom {
  Position at;
  Vector force;

  void drift(Agent& me) {
    at += (force * 0.01) + Vector{0.01, 0};
    me.space().bounce(at, force);
  }
};

Task<> run_gas(Leg& leg) {
  const Space space = Space::box({6, 3}, {Edge::periodic, Edge::walled});
  const WorldOptions options{.tiles = Extent(2, 1)};
  const auto gas = co_await spawn_world<Atom>(space, options);
  const auto step =
      phases(each(&Atom::drift), pairs(&Atom::force, [](double r2) { return PairTerms{1 - r2}; }));
  if (leg.saves) {
    co_await gas.add(10, [](Index, Agent& me) { return Atom{me.random_position()}; });
    co_await gas.step(step, 2);
  }
  Checkpoint checkpoint(leg.program);
  checkpoint.add("gas", gas);
  co_await leg.pass(checkpoint);
  co_await gas.step(step, 2);
}

struct Sheep {
  Point at;

  void graze(Agent& me) {
    if (!me.nearby<Sheep>().empty()) return me.move_to_empty_cell();
    at = me.cells_around()[0];
    if (me.rng().chance(0.2)) me.give_birth(*this);
  }
};

Task<> run_flock(Leg& leg) {
  const Space space = Space::grid({9, 5}, {Edge::walled, Edge::periodic});
  const WorldOptions options{.tiles = Extent(2, 1)};
  const auto flock = co_await spawn_world<Sheep>(space, options);
  const Phase<Sheep> step = in_turn(&Sheep::graze);
  if (leg.saves) {
    co_await flock.add(6, [](Index, Agent& me) { return Sheep{me.random_cell()}; });
    co_await flock.step(step);
  }
  Checkpoint checkpoint(leg.program);
  checkpoint.add("flock", flock);
  co_await leg.pass(checkpoint);
  co_await flock.step(step, 2);
}

Task<> run_bodies(Leg& leg, gravity::Model model) {
  std::vector<gravity::Body> bodies = gravity::solar_system().bodies;
  bodies.resize(4);
  bodies.back().mass = 0;
  model.gravity = gravity::solar_system().model.gravity;
  model.end = gravity::at_time(1000);
  model.blocks = 2;
  Task<gravity::Simulation> making = leg.saves ? gravity::Simulation::start(bodies, model)
                                               : gravity::Simulation::blank(bodies, model);
  gravity::Simulation simulation = co_await making;
  // The tree checks its error at step 128.
  const std::int64_t half_way = model.uses_tree() ? 127 : 2;
  if (leg.saves) co_await simulation.advance_towards(1, half_way);
  Checkpoint checkpoint(leg.program);
  simulation.add_to(checkpoint, "planets");
  co_await leg.pass(checkpoint);
  co_await simulation.advance_towards(1, half_way + 2);
  co_await simulation.totals();
  co_await simulation.bodies();
}

using Program = std::function<Task<>(Leg&)>;

const std::map<std::string, Program>& programs() {
  using enum gravity::Integrator;
  const auto bodies = [](const gravity::Model& model) -> Program {
    return [model](Leg& leg) { return run_bodies(leg, model); };
  };
  static const std::map<std::string, Program> all{
      {"world", run_world},
      {"loop", run_loop},
      {"gas", run_gas},
      {"flock", run_flock},
      {"leapfrog", bodies({.dt = 1e-3})},
      {"tree", bodies({.dt = 1e-3, .method = gravity::Method::tree})},
      {"hermite", bodies({.integrator = hermite})},
      {"block-hermite", bodies({.integrator = block_hermite})},
      {"wisdom-holman", bodies({.integrator = wisdom_holman, .dt = 1e-3})},
      {"gauss-legendre", bodies({.integrator = gauss_legendre})}};
  return all;
}

void run_on(int nodes, const std::function<Task<>()>& root) {
  Runtime({.nodes = nodes, .transport = Transport::emulated_switch}).run(root);
}

/// Some file systems flush a file that is overwritten.
void replace_file(const fs::path& path, std::string_view content) {
  fs::remove(path);
  std::ofstream(path, std::ios::binary) << content;
}

/// The program, the sections, and for each chunk a record of its section, its table and its
/// records.
std::string unsealed(const fs::path& folder) {
  const Manifest manifest = read_manifest(folder);
  Encoder encoder;
  encoder(manifest.program, manifest.sections);
  for (const ShardIndex& shard : manifest.shards) {
    ShardFileReader reader(folder, shard);
    for (const Chunk& chunk : shard.chunks) {
      encoder(std::tuple(chunk.section, chunk.table, Item{std::string(reader.read(chunk))}));
    }
  }
  return encoder.bytes();
}

/// The way back, with all chunks in one shard. Gives the program.
std::string seal(std::string_view input, const fs::path& folder) {
  Manifest manifest{.shards = {ShardIndex{}}};
  Decoder decoder(input);
  decoder(manifest.program, manifest.sections);
  std::string shard;
  while (!decoder.done()) {
    std::string_view records = decoder.skip();
    Decoder head(records);
    head.begin_record();
    const std::string_view section = head.skip();
    const std::string_view table = head.skip();
    records.remove_prefix(1 + section.size() + table.size());
    records.remove_suffix(1);
    manifest.shards[0].chunks.push_back({Decoder(section).read<std::uint32_t>(),
                                         Decoder(table).read<Table>(), records.size(),
                                         checksum_of(records)});
    shard += records;
  }
  Encoder encoder;
  encoder(manifest);
  const std::string content = "orrery checkpoint 2\n" + encoder.bytes();
  fs::create_directories(folder);
  replace_file(folder / "manifest", content + checksum_of(content));
  replace_file(folder / "share-0", shard);
  return manifest.program;
}

constexpr std::int64_t replications = 2;
constexpr std::array loads{0.5, 0.75};
std::size_t trials_run = 0;

Task<Measures> run_trial(Trial& trial) {
  ++trials_run;
  Measures measures{{"wait", trial.parameter("load", 0.0)}};
  co_return measures;
}

Task<> run_study(RunOptions options) {
  Sweep sweep;
  sweep.vary("load", {loads.begin(), loads.end()});
  Task<Study> running =
      detail::run_experiment("study", run_trial, replications, {}, sweep, &options);
  const Study study = co_await running;
  std::ostringstream() << study;
}

}  // namespace

const std::vector<std::string>& sound_checkpoints() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> saved;
    for (const auto& program : programs()) {
      Leg leg{program.first, scratch() / program.first, true};
      run_on(2, [&] { return program.second(leg); });
      saved.push_back(unsealed(*newest_folder(leg.directory)));
    }
    return saved;
  }();
  return all;
}

bool restore(std::string_view input) {
  Leg leg{.directory = scratch() / "saved"};
  try {
    leg.program = seal(input, leg.directory / "orrery-checkpoint-1");
  } catch (const std::runtime_error&) {
    return false;
  }
  if (!programs().contains(leg.program)) return false;
  try {
    run_on(input.size() % 2 == 0 ? 1 : 3, [&] { return programs().at(leg.program)(leg); });
  } catch (const CheckpointError& error) {
    expect(!std::string_view(error.what()).ends_with("bad_alloc") || leg.program == "loop",
           "memory is taken on a file's word only for the buckets of a hash table");
    if (!leg.has_passed) return refused(error, "saved");
  } catch (const Exit& error) {
    return refused(error, "checkpoint");
  } catch (const std::exception&) {
    // Numbers that are wrong, but possible, may ruin a run. That has to end it with a message.
    if (!leg.has_passed || std::ranges::count(sound_checkpoints(), input) != 0) throw;
  }
  return true;
}

const std::vector<std::string>& sound_journals() {
  static const std::vector<std::string> one = [] {
    run_on(2, [] { return run_study({.checkpoint = scratch() / "study"}); });
    const std::string journal = test::read_file(scratch() / "study/replications");
    std::string results;
    for (Decoder decoder(journal); !decoder.done(); decoder.skip()) results += decoder.skip();
    return std::vector{results};
  }();
  return one;
}

/// The input is the results without their hashes. It counts as refused if a trial is missing.
bool journal(std::string_view input) {
  sound_journals();  // That saves the checkpoint beside which a journal lies.
  Encoder sealed;
  std::set<std::pair<double, std::int64_t>> done;
  for (Decoder decoder(input); !decoder.done();) {
    try {
      const std::string_view record = decoder.skip();
      sealed(Item{std::string(record)}, detail::hash_of_text(record));
      const auto result = Decoder(record).read<detail::TrialResult>();
      if (result.setting.size() == 1 && std::ranges::count(loads, result.setting[0]) == 1 &&
          result.replication >= 0 && result.replication < replications) {
        done.emplace(result.setting[0], result.replication);
      }
    } catch (const std::runtime_error&) {
      break;
    }
  }
  replace_file(scratch() / "study/replications", sealed.bytes());
  trials_run = 0;
  try {
    run_on(2, [] { return run_study({.resume = scratch() / "study"}); });
  } catch (const Exit& error) {
    return refused(error, "the model has changed");
  }
  const std::size_t missing = (replications * loads.size()) - done.size();
  expect(trials_run == missing + (done.empty() ? 0 : 1), "the missing trials run, and one check");
  return missing == 0;
}

}  // namespace fuzz
