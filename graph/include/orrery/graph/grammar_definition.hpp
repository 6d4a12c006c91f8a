#pragma once

#include <concepts>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace orrery::graph {

/// Where something was written: in a grammar's text, or in the C++ that defines it.
struct SourcePlace {
  /// The caller's place; as a default argument, that of the call.
  static SourcePlace here(const char* path = __builtin_FILE(), std::size_t row = __builtin_LINE()) {
    return {path, row};
  }

  /// As `file:line:column`, or `file:line`.
  std::string text() const;

  std::string file;
  std::size_t line = 0;  ///< From 1, like the column; 0 where it is unknown.
  std::size_t column = 0;
};

/// A grammar is refused. `what()` begins with the place, where the fault has one.
class GrammarError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
  GrammarError(const SourcePlace& place, const std::string& cause);
};

/// A formula over what a production knows. Its value is an integer, a condition or an actor.
struct Term {
  enum class Kind : std::uint8_t {
    integer,
    name,
    add,
    subtract,
    multiply,
    divide,
    remainder,
    equal,
    unequal,
    less,
    at_most,
    greater,
    at_least,
    both,
    either,
    opposite
  };

  Term(std::signed_integral auto integer) : value(integer) {}
  /// A parameter, a field, a name that the production gives, or `self`.
  template <std::convertible_to<std::string_view> Text>
  Term(Text text) : kind(Kind::name), name(std::move(text)) {}
  Term(Kind operation, Term operand);
  Term(Kind operation, Term left, Term right);

  friend Term operator+(const Term& a, const Term& b) { return {Kind::add, a, b}; }
  friend Term operator-(const Term& a, const Term& b) { return {Kind::subtract, a, b}; }
  friend Term operator*(const Term& a, const Term& b) { return {Kind::multiply, a, b}; }
  friend Term operator/(const Term& a, const Term& b) { return {Kind::divide, a, b}; }
  friend Term operator%(const Term& a, const Term& b) { return {Kind::remainder, a, b}; }
  friend Term operator==(const Term& a, const Term& b) { return {Kind::equal, a, b}; }
  friend Term operator!=(const Term& a, const Term& b) { return {Kind::unequal, a, b}; }
  friend Term operator<(const Term& a, const Term& b) { return {Kind::less, a, b}; }
  friend Term operator<=(const Term& a, const Term& b) { return {Kind::at_most, a, b}; }
  friend Term operator>(const Term& a, const Term& b) { return {Kind::greater, a, b}; }
  friend Term operator>=(const Term& a, const Term& b) { return {Kind::at_least, a, b}; }
  friend Term operator&&(const Term& a, const Term& b) { return {Kind::both, a, b}; }
  friend Term operator||(const Term& a, const Term& b) { return {Kind::either, a, b}; }
  friend Term operator!(const Term& a) { return {Kind::opposite, a}; }
  friend Term operator-(const Term& a) { return {Kind::subtract, 0, a}; }

  Kind kind = Kind::integer;
  std::int64_t value = 0;
  std::string name;
  std::vector<Term> operands;
  SourcePlace place;
};

/// What an actor does with a message: the right-hand side of a rewrite, and a guard on the left.
/// The actors that it creates may name each other, whatever their order.
struct Production {
  struct Action {
    enum class Kind : std::uint8_t { let, create, send, become, emit };

    Kind kind = Kind::let;
    std::string name;             ///< What `let` and `create` define.
    std::optional<Term> operand;  ///< The value of `let` and `emit`, or the destination of `send`.
    std::string symbol;           ///< The state or the message, which `arguments` fill in.
    std::vector<Term> arguments;
    SourcePlace place;
  };

  /// Lets the production apply only if `condition` holds. Until one applies, a message waits.
  Production& when(Term condition);
  Production& let(std::string name, Term value, SourcePlace at = SourcePlace::here());
  Production& create(std::string name, std::string new_state, std::vector<Term> arguments = {},
                     SourcePlace at = SourcePlace::here());
  Production& send(Term destination, std::string new_message, std::vector<Term> arguments = {},
                   SourcePlace at = SourcePlace::here());
  /// Gives the actor a successor. Without one it stays as it is.
  Production& become(std::string new_state, std::vector<Term> arguments = {},
                     SourcePlace at = SourcePlace::here());
  /// Adds an integer to the output.
  Production& emit(Term value, SourcePlace at = SourcePlace::here());

  std::string state;
  std::string message;
  std::vector<std::string> names;  ///< For the message's fields; `_` leaves one unnamed.
  std::optional<Term> guard;
  std::vector<Action> actions;
  SourcePlace place;
};

/// An actor grammar as it was written, in C++ or as text. `Grammar` checks it and makes it ready.
struct GrammarDefinition {
  /// A field of a state or a message: an integer, or an edge to an actor.
  struct Field {
    Field(const char* field_name) : name(field_name) {}
    Field(std::string field_name, bool holds_actor)
        : name(std::move(field_name)), is_acquaintance(holds_actor) {}

    std::string name;
    bool is_acquaintance = false;
  };
  struct Declaration {
    std::string name;
    std::vector<Field> fields;
    SourcePlace place;
  };
  struct Parameter {
    std::string name;
    std::int64_t value = 0;
    SourcePlace place;
  };

  /// Declares a constant, which `set` can change, and returns it.
  Term parameter(std::string name, std::int64_t value, SourcePlace at = SourcePlace::here());
  /// Throws `GrammarError` if there is no such parameter.
  void set(std::string_view name, std::int64_t value);
  void actor(std::string state, std::vector<Field> fields = {},
             SourcePlace at = SourcePlace::here());
  void message(std::string name, std::vector<Field> fields = {},
               SourcePlace at = SourcePlace::here());
  /// Adds a production. Of those that could take a message, the first one applies.
  Production& on(std::string state, std::string message_name, std::vector<std::string> names = {},
                 SourcePlace at = SourcePlace::here());

  std::vector<Parameter> parameters;
  std::vector<Declaration> states;
  std::vector<Declaration> messages;
  std::deque<Production> productions;
  Production start;  ///< Makes the first configuration, out of nothing.
};

/// A field that is an edge to an actor.
inline GrammarDefinition::Field acquaintance(std::string name) { return {std::move(name), true}; }

/// Reads the text language. Errors name `origin`, the line and the column.
GrammarDefinition parse_grammar(std::string_view text, const std::string& origin = "grammar");
GrammarDefinition read_grammar(const std::filesystem::path& file);

}  // namespace orrery::graph
