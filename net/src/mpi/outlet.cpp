#include "mpi/outlet.hpp"

#include <algorithm>
#include <utility>

namespace orrery::net::mpi {
namespace {

constexpr std::size_t sent_at_once = 2;
/// What may be on its way to one rank, or wait inside that rank's MPI.
constexpr std::size_t window = std::size_t{1} << 20;
constexpr std::size_t most_flights = 64;
/// What MPI's own record of a waiting message takes, roughly.
constexpr std::size_t least_weight = 256;

}  // namespace

std::size_t Outlet::backlog() const {
  return queued_.empty() ? 0 : full_bytes_ + queued_.back().size;
}

void Outlet::send(Bytes head, Bytes body) {
  const std::size_t size = head.size() + body.size();
  if (size <= Packet::largest_whole) {
    std::byte* const place = packet_with(sizeof(Packet::Prefix) + size).append(size, {});
    std::ranges::copy(body, std::ranges::copy(head, place).out);
  } else {
    send_fragments(head, {size, head.size()});
    send_fragments(body, {size, head.size()});
  }
  // The tail of a long message does not wait, because the rest is of no use without it.
  if (++sent_since_flush_ <= sent_at_once || size > Packet::largest_whole) pump();
}

void Outlet::send_fragments(Bytes bytes, LongMessage part_of) {
  while (!bytes.empty()) {
    Packet& packet = packet_with(2 * Packet::fragment_overhead);
    const std::size_t size = std::min(bytes.size(), packet.room() - Packet::fragment_overhead);
    std::ranges::copy(bytes.first(size), packet.append(size, part_of));
    bytes = bytes.subspan(size);
  }
}

Packet& Outlet::packet_with(std::size_t room) {
  if (!queued_.empty()) {
    if (queued_.back().room() >= room) return queued_.back();
    pump();
  }
  full_bytes_ = backlog();
  return queued_.emplace_back(stock_.take());
}

bool Outlet::flush() {
  sent_since_flush_ = 0;
  return pump();
}

bool Outlet::has_credit() const { return uncredited_ < window && flights_.size() < most_flights; }

bool Outlet::pump() {
  bool moved = false;
  while (!queued_.empty()) {
    if (!has_credit()) reap();
    if (!has_credit()) break;

    Flight& flight = flights_.emplace_back(Flight{std::move(queued_.front())});
    queued_.pop_front();
    if (!queued_.empty()) full_bytes_ -= flight.packet.size;
    const std::size_t weight = std::max(flight.packet.size, least_weight);
    uncredited_ += weight;
    unasked_ += weight;
    if (unasked_ >= window / 4 || closed_) flight.credit = std::exchange(unasked_, 0);
    flight.request = communicator_.send(
        destination_, Lane::data, {flight.packet.memory.data(), flight.packet.size},
        flight.credit != 0 ? SendMode::when_taken : SendMode::when_copied);
    moved = true;
  }
  return moved;
}

bool Outlet::reap() {
  const std::size_t before = flights_.size();
  while (!flights_.empty() && communicator_.is_done(flights_.front().request)) {
    uncredited_ -= flights_.front().credit;
    stock_.give_back(std::move(flights_.front().packet));
    flights_.pop_front();
  }
  return flights_.size() < before;
}

void Outlet::close(bool drop_backlog) {
  closed_ = true;
  if (drop_backlog) queued_.clear();
  if (queued_.empty() && unasked_ != 0) packet_with(0);
}

}  // namespace orrery::net::mpi
