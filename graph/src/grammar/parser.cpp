// From a grammar's text to its definition.

#include <orrery/graph/grammar_definition.hpp>
#include <orrery/io/input_file.hpp>

#include <tao/pegtl/contrib/parse_tree.hpp>

#include <charconv>
#include <map>

#include "grammar/syntax.hpp"

namespace orrery::graph::syntax {
namespace {

using Tree = parse_tree::node;

template <class Rule, class... Rules>
constexpr bool is_one_of = (std::same_as<Rule, Rules> || ...);

template <class Rule>
constexpr bool is_statement = is_one_of<Rule, Let, New, Send, Become, Emit, Guard>;

template <class Rule>
struct Kept : parse_tree::selector<
                  Rule,
                  parse_tree::store_content::on<Word, Self, Digits, Filled, Let, New, Send, Become,
                                                Emit, Block, Pattern, Guard, On, HoldsActor, Field,
                                                Heading, Parameter, Message, Actor, Start>,
                  parse_tree::fold_one::on<Signed, Product, Sum, Comparison, Negation, Conjunction,
                                           Formula>> {};
template <class Rule>
struct Kept<Operator<Rule>> : parse_tree::store_content {};

SourcePlace place_at(const position& at) { return {at.source, at.line, at.column}; }
SourcePlace place_of(const Tree& tree) { return place_at(tree.begin()); }

template <class Rule>
struct Control : normal<Rule> {
  // Formulas are walked by recursion, so their size has to be bounded.
  static void start(const auto& input, std::size_t& operands) {
    if constexpr (is_statement<Rule>) operands = 0;
    if constexpr (is_one_of<Rule, Signed, Negation>) {
      if (++operands > 400) {
        throw GrammarError(place_at(input.position()),
                           "this formula is too long, at about 400 operands or 200 nested "
                           "parentheses; split it up with 'let'");
      }
    }
  }

