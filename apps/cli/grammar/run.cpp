#include <orrery/grammar.hpp>
#include <orrery/io/output_file.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "cli/grammar/command.hpp"
#include "cli/grammar/source.hpp"
#include "cli/graphviz.hpp"
#include "cli/job.hpp"

namespace grammar {
namespace {

using namespace orrery::graph;
using Path = std::filesystem::path;

constexpr std::size_t max_steps_drawn = 999;

struct Settings {
  Source source;
  GrammarLimits limits;
  std::optional<Path> before;
  std::optional<Path> after;
  std::optional<Path> steps;
  std::optional<Path> history;
};

Path step_drawing(const Path& pattern, std::size_t step) {
  return pattern.parent_path() /
         fmt::format("{}-{:03}{}", pattern.stem().string(), step, pattern.extension().string());
}

bool is_step_drawing(const Path& file, const Path& pattern) {
  const std::string stem = file.stem();
  std::size_t step = 0;
  std::from_chars(stem.data() + (stem.rfind('-') + 1), stem.data() + stem.size(), step);
  return step <= max_steps_drawn && orrery::io::same_file(file, step_drawing(pattern, step));
}

// Takes the reference rewriter through the run that the real actors made.
void draw_steps(const Grammar& grammar, const Computation& history, const Path& pattern) {
  Rewriter rewriter(grammar);
  const Derivation derivation = rewriter.derivation_of(history);
  if (derivation.size() > max_steps_drawn) {
    cli::warn(
        fmt::format("drawing only the first {} of {} steps", max_steps_drawn, derivation.size()));
  }
  Configuration now = rewriter.start();
  for (std::size_t step = 0; step <= std::min(derivation.size(), max_steps_drawn); ++step) {
    if (step > 0) rewriter.rewrite(now, derivation[step - 1]);
    collect_garbage(grammar, now);
    cli::write_graph(step_drawing(pattern, step), to_dot(grammar, now));
  }
}

cli::Summary report(const Settings& settings, const Grammar& grammar,
                    const orrery::GrammarResult& result) {
  if (settings.history) orrery::io::write_file(*settings.history, to_trace(result.history));
  if (settings.after) cli::write_graph(*settings.after, to_dot(grammar, result.last));
  if (settings.steps) draw_steps(grammar, result.history, *settings.steps);
  if (!result.last.messages.empty()) {
    throw std::runtime_error(fmt::format(
        "stuck after {} rewrites, with the output [{}]: no production takes these messages\n  {}",
        result.rewrites, fmt::join(result.last.output(), ", "),
        fmt::join(stuck_messages(grammar, result.last), "\n  ")));
  }
  return cli::Summary().add("output", result.last.output()).add("rewrites", result.rewrites);
}

cli::Summary run(const Settings& settings, const cli::Invocation& invocation) {
  const Grammar grammar = settings.source.load();
  if (settings.before) {
    cli::write_graph(*settings.before, to_dot(grammar, Rewriter(grammar).start()));
  }

  const orrery::GrammarOptions options{.limits = settings.limits,
                                       .record_history = settings.steps || settings.history};
  return cli::run_job(invocation, [&](orrery::Runtime& runtime) {
    return report(settings, grammar,
                  runtime.run([&] { return orrery::run_grammar(grammar, options); }));
  });
}

}  // namespace

cli::Command run_command() {
  cli::Command command{
      .name = "run",
      .purpose = "Run a grammar on real actors, and print what it emits",
      .examples = {"orrery grammar run apps/examples/sieve.grammar --set n=100 --nodes 3",
                   "orrery grammar run apps/examples/stack.grammar --steps stack.svg"}};
  Settings& settings = command.runs(run);
  settings.source.add_options(command);
  const auto drawing = cli::output_file({".dot", ".gv", ".svg"});
  command.option("--before FILE", settings.before, drawing,
                 "Draw the first configuration, as .dot or .svg");
  command.option("--after FILE", settings.after, drawing, "Draw the last configuration");
  command
      .option("--steps FILE", settings.steps, drawing,
              "Draw each configuration: a.svg gives a-000.svg, a-001.svg and so on")
      .writes = [&settings](const Path& file) { return is_step_drawing(file, *settings.steps); };
  command.option("--history FILE", settings.history, cli::output_file(),
                 "Write the rewrites as a computation graph, for `orrery trace`");
  command.option("--max-rewrites N", settings.limits.rewrites, cli::integer(0),
                 fmt::format("Give up after so many (default {})", settings.limits.rewrites));
  command.option("--max-size N", settings.limits.size, cli::integer(1),
                 fmt::format("Give up at so many actors, messages and values emitted (default {})",
                             settings.limits.size));
  return command;
}

}  // namespace grammar
