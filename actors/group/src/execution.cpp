#include "execution.hpp"

#include <orrery/node.hpp>

#include <algorithm>

#include "calibration.hpp"

namespace orrery::detail {
namespace {

constexpr std::size_t kibibyte = 1024;
/// A credit is awaited some rounds after it is sent. What is so in flight fits the largest ring.
constexpr std::size_t bytes_a_credit = 256 * kibibyte;
constexpr std::size_t credit_delay_bytes = 384 * kibibyte;
/// Tells a credit's operation from that of a chunk that goes the same way.
constexpr std::uint64_t credit_flag = std::uint64_t{1} << 62U;

bool goes_both_ways(Signature call) {
  return call.verb() == verb_for(graph::Collective::complete_exchange) ||
         call.verb() == verb_for(graph::Collective::all_to_all_broadcast);
}

/// Whether a message's second chunk goes before its first is received, so that two cores can copy
/// at once. Nodes that take turns gain nothing by it, and their many rings would leave the cache.
bool sends_ahead(Signature call) {
  return !goes_both_ways(call) || !node_local<HostTraits>().nodes_take_turns;
}

/// A chunk costs what a short call does, so they are long. But a member that only receives needs
/// two to copy while the sender does, and rings are the smaller the more nodes there are.
std::size_t chunk_size_for(Signature call, std::size_t grain) {
  const std::size_t wanted =
      std::min(call.block_bytes() / (goes_both_ways(call) ? 1 : 2), 512 * kibibyte / node_count());
  const std::size_t size = std::clamp(wanted, ScheduleExecution::least_chunk, 128 * kibibyte);
  return std::max(grain, size / grain * grain);
}

bool is_credit(const Action& awaited) { return awaited.kind == Action::Kind::send; }

}  // namespace

Arrival::Arrival(ScheduleExecution& execution, const Action& action, std::size_t size,
                 std::size_t offset)
    : KeyedWaiter(key_for(execution.operation_ ^ (is_credit(action) ? credit_flag : 0), action.peer,
                          action),
                  keyed_handler<RawBytes>, name_of(execution.signature_.verb())),
      execution_(execution),
      transfer_{&action, size, offset} {}

void Arrival::accept(Bytes message) {
  if (!is_credit(*transfer_.action)) execution_.take_chunk(transfer_, message);
}

ScheduleExecution::ScheduleExecution(Membership& membership, std::uint64_t operation,
                                     Signature signature)
    : membership_(&membership), operation_(operation), signature_(signature) {
  workspace_.swap(membership.spare_workspaces());
  if (workspace_) [[likely]] {
    workspace_->next_spare.swap(membership.spare_workspaces());
  } else {
    workspace_ = std::make_unique<Workspace>();
  }
  membership.account_for(operation, signature);
}

ScheduleExecution::~ScheduleExecution() {
  while (expected_ > 0) workspace_->arrivals[--expected_]->reset();
  workspace_->departures.clear();
  if (lends_) {
    workspace_->loans.clear();
    workspace_->seal = 0;
    // A borrower that sees a later store to a block has to see that the seal is broken.
    std::atomic_thread_fence(std::memory_order_release);
  }
  workspace_->next_spare.swap(membership_->spare_workspaces());
  workspace_.swap(membership_->spare_workspaces());
}

void ScheduleExecution::begin(const Part& part, Memory& memory) {
  part_ = &part;
  memory_ = &memory;
  next_action_ = part.actions.begin();
  sized_ = memory.grain() != 0;
  chunk_size_ = 0;
}

void ScheduleExecution::allow_loans() {
  lends_ = true;
  workspace_->seal = operation_;
}

/// Only a message that may need cutting has the size of a chunk worked out.
[[gnu::always_inline]] inline std::size_t ScheduleExecution::next_chunk(const Transfer& transfer) {
  const std::size_t rest = transfer.size - transfer.offset;
  if (rest <= least_chunk || !sized_ || membership_->is_emulated()) return rest;
  if (chunk_size_ == 0) chunk_size_ = chunk_size_for(signature_, memory_->grain());
  return std::min(chunk_size_, rest);
}

Arrival* ScheduleExecution::advance() {
  for (; next_action_ != part_->actions.end(); ++next_action_) {
    const Action& action = *next_action_;
    if (action.kind == Action::Kind::wait) {
      if (Arrival* arrival = next_arrival()) return arrival;
    } else if (action.kind == Action::Kind::send) {
      if (!lends_ || !lend(action))
        depart({&action, memory_->message_size(part_->runs_of(action))});
    } else if (action.kind == Action::Kind::receive) {
      expect(action);
    } else if (action.kind == Action::Kind::copy && in_rounds_) {
      // In step with the chunks that are sent, it finds in the cache what they have in common.
      depart({&action, memory_->message_size(part_->runs_of(action).first(1))});
    } else {
      // In place, a fold may overwrite what is being sent.
      if (action.kind == Action::Kind::fold) finish_sending();
      memory_->compute(action.kind, part_->runs_of(action));
    }
  }
  return lends_ ? next_return() : nullptr;
}

bool ScheduleExecution::lend(const Action& action) {
  const Bytes bytes =
      action.runs == 1 ? memory_->lasting_bytes(part_->runs_of(action)[0]) : Bytes();
  if (bytes.size() < least_loan ||
      membership_->roster().member(action.peer).node() == this_node()) {
    return false;
  }
  const Loan loan = Loan::of(bytes, workspace_->seal);
  post_chunk(membership_->roster().member(action.peer),
             key_for(operation_, membership_->rank(), action), signature_, sizeof loan,
             [&](std::span<std::byte> chunk) { encode(loan, chunk.data()); });
  workspace_->loans.push_back(&action);
  return true;
}

void ScheduleExecution::borrow(Transfer& transfer, const Loan& loan) {
  if (loan.size != transfer.size || transfer.action->operand != 0) throw_schedules_differ();
  // Chunks that arrive keep behind those that leave, but a loan comes whole.
  if (memory_->is_in_place()) finish_sending();
  std::size_t offset = 0;
  for (const Run& run : part_->runs_of(*transfer.action)) {
    const std::span<std::byte> room = memory_->room_for(run);
    if (!loan.read(offset, room)) {
      // As after a sender that stops between chunks, this waits until the run is called off.
      in_rounds_ = true;
      return;
    }
    offset += room.size();
  }
  transfer.offset = transfer.size;
  send_credit(*transfer.action);
}

Arrival* ScheduleExecution::next_return() {
  for (const Action* action : workspace_->loans) await_chunk(*action, 0, 0);
  workspace_->loans.clear();
  return next_arrival();
}

void ScheduleExecution::send_credit(const Action& action) {
  post_bytes(membership_->roster().member(action.peer),
             key_for(operation_ ^ credit_flag, membership_->rank(), action), Bytes{});
}

[[gnu::always_inline]] inline void ScheduleExecution::depart(Transfer transfer) {
  send_chunk(transfer);
  if (!transfer.done() && sends_ahead(signature_)) send_chunk(transfer);
  if (transfer.done()) return;
  workspace_->departures.push_back(transfer);
  in_rounds_ = true;
}

void ScheduleExecution::send_chunk(Transfer& transfer) {
  const Action& action = *transfer.action;
  const std::size_t size = next_chunk(transfer);
  const std::size_t offset = std::exchange(transfer.offset, transfer.offset + size);
  if (action.kind == Action::Kind::copy) [[unlikely]] {
    return memory_->copy_chunk(part_->runs_of(action), offset, size);
  }
  post_chunk(
      membership_->roster().member(action.peer), key_for(operation_, membership_->rank(), action),
      signature_, size,
      [&](std::span<std::byte> chunk) { memory_->pack(part_->runs_of(action), offset, chunk); });
}

void ScheduleExecution::finish_sending() {
  for (Transfer& transfer : workspace_->departures) {
    while (!transfer.done()) send_chunk(transfer);
  }
}

void ScheduleExecution::expect(const Action& action) {
  const Runs runs = part_->runs_of(action);
  const std::size_t size =
      sized_ ? memory_->message_size(action.operand != 0 ? runs.first(1) : runs) : 0;
  in_rounds_ |= next_chunk({&action, size}) < size;
  await_chunk(action, size, 0);
}

void ScheduleExecution::await_chunk(const Action& action, std::size_t size, std::size_t offset) {
  auto& arrivals = workspace_->arrivals;
  if (expected_ == arrivals.size()) arrivals.push_back(std::make_unique<std::optional<Arrival>>());
  arrivals[expected_++]->emplace(*this, action, size, offset).start();
}

[[gnu::always_inline]] inline void ScheduleExecution::take_chunk(Transfer& transfer,
                                                                 Bytes message) {
  const Action& action = *transfer.action;
  const auto theirs = decode<Signature>(message);
  if (theirs != signature_) throw_mismatch(membership_->rank(), signature_, action.peer, theirs);
  const Bytes chunk = message.subspan(sizeof theirs);
  if (sized_ && chunk.size() != next_chunk(transfer)) [[unlikely]] {
    if (chunk.size() != sizeof(Loan) || transfer.size < least_loan) throw_schedules_differ();
    return borrow(transfer, decode<Loan>(chunk));
  }
  if (action.operand != 0) {
    memory_->fold_in(part_->runs_of(action), action.operand, transfer.offset, chunk);
  } else {
    memory_->unpack(part_->runs_of(action), transfer.offset, chunk);
  }
  transfer.offset += chunk.size();
}

[[gnu::always_inline]] inline Arrival* ScheduleExecution::next_arrival() {
  while (awaited_ == expected_) {
    if (!in_rounds_) {
      round_ = awaited_ = expected_ = 0;
      return nullptr;
    }
    start_round();
    in_rounds_ = expected_ != 0 || !workspace_->departures.empty();
  }
  return &**workspace_->arrivals[awaited_++];
}

// A round is one chunk of each unfinished message, in and out. It sends before it waits, and
// waits for nothing that others send in later rounds, so no two members can wait for each other.
// In place, that order also has a chunk leave before the one that replaces it is taken.
void ScheduleExecution::start_round() {
  auto& arrivals = workspace_->arrivals;
  auto& departures = workspace_->departures;
  const std::size_t arrived = std::exchange(expected_, 0);
  awaited_ = 0;
  ++round_;
  for (Transfer& transfer : departures) {
    if (!transfer.done()) send_chunk(transfer);
  }
  for (std::size_t i = 0; i < arrived; ++i) {
    const Transfer transfer = (*arrivals[i])->transfer();
    arrivals[i]->reset();
    if (transfer.done()) continue;
    const Action& action = *transfer.action;
    if (is_credited(transfer, round_)) send_credit(action);
    await_chunk(action, transfer.size, transfer.offset);
  }
  if (departures.empty()) return;
  const std::size_t delay = rounds_for(credit_delay_bytes);
  for (const Transfer& transfer : departures) {
    if (transfer.action->kind == Action::Kind::send && round_ > delay &&
        is_credited(transfer, round_ - delay)) {
      await_chunk(*transfer.action, 0, 0);
    }
  }
  std::erase_if(departures,
                [&](const Transfer& transfer) { return round_ * chunk_size_ >= transfer.size; });
}

/// Whether the receiver sends a credit in `round`.
bool ScheduleExecution::is_credited(const Transfer& transfer, std::size_t round) const {
  return round % rounds_for(bytes_a_credit) == 0 &&
         (round + rounds_for(credit_delay_bytes)) * chunk_size_ < transfer.size;
}

std::size_t ScheduleExecution::rounds_for(std::size_t bytes) const {
  return std::max<std::size_t>(1, bytes / chunk_size_);
}

}  // namespace orrery::detail
