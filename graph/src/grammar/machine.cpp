#include <orrery/graph/detail/grammar_machine.hpp>
#include <orrery/graph/grammar.hpp>

#include <fmt/format.h>

#include <limits>

namespace orrery::graph::detail {

using Integers = std::numeric_limits<std::int64_t>;

void Machine::execute(const std::vector<Instruction>& code) {
  std::int64_t* const registers = registers_.data();
  const Instruction* const end = code.data() + code.size();
  for (const Instruction* at = code.data(); at != end; ++at) {
    const std::int64_t left = registers[at->left];
    std::int64_t& target = registers[at->target];
    const auto right = [&] { return registers[at->right]; };
    switch (at->opcode) {
      case Opcode::add:
        if (__builtin_add_overflow(left, right(), &target)) fail(*at);
        break;
      case Opcode::subtract:
        if (__builtin_sub_overflow(left, right(), &target)) fail(*at);
        break;
      case Opcode::multiply:
        if (__builtin_mul_overflow(left, right(), &target)) fail(*at);
        break;
      case Opcode::divide:
        if (right() == 0 || (right() == -1 && left == Integers::min())) fail(*at);
        target = left / right();
        break;
      case Opcode::remainder:
        if (right() == 0) fail(*at);
        target = right() == -1 ? 0 : left % right();
        break;
      case Opcode::equal:
        target = left == right();
        break;
      case Opcode::unequal:
        target = left != right();
        break;
      case Opcode::less:
        target = left < right();
        break;
      case Opcode::at_most:
        target = left <= right();
        break;
      case Opcode::skip_if_false:
        target = left;
        if (left == 0) at += at->right;
        break;
      case Opcode::skip_if_true:
        target = left;
        if (left != 0) at += at->right;
        break;
    }
  }
}

void Machine::fail(const Instruction& instruction) const {
  const std::int64_t right = registers_[instruction.right];
  const char sign = "+-*/%"[static_cast<int>(instruction.opcode)];
  const std::string sum = fmt::format("{} {} {}", registers_[instruction.left], sign, right);
  const std::string& place = program_->places[instruction.place];
  if (right == 0) throw RewriteError(fmt::format("{}: division by zero in {}", place, sum));
  throw RewriteError(fmt::format("{}: integer overflow in {}: integers have 64 bits, from {} to {}",
                                 place, sum, Integers::min(), Integers::max()));
}

}  // namespace orrery::graph::detail
