#include "group/performance.hpp"

namespace orrery::detail {
namespace {

Key key_for(std::uint64_t operation, int source, const Action& action) {
  return {operation, static_cast<std::uint64_t>(source), static_cast<std::uint64_t>(action.step)};
}

}  // namespace

Arrival::Arrival(Performance& performance, const Action& action)
    : KeyedWaiter(key_for(performance.operation_, action.peer, action), keyed_handler<RawBytes>,
                  name_of(performance.signature_.verb())),
      performance_(performance),
      action_(action) {}

void Arrival::accept(Bytes message) { performance_.take(action_, message); }

Performance::Performance(Membership& membership, std::uint64_t operation, Signature signature)
    : membership_(membership),
      operation_(operation),
      signature_(signature),
      workspace_(membership.borrow_workspace()) {
  membership.account_for(operation, signature);
}

Performance::~Performance() {
  forget_arrivals();
  membership_.give_back(std::move(workspace_));
}

void Performance::begin(const Part& part, Memory& memory) {
  part_ = &part;
  memory_ = &memory;
  next_action_ = 0;
}

Arrival* Performance::advance() {
  for (; next_action_ < part_->actions.size(); ++next_action_) {
    const Action& action = part_->actions[next_action_];
    switch (action.kind) {
      case Action::Kind::send:
        send(action);
        break;
      case Action::Kind::receive:
        expect(action);
        break;
      case Action::Kind::wait:
        if (awaited_ < expected_) return &**workspace_->arrivals[awaited_++];
        forget_arrivals();
        break;
      case Action::Kind::copy:
      case Action::Kind::fold:
        memory_->compute(action.kind, part_->runs_of(action));
        break;
    }
  }
  return nullptr;
}

void Performance::send(const Action& action) {
  const Runs runs = part_->runs_of(action);
  post_bytes(membership_.roster().member(action.peer),
             key_for(operation_, membership_.rank(), action),
             sizeof signature_ + memory_->message_size(runs), [&](std::span<std::byte> message) {
               memory_->pack(runs, message.data() + encode(signature_, message.data()));
             });
}

void Performance::expect(const Action& action) {
  auto& arrivals = workspace_->arrivals;
  if (expected_ == arrivals.size()) arrivals.push_back(std::make_unique<std::optional<Arrival>>());
  arrivals[expected_++]->emplace(*this, action).start();
}

void Performance::take(const Action& action, Bytes message) {
  const auto theirs = decode<Signature>(message);
  if (theirs != signature_) throw_mismatch(membership_.rank(), signature_, action.peer, theirs);
  memory_->unpack(part_->runs_of(action), message.subspan(sizeof theirs));
}

void Performance::forget_arrivals() {
  while (expected_ > 0) workspace_->arrivals[--expected_]->reset();
  awaited_ = 0;
}

}  // namespace orrery::detail
