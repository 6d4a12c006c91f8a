#include <orrery/graph/grammar_definition.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace orrery::graph {
namespace {

using Action = Production::Action;

}  // namespace

std::string SourcePlace::text() const {
  return column == 0 ? fmt::format("{}:{}", file, line)
                     : fmt::format("{}:{}:{}", file, line, column);
}

GrammarError::GrammarError(const SourcePlace& place, const std::string& cause)
    : std::invalid_argument(place.line == 0 ? cause : place.text() + ": " + cause) {}

Term::Term(Kind operation, Term operand) : kind(operation) {
  operands.push_back(std::move(operand));
}

Term::Term(Kind operation, Term left, Term right) : Term(operation, std::move(left)) {
  operands.push_back(std::move(right));
}

Production& Production::when(Term condition) {
  guard = guard ? *guard && condition : std::move(condition);
  return *this;
}

Production& Production::let(std::string name, Term value, SourcePlace at) {
  actions.push_back({.kind = Action::Kind::let,
                     .name = std::move(name),
                     .operand = std::move(value),
                     .place = std::move(at)});
  return *this;
}

Production& Production::create(std::string name, std::string new_state, std::vector<Term> arguments,
                               SourcePlace at) {
  actions.push_back({.kind = Action::Kind::create,
                     .name = std::move(name),
                     .symbol = std::move(new_state),
                     .arguments = std::move(arguments),
                     .place = std::move(at)});
  return *this;
}

Production& Production::send(Term destination, std::string new_message, std::vector<Term> arguments,
                             SourcePlace at) {
  actions.push_back({.kind = Action::Kind::send,
                     .operand = std::move(destination),
                     .symbol = std::move(new_message),
                     .arguments = std::move(arguments),
                     .place = std::move(at)});
  return *this;
}

Production& Production::become(std::string new_state, std::vector<Term> arguments, SourcePlace at) {
  actions.push_back({.kind = Action::Kind::become,
                     .symbol = std::move(new_state),
                     .arguments = std::move(arguments),
                     .place = std::move(at)});
  return *this;
}

Production& Production::emit(Term value, SourcePlace at) {
  actions.push_back(
      {.kind = Action::Kind::emit, .operand = std::move(value), .place = std::move(at)});
  return *this;
}

Term GrammarDefinition::parameter(std::string name, std::int64_t value, SourcePlace at) {
  parameters.push_back({std::move(name), value, std::move(at)});
  return parameters.back().name;
}

void GrammarDefinition::set(std::string_view name, std::int64_t value) {
  std::vector<std::string_view> known;
  for (Parameter& candidate : parameters) {
    if (candidate.name == name) {
      candidate.value = value;
      return;
    }
    known.emplace_back(candidate.name);
  }
  throw GrammarError(fmt::format("the grammar has no parameter '{}'; it has {}{}", name,
                                 known.empty() ? "none" : "", fmt::join(known, ", ")));
}

void GrammarDefinition::actor(std::string state, std::vector<Field> fields, SourcePlace at) {
  states.push_back({std::move(state), std::move(fields), std::move(at)});
}

void GrammarDefinition::message(std::string name, std::vector<Field> fields, SourcePlace at) {
  messages.push_back({std::move(name), std::move(fields), std::move(at)});
}

Production& GrammarDefinition::on(std::string state, std::string message_name,
                                  std::vector<std::string> names, SourcePlace at) {
  productions.push_back({.state = std::move(state),
                         .message = std::move(message_name),
                         .names = std::move(names),
                         .place = std::move(at)});
  return productions.back();
}

}  // namespace orrery::graph
