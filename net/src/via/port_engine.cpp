#include "via/port_engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace orrery::net::detail {
namespace {

constexpr std::size_t packet_size = 8 << 10;

}  // namespace

PortEngine::Work PortEngine::accept(Operation operation, std::int64_t peer,
                                    const Descriptor& descriptor) const {
  if (peer < 0 || peer >= endpoint_.node_count()) {
    throw std::out_of_range(
        fmt::format("there is no node {} in a network of {}", peer, endpoint_.node_count()));
  }
  const auto& registration = descriptor.memory.registration_;
  if (!registration || registration->registry != &registry_) {
    throw std::invalid_argument("a descriptor's memory is not registered with this port");
  }
  return {.memory = descriptor.memory,
          .queue = &descriptor.queue,
          .completion = {
              .tag = descriptor.tag, .operation = operation, .peer = static_cast<int>(peer)}};
}

void PortEngine::complete(Work& work, Status status) {
  Completion& completion = work.completion;
  if (status != Status::done) completion.status = status;
  if (completion.status != Status::done && completion.status != Status::truncated) {
    completion.size = 0;
  }
  if (work.queue != nullptr) work.queue->completions_.push_back(completion);
}

void PortEngine::post_send(int destination, const Descriptor& descriptor) {
  Work work = accept(Operation::send, destination, descriptor);
  enqueue(destination, {.header = {.kind = Kind::message}, .cargo = std::move(work)});
}

void PortEngine::post_receive(int source, const Descriptor& descriptor) {
  Work work = accept(Operation::receive, source, descriptor);
  Peer& peer = peers_[source];
  peer.receives.push_back(std::move(work));
  for (; !peer.early.empty() && !peer.receives.empty(); peer.early.pop_front()) {
    fill(peer.receives, peer.early.front().header, peer.early.front().bytes);
  }
}

void PortEngine::post_remote(Operation operation, const RemoteRegion& region, std::uint64_t offset,
                             const Descriptor& descriptor) {
  Work work = accept(operation, region.node, descriptor);
  const bool writes = operation == Operation::write;
  const Slice& local = descriptor.memory;
  if (const auto status = registry_.copy_directly(
          region, {writes ? Rights::write : Rights::read, offset, local.size_},
          local.registration_->memory.data() + local.offset_)) {
    work.completion.size = local.size_;
    return complete(work, *status);
  }

  Train train{.header = {region.key, offset, local.size_, writes ? Kind::write : Kind::read}};
  if (writes) {
    train.cargo.memory = local;
    work.completion.size = local.size_;
  }
  const int owner = work.completion.peer;
  peers_[owner].unanswered.push_back(std::move(work));
  enqueue(owner, std::move(train));
}

void PortEngine::enqueue(int destination, Train train) {
  peers_[destination].trains.push_back(std::move(train));
  if (!send_while_room(destination)) stalled_.insert(destination);
}

/// Returns whether all has gone.
bool PortEngine::send_while_room(int destination) {
  std::deque<Train>& trains = peers_[destination].trains;
  while (!trains.empty() && endpoint_.backlog(destination) == 0) send_packet(destination, trains);
  return trains.empty();
}

void PortEngine::send_everything() {
  for (auto& [node, peer] : peers_) {
    for (Train& train : peer.trains) train.cargo.queue = nullptr;
    while (!peer.trains.empty()) send_packet(node, peer.trains);
  }
}

void PortEngine::send_packet(int destination, std::deque<Train>& trains) {
  auto& [header, cargo, sent] = trains.front();
  const Slice& memory = cargo.memory;
  std::span<const std::byte> bytes;
  if (memory.registration_ && memory.registration_->is_live()) {
    const std::size_t size = std::min(packet_size - sizeof header, memory.size_ - sent);
    bytes = memory.registration_->memory.subspan(memory.offset_ + sent, size);
    sent += size;
  } else if (memory.registration_) {
    header.status = Status::no_region;
  }
  header.is_last = sent == memory.size_ || header.status != Status::done;
  endpoint_.send(destination, std::as_bytes(std::span(&header, 1)), bytes);
  if (!header.is_last) return;
  cargo.completion.size = sent;
  complete(cargo, header.status);
  trains.pop_front();
}

std::size_t PortEngine::poll() {
  const std::size_t arrived = endpoint_.poll(*this);
  std::erase_if(stalled_, [this](int node) { return send_while_room(node); });
  return arrived;
}

void PortEngine::receive(int source, std::span<const std::byte> message) {
  Header header;
  if (message.size() >= sizeof header) std::memcpy(&header, message.data(), sizeof header);
  Peer& peer = peers_[source];
  if (message.size() < sizeof header || header.kind > Kind::answer ||
      (header.kind == Kind::answer && peer.unanswered.empty())) {
    throw std::runtime_error(
        fmt::format("a port got a message from node {} that no port has sent", source));
  }
  const auto bytes = message.subspan(sizeof header);
  switch (header.kind) {
    case Kind::message:
      if (!peer.receives.empty()) return fill(peer.receives, header, bytes);
      return peer.early.push_back({header, {bytes.begin(), bytes.end()}});
    case Kind::write:
      return serve_write(source, header, bytes);
    case Kind::read:
      return serve_read(source, header);
    case Kind::answer:
      return fill(peer.unanswered, header, bytes);
  }
}

/// Adds a packet to the oldest of `works`.
void PortEngine::fill(std::deque<Work>& works, const Header& header,
                      std::span<const std::byte> bytes) {
  Work& work = works.front();
  Completion& completion = work.completion;
  const Slice& memory = work.memory;
  if (!bytes.empty() && memory.registration_->is_live()) {
    const std::size_t size = std::min(bytes.size(), memory.size_ - completion.size);
    std::copy_n(bytes.data(), size,
                memory.registration_->memory.data() + memory.offset_ + completion.size);
    completion.size += size;
    if (size < bytes.size()) completion.status = Status::truncated;
  } else if (!bytes.empty()) {
    completion.status = Status::no_region;
  }
  if (!header.is_last) return;
  complete(work, header.status);
  works.pop_front();
}

void PortEngine::serve_write(int source, const Header& header, std::span<const std::byte> bytes) {
  Peer& peer = peers_[source];
  const auto region = registry_.find(header.key);
  if (peer.write_status == Status::done) {
    const Access access{Rights::write, header.offset, header.size};
    peer.write_status =
        region ? access.check(region->rights, region->memory.size()) : Status::no_region;
  }
  if (peer.write_status == Status::done && bytes.size() <= header.size - peer.written) {
    std::ranges::copy(bytes, region->memory.data() + header.offset + peer.written);
    peer.written += bytes.size();
  }
  if (!header.is_last) return;
  peer.written = 0;
  const Status own = std::exchange(peer.write_status, Status::done);
  const Status status = own != Status::done ? own : header.status;
  enqueue(source, {.header = {.kind = Kind::answer, .status = status}});
}

void PortEngine::serve_read(int source, const Header& header) {
  auto region = registry_.find(header.key);
  const Access access{Rights::read, header.offset, header.size};
  Train answer{.header = {.kind = Kind::answer,
                          .status = region ? access.check(region->rights, region->memory.size())
                                           : Status::no_region}};
  if (answer.header.status == Status::done) {
    answer.cargo.memory.registration_ = std::move(region);
    answer.cargo.memory.offset_ = header.offset;
    answer.cargo.memory.size_ = header.size;
  }
  enqueue(source, std::move(answer));
}

}  // namespace orrery::net::detail
