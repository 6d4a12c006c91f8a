// From a grammar's text to its definition, by recursive descent.

#include <orrery/graph/grammar_definition.hpp>
#include <orrery/io/input_file.hpp>

#include <initializer_list>
#include <type_traits>

#include "grammar/scanner.hpp"

namespace orrery::graph {
namespace {

/// A definition takes over a hundred bytes of memory for each of text.
constexpr std::size_t longest_grammar_text = std::size_t{4} << 20U;

class GrammarParser {
 public:
  GrammarParser(std::string_view text, const std::string& origin) : in_(text, origin) {}

  GrammarDefinition file() && {
    while (!in_.at_end()) {
      declaration();
      skip_semicolons();
    }
    if (definition_.start.place.line == 0) {
      in_.refuse("expected 'start { ... }', to create the first actors and messages");
    }
    return std::move(definition_);
  }

 private:
  using Kind = Term::Kind;
  using Operators = std::initializer_list<std::pair<std::string_view, Kind>>;

  /// A name, and what is between the parentheses that may follow it.
  template <class Item>
  struct Headed {
    SourcePlace place;
    std::string name;
    std::vector<Item> items;
  };

  void declaration() {
    const SourcePlace place = in_.place();
    if (in_.take_keyword("param")) {
      parameter();
    } else if (in_.take_keyword("message")) {
      auto [at, name, fields] = heading();
      definition_.message(std::move(name), std::move(fields), std::move(at));
    } else if (in_.take_keyword("actor")) {
      actor();
    } else if (!in_.take_keyword("start")) {
      in_.refuse("expected 'param', 'message', 'actor' or 'start'");
    } else if (definition_.start.place.line != 0) {
      throw GrammarError(place, "a grammar has one 'start', and this is the second");
    } else {
      definition_.start.place = place;
      block(definition_.start);
    }
  }

  void parameter() {
    const SourcePlace place = in_.place();
    std::string name = defined_name();
    const std::optional<std::int64_t> value = in_.take_integer();
    if (!value) in_.refuse("expected an integer");
    definition_.parameter(std::move(name), *value, place);
  }

  void actor() {
    auto [at, state, fields] = heading();
    definition_.actor(state, std::move(fields), std::move(at));
    if (!in_.take_sign("{")) return;
    while (in_.take_keyword("on")) {
      auto [place, message, names] =
          headed("expected the name of a message", [this] { return required_name(); });
      Production& production = definition_.on(state, std::move(message), std::move(names), place);
      operands_ = 0;
      if (in_.take_keyword("when")) production.when(formula());
      block(production);
    }
    require("}", "expected 'on' or '}'");
  }

  Headed<GrammarDefinition::Field> heading() {
    return headed("expected a name that is not a keyword", [this] {
      std::string name = required_name("expected a field's name that is not a keyword");
      const bool holds_actor = in_.take_sign(":");
      if (holds_actor && !in_.take_keyword("actor")) {
        in_.refuse("expected 'actor'; a field without a type is an integer");
      }
      return GrammarDefinition::Field(std::move(name), holds_actor);
    });
  }

  void block(Production& production) {
    require("{", "expected '{'");
    while (!in_.take_sign("}")) {
      action(production);
      skip_semicolons();
    }
  }

  void action(Production& production) {
    operands_ = 0;
    const SourcePlace start = in_.place();
    if (in_.take_keyword("let")) {
      const SourcePlace place = in_.place();
      std::string name = defined_name();
      production.let(std::move(name), formula(), place);
    } else if (in_.take_keyword("new")) {
      std::string name = defined_name();
      auto [place, state, arguments] = filled();
      production.create(std::move(name), std::move(state), std::move(arguments), place);
    } else if (in_.take_keyword("send")) {
      auto [place, message, arguments] = filled();
      if (!in_.take_keyword("to")) in_.refuse("expected 'to' and a destination");
      production.send(formula(), std::move(message), std::move(arguments), place);
    } else if (in_.take_keyword("become")) {
      auto [place, state, arguments] = filled();
      production.become(std::move(state), std::move(arguments), place);
    } else if (in_.take_keyword("emit")) {
      production.emit(formula(), start);
    } else {
      in_.refuse("expected 'send', 'new', 'become', 'emit', 'let' or '}'");
    }
  }

  Headed<Term> filled() {
    return headed("expected the name of a state or a message", [this] { return formula(); });
  }

  // Formulas, from the loosest operator to the tightest.

  Term formula() { return chain({{"or", Kind::either}}, &GrammarParser::conjunction); }
  Term conjunction() { return chain({{"and", Kind::both}}, &GrammarParser::negation); }

