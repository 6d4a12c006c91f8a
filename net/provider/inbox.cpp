#include "inbox.hpp"

#include <algorithm>
#include <iterator>

#include <orrery/net/detail/copy.hpp>

namespace orrery::provider {
namespace {

/// Beyond this many, a poll takes one message from each ring. A sender that is faster than the
/// program so meets a full ring instead of filling our memory, and yet none is ever stopped.
constexpr std::size_t many_unexpected = 256;

fi_cq_tagged_entry entry_for(const Envelope& envelope, std::size_t size) {
  return {.flags = envelope.has_data ? FI_REMOTE_CQ_DATA : 0,
          .len = size,
          .data = envelope.data,
          .tag = envelope.tag};
}

}  // namespace

void Inbox::post(Receive receive) {
  auto& [posted, unexpected] = queues_of(receive);
  if ((receive.flags & FI_MULTI_RECV) != 0) receive.lease = std::make_shared<char>();
  if (spare_.empty()) spare_.emplace_back();
  const auto own = spare_.begin();
  *own = std::move(receive);
  posted.splice(posted.end(), spare_, own);

  const std::size_t with_own = posted.size();
  for (auto early = unexpected.begin(); early != unexpected.end() && posted.size() == with_own;) {
    const Message& message = early->message;
    const bool is_taken = own->matches(*message.source, message.envelope.tag) &&
                          offer(posted, own, message, early->bytes);
    early = is_taken ? unexpected.erase(early) : std::next(early);
  }
  if (posted.size() == with_own && own->source != nullptr && own->source->is_gone) {
    report(withdraw(posted, own), {.error = FI_ECONNRESET});
  }
}

bool Inbox::arrive(Peer& source, const Envelope& envelope, Bytes payload, Moment whole_at) {
  const std::size_t size =
      envelope.kind == Kind::offer ? take<std::uint64_t>(payload) : payload.size();
  const Message message{&source, envelope, size, whole_at};
  auto& [posted, unexpected] = queues_[envelope.is_tagged];
  for (auto next = posted.begin(); next != posted.end();) {
    const auto receive = next++;
    if (receive->matches(source, envelope.tag) && offer(posted, receive, message, payload)) {
      // With no receive left the program has its turn, and need not wait for the next slot's line.
      return !posted.empty();
    }
  }
  unexpected.push_back({message, {payload.begin(), payload.end()}});
  return unexpected.size() < many_unexpected;
}

/// Returns whether `receive` has taken the message.
bool Inbox::offer(std::list<Receive>& posted, Posted receive, const Message& message, Bytes bytes) {
  if (receive->lease) return offer_piece(posted, receive, message, bytes);
  fill(withdraw(posted, receive), message, bytes);
  return true;
}

// A message is truncated only by a buffer that is too small for it when empty. One that has been
// used, which clears its FI_MULTI_RECV, makes way for the next instead.
bool Inbox::offer_piece(std::list<Receive>& posted, Posted receive, const Message& message,
                        Bytes bytes) {
  if (message.size > receive->buffer.size() && (receive->flags & FI_MULTI_RECV) == 0) {
    const Receive rest = withdraw(posted, receive);
    if (rest.lease.use_count() == 1 && sink_.queue) {
      sink_.queue->push({.entry = {.op_context = rest.context, .flags = FI_MULTI_RECV}});
    }
    return false;
  }
  receive->flags &= ~FI_MULTI_RECV;
  Receive piece = *receive;
  piece.buffer = piece.buffer.first(std::min(message.size, piece.buffer.size()));
  receive->buffer = receive->buffer.subspan(piece.buffer.size());
  if (receive->buffer.size() < std::max<std::size_t>(least_multi_receive, 1)) {
    withdraw(posted, receive);
  }
  fill(std::move(piece), message, bytes);
  return true;
}

Receive Inbox::withdraw(std::list<Receive>& posted, Posted receive) {
  spare_.splice(spare_.begin(), posted, receive);
  return std::move(*receive);
}

void Inbox::fill(Receive receive, const Message& message, Bytes bytes) {
  const std::size_t size = std::min(message.size, receive.buffer.size());
  if (message.envelope.kind == Kind::message) [[likely]] {
    net::detail::copy_shared(bytes.first(size), receive.buffer.data());
    return finish(std::move(receive), message);
  }
  if (message.source->is_gone) return report(std::move(receive), {.error = FI_ECONNRESET});
  const std::uint32_t id = message.envelope.id;
  switchboard_.send(*message.source, {.kind = Kind::acceptance, .id = id, .data = size});
  accepted_.try_emplace({message.source, id}, Accepted{message, std::move(receive)});
}

std::byte* Inbox::place(Peer& source, std::uint32_t id) {
  return accepted_.at({&source, id}).receive.buffer.data();
}

void Inbox::placed(Peer& source, std::uint32_t id) {
  const auto deliver = [this, &source, id] {
    Accepted accepted = std::move(accepted_.extract({&source, id}).mapped());
    switchboard_.send(source, {.kind = Kind::receipt, .id = id});
    finish(std::move(accepted.receive), accepted.message);
  };
  const Moment due = accepted_.at({&source, id}).message.whole_at;
  due == Moment() ? deliver() : switchboard_.hold(source, due, deliver);
}

void Inbox::finish(Receive receive, const Message& message) {
  const std::size_t size = std::min(message.size, receive.buffer.size());
  Outcome outcome{.entry = entry_for(message.envelope, size)};
  if (size < message.size && (receive.flags & FI_DISCARD) == 0) {
    outcome.error = FI_ETRUNC;
    outcome.overflow = message.size - size;
  }
  if ((receive.flags & FI_DISCARD) != 0) outcome.entry.len = message.size;
  report(std::move(receive), outcome);
}

void Inbox::report(Receive receive, Outcome outcome) {
  outcome.entry.op_context = receive.context;
  outcome.entry.buf = receive.buffer.data();
  outcome.entry.flags |= FI_RECV | (receive.flags & (FI_TAGGED | FI_MSG));
  if (receive.lease.use_count() == 1) {
    outcome.entry.flags |= FI_MULTI_RECV;
    receive.flags |= FI_COMPLETION;
  }
  sink_.report(outcome, receive.flags);
}

void Inbox::peek(Receive receive) {
  std::list<Unexpected>& unexpected = queues_of(receive).unexpected;
  const auto found = std::ranges::find_if(unexpected, [&](const Unexpected& early) {
    return receive.matches(*early.message.source, early.message.envelope.tag);
  });
  receive.buffer = {};
  if (found == unexpected.end()) {
    const bool never = receive.source != nullptr && receive.source->is_gone;
    return report(std::move(receive), {.error = never ? FI_ECONNRESET : FI_ENOMSG});
  }
  const std::uint64_t flags = receive.flags;
  if ((flags & FI_DISCARD) != 0) {
    fill(std::move(receive), found->message, found->bytes);
    unexpected.erase(found);
    return;
  }
  const Outcome outcome{.entry = entry_for(found->message.envelope, found->message.size)};
  if ((flags & FI_CLAIM) != 0) {
    claimed_.insert_or_assign(receive.context, std::move(*found));
    unexpected.erase(found);
  }
  report(std::move(receive), outcome);
}

bool Inbox::take_claimed(Receive receive) {
  const auto claim = claimed_.extract(receive.context);
  if (claim.empty()) return false;
  if ((receive.flags & FI_DISCARD) != 0) receive.buffer = {};
  fill(std::move(receive), claim.mapped().message, claim.mapped().bytes);
  return true;
}

bool Inbox::cancel(void* context) {
  for (Queues& queues : queues_) {
    const auto found = std::ranges::find(queues.posted, context, &Receive::context);
    if (found == queues.posted.end()) continue;
    report(withdraw(queues.posted, found), {.entry = {.tag = found->tag}, .error = FI_ECANCELED});
    return true;
  }
  return false;
}

void Inbox::lose(const Peer& peer) {
  auto accepted = accepted_.lower_bound({&peer, 0});
  while (accepted != accepted_.end() && accepted->first.first == &peer) {
    report(std::move(accepted->second.receive), {.error = FI_ECONNRESET});
    accepted = accepted_.erase(accepted);
  }
  for (Queues& queues : queues_) {
    for (auto next = queues.posted.begin(); next != queues.posted.end();) {
      const auto receive = next++;
      if (receive->source != &peer) continue;
      report(withdraw(queues.posted, receive), {.error = FI_ECONNRESET});
    }
  }
}

}  // namespace orrery::provider
