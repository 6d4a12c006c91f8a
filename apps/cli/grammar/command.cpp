#include "cli/grammar/command.hpp"

#include <fmt/format.h>

#include "cli/grammar/source.hpp"

namespace grammar {

using namespace orrery::graph;

cli::Command command() {
  return {.name = "grammar",
          .purpose = "Run an actor grammar, or explore all that it can do",
          .subcommands = {run_command(), explore_command()}};
}

void Source::add_options(cli::Command& command) {
  const cli::Reader<std::pair<std::string, std::int64_t>> assignment = [](const std::string& word) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos)
      throw orrery::io::InputError("expected NAME=VALUE, such as n=10");
    return std::pair(word.substr(0, equals), cli::integer(INT64_MIN)(word.substr(equals + 1)));
  };
  command.option("FILE", file, cli::text(), "The grammar").required = true;
  command.list("--set NAME=VALUE", values, assignment, "Give a parameter another value");
}

Grammar Source::load() const {
  try {
    GrammarDefinition definition = read_grammar(file);
    for (const auto& [name, value] : values) definition.set(name, value);
    return Grammar(definition);
  } catch (const GrammarError& error) {
    throw orrery::io::InputError(error.what());
  }
}

std::vector<std::string> stuck_messages(const Grammar& grammar,
                                        const Configuration& configuration) {
  constexpr std::size_t most = 10;
  std::vector<std::string> lines;
  for (const auto& [id, destination, label] : configuration.messages) {
    if (lines.size() == most) {
      lines.push_back(fmt::format("and {} more", configuration.messages.size() - most));
      break;
    }
    const Label& state = configuration.actors[configuration.find_actor(destination)].state;
    lines.push_back(
        fmt::format("{} waits at #{} {}", grammar.text(label), destination, grammar.text(state)));
  }
  return lines;
}

}  // namespace grammar
