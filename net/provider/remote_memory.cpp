#include "remote_memory.hpp"

#include <algorithm>
#include <climits>
#include <utility>

namespace orrery::provider {
namespace {

int error_of(net::Status status) {
  switch (status) {
    case net::Status::done:
      return 0;
    case net::Status::no_region:
      return FI_EKEYREJECTED;
    case net::Status::forbidden:
      return FI_EACCES;
    default:
      return FI_EFAULT;
  }
}

}  // namespace

RemoteMemory::RemoteMemory() : net::Endpoint(0, INT_MAX), port_(*this) {}

int RemoteMemory::node_of(Switchboard& switchboard, Peer& peer) {
  const auto [entry, is_new] = numbers_.try_emplace(&peer, static_cast<int>(nodes_.size()));
  if (is_new) nodes_.push_back({&switchboard, &peer});
  return entry->second;
}

void RemoteMemory::post(Switchboard& switchboard, Peer& peer, const RemoteAccess& access,
                        const Sink& sink) {
  const bool copies = (access.flags & FI_INJECT) != 0;
  net::Region local =
      copies ? port_.allocate(access.local.size()) : port_.register_memory(access.local);
  if (copies) std::ranges::copy(access.local, local.bytes().begin());
  const net::Descriptor descriptor{local.all(), completions_, ++posted_};
  const int owner = node_of(switchboard, peer);
  pending_.try_emplace(descriptor.tag, Pending{owner, std::move(local), access, &sink});

  nodes_[owner].starts_operation = true;
  const net::RemoteRegion region{.node = owner, .key = access.key};
  if ((access.flags & FI_WRITE) != 0) {
    port_.post_write(region, access.offset, descriptor);
  } else {
    port_.post_read(region, access.offset, descriptor);
  }
}

void RemoteMemory::receive(Switchboard& switchboard, Peer& source, Bytes packet) {
  arrival_.emplace(node_of(switchboard, source), packet);
  turn();
}

void RemoteMemory::turn() {
  is_stalled_ = false;
  port_.poll();
  while (const auto completion = completions_.pop()) {
    const auto entry = pending_.extract(completion->tag);
    if (!entry.empty()) finish(entry.mapped(), error_of(completion->status));
  }
}

void RemoteMemory::finish(const Pending& pending, int error) {
  const RemoteAccess& access = pending.access;
  if (error == 0 && (access.flags & FI_REMOTE_CQ_DATA) != 0) {
    const Node& target = nodes_[pending.node];
    target.switchboard->send(*target.peer, {.kind = Kind::write_notice, .data = access.data});
  }
  const std::uint64_t flags = FI_RMA | (access.flags & (FI_READ | FI_WRITE));
  pending.sink->report({.entry = {.op_context = access.context, .flags = flags}, .error = error},
                       access.flags);
}

void RemoteMemory::lose(const Peer& peer) {
  if (const auto found = numbers_.find(&peer); found != numbers_.end()) retire(found->second, true);
}

void RemoteMemory::forget(const Switchboard& switchboard) {
  for (int number = 0; number < std::ssize(nodes_); ++number) {
    if (nodes_[number].switchboard == &switchboard) retire(number, false);
  }
}

// The port keeps its side of these operations, but with their regions gone it touches no memory.
void RemoteMemory::retire(int node, bool with_errors) {
  numbers_.erase(std::exchange(nodes_[node], {}).peer);
  std::erase_if(pending_, [&](const auto& entry) {
    if (entry.second.node == node && with_errors) finish(entry.second, FI_ECONNRESET);
    return entry.second.node == node;
  });
}

std::byte* RemoteMemory::reserve(int destination, std::size_t size) {
  reserved_for_ = destination;
  reserved_.resize(size);
  return reserved_.data();
}

void RemoteMemory::commit() {
  Node& target = nodes_[reserved_for_];
  if (target.peer == nullptr) return;
  target.switchboard->send(*target.peer, {.kind = Kind::port}, reserved_,
                           Toll{reserved_.size(), std::exchange(target.starts_operation, false)});
}

std::size_t RemoteMemory::backlog(int destination) const {
  const Peer* const peer = nodes_[destination].peer;
  if (peer == nullptr || !Switchboard::has_backlog(*peer)) return 0;
  is_stalled_ = true;
  return 1;
}

std::size_t RemoteMemory::poll(net::Receiver& receiver) {
  const auto arrival = std::exchange(arrival_, std::nullopt);
  if (arrival) receiver.receive(arrival->first, arrival->second);
  return arrival ? 1 : 0;
}

}  // namespace orrery::provider
