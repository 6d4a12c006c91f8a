#include "cli/trace/command.hpp"

#include <orrery/io/output_file.hpp>

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <sstream>

#include "cli/graphviz.hpp"
#include "cli/trace/summaries.hpp"

namespace trace {
namespace {

using namespace orrery::graph;

using CutMaker = std::function<Cut(const Computation&)>;

struct Settings {
  std::string file;
  int top = 5;
  std::optional<std::filesystem::path> perfetto;
  std::optional<std::filesystem::path> dot;
  CutMaker at;
  CutMaker from;
  CutMaker to;
};

Cut end_of(const Computation& computation) {
  return Cut::after(computation, computation.events.size());
}

CutMaker read_cut(const std::string& word) {
  if (word == "end") return end_of;
  if (word.starts_with("past:") && word != "past:") {
    std::vector<EventId> events;
    std::istringstream list(word.substr(word.find(':') + 1));
    for (std::string id; std::getline(list, id, ',');) {
      events.push_back(cli::small_integer(0)(id));
    }
    return [events](const Computation& computation) { return Cut(computation, events); };
  }
  const std::size_t unit = word.find_last_of("0123456789.") + 1;
  if (unit == word.size()) {
    const std::int64_t count = cli::integer(0)(word);
    return [count](const Computation& computation) { return Cut::after(computation, count); };
  }
  const std::map<std::string, double> units = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
  const auto scale = units.find(word.substr(unit));
  if (scale == units.end()) {
    throw orrery::io::InputError(
        "expected a number of events, a time such as 1.5ms, past:EVENT, or end");
  }
  const std::chrono::nanoseconds time(
      std::llround(cli::between(0, 1e9)(word.substr(0, unit)) * scale->second));
  return [time](const Computation& computation) { return Cut::at(computation, time); };
}

cli::Summary report(const Settings& settings, const Computation& computation) {
  const auto show = [&](const auto& part) {
    if (settings.dot) cli::write_graph(*settings.dot, to_dot(computation, part));
    return summarise(computation, part);
  };
  if (settings.at) return show(snapshot(computation, settings.at(computation)));
  if (settings.from || settings.to) {
    return show(transformation(computation,
                               settings.from ? settings.from(computation) : Cut(computation, {}),
                               settings.to ? settings.to(computation) : end_of(computation)));
  }
  if (settings.dot) cli::write_graph(*settings.dot, to_dot(computation));
  return summarise(computation, settings.top);
}

cli::Summary run(const Settings& settings, const cli::Invocation& /*invocation*/) {
  if (settings.at && (settings.from || settings.to)) {
    throw orrery::io::InputError("give --at for one cut, or --from and --to for two, but not both");
  }
  try {
    const Computation computation = read_trace(settings.file);
    if (!computation.complete) {
      cli::warn(fmt::format("{} was cut short; this is what its first {} events show",
                            settings.file, computation.events.size()));
    }
    if (settings.perfetto) orrery::io::write_file(*settings.perfetto, to_perfetto(computation));
    return report(settings, computation);
  } catch (const std::logic_error& bad_file_or_cut) {
    throw orrery::io::InputError(bad_file_or_cut.what());
  }
}

}  // namespace

cli::Command command() {
  cli::Command command{
      .name = "trace",
      .purpose = "Summarise, cut or export the computation graph that --trace has recorded",
      .examples = {"orrery trace run.trace --perfetto run.json",
                   "orrery trace run.trace --at 1.5ms --dot then.svg",
                   "orrery trace run.trace --from 100 --to past:180"}};
  command.starts_runtime = false;
  Settings& settings = command.runs(run);
  const cli::Reader<CutMaker> cut = read_cut;
  command.option("FILE", settings.file, cli::text(), "The trace").required = true;
  command.option("--top N", settings.top, cli::small_integer(0),
                 "How many of the heaviest to list (default 5)");
  command.option("--perfetto FILE", settings.perfetto, cli::output_file(),
                 "Write Chrome trace JSON, for ui.perfetto.dev");
  command.option("--dot FILE", settings.dot, cli::output_file({".dot", ".gv", ".svg"}),
                 "Draw the computation, or the cuts asked for, as .dot or .svg");
  command.option("--at CUT", settings.at, cut,
                 "Give the configuration at a cut: a number of events, a time such as 1.5ms, "
                 "past:EVENT,... or end");
  command.option("--from CUT", settings.from, cut,
                 "Give the structured transformation from this cut (default 0)");
  command.option("--to CUT", settings.to, cut, "...to this one (default end)");
  return command;
}

}  // namespace trace
