// Checks a grammar's definition and turns it into a program for the machine.

#include <orrery/graph/grammar.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace orrery::graph {
namespace {

using detail::Instruction;
using detail::Opcode;
using detail::Register;
using detail::Stencil;
using Action = Production::Action;
using Code = std::vector<Instruction>;

enum class Type { integer, condition, actor };

std::string_view name_of(Type type) {
  if (type == Type::integer) return "an integer";
  return type == Type::condition ? "a condition" : "an actor";
}

Type type_of(const detail::Symbol& symbol, std::size_t field) {
  return symbol.is_acquaintance(field) ? Type::actor : Type::integer;
}

struct Value {
  Type type = Type::integer;
  Register held_in = 0;
};

using Scope = std::map<std::string, Value>;
using Symbols = std::map<std::string, std::uint32_t>;

class Compiler {
 public:
  detail::Program compile(const GrammarDefinition& definition) {
    program_.registers.resize(detail::free_registers);
    always_ = allocate(1);
    for (const auto& [name, value, place] : definition.parameters) {
      place_ = place;
      define(parameters_, name, {Type::integer, allocate(value)});
    }
    for (const auto& state : definition.states) declare(states_, state);
    for (const auto& message : definition.messages) declare(messages_, message);
    for (const Production& production : definition.productions) add(production);

    place_ = definition.start.place;
    if (definition.start.guard) refuse("the start production cannot have a guard");
    scope_.clear();
    add_actions(definition.start, program_.start);
    return std::move(program_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw GrammarError(place_, cause); }
  [[noreturn]] void refuse(const Term& term, const std::string& cause) const {
    throw GrammarError(place_of(term), cause);
  }
  const SourcePlace& place_of(const Term& term) const {
    return term.place.line != 0 ? term.place : place_;
  }

  Register allocate(std::int64_t value = 0) {
    program_.registers.push_back(value);
    return static_cast<Register>(program_.registers.size() - 1);
  }

  void define(Scope& scope, const std::string& name, Value value) const {
    if (name != "_" && !scope.emplace(name, value).second) {
      refuse(fmt::format("'{}' already names something here; choose another name", name));
    }
  }

  void declare(Symbols& symbols, const GrammarDefinition::Declaration& declaration) {
    place_ = declaration.place;
    if (!symbols.emplace(declaration.name, program_.symbols.size()).second) {
      refuse(fmt::format("'{}' is declared twice", declaration.name));
    }
    if (declaration.fields.size() > max_fields) {
      refuse(fmt::format("'{}' has {} fields, and the limit is {}; move some to an acquaintance",
                         declaration.name, declaration.fields.size(), max_fields));
    }
    detail::Symbol symbol{.name = declaration.name};
    Scope distinct;
    for (const auto& field : declaration.fields) {
      define(distinct, field.name, {});
      if (field.is_acquaintance) symbol.acquaintances |= 1U << symbol.fields.size();
      symbol.fields.push_back(field.name);
    }
    program_.symbols.push_back(std::move(symbol));
  }

  std::uint32_t find(const Symbols& symbols, const std::string& name) const {
    const auto found = symbols.find(name);
    if (found == symbols.end()) {
      refuse(fmt::format("'{0}' is not declared as {1}; add '{2} {0}'", name,
                         &symbols == &states_ ? "a state" : "a message",
                         &symbols == &states_ ? "actor" : "message"));
    }
    return found->second;
  }

  void check_count(const detail::Symbol& symbol, std::size_t given) const {
    if (given == symbol.fields.size()) return;
    refuse(fmt::format("{}({}) has {} field(s), and is given {}", symbol.name,
                       fmt::join(symbol.fields, ", "), symbol.fields.size(), given));
  }

  void add(const Production& production) {
    place_ = production.place;
    detail::Rule rule{.message = find(messages_, production.message),
                      .verdict = always_,
                      .line = static_cast<std::uint32_t>(place_.line)};
    detail::Symbol& state = program_.symbols[find(states_, production.state)];
    const detail::Symbol& message = program_.symbols[rule.message];
    check_count(message, production.names.size());

    scope_ = {{"self", {Type::actor, detail::self_register}}};
    for (Register field = 0; field < state.fields.size(); ++field) {
      define(scope_, state.fields[field], {type_of(state, field), detail::state_registers + field});
    }
    for (Register field = 0; field < message.fields.size(); ++field) {
      define(scope_, production.names[field],
             {type_of(message, field), detail::message_registers + field});
    }
    if (production.guard) {
      rule.verdict = expect(Type::condition, *production.guard, "a guard", rule.guard);
    }
    add_actions(production, rule);
    state.rules.push_back(std::move(rule));
  }

  void add_actions(const Production& production, detail::Rule& rule) {
    for (const Action& action : production.actions) {
      if (action.kind != Action::Kind::create) continue;
      place_ = action.place;
      rule.creations.push_back({.actor = allocate()});
      define(scope_, action.name, {Type::actor, rule.creations.back().actor});
    }
    auto creation = rule.creations.begin();
    for (const Action& action : production.actions) {
      place_ = action.place;
      switch (action.kind) {
        case Action::Kind::let:
          define(scope_, action.name, evaluate(action.operand.value(), rule.body));
          break;
        case Action::Kind::create:
          *creation = stencil(creation->actor, states_, action, rule.body);
          ++creation;
          break;
        case Action::Kind::send: {
          const Register to =
              expect(Type::actor, action.operand.value(), "a destination", rule.body);
          rule.sends.push_back(stencil(to, messages_, action, rule.body));
          break;
        }
        case Action::Kind::become:
          if (&rule == &program_.start) refuse("the start production has no actor to 'become'");
          if (rule.has_successor) refuse("an actor has one successor; remove a 'become'");
          rule.has_successor = true;
          rule.successor = stencil(detail::self_register, states_, action, rule.body);
          break;
        case Action::Kind::emit:
          rule.emissions.push_back(
              expect(Type::integer, action.operand.value(), "what is emitted", rule.body));
          break;
      }
    }
  }

  Stencil stencil(Register actor, const Symbols& symbols, const Action& action, Code& code) {
    Stencil result{.actor = actor, .symbol = find(symbols, action.symbol)};
    const detail::Symbol& symbol = program_.symbols[result.symbol];
    check_count(symbol, action.arguments.size());
    result.field_count = static_cast<std::uint32_t>(symbol.fields.size());
    for (std::size_t field = 0; field < symbol.fields.size(); ++field) {
      result.fields[field] =
          expect(type_of(symbol, field), action.arguments[field],
                 fmt::format("field '{}' of {}", symbol.fields[field], symbol.name), code);
    }
    return result;
  }

  // Types are what confines a production: nothing turns an integer into an actor.
  Register expect(Type type, const Term& term, std::string_view role, Code& code) {
    const Value value = evaluate(term, code);
    if (value.type != type) {
      refuse(term, fmt::format("{} must be {}, and this is {}{}", role, name_of(type),
                               name_of(value.type),
                               type == Type::actor || value.type == Type::actor
                                   ? "; a field that holds an actor is declared as 'name: actor'"
                                   : ""));
    }
    return value.held_in;
  }

  Value look_up(const Term& term) const {
    if (const auto found = scope_.find(term.name); found != scope_.end()) return found->second;
    if (const auto found = parameters_.find(term.name); found != parameters_.end()) {
      return found->second;
    }
    refuse(term, fmt::format("'{}' is unknown here: a production cannot reach beyond its "
                             "acquaintances, and knows only the parameters, its own fields, the "
                             "message's fields and what it makes; pass it in a message",
                             term.name));
  }

  Value evaluate(const Term& term, Code& code) {
    using enum Term::Kind;
    switch (term.kind) {
      case integer:
        return {Type::integer, allocate(term.value)};
      case name:
        return look_up(term);
      case add:
        return {Type::integer, on_integers(Opcode::add, term, code)};
      case subtract:
        return {Type::integer, on_integers(Opcode::subtract, term, code)};
      case multiply:
        return {Type::integer, on_integers(Opcode::multiply, term, code)};
      case divide:
        return {Type::integer, on_integers(Opcode::divide, term, code)};
      case remainder:
        return {Type::integer, on_integers(Opcode::remainder, term, code)};
      case less:
      case greater:
        return {Type::condition, on_integers(Opcode::less, term, code)};
      case at_most:
      case at_least:
        return {Type::condition, on_integers(Opcode::at_most, term, code)};
      case equal:
        return {Type::condition, compare(Opcode::equal, term, code)};
      case unequal:
        return {Type::condition, compare(Opcode::unequal, term, code)};
      case both:
        return {Type::condition, connect(Opcode::skip_if_false, term, code)};
      case either:
        return {Type::condition, connect(Opcode::skip_if_true, term, code)};
      case opposite:
        break;
    }
    const Register operand = expect(Type::condition, term.operands.at(0), "an operand", code);
    return {Type::condition, append(Opcode::equal, operand, detail::zero_register, term, code)};
  }

  Register on_integers(Opcode opcode, const Term& term, Code& code) {
    Register left = expect(Type::integer, term.operands.at(0), "an operand", code);
    Register right = expect(Type::integer, term.operands.at(1), "an operand", code);
    if (term.kind == Term::Kind::greater || term.kind == Term::Kind::at_least) {
      std::swap(left, right);
    }
    return append(opcode, left, right, term, code);
  }

  Register compare(Opcode opcode, const Term& term, Code& code) {
    const Value left = evaluate(term.operands.at(0), code);
    const Register right = expect(left.type, term.operands.at(1), "the other side", code);
    return append(opcode, left.held_in, right, term, code);
  }

  Register connect(Opcode skip, const Term& term, Code& code) {
    const Register left = expect(Type::condition, term.operands.at(0), "an operand", code);
    const std::size_t first = code.size();
    const Register result = append(skip, left, 0, term, code);
    const Register right = expect(Type::condition, term.operands.at(1), "an operand", code);
    code.push_back({.opcode = skip, .target = result, .left = right});
    code[first].right = static_cast<Register>(code.size() - first - 1);
    return result;
  }

  Register append(Opcode opcode, Register left, Register right, const Term& term, Code& code) {
    code.push_back(
        {opcode, allocate(), left, right, static_cast<std::uint32_t>(program_.places.size())});
    program_.places.push_back(place_of(term).text());
    return code.back().target;
  }

  detail::Program program_;
  Symbols states_;
  Symbols messages_;
  Scope parameters_;
  Scope scope_;
  SourcePlace place_;
  Register always_ = 0;
};

}  // namespace

Grammar::Grammar(const GrammarDefinition& definition)
    : program_(std::make_shared<detail::Program>(Compiler().compile(definition))) {}

}  // namespace orrery::graph