  [[noreturn]] static void raise(const auto& input, auto&&... /*states*/) {
    const bool is_foreign = !input.empty() && input.peek_uint8() > '~';
    throw GrammarError(
        place_at(input.position()),
        is_foreign ? "outside comments, a grammar is plain ASCII text" : complaint<Rule>);
  }
};

std::int64_t integer_of(const Tree& digits) {
  const std::string_view text = digits.string_view();
  std::int64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
    throw GrammarError(place_of(digits),
                       "this integer does not fit in 64 bits: the largest is 9223372036854775807");
  }
  return value;
}

Term placed(Term term, const Tree& tree) {
  term.place = place_of(tree);
  return term;
}

// A formula's children are one operator and its operand, or operands with operators in between.
Term term_of(const Tree& tree) {
  using Kind = Term::Kind;
  static const std::map<std::string_view, Kind> kinds = {
      {"+", Kind::add},       {"-", Kind::subtract}, {"*", Kind::multiply},  {"/", Kind::divide},
      {"%", Kind::remainder}, {"==", Kind::equal},   {"!=", Kind::unequal},  {"<", Kind::less},
      {"<=", Kind::at_most},  {">", Kind::greater},  {">=", Kind::at_least}, {"and", Kind::both},
      {"or", Kind::either}};
  const auto& parts = tree.children;
  if (tree.is_type<Digits>()) return placed(integer_of(tree), tree);
  if (parts.empty()) return placed(tree.string(), tree);
  if (tree.is_type<Signed>()) return placed({Kind::subtract, 0, term_of(*parts[1])}, tree);
  if (tree.is_type<Negation>()) return placed({Kind::opposite, term_of(*parts[1])}, tree);
  Term term = term_of(*parts[0]);
  for (std::size_t at = 1; at < parts.size(); at += 2) {
    const Kind kind = kinds.at(parts[at]->string_view());
    term = placed({kind, std::move(term), term_of(*parts[at + 1])}, *parts[at]);
  }
  return term;
}

std::string name_in(const Tree& tree) { return tree.children[0]->string(); }

// What is between the parentheses that follow a name.
template <class Item>
std::vector<Item> items_in(const Tree& tree, Item (*read)(const Tree&)) {
  std::vector<Item> items;
  for (std::size_t at = 1; at < tree.children.size(); ++at) {
    items.push_back(read(*tree.children[at]));
  }
  return items;
}

GrammarDefinition::Field field_of(const Tree& field) {
  return {name_in(field), field.children.size() > 1};
}

std::string word_of(const Tree& word) { return word.string(); }

void add_actions(const Tree& block, Production& production) {
  for (const auto& action : block.children) {
    const Tree& first = *action->children.front();
    const Tree& last = *action->children.back();
    if (action->is_type<Let>()) {
      production.let(first.string(), term_of(last), place_of(first));
    } else if (action->is_type<New>()) {
      production.create(first.string(), name_in(last), items_in(last, term_of), place_of(last));
    } else if (action->is_type<Send>()) {
      production.send(term_of(last), name_in(first), items_in(first, term_of), place_of(first));
    } else if (action->is_type<Become>()) {
      production.become(name_in(first), items_in(first, term_of), place_of(first));
    } else {
      production.emit(term_of(first), place_of(*action));
    }
  }
}

void add_actor(const Tree& actor, GrammarDefinition& definition) {
  const Tree& heading = *actor.children.front();
  definition.actor(name_in(heading), items_in(heading, field_of), place_of(heading));
  for (const auto& on : actor.children) {
    if (!on->is_type<On>()) continue;
    const Tree& pattern = *on->children.front();
    Production& production = definition.on(name_in(heading), name_in(pattern),
                                           items_in(pattern, word_of), place_of(pattern));
    if (on->children[1]->is_type<Guard>()) production.when(term_of(*on->children[1]->children[0]));
    add_actions(*on->children.back(), production);
  }
}

/// Parsing takes up to 300 bytes of memory for each of text.
constexpr std::size_t longest_text = std::size_t{4} << 20U;

/// PEGTL counts lines by their line feeds, and a carriage return alone ends one too.
std::string with_line_feeds(std::string text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] != '\n') text[at] = '\n';
  }
  return text;
}

GrammarDefinition parse_text(std::string_view text, const std::string& origin) {
  if (text.size() > longest_text)
    throw GrammarError(origin + ": a grammar has at most 4 MiB of text");
  const std::string lines = with_line_feeds(std::string(text));
  memory_input input(lines, origin);
  std::size_t operands = 0;
  const auto file = parse_tree::parse<File, Kept, nothing, Control>(input, operands);

  GrammarDefinition definition;
  for (const auto& item : file->children) {
    const Tree& first = *item->children.front();
    if (item->is_type<Parameter>()) {
      definition.parameter(first.string(), integer_of(*item->children[1]), place_of(first));
    } else if (item->is_type<Message>()) {
      definition.message(name_in(first), items_in(first, field_of), place_of(first));
    } else if (item->is_type<Actor>()) {
      add_actor(*item, definition);
    } else if (definition.start.place.line != 0) {
      throw GrammarError(place_of(*item), "a grammar has one 'start', and this is the second");
    } else {
      definition.start.place = place_of(*item);
      add_actions(first, definition.start);
    }
  }
  if (definition.start.place.line == 0) {
    throw GrammarError(place_at(input.position()),
                       "expected 'start { ... }', to create the first actors and messages");
  }
  return definition;
}

}  // namespace
}  // namespace orrery::graph::syntax

namespace orrery::graph {

GrammarDefinition parse_grammar(std::string_view text, const std::string& origin) {
  return syntax::parse_text(text, origin);
}

GrammarDefinition read_grammar(const std::filesystem::path& file) try {
  return parse_grammar(io::InputFile(file).read_up_to(syntax::longest_text + 1), file.string());
} catch (const io::InputError& error) {
  throw GrammarError(std::string("cannot read ") + error.what());
}

}  // namespace orrery::graph
