#include "execution.hpp"

#include <orrery/net/detail/copy.hpp>
#include <orrery/node.hpp>

#include <algorithm>

namespace orrery::detail {
namespace {

constexpr std::size_t kibibyte = 1024;
/// How many chunks of a message go before the first is received.
constexpr int chunks_ahead = 2;
/// A credit is awaited some rounds after it is sent. What is so in flight fits the largest ring.
constexpr std::size_t bytes_a_credit = 256 * kibibyte;
constexpr std::size_t credit_delay_bytes = 384 * kibibyte;
/// Tells a credit's operation from that of a chunk that goes the same way.
constexpr std::uint64_t credit_flag = std::uint64_t{1} << 62U;

Key key_for(std::uint64_t operation, int source, const Action& action) {
  return {operation, static_cast<std::uint64_t>(source), static_cast<std::uint64_t>(action.step)};
}

/// A chunk costs what a short call does, so they are long. But a member that only receives needs
/// two to copy while the sender does, and rings are the smaller the more nodes there are.
std::size_t chunk_size_for(Signature call, std::size_t grain) {
  const bool both_ways = call.verb() == verb_for(graph::Collective::complete_exchange) ||
                         call.verb() == verb_for(graph::Collective::all_to_all_broadcast);
  const std::size_t wanted =
      std::min(call.block_bytes() / (both_ways ? 1 : 2), 512 * kibibyte / node_count());
  const std::size_t size = std::clamp(wanted, ScheduleExecution::least_chunk, 128 * kibibyte);
  return std::max(grain, size / grain * grain);
}

void post_chunk(Membership& membership, std::uint64_t operation, Signature signature,
                const Action& action, std::size_t size, const auto& pack) {
  post_bytes(membership.roster().member(action.peer), key_for(operation, membership.rank(), action),
             sizeof signature + size, [&](std::span<std::byte> message) {
               pack(message.subspan(encode(signature, message.data())));
             });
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
  workspace_->next_spare.swap(membership_->spare_workspaces());
  workspace_.swap(membership_->spare_workspaces());
}

std::size_t ScheduleExecution::open(Membership& membership, std::uint64_t operation,
                                    Signature signature, const Part& part, Bytes input) {
  if (part.pieces != 1) return 0;
  std::size_t done = 0;
  for (const Action& action : part.actions) {
    if (action.kind != Action::Kind::send || action.runs != 1) break;
    const Run& run = part.runs[action.first_run];
    const std::size_t size = run.count * signature.block_bytes();
    if (run.area != Area::input || size > least_chunk) break;
    post_chunk(membership, operation, signature, action, size, [&](std::span<std::byte> chunk) {
      net::detail::copy_shared(input.subspan(run.slot * signature.block_bytes(), size),
                               chunk.data());
    });
    ++done;
  }
  return done;
}

void ScheduleExecution::begin(const Part& part, Memory& memory, std::size_t actions_done) {
  part_ = &part;
  memory_ = &memory;
  next_action_ = part.actions.begin() + actions_done;
  sized_ = memory.grain() != 0;
  chunk_size_ = 0;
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
  return nullptr;
}

[[gnu::always_inline]] inline void ScheduleExecution::depart(Transfer transfer) {
  for (int chunk = 0; chunk < chunks_ahead; ++chunk) {
    send_chunk(transfer);
    if (transfer.done()) return;
  }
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
  post_chunk(*membership_, operation_, signature_, action, size, [&](std::span<std::byte> chunk) {
    memory_->pack(part_->runs_of(action), offset, chunk);
  });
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
  if (sized_ && chunk.size() != next_chunk(transfer)) throw_schedules_differ();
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

// A round is one chunk of each unfinished message, in and out. It waits only for what others send
// in earlier rounds, so no two members can wait for each other.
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
    if (is_credited(transfer, round_)) {
      post_bytes(membership_->roster().member(action.peer),
                 key_for(operation_ ^ credit_flag, membership_->rank(), action), Bytes{});
    }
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
