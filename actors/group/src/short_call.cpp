#include "short_call.hpp"

#include <orrery/net/detail/copy.hpp>

#include <algorithm>
#include <cstring>

namespace orrery::detail {
namespace {

constexpr std::size_t most_short_calls = 8;
constexpr std::size_t most_short_actions = 128;

/// Most short blocks are one number, which is not worth a call.
std::byte* copy_short(const std::byte* from, std::size_t size, std::byte* to) {
  if (size != sizeof(std::uint64_t)) return net::detail::copy_shared({from, size}, to);
  std::memcpy(to, from, sizeof(std::uint64_t));
  return to + size;
}

std::size_t slots_moved_by(const Action& action, Runs runs) {
  const bool is_message = action.kind == Action::Kind::send ||
                          (action.kind == Action::Kind::receive && action.operand == 0);
  std::size_t slots = 0;
  for (const Run& run : is_message || runs.empty() ? runs : runs.first(1)) slots += run.count;
  return slots;
}

}  // namespace

ShortCall::Form::Form(Verb its_verb, const Intent& intent, const PlainBlocks& blocks)
    : input_bytes(blocks.input.size()),
      output_bytes(blocks.output.size()),
      type(intent.type),
      root(intent.root),
      collective(intent.collective),
      verb(its_verb) {}

ShortCall::ShortCall(const Form& form, RolePointer role, Signature signature, int rank)
    : form_(form),
      role_(std::move(role)),
      signature_(signature),
      rank_(rank),
      receipts_(std::ranges::count(role_->part.actions, Action::Kind::receive, &Action::kind)) {
  areas_[static_cast<std::size_t>(Area::scratch)] =
      scratch_.at_least(role_->part.scratch_slots * block_bytes_);
}

[[gnu::always_inline]] inline ShortCall* ShortCall::with_form(Membership& membership,
                                                              const Form& form) {
  for (const auto& call : membership.short_calls()) {
    if (call->form_ == form) return call.get();
  }
  return nullptr;
}

void ShortCall::remember(Membership& membership, const Intent& intent, const PlainBlocks& blocks,
                         const RolePointer& role, Signature signature) {
  const Part& part = role->part;
  const Form form(signature.verb(), intent, blocks);
  const auto size_of = [&](const Action& action) {
    return slots_moved_by(action, part.runs_of(action)) * signature.block_bytes();
  };
  // On the switch the time that is saved counts for nothing, and the memory of thousands does.
  if (membership.is_emulated() || intent.schedule != nullptr || part.pieces != 1 ||
      part.actions.size() > most_short_actions || with_form(membership, form) != nullptr ||
      !membership.roster().knows_peers_in(part) ||
      std::ranges::any_of(part.actions, [&](const Action& action) {
        return size_of(action) > ScheduleExecution::least_chunk;
      })) {
    return;
  }
  boost::intrusive_ptr call(new ShortCall(form, role, signature, membership.rank()));
  call->steps_.reserve(part.actions.size());
  for (const Action& action : part.actions) {
    call->steps_.push_back(
        {action, part.runs_of(action), size_of(action), membership.roster().member(action.peer)});
  }
  auto& calls = membership.short_calls();
  if (calls.size() == most_short_calls) calls.erase(calls.begin());
  calls.push_back(std::move(call));
}

ShortCall* ShortCall::find(Membership& membership, Verb verb, const Intent& intent,
                           const PlainBlocks& blocks) {
  if (intent.schedule != nullptr) return nullptr;
  ShortCall* const call = with_form(membership, {verb, intent, blocks});
  const bool can_start =
      call != nullptr && call->use_count() == 1 && !spoils_input(blocks, call->role_->part);
  return can_start ? call : nullptr;
}

[[gnu::always_inline]] inline void ShortCall::send(const Step& step) const {
  post_chunk(step.peer, key_for(operation_, rank_, step.action), signature_, step.size,
             [&](std::span<std::byte> chunk) {
               std::byte* to = chunk.data();
               for (const Run& run : step.runs) {
                 to = copy_short(place_of(run), run.count * block_bytes_, to);
               }
             });
}

[[gnu::always_inline]] inline void ShortCall::unpack(Runs runs, const std::byte* chunk) const {
  for (const Run& run : runs) {
    copy_short(chunk, run.count * block_bytes_, place_of(run));
    chunk += run.count * block_bytes_;
  }
}

[[gnu::always_inline]] inline void ShortCall::fold_in(const Step& step,
                                                      const std::byte* chunk) const {
  const int operand = step.action.operand;
  if ((reinterpret_cast<std::uintptr_t>(chunk) & (fold_.alignment - 1)) != 0) {
    unpack(step.runs.subspan(operand, 1), chunk);
    chunk = place_of(step.runs[operand]);
  }
  fold_.apply(fold_.op, place_of(step.runs[0]), operand == 1 ? chunk : place_of(step.runs[1]),
              operand == 2 ? chunk : place_of(step.runs[2]), step.size);
}

[[gnu::always_inline]] inline ShortCall::Receipt::Receipt(ShortCall& call, const Step& step)
    : KeyedWaiter(key_for(call.operation_, step.action.peer, step.action), keyed_handler<RawBytes>,
                  call.name_),
      call_(call),
      step_(step) {}

void ShortCall::Receipt::accept(Bytes message) {
  const auto theirs = decode<Signature>(message);
  if (theirs != call_.signature_) {
    throw_mismatch(call_.rank_, call_.signature_, step_.action.peer, theirs);
  }
  if (message.size() != sizeof theirs + step_.size) throw_schedules_differ();
  if (step_.action.operand != 0) {
    call_.fold_in(step_, message.data() + sizeof theirs);
  } else {
    call_.unpack(step_.runs, message.data() + sizeof theirs);
  }
}

[[gnu::always_inline]] inline ShortCall::Receipt* ShortCall::advance() {
  const Step* const end = std::to_address(steps_.cend());
  for (const Step* step = next_step_; step != end; ++step) {
    const Action::Kind kind = step->action.kind;
    if (kind == Action::Kind::wait) {
      if (awaited_ == expected_) continue;
      next_step_ = step;
      return &*receipts_[awaited_++];
    }
    const Runs runs = step->runs;
    if (kind == Action::Kind::send) {
      send(*step);
    } else if (kind == Action::Kind::receive) {
      receipts_[expected_++].emplace(*this, *step).start();
    } else if (kind == Action::Kind::fold) {
      fold_.apply(fold_.op, place_of(runs[0]), place_of(runs[1]), place_of(runs[2]), step->size);
    } else if (place_of(runs[0]) != place_of(runs[1])) {
      copy_short(place_of(runs[1]), step->size, place_of(runs[0]));
    }
  }
  expected_ = awaited_ = 0;
  return nullptr;
}

struct ShortCall::Use {
  explicit Use(ShortCall& its_call) : call(&its_call) {}
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() {
    while (call->expected_ > 0) call->receipts_[--call->expected_].reset();
  }

  boost::intrusive_ptr<ShortCall> call;
};

Task<> ShortCall::repeat(Membership& membership, std::uint64_t operation,
                         const PlainBlocks& blocks) {
  const Use use(*this);
  membership.account_for(operation, signature_);
  operation_ = operation;
  // No part writes to its input.
  areas_[static_cast<std::size_t>(Area::input)] = const_cast<std::byte*>(blocks.input.data());
  areas_[static_cast<std::size_t>(Area::output)] = blocks.output.data();
  fold_.apply = blocks.fold.apply;
  fold_.op = blocks.fold.op;
  fold_.alignment = blocks.fold.alignment;
  next_step_ = steps_.data();
  awaited_ = 0;
  while (Receipt* receipt = advance()) co_await *receipt;
}

}  // namespace orrery::detail
