#include "plain_blocks.hpp"

#include <fmt/format.h>
#include <orrery/net/detail/copy.hpp>

#include <algorithm>

#include "calibration.hpp"
#include "execution.hpp"
#include "short_call.hpp"

namespace orrery::detail {
namespace {

using graph::Collective;

/// The input itself, or a copy in `spare` if writing the output would spoil it.
const std::byte* safe_input(const PlainBlocks& blocks, const Part& part, Scratch& spare) {
  if (!spoils_input(blocks, part)) return blocks.input.data();
  std::ranges::copy(blocks.input, spare.at_least(blocks.input.size()));
  return spare.data();
}

/// Slots that lie in the caller's input and output, and in scratch memory.
class PlainMemory final : public Memory {
 public:
  PlainMemory(const PlainBlocks& blocks, std::size_t block_bytes, const Part& part,
              Workspace& workspace)
      : Memory(blocks.fold.apply != nullptr ? blocks.element_size : 1),
        input_(safe_input(blocks, part, workspace.input_copy)),
        output_(blocks.output.data()),
        fold_(blocks.fold),
        pieces_(part.pieces),
        block_bytes_(block_bytes),
        piece_bytes_(block_bytes) {
    if (pieces_ > 1) piece_bytes_ = (block_bytes / grain() + pieces_ - 1) / pieces_ * grain();
    scratch_ = workspace.scratch.at_least(part.scratch_slots * piece_bytes_);
  }

  std::size_t message_size(Runs runs) const override {
    std::size_t size = 0;
    for (const Run& run : runs) size += size_of(run);
    return size;
  }

  void pack(Runs runs, std::size_t offset, std::span<std::byte> chunk) const override {
    for_each_stretch(runs, offset, chunk, [&](const Run& run, std::size_t skipped, auto stretch) {
      net::detail::copy_shared({source(run) + skipped, stretch.size()}, stretch.data());
    });
  }

  void unpack(Runs runs, std::size_t offset, Bytes chunk) override {
    for_each_stretch(runs, offset, chunk, [&](const Run& run, std::size_t skipped, Bytes stretch) {
      net::detail::copy_shared(stretch, target(run) + skipped);
    });
  }

  void fold_in(Runs operands, int operand, std::size_t offset, Bytes chunk) override {
    const std::byte* arrived = chunk.data();
    if (reinterpret_cast<std::uintptr_t>(arrived) & (fold_.alignment - 1)) {
      unpack(operands.subspan(operand, 1), offset, chunk);
      arrived = source(operands[operand]) + offset;
    }
    const std::byte* const held = source(operands[operand == 1 ? 2 : 1]) + offset;
    fold_.apply(fold_.op, target(operands[0]) + offset, operand == 1 ? arrived : held,
                operand == 1 ? held : arrived, chunk.size());
  }

  void compute(Action::Kind kind, Runs operands) override {
    const Run& into = operands[0];
    if (kind == Action::Kind::fold) {
      fold_.apply(fold_.op, target(into), source(operands[1]), source(operands[2]), size_of(into));
    } else {
      copy_chunk(operands, 0, size_of(into));
    }
  }

  void copy_chunk(Runs operands, std::size_t offset, std::size_t size) override {
    const std::byte* const from = source(operands[1]);
    std::byte* const to = target(operands[0]);
    if (from != to) net::detail::copy_shared({from + offset, size}, to + offset);
  }

  bool is_in_place() const override { return input_ == output_; }

  Bytes lasting_bytes(const Run& run) const override {
    if (run.area == Area::scratch || is_in_place()) return {};
    return {source(run), size_of(run)};
  }

  std::span<std::byte> room_for(const Run& run) override { return {target(run), size_of(run)}; }

 private:
  /// Calls `visit(run, skipped, stretch)` for each stretch of `chunk` that lies in one run.
  void for_each_stretch(Runs runs, std::size_t offset, auto chunk, const auto& visit) const {
    if (runs.size() == 1) [[likely]] {
      visit(runs[0], offset, chunk);
    } else {
      for_each_of_several(runs, offset, chunk, visit);
    }
  }

  [[gnu::noinline]] void for_each_of_several(Runs runs, std::size_t offset, auto chunk,
                                             auto visit) const {
    for (const Run& run : runs) {
      if (chunk.empty()) return;
      const std::size_t skipped = std::min(offset, size_of(run));
      const std::size_t size = std::min(size_of(run) - skipped, chunk.size());
      visit(run, skipped, chunk.first(size));
      offset -= skipped;
      chunk = chunk.subspan(size);
    }
  }

  /// Pieces have one size, so the last of a block may be short or empty.
  std::size_t start_of(int piece) const { return std::min(block_bytes_, piece * piece_bytes_); }

  std::size_t size_of(const Run& run) const {
    return pieces_ == 1 ? run.count * block_bytes_
                        : start_of(run.piece + run.count) - start_of(run.piece);
  }

  std::size_t offset_of(const Run& run) const {
    if (pieces_ == 1 || run.area == Area::scratch) return run.slot * piece_bytes_;
    return run.slot / pieces_ * block_bytes_ + start_of(run.piece);
  }

  std::byte* target(const Run& run) const {
    return (run.area == Area::output ? output_ : scratch_) + offset_of(run);
  }
  const std::byte* source(const Run& run) const {
    return run.area == Area::input ? input_ + offset_of(run) : target(run);
  }

