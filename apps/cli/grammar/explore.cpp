#include <orrery/graph/explore.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/grammar/command.hpp"
#include "cli/grammar/source.hpp"

namespace grammar {
namespace {

using namespace orrery::graph;
using Lines = std::vector<std::string>;

struct ExploreSettings {
  Source source;
  ExploreOptions options;
  bool in_full = false;
};

// A line on each part of a fate in which it could differ from another.
Lines outcome(const Grammar& grammar, const Fate& fate) {
  const Configuration& end = fate.configuration;
  Lines lines{fmt::format("output: [{}]", fmt::join(end.output(), ", "))};
  Lines actors;
  for (const auto& actor : end.actors) {
    actors.push_back(fmt::format("#{} {}", actor.id, grammar.text(actor.state)));
  }
  lines.push_back(fmt::format("actors: {}", fmt::join(actors, ", ")));
  if (fate.kind == Fate::Kind::endless) lines.emplace_back("from here it never ends");
  if (fate.kind == Fate::Kind::stuck) {
    for (const std::string& line : stuck_messages(grammar, end)) lines.push_back("stuck: " + line);
  }
  return lines;
}

// A fate, with the sentences that tell how to get there.
struct Witness {
  Witness(const Grammar& grammar, const Fate& fate)
      : steps(Rewriter(grammar).describe(fate.derivation)), end(outcome(grammar, fate)) {}

  cli::Summary summary() const { return cli::Summary().add("derivation", steps).add("end", end); }

  std::string numbered(std::size_t first, std::size_t last) const {
    std::string text;
    for (std::size_t step = first; step < last; ++step) {
      text += fmt::format("{:5}. {}\n", step + 1, steps[step]);
    }
    return text;
  }
  std::string from(std::size_t step) const {
    return fmt::format("{}  {}\n", numbered(step, steps.size()), fmt::join(end, "\n  "));
  }

  Lines steps;
  Lines end;
};

std::string tell_race(const Witness& one, const Witness& other) {
  const std::size_t shared = std::ranges::mismatch(one.steps, other.steps).in1 - one.steps.begin();
  return fmt::format("\nThere is a race. {}\n{}one order goes on:\n{}and another:\n{}",
                     shared == 0 ? "From the start," : "After", one.numbered(0, shared),
                     one.from(shared), other.from(shared));
}

cli::Summary run_explorer(const ExploreSettings& settings, const cli::Invocation& /*invocation*/) {
  const Grammar grammar = settings.source.load();
  ExploreOptions options = settings.options;
  options.reduce = !settings.in_full;
  const Exploration exploration = explore(grammar, options);
  const std::vector<Fate>& fates = exploration.fates;

  cli::Summary summary;
  summary.add("configurations", exploration.configurations)
      .add("terminal", exploration.terminal())
      .add("stuck", exploration.stuck())
      .add("endless", exploration.count(Fate::Kind::endless))
      .add("confluent", exploration.confluent());
  std::string text = summary.text();
  const auto stuck = std::ranges::find(fates, Fate::Kind::stuck, &Fate::kind);
  if (stuck != fates.end()) {
    const Witness witness(grammar, *stuck);
    summary.add("stuck_example", witness.summary());
    // A race that it is one side of tells the same story.
    if (exploration.confluent() || stuck > fates.begin() + 1) {
      text += "\nA message can get stuck:\n" + witness.from(0);
    }
  }
  if (!exploration.confluent()) {
    const Witness one(grammar, fates[0]);
    const Witness other(grammar, fates[1]);
    summary.add("race_example", std::vector{one.summary(), other.summary()});
    text += tell_race(one, other);
  }
  summary.set_text(std::move(text));
  return summary;
}

}  // namespace

cli::Command explore_command() {
  cli::Command command{.name = "explore",
                       .purpose = "Try every order of delivery, and show any race or stuck message",
                       .examples = {"orrery grammar explore apps/examples/philosophers.grammar"}};
  command.starts_runtime = false;
  ExploreSettings& settings = command.runs(run_explorer);
  settings.source.add_options(command);
  ExploreOptions& options = settings.options;
  command.flag("--full", settings.in_full, "Permute independent rewrites too");
  command.option("--max-configurations N", options.max_configurations, cli::integer(1, INT32_MAX),
                 fmt::format("Give up after so many (default {})", options.max_configurations));
  command.option("--max-size N", options.max_size, cli::integer(1),
                 fmt::format("Give up at so many actors, messages and values emitted (default {})",
                             options.max_size));
  command.option("--max-memory SIZE", options.max_bytes, cli::bytes(1),
                 fmt::format("Give up at about this much memory (default {})", options.max_bytes));
  return command;
}

}  // namespace grammar
