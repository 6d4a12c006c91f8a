#pragma once

#include <orrery/graph/detail/grammar_program.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <vector>

namespace orrery::graph::detail {

/// Where a production's right-hand side goes: into a configuration, or out to real actors.
template <class T>
concept Embedding = requires(T embedding, ActorId actor, Label label, std::int64_t value) {
  { embedding.new_actor() } -> std::same_as<ActorId>;
  embedding.create(actor, label);
  embedding.send(actor, label);
  embedding.become(label);
  embedding.emit(value);
};

/// Evaluates productions. It sees one handle at a time, and so can reach nothing beyond it.
class Machine {
 public:
  explicit Machine(const Program& program) : program_(&program), registers_(program.registers) {}

  /// The first rule that takes the handle, or null.
  const Rule* match(ActorId self, const Label& state, const Label& message) {
    registers_[self_register] = self;
    std::ranges::copy(state.fields, &registers_[state_registers]);
    std::ranges::copy(message.fields, &registers_[message_registers]);
    for (const Rule& rule : program_->symbols[state.symbol].rules) {
      if (rule.message != message.symbol) continue;
      if (!rule.guard.empty()) execute(rule.guard);
      if (registers_[rule.verdict] != 0) return &rule;
    }
    return nullptr;
  }

  /// Applies the start rule, or the one just matched. Faults come before anything is embedded.
  void apply(const Rule& rule, Embedding auto& embedding) {
    for (const Stencil& creation : rule.creations) {
      registers_[creation.actor] = embedding.new_actor();
    }
    if (!rule.body.empty()) execute(rule.body);
    for (const Stencil& creation : rule.creations) {
      embedding.create(registers_[creation.actor], fill(creation));
    }
    for (const Stencil& send : rule.sends) embedding.send(registers_[send.actor], fill(send));
    for (const Register value : rule.emissions) embedding.emit(registers_[value]);
    if (rule.has_successor) embedding.become(fill(rule.successor));
  }

 private:
  Label fill(const Stencil& stencil) const {
    Label label{stencil.symbol};
    for (std::size_t field = 0; field < max_fields; ++field) {
      label.fields[field] = registers_[stencil.fields[field]];
    }
    return label;
  }

  void execute(const std::vector<Instruction>& code);
  [[noreturn]] void fail(const Instruction& instruction) const;

  const Program* program_;
  std::vector<std::int64_t> registers_;
};

}  // namespace orrery::graph::detail