  Term negation() {
    count_operand();
    const SourcePlace place = in_.place();
    return in_.take_keyword("not") ? placed({Kind::opposite, negation()}, place) : comparison();
  }

  Term comparison() {
    Term term = sum();
    extend(term,
           {{"==", Kind::equal},
            {"!=", Kind::unequal},
            {"<=", Kind::at_most},
            {">=", Kind::at_least},
            {"<", Kind::less},
            {">", Kind::greater}},
           &GrammarParser::sum);
    if (in_.at_one_of("=&|!")) {
      in_.refuse("conditions are written with ==, !=, 'and', 'or' and 'not'");
    }
    return term;
  }

  Term sum() { return chain({{"+", Kind::add}, {"-", Kind::subtract}}, &GrammarParser::product); }

  Term product() {
    return chain({{"*", Kind::multiply}, {"/", Kind::divide}, {"%", Kind::remainder}},
                 &GrammarParser::factor);
  }

  Term factor() {
    count_operand();
    const SourcePlace place = in_.place();
    if (const auto integer = in_.take_integer()) return placed(*integer, place);
    if (in_.take_sign("-")) return placed({Kind::subtract, 0, factor()}, place);
    Term term = primary();
    if (in_.at_one_of(".")) {
      in_.refuse(
          "a production cannot reach beyond its acquaintances, into another actor's fields; send "
          "that actor a message");
    }
    return term;
  }

  Term primary() {
    const SourcePlace place = in_.place();
    if (in_.take_keyword("self")) return placed("self", place);
    if (!in_.take_sign("(")) {
      return placed(required_name("expected a value: a name, an integer or '('"), place);
    }
    Term term = formula();
    require(")", "expected ')'");
    return term;
  }

  Term chain(Operators operators, Term (GrammarParser::*operand)()) {
    Term term = (this->*operand)();
    while (extend(term, operators, operand)) {
    }
    return term;
  }

  /// Makes `term` the left operand of the next token, if that is one of `operators`.
  bool extend(Term& term, Operators operators, Term (GrammarParser::*operand)()) {
    const SourcePlace place = in_.place();
    for (const auto& [text, kind] : operators) {
      const bool is_word = kind == Kind::both || kind == Kind::either;
      if (is_word ? in_.take_keyword(text) : in_.take_sign(text)) {
        term = placed({kind, std::move(term), (this->*operand)()}, place);
        return true;
      }
    }
    return false;
  }

  /// Formulas are walked by recursion, so their size has to be bounded.
  void count_operand() {
    if (++operands_ <= 400) return;
    throw GrammarError(in_.place(),
                       "this formula is too long, at about 400 operands or 200 nested "
                       "parentheses; split it up with 'let'");
  }

  static Term placed(Term term, const SourcePlace& place) {
    term.place = place;
    return term;
  }

  template <std::invocable Read>
  Headed<std::invoke_result_t<Read>> headed(std::string_view complaint, Read item) {
    Headed<std::invoke_result_t<Read>> result{in_.place(), required_name(complaint), {}};
    if (!in_.take_sign("(") || in_.take_sign(")")) return result;
    do result.items.push_back(item());
    while (in_.take_sign(","));
    require(")", "expected ',' or ')'");
    return result;
  }

  std::string required_name(std::string_view complaint = "expected a name that is not a keyword") {
    std::optional<std::string> name = in_.take_name();
    if (!name) in_.refuse(complaint);
    return std::move(*name);
  }

  /// A name and the equals sign after it.
  std::string defined_name() {
    std::string name = required_name();
    require("=", "expected '='");
    return name;
  }

  void require(std::string_view sign, std::string_view complaint) {
    if (!in_.take_sign(sign)) in_.refuse(complaint);
  }

  void skip_semicolons() {
    while (in_.take_sign(";")) {
    }
  }

  Scanner in_;
  GrammarDefinition definition_;
  std::size_t operands_ = 0;  ///< In the current action or guard.
};

}  // namespace

GrammarDefinition parse_grammar(std::string_view text, const std::string& origin) {
  if (text.size() > longest_grammar_text) {
    throw GrammarError(origin + ": a grammar has at most 4 MiB of text");
  }
  return GrammarParser(text, origin).file();
}

GrammarDefinition read_grammar(const std::filesystem::path& file) try {
  return parse_grammar(io::InputFile(file).read_up_to(longest_grammar_text + 1), file.string());
} catch (const io::InputError& error) {
  throw GrammarError(std::string("cannot read ") + error.what());
}

}  // namespace orrery::graph
