#include "group/performance.hpp"

#include <algorithm>
#include <limits>

namespace orrery::detail {
namespace {

constexpr std::size_t preferred_chunk = std::size_t{16} << 10U;
/// How many chunks of a message go before the first is received.
constexpr int chunks_ahead = 4;

Key key_for(std::uint64_t operation, int source, const Action& action) {
  return {operation, static_cast<std::uint64_t>(source), static_cast<std::uint64_t>(action.step)};
}

}  // namespace

Arrival::Arrival(Performance& performance, const Action& action, std::size_t size, std::size_t offset)
    : KeyedWaiter(key_for(performance.operation_, action.peer, action),
                  keyed_handler<RawBytes>, name_of(performance.signature_.verb())),
      performance_(performance),
      transfer_{&action, size, offset} {}

void Arrival::accept(Bytes message) { performance_.take_chunk(transfer_, message); }

Performance::Performance(Membership& membership, std::uint64_t operation, Signature signature)
    : membership_(&membership),
      operation_(operation),
      signature_(signature),
      workspace_(membership.borrow_workspace()) {
  membership.account_for(operation, signature);
}

Performance::~Performance() {
  forget_arrivals();
  workspace_->departures.clear();
  membership_->give_back(std::move(workspace_));
}

void Performance::begin(const Part& part, Memory& memory) {
  part_ = &part;
  memory_ = &memory;
  next_action_ = 0;
  const std::size_t grain = memory.grain();
  sized_ = grain != 0;
  chunk_size_ = !sized_ || membership_->is_emulated()
                    ? std::numeric_limits<std::size_t>::max()
                    : std::max(grain, preferred_chunk / grain * grain);
}

Arrival* Performance::advance() {
  for (; next_action_ < part_->actions.size(); ++next_action_) {
    const Action& action = part_->actions[next_action_];
    switch (action.kind) {
      case Action::Kind::send:
        start_sending(action);
        break;
      case Action::Kind::receive:
        expect(action);
        break;
      case Action::Kind::wait:
        if (Arrival* arrival = next_arrival()) return arrival;
        finish_sending();
        break;
      case Action::Kind::fold:
        finish_sending();  // In place, the fold may overwrite what is being sent.
        [[fallthrough]];
      case Action::Kind::copy:
        memory_->compute(action.kind, part_->runs_of(action));
        break;
    }
  }
  return nullptr;
}

void Performance::start_sending(const Action& action) {
  Transfer transfer{&action, memory_->message_size(part_->runs_of(action))};
  for (int chunk = 0; chunk < chunks_ahead; ++chunk) {
    send_chunk(transfer);
    if (transfer.done()) return;
  }
  workspace_->departures.push_back(transfer);
}

void Performance::send_chunk(Transfer& transfer) {
  const Action& action = *transfer.action;
  const std::size_t size = std::min(chunk_size_, transfer.size - transfer.offset);
  post_bytes(membership_->roster().member(action.peer),
             key_for(operation_, membership_->rank(), action), sizeof signature_ + size,
             [&](std::span<std::byte> message) {
               memory_->pack(part_->runs_of(action), transfer.offset,
                             message.subspan(encode(signature_, message.data())));
             });
  transfer.offset += size;
}

void Performance::finish_sending() {
  for (Transfer& transfer : workspace_->departures) {
    while (!transfer.done()) send_chunk(transfer);
  }
  workspace_->departures.clear();
}

void Performance::expect(const Action& action) {
  const Runs runs = part_->runs_of(action);
  const std::size_t size = sized_ ? memory_->message_size(action.operand != 0 ? runs.first(1) : runs) : 0;
  await_chunk(action, size, 0);
}

void Performance::await_chunk(const Action& action, std::size_t size, std::size_t offset) {
  auto& arrivals = workspace_->arrivals;
  if (expected_ == arrivals.size()) arrivals.push_back(std::make_unique<std::optional<Arrival>>());
  arrivals[expected_++]->emplace(*this, action, size, offset).start();
}

void Performance::take_chunk(Transfer& transfer, Bytes message) {
  const Action& action = *transfer.action;
  const auto theirs = decode<Signature>(message);
  if (theirs != signature_) throw_mismatch(membership_->rank(), signature_, action.peer, theirs);
  const Bytes chunk = message.subspan(sizeof theirs);
  if (sized_ && chunk.size() != std::min(chunk_size_, transfer.size - transfer.offset)) {
    throw_schedules_differ();
  }
  if (action.operand != 0) {
    memory_->fold_in(part_->runs_of(action), action.operand, transfer.offset, chunk);
  } else {
    memory_->unpack(part_->runs_of(action), transfer.offset, chunk);
  }
  transfer.offset += chunk.size();
}

// A round is one chunk of each unfinished message, in and out. Sends are rounds ahead of receives,
// so no two members can wait for each other.
Arrival* Performance::next_arrival() {
  auto& arrivals = workspace_->arrivals;
  if (awaited_ == expected_) {
    const std::size_t round = std::exchange(expected_, 0);
    awaited_ = 0;
    for (Transfer& transfer : workspace_->departures) {
      if (!transfer.done()) send_chunk(transfer);
    }
    for (std::size_t i = 0; i < round; ++i) {
      const Transfer& transfer = (*arrivals[i])->transfer();
      if (!transfer.done()) await_chunk(*transfer.action, transfer.size, transfer.offset);
      if (expected_ <= i) arrivals[i]->reset();
    }
  }
  return awaited_ < expected_ ? &**arrivals[awaited_++] : nullptr;
}

void Performance::forget_arrivals() {
  while (expected_ > 0) workspace_->arrivals[--expected_]->reset();
  awaited_ = 0;
}

}  // namespace orrery::detail
