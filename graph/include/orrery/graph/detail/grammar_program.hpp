#pragma once

#include <orrery/graph/configuration.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

// A checked grammar, as code for a register machine. It is plain data, so that it can travel.
namespace orrery::graph::detail {

using Register = std::uint32_t;

// The first registers have fixed jobs. Each constant and each result has one of the rest to itself.
inline constexpr Register zero_register = 0;
inline constexpr Register self_register = 1;
inline constexpr Register state_registers = 2;
inline constexpr Register message_registers = state_registers + max_fields;
inline constexpr Register free_registers = message_registers + max_fields;

enum class Opcode : std::uint32_t {
  add,
  subtract,
  multiply,
  divide,
  remainder,
  equal,
  unequal,
  less,
  at_most,
  // These two copy `left` and then, on that value, pass over the next `right` instructions.
  skip_if_false,
  skip_if_true
};

struct Instruction {
  Opcode opcode = Opcode::add;
  Register target = 0;
  Register left = 0;
  Register right = 0;
  std::uint32_t place = 0;  ///< In `Program::places`.
};

/// A label to be filled in from registers, and the actor that it is for.
struct Stencil {
  Register actor = 0;
  std::uint32_t symbol = 0;
  std::uint32_t field_count = 0;
  std::array<Register, max_fields> fields{};
};

struct Rule {
  std::uint32_t message = 0;
  std::vector<Instruction> guard;
  Register verdict = 0;
  std::vector<Instruction> body;
  std::vector<Stencil> creations;
  std::vector<Stencil> sends;
  std::vector<Register> emissions;
  bool has_successor = false;
  Stencil successor;
  std::uint32_t line = 0;
};

struct Symbol {
  std::string name;
  std::vector<std::string> fields;
  std::uint32_t acquaintances = 0;  ///< A bit for each field.
  std::vector<Rule> rules;          ///< For a state, in the order in which they are tried.

  bool is_acquaintance(std::size_t field) const { return (acquaintances >> field & 1) != 0; }
};

struct Program {
  std::vector<Symbol> symbols;
  Rule start;
  std::vector<std::int64_t> registers;  ///< Their first values.
  std::vector<std::string> places;
};

}  // namespace orrery::graph::detail
