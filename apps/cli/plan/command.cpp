#include "cli/plan/command.hpp"

#include <fmt/format.h>
#include <orrery/graph/cost.hpp>
#include <orrery/graph/repertoire.hpp>
#include <orrery/io/output_file.hpp>

#include <cmath>

#include <orrery/progress.hpp>
#include "cli/plan/crossovers.hpp"
#include "cli/plan/emulation.hpp"

namespace plan {
namespace {

namespace graph = orrery::graph;

/// Costing routes every message of every candidate, of which there are more than P^2.
constexpr int most_nodes = 4096;
/// Of all members' outputs together. Inputs, scratch and messages take a few times as much again.
constexpr std::int64_t most_emulated_bytes = std::int64_t{1} << 30U;

struct Settings {
  graph::Collective collective{};
  std::int64_t bytes = 0;
  bool emulate = false;
  std::optional<std::filesystem::path> plot;
};

graph::Fabric fabric_for(const orrery::Options& options) {
  if (options.fabric.empty()) {
    throw orrery::io::InputError("--fabric is required, such as mesh:16x16,startup=100us");
  }
  graph::Fabric fabric = [&] {
    try {
      return graph::parse_fabric(options.fabric, options.nodes);
    } catch (const std::invalid_argument& error) {
      throw orrery::io::InputError(error.what());
    }
  }();
  const std::int64_t nodes = fabric.topology.node_count();
  if (nodes < 2 || nodes > most_nodes) {
    throw orrery::io::InputError(fmt::format(
        "--fabric {} has {} node(s), and a plan is for 2 to {}; where the shape implies no count, "
        "give --nodes",
        options.fabric, nodes, most_nodes));
  }
  return fabric;
}

/// Whether the members have room for every block. Throws if no candidate can be emulated.
bool can_keep_all(const Settings& settings, std::int64_t members) {
  const std::int64_t largest_kept = most_emulated_bytes / (members * members);
  const std::int64_t largest = settings.collective == graph::Collective::all_to_all_broadcast
                                   ? std::max(largest_kept, most_emulated_bytes / (4 * members))
                                   : largest_kept;
  if (settings.bytes > largest) {
    throw orrery::io::InputError(
        fmt::format("--emulate holds the blocks in memory: on {} nodes, --bytes can be at most {}",
                    members, largest));
  }
  if (settings.bytes <= largest_kept) return true;
  cli::warn(
      fmt::format("above {} bytes there is no room to gather every block, so only the tours are "
                  "emulated, as visits",
                  largest_kept));
  return false;
}

/// The switch counts no finer, so further digits are only rounding.
double to_whole_nanoseconds(double seconds) { return std::round(seconds * 1e9) / 1e9; }

std::optional<graph::Tour> tour_of(const graph::Schedule& schedule) {
  if (schedule.name() == "ring") return graph::Tour::ring;
  if (schedule.name() == "cube") return graph::Tour::cube;
  return std::nullopt;
}

/// The seconds of each candidate, or no value for one that needs too much memory.
std::vector<cli::Value> emulate_all(const Settings& settings, const orrery::Options& options,
                                    graph::Mesh mesh) {
  const bool keep_all = can_keep_all(settings, mesh.members());
  const std::vector<graph::Schedule> all = candidates(settings.collective, mesh);
  std::vector<cli::Value> seconds(all.size());
  orrery::Progress progress("emulating");
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Trial trial{settings.collective, mesh, i, static_cast<std::size_t>(settings.bytes),
                      keep_all ? std::nullopt : tour_of(all[i])};
    if (keep_all || trial.visit) seconds[i] = to_whole_nanoseconds(emulate(options, trial));
    progress.show(static_cast<double>(i + 1) / static_cast<double>(all.size()));
  }
  return seconds;
}

cli::Summary describe(const graph::Candidate& candidate, const graph::Speed& speed,
                      std::size_t bytes) {
  const graph::Counts& counts = candidate.counts;
  return cli::Summary()
      .add("name", candidate.schedule.name())
      .add("startups", counts.startups)
      .add("volume", static_cast<double>(counts.volume) / counts.pieces)
      .add("link_load", static_cast<double>(counts.link_load) / counts.pieces)
      .add("predicted_seconds", predict_seconds(counts, speed, bytes));
}

cli::Summary run(const Settings& settings, const cli::Invocation& invocation) {
  const graph::Fabric fabric = fabric_for(invocation.runtime);
  const graph::Mesh mesh{fabric.topology.rows(), fabric.topology.columns()};
  const graph::Speed speed = speed_of(fabric);
  const auto bytes = static_cast<std::size_t>(settings.bytes);
  std::vector<cli::Value> emulated;
  if (settings.emulate) emulated = emulate_all(settings, invocation.runtime, mesh);
  const std::vector<graph::Candidate> all = survey(settings.collective, mesh, fabric.topology);

  std::vector<cli::Summary> candidates;
  for (std::size_t i = 0; i < all.size(); ++i) {
    cli::Summary& row = candidates.emplace_back(describe(all[i], speed, bytes));
    if (settings.emulate) row.add("emulated_seconds", emulated[i]);
  }

  std::vector<cli::Summary> crossovers;
  for (const Crossover& crossover : find_crossovers(all, speed)) {
    crossovers.push_back(
        cli::Summary().add("from_bytes", crossover.bytes).add("name", crossover.name));
  }
  if (settings.plot) {
    orrery::io::LinePlot plot = plot_times(all, speed, bytes);
    plot.title = fmt::format("{} on {}", name_of(settings.collective), invocation.runtime.fabric);
    orrery::io::write_file(*settings.plot, to_svg(plot));
  }
  return cli::Summary()
      .add("chosen", all[cheapest(all, speed, bytes)].schedule.name())
      .add("candidates", candidates)
      .add("crossovers", crossovers);
}

}  // namespace

cli::Command command() {
  cli::Command command{
      .name = "plan",
      .purpose = "List what each schedule of a collective costs on the network given by --fabric",
      .examples = {"orrery plan complete-exchange --fabric mesh:16x16,startup=100us --bytes 64",
                   "orrery plan all-to-all-broadcast --fabric hypercube:6 --bytes 4096 --emulate"}};
  Settings& settings = command.runs(run);
  command
      .choice<graph::Collective>(
          "COLLECTIVE", settings.collective,
          {{"complete-exchange", graph::Collective::complete_exchange},
           {"all-to-all-broadcast", graph::Collective::all_to_all_broadcast}},
          "What to plan")
      .required = true;
  command
      .option("--bytes SIZE", settings.bytes, cli::bytes(0, std::int64_t{1} << 40U),
              "The size of one block, such as 64 or 64KiB")
      .required = true;
  command.flag("--emulate", settings.emulate, "Also time each schedule with actors on the switch");
  command.option("--plot FILE", settings.plot, cli::output_file({".svg"}),
                 "Draw time against block size, with the crossovers");
  return command;
}

}  // namespace plan
