#include "mpi/wire.hpp"

#include <algorithm>
#include <utility>

namespace orrery::net::mpi {

Wire::Peer& Wire::peer(int rank) {
  std::unique_ptr<Peer>& known = peers_[rank];
  if (!known)
    known = std::make_unique<Peer>(Peer{Outlet(communicator_, stock_, rank), Assembly(*pool_)});
  return *known;
}

void Wire::activate(Peer& peer) {
  if (!std::exchange(peer.active, true)) active_.push_back(&peer);
}

void Wire::send(int destination, Outlet::Bytes head, Outlet::Bytes body) {
  Peer& to = peer(destination);
  activate(to);
  to.outlet.send(head, body);
}

std::size_t Wire::backlog(int destination) const {
  return peers_[destination] ? peers_[destination]->outlet.backlog() : 0;
}

std::size_t Wire::backlog() const {
  std::size_t bytes = 0;
  for (const Peer* to : active_) bytes += to->outlet.backlog();
  return bytes;
}

bool Wire::flush() {
  bool moved = false;
  for (Peer* to : active_) moved |= to->outlet.flush();
  return moved;
}

bool Wire::look(int most) {
  bool sent = false;
  std::erase_if(active_, [&](Peer* to) {
    sent |= to->outlet.reap();
    to->active = !to->outlet.is_idle();
    return !to->active;
  });

  for (; most > 0; --most) {
    const std::optional<Notice> notice = communicator_.probe(Lane::data);
    if (!notice) break;
    Packet packet = stock_.take();
    packet.size = notice->size;
    const Request request = communicator_.receive(*notice, packet.memory.data());
    receiving_.push_back({notice->source, std::move(packet), request});
  }

  // A packet may need its sender's help to come. It then holds up that sender's alone.
  for (auto next = receiving_.begin(); next != receiving_.end();) {
    const auto incoming = next++;
    if (std::ranges::find(receiving_, incoming->source, &Incoming::source) == incoming &&
        communicator_.is_done(incoming->request)) {
      arrived_.push_back(std::move(*incoming));
      receiving_.erase(incoming);
    }
  }
  return sent;
}

std::size_t Wire::deliver(Receiver& receiver) {
  std::size_t delivered = 0;
  for (; !arrived_.empty(); arrived_.pop_front()) {
    const int source = arrived_.front().source;
    Packet& packet = arrived_.front().packet;
    while (packet.taken < packet.size) {
      const Arrival record = packet.take_record();
      if (record.part_of.size == 0) {
        receiver.receive(source, record.bytes);
        ++delivered;
      } else if (peer(source).assembly.add(source, record, receiver)) {
        ++delivered;
      }
    }
    stock_.give_back(std::move(packet));
  }
  return delivered;
}

void Wire::close(bool drop_backlog) {
  for (const std::unique_ptr<Peer>& to : peers_) {
    if (!to) continue;
    to->outlet.close(drop_backlog);
    activate(*to);
  }
}

bool Wire::drain() {
  look(1);
  const bool busy = flush() || has_arrivals();
  arrived_.clear();
  return busy;
}

}  // namespace orrery::net::mpi
