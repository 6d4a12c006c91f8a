// Shows labels and configurations, as text and as DOT.

#include <orrery/graph/grammar.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dot.hpp"

namespace orrery::graph {
namespace {

// The label's name and integers. Its acquaintances are drawn as edges.
std::string caption(const Grammar& grammar, const Label& label) {
  const detail::Symbol& symbol = grammar.program().symbols[label.symbol];
  std::string text = symbol.name;
  for (std::size_t field = 0; field < symbol.fields.size(); ++field) {
    if (symbol.is_acquaintance(field)) continue;
    text += fmt::format("\n{} = {}", symbol.fields[field], label.fields[field]);
  }
  return text;
}

std::string edges(const Grammar& grammar, const std::string& vertex, const Label& label) {
  std::string dot;
  grammar.each_acquaintance(label, [&](std::size_t field, ActorId actor) {
    dot += fmt::format("  {} -> a{} [label={}];\n", vertex, actor,
                       dot_string(grammar.program().symbols[label.symbol].fields[field]));
  });
  return dot;
}

}  // namespace

std::string Grammar::text(const Label& label) const {
  const detail::Symbol& declared = symbol(label);
  std::string result = declared.name;
  for (std::size_t field = 0; field < declared.fields.size(); ++field) {
    result += fmt::format("{}{}{}", field == 0 ? "(" : ", ",
                          declared.is_acquaintance(field) ? "#" : "", label.fields[field]);
  }
  return declared.fields.empty() ? result : result + ")";
}

std::string to_dot(const Grammar& grammar, const Configuration& configuration) {
  std::string dot = "digraph configuration {\n";
  if (!configuration.emissions.empty()) {
    dot += fmt::format("  label=\"output: {}\";\n", fmt::join(configuration.output(), " "));
  }
  for (const auto& [id, state, is_root] : configuration.actors) {
    dot += fmt::format("  a{} [label={}{}];\n", id,
                       dot_string(fmt::format("#{} {}", id, caption(grammar, state))),
                       is_root ? ", peripheries=2" : "");
    dot += edges(grammar, fmt::format("a{}", id), state);
  }
  for (const auto& [id, destination, label] : configuration.messages) {
    dot += fmt::format("  m{} [label={}, {}];\n", id, dot_string(caption(grammar, label)),
                       dot_message_style);
    dot += fmt::format("  m{} -> a{} [style=bold];\n", id, destination);
    dot += edges(grammar, fmt::format("m{}", id), label);
  }
  return dot + "}\n";
}

}  // namespace orrery::graph