  const std::byte* input_;
  std::byte* output_;
  Fold fold_;
  int pieces_;
  std::size_t block_bytes_;
  std::size_t piece_bytes_;
  std::byte* scratch_;
};

std::size_t block_bytes_of(Collective collective, const PlainBlocks& blocks, int members) {
  if (collective == Collective::broadcast || collective == Collective::scatter) {
    return blocks.output.size();
  }
  if (collective != Collective::complete_exchange) return blocks.input.size();
  const std::size_t bytes =
      blocks.input.size() / (blocks.element_size * members) * blocks.element_size;
  if (bytes * members != blocks.input.size()) {
    throw std::invalid_argument(
        fmt::format("complete exchange: an input of {} elements is not {} blocks of one size",
                    blocks.input.size() / blocks.element_size, members));
  }
  return bytes;
}

void check_ranges(const Intent& intent, const PlainBlocks& blocks, std::size_t block_bytes,
                  const Part& part) {
  const auto check_size = [&](const char* name, Bytes range, int slots) {
    if (slots == 0 || range.size() * part.pieces == slots * block_bytes) return;
    throw std::invalid_argument(
        fmt::format("{}: the {} has {} elements, but has to hold {} block(s) of {}",
                    name_of(intent.collective), name, range.size() / blocks.element_size,
                    slots / part.pieces, block_bytes / blocks.element_size));
  };
  check_size("input", blocks.input, part.input_slots);
  check_size("output", blocks.output, part.output_slots);
}

/// Reads `intent` and `blocks` only before its first wait.
Task<> run_part(Membership& membership, std::uint64_t operation, Verb verb, const Intent& intent,
                const PlainBlocks& blocks, std::size_t block_bytes, bool lends = false) {
  const RolePointer role = membership.role_in(intent, block_bytes, false);
  check_ranges(intent, blocks, block_bytes, role->part);

  const Signature signature(verb, block_bytes, stir(role->tag, intent.type));
  ShortCall::remember(membership, intent, blocks, role, signature);
  ScheduleExecution execution(membership, operation, signature);
  PlainMemory memory(blocks, block_bytes, role->part, execution.workspace());
  co_await membership.roster().meet_peers_in(role->part);
  execution.begin(role->part, memory);
  if (lends) execution.allow_loans();
  while (Arrival* arrival = execution.advance()) co_await *arrival;
}

/// Where blocks go one way, a ring's two copies run at once and take the time of one.
bool may_lend(Collective collective, std::size_t block_bytes) {
  return block_bytes >= least_loan &&
         (collective == Collective::complete_exchange ||
          collective == Collective::all_to_all_broadcast) &&
         node_local<HostTraits>().allows_loans;
}

/// Like `run_part`, for a call that may lend.
Task<> run_long_part(boost::intrusive_ptr<Membership> membership, std::uint64_t operation,
                     const Intent& intent, const PlainBlocks& blocks, std::size_t block_bytes) {
  LoanTrial& trial = membership->loan_trial(intent.collective, block_bytes);
  const bool lends = trial.next();
  const Duration start = now();
  Task<> part = run_part(*membership, operation, verb_for(intent.collective), intent, blocks,
                         block_bytes, lends);
  co_await part;
  trial.record(now() - start);
}

Task<> execute_with_pause(Task<> collective, Membership& membership, std::uint64_t operation) {
  Task<> pause = execute_barrier(membership, operation + 1);
  co_await collective;
  co_await pause;
}

}  // namespace

Task<> execute_phase(Membership& membership, std::uint64_t operation, Verb verb,
                     const Intent& intent, const PlainBlocks& blocks) {
  if (ShortCall* const call = ShortCall::find(membership, verb, intent, blocks)) {
    return call->repeat(membership, operation, blocks);
  }
  return run_part(membership, operation, verb, intent, blocks,
                  block_bytes_of(intent.collective, blocks, membership.size()));
}

Task<> execute_barrier(Membership& membership, std::uint64_t operation) {
  // Nobody can finish a reduction that everyone has not started, even if it is of nothing.
  const Fold nothing{
      [](const void*, std::byte*, const std::byte*, const std::byte*, std::size_t) {}};
  return execute_phase(membership, operation, Verb::barrier, {Collective::all_reduce},
                       {.fold = nothing});
}

Task<> execute(const MembershipPointer& membership, const Intent& intent,
               const PlainBlocks& blocks) {
  const std::uint64_t operation = membership->next_operation();
  const Verb verb = verb_for(intent.collective);
  ShortCall* const call = ShortCall::find(*membership, verb, intent, blocks);
  const std::size_t block_bytes =
      call != nullptr ? call->block_bytes()
                      : block_bytes_of(intent.collective, blocks, membership->size());
  const auto start = [&] {
    if (call != nullptr) return call->repeat(*membership, operation, blocks);
    if (may_lend(intent.collective, block_bytes)) {
      return run_long_part(membership.get(), operation, intent, blocks, block_bytes);
    }
    return run_part(*membership, operation, verb, intent, blocks, block_bytes);
  };
  if (!membership->is_due_to_pause(intent.collective, block_bytes)) return start();
  return execute_with_pause(start(), *membership, operation);
}

}  // namespace orrery::detail
