#include "endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <utility>

namespace orrery::provider {
namespace {

/// The process reports once, as its last endpoint closes.
std::atomic<int> open_endpoints = 0;
std::atomic<std::uint64_t> sent_by_closed_endpoints = 0;

}  // namespace

Endpoint::Endpoint(Domain& domain, const Job& job)
    : domain_(domain), wants_statistics_(job.wants_statistics), switchboard_(job, *this) {
  domain_.endpoints.push_back(this);
  ++open_endpoints;
}

Endpoint::~Endpoint() {
  std::erase(domain_.endpoints, this);
  domain_.memory.forget(switchboard_);
  sent_by_closed_endpoints += sent_;
  if (--open_endpoints == 0 && wants_statistics_) {
    const std::uint64_t sent = sent_by_closed_endpoints.exchange(0);
    std::fputs(fmt::format("orrery-fi: sent {} messages\n", sent).c_str(), stderr);
  }
}

/// Null if the address vector has no such entry.
Peer* Endpoint::peer_at(fi_addr_t index) {
  if (index < indexed_peers_.size() && indexed_peers_[index] != nullptr) [[likely]] {
    return indexed_peers_[index];
  }
  const Address* const address = bindings.addresses->find(index);
  if (address == nullptr) return nullptr;
  indexed_peers_.resize(std::max<std::size_t>(indexed_peers_.size(), index + 1));
  return indexed_peers_[index] = &switchboard_.peer(*address);
}

int Endpoint::send(fi_addr_t destination, const Send& send) {
  Peer* const peer = peer_at(destination);
  if (peer == nullptr) return -FI_EINVAL;
  if (!switchboard_.reach(*peer)) return -FI_ECONNRESET;

  Envelope envelope{.is_tagged = (send.flags & FI_TAGGED) != 0,
                    .has_data = (send.flags & FI_REMOTE_CQ_DATA) != 0,
                    .id = next_id_,
                    .tag = send.tag};
  if (envelope.has_data) envelope.data = send.data;
  if (send.bytes.size() > Switchboard::largest_whole(*peer) ||
      (send.flags & FI_MATCH_COMPLETE) != 0) [[unlikely]] {
    offer(*peer, envelope, send);
  } else {
    envelope.wants_receipt = (send.flags & FI_DELIVERY_COMPLETE) != 0;
    if (!switchboard_.try_send(*peer, envelope, send.bytes)) [[unlikely]] {
      domain_.progress();
      return -FI_EAGAIN;
    }
    if (envelope.wants_receipt) {
      unanswered_.try_emplace(next_id_++, Unanswered{peer, send});
    } else {
      report(send, 0);
      if ((send.flags & FI_COMPLETION) == 0) domain_.expect_answer();
    }
  }
  ++sent_;
  return 0;
}

void Endpoint::offer(Peer& peer, Envelope envelope, const Send& send) {
  Unanswered& waiting = unanswered_.try_emplace(next_id_++, Unanswered{&peer, send}).first->second;
  if ((send.flags & FI_INJECT) != 0) {
    waiting.copy.assign(send.bytes.begin(), send.bytes.end());
    waiting.send.bytes = waiting.copy;
  }
  envelope.kind = Kind::offer;
  const std::uint64_t size = send.bytes.size();
  switchboard_.send(peer, envelope, bytes_of(size), Toll{size});
}

void Endpoint::report(const Send& send, int error) const {
  const std::uint64_t flags = FI_SEND | (send.flags & (FI_TAGGED | FI_MSG));
  bindings.sends.report({.entry = {.op_context = send.context, .flags = flags}, .error = error},
                        send.flags);
}

int Endpoint::receive(fi_addr_t source, Receive receive) {
  if ((receive.flags & (FI_PEEK | FI_CLAIM)) == FI_CLAIM) [[unlikely]] {
    return inbox_.take_claimed(std::move(receive)) ? 0 : -FI_EINVAL;
  }
  if (bindings.directs_receives && source != FI_ADDR_UNSPEC) {
    receive.source = peer_at(source);
    if (receive.source == nullptr) return -FI_EINVAL;
  }
  if ((receive.flags & FI_PEEK) != 0) [[unlikely]] {
    domain_.progress();
    inbox_.peek(std::move(receive));
  } else {
    inbox_.post(std::move(receive));
  }
  return 0;
}

int Endpoint::access(fi_addr_t owner, const RemoteAccess& access) {
  Peer* const peer = peer_at(owner);
  if (peer == nullptr) return -FI_EINVAL;
  if (!switchboard_.reach(*peer)) return -FI_ECONNRESET;
  if (domain_.memory.outstanding() >= queue_size) {
    domain_.progress();
    return -FI_EAGAIN;
  }
  domain_.memory.post(switchboard_, *peer, access,
                      (access.flags & FI_WRITE) != 0 ? bindings.writes : bindings.reads);
  ++sent_;
  return 0;
}

bool Endpoint::receive(Peer& source, const Envelope& envelope, Bytes payload, Moment whole_at) {
  switch (envelope.kind) {
    case Kind::message:
    case Kind::offer: {
      const bool wants_more = inbox_.arrive(source, envelope, payload, whole_at);
      if (envelope.wants_receipt) {
        switchboard_.send(source, {.kind = Kind::receipt, .id = envelope.id});
      }
      return wants_more;
    }
    case Kind::acceptance:
      Switchboard::lend(source, {.kind = Kind::body, .id = envelope.id},
                        unanswered_.at(envelope.id).send.bytes.first(envelope.data));
      break;
    case Kind::body:
      std::ranges::copy(payload, place(source, envelope));
      placed(source, envelope);
      break;
    case Kind::receipt:
      report(unanswered_.at(envelope.id).send, 0);
      unanswered_.erase(envelope.id);
      break;
    case Kind::port:
      domain_.memory.receive(switchboard_, source, payload);
      break;
    case Kind::write_notice:
      if (const auto& queue = bindings.receives.queue) {
        queue->push({.entry = {.flags = FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA,
                               .data = envelope.data}});
      }
      break;
  }
  return true;
}

std::byte* Endpoint::place(Peer& source, const Envelope& envelope) {
  return inbox_.place(source, envelope.id);
}

void Endpoint::placed(Peer& source, const Envelope& envelope) {
  inbox_.placed(source, envelope.id);
}

void Endpoint::lose(Peer& peer) {
  std::erase_if(unanswered_, [&](const auto& entry) {
    if (entry.second.peer == &peer) report(entry.second.send, FI_ECONNRESET);
    return entry.second.peer == &peer;
  });
  inbox_.lose(peer);
  domain_.memory.lose(peer);
}

}  // namespace orrery::provider
