#include "connection_table.hpp"

#include <orrery/io/detail/file_size_limit.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

namespace orrery::provider {
namespace {

/// Changes with the layout of the connection table or of the packets.
constexpr std::uint64_t layout_mark = 0x01'69'66'72'72'6f'00'00;
/// Beyond this the rings stop shrinking, so that the longest injected message still fits whole.
constexpr int largest_budgeted_job = 64;

enum class SeatState : std::uint32_t { vacant, taken, greeted };

struct Seat {
  net::RingControl controls[2];
  Address caller;
  /// Written last by the caller, which so releases the rest.
  std::atomic<SeatState> state;
};

/// It has to be a file, by whose entry in /proc the callers see that its owner is alive.
std::size_t checked_file_size(std::size_t size) {
  if (size <= io::detail::file_size_limit()) return size;
  throw std::system_error(
      EFBIG, std::generic_category(),
      fmt::format("an endpoint needs a sparse file of {} MiB in memory; raise ulimit -f",
                  (size >> 20) + 1));
}

}  // namespace

/// Zeroes are its initial state, but for the first two members.
struct alignas(4096) ConnectionTable::Header {
  std::uint64_t mark;
  net::Geometry geometry;
  std::atomic<std::uint32_t> seats_taken;
  std::atomic<std::uint32_t> knocks;  ///< Counts the callers that have finished sitting down.
  net::Doorbell doorbell;             ///< Never rung, because every ring is watched.
  Seat seats[seat_count];

  static std::size_t with_rings(const net::Geometry& geometry) {
    return sizeof(Header) + geometry.ring_size() * 2 * seat_count;
  }
};

ConnectionTable::ConnectionTable(int job_size)
    : ConnectionTable(net::Geometry::fit(std::clamp(job_size, 1, largest_budgeted_job), {}),
                      net::Sharing::processes) {}

ConnectionTable::ConnectionTable(const net::Geometry& geometry, net::Sharing sharing)
    : mapping_(checked_file_size(Header::with_rings(geometry)), sharing),
      knocks_(&header().knocks) {
  header().mark = layout_mark;
  header().geometry = geometry;
}

ConnectionTable::ConnectionTable(const Address& owner)
    : mapping_(owner.table_path()), knocks_(&header().knocks) {
  if (mapping_.size() < sizeof(Header) || header().mark != layout_mark ||
      mapping_.size() != Header::with_rings(header().geometry)) {
    throw std::system_error(FI_ECONNREFUSED, std::generic_category(),
                            owner.text() + " uses another version of the provider");
  }
}

ConnectionTable::Header& ConnectionTable::header() const {
  return *reinterpret_cast<Header*>(mapping_.data());
}

int ConnectionTable::take_seat(const Address& caller) {
  const std::uint32_t index = header().seats_taken++;
  if (index >= seat_count) {
    throw std::system_error(
        FI_ECONNREFUSED, std::generic_category(),
        fmt::format("an endpoint can be called by at most {} others", seat_count));
  }
  Seat& seat = header().seats[index];
  for (net::RingControl& control : seat.controls) control.watched = true;
  seat.caller = caller;
  seat.state = SeatState::taken;
  ++*knocks_;
  return static_cast<int>(index);
}

std::vector<int> ConnectionTable::newcomers() {
  knocks_heard_ = *knocks_;
  std::vector<int> seats;
  const int taken = static_cast<int>(std::min<std::uint32_t>(header().seats_taken, seat_count));
  for (int index = 0; index < taken; ++index) {
    std::atomic<SeatState>& state = header().seats[index].state;
    if (state != SeatState::taken) continue;
    state = SeatState::greeted;
    seats.push_back(index);
  }
  return seats;
}

const Address& ConnectionTable::caller_in(int seat) const { return header().seats[seat].caller; }

net::Ring ConnectionTable::ring(int seat, Side reader) const {
  const net::Geometry& geometry = header().geometry;
  const int direction = static_cast<int>(reader);
  std::byte* const start =
      mapping_.data() + sizeof(Header) + (2 * seat + direction) * geometry.ring_size();
  return {.control = &header().seats[seat].controls[direction],
          .slots = reinterpret_cast<net::Slot*>(start),
          .area = start + geometry.slot_count * sizeof(net::Slot)};
}

net::Channel ConnectionTable::channel(int seat, Side side) const {
  const Side other = side == Side::owner ? Side::caller : Side::owner;
  return {header().geometry, ring(seat, side),       ring(seat, other),
          header().doorbell, static_cast<int>(side), static_cast<int>(other)};
}

}  // namespace orrery::provider
