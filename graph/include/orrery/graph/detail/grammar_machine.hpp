#pragma once

#include <orrery/graph/detail/grammar_program.hpp>

#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

namespace orrery::graph::detail {

/// A label whose fields are still in the machine's registers, to be copied straight to where they
/// are wanted. Those beyond its last are zeros.
struct Draft {
  void copy_to(std::span<std::int64_t> fields) const {
    for (std::size_t field = 0; field < fields.size(); ++field) {
      fields[field] = registers[stencil.fields[field]];
    }
  }
  Label label() const {
    Label result{stencil.symbol};
    copy_to(result.fields);
    return result;
  }

  const Stencil& stencil;
  const std::int64_t* registers;
};

/// Where a production's right-hand side goes: into a configuration, or out to real actors.
template <class T>
concept Embedding = requires(T embedding, ActorId actor, Draft draft, std::int64_t value) {
  { embedding.new_actor() } -> std::same_as<ActorId>;
  embedding.create(actor, draft);
  embedding.send(actor, draft);
  embedding.become(draft);
  embedding.emit(value);
};

/// Evaluates productions. It sees one handle at a time, and so can reach nothing beyond it.
class Machine {
 public:
  explicit Machine(const Program& program) : program_(&program), registers_(program.registers) {}

  /// The fields of the next handle. Those that its labels do not have need not be set.
  std::span<std::int64_t, max_fields> state_fields() { return fields_from(state_registers); }
  std::span<std::int64_t, max_fields> message_fields() { return fields_from(message_registers); }

  /// The first rule that takes the handle, or null.
  const Rule* match(ActorId self, std::uint32_t state, std::uint32_t message) {
    registers_[self_register] = self;
    for (const Rule& rule : program_->symbols[state].rules) {
      if (rule.message != message) continue;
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
  std::span<std::int64_t, max_fields> fields_from(Register first) {
    return std::span(registers_).subspan(first).first<max_fields>();
  }
  Draft fill(const Stencil& stencil) const { return {stencil, registers_.data()}; }

  void execute(const std::vector<Instruction>& code);
  [[noreturn]] void fail(const Instruction& instruction) const;

  const Program* program_;
  std::vector<std::int64_t> registers_;
};

}  // namespace orrery::graph::detail
