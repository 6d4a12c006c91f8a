#include "mpi/bridge_endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "mpi/nap.hpp"

namespace orrery::net::mpi {
namespace {

using namespace std::chrono_literals;

constexpr Time spin = 500us;
/// A look at MPI may be a system call, which a busy node should not pay for at every poll.
constexpr Time between_looks = 10us;
constexpr int packets_a_poll = 8;
constexpr std::size_t largest_kept_draft = std::size_t{4} << 20;

/// Gives the senders on the rings their numbers in the job.
class Renumbering final : public Receiver {
 public:
  Renumbering(const std::vector<int>& nodes, Receiver& receiver)
      : nodes_(nodes), receiver_(receiver) {}

  void receive(int source, std::span<const std::byte> message) override {
    receiver_.receive(nodes_[source], message);
  }
  std::byte* place(int source, std::span<const std::byte> head, std::size_t body_size) override {
    return receiver_.place(nodes_[source], head, body_size);
  }
  void placed(int source, std::span<const std::byte> head) override {
    receiver_.placed(nodes_[source], head);
  }

 private:
  const std::vector<int>& nodes_;
  Receiver& receiver_;
};

}  // namespace

BridgeEndpoint::BridgeEndpoint(const RankMap& rank_map, RingEndpoint& rings, Wire& wire,
                               FailureDetector& detector)
    : Endpoint(rank_map.rank(), rank_map.size()),
      rank_map_(rank_map),
      rings_(rings),
      wire_(wire),
      detector_(detector),
      may_spin_(rank_map.may_spin()) {}

int BridgeEndpoint::place_of(int node) const {
  if (node < 0 || node >= node_count()) [[unlikely]] {
    throw std::out_of_range(
        fmt::format("there is no node {} in a network of {}", node, node_count()));
  }
  return rank_map_.place_of(node);
}

std::byte* BridgeEndpoint::reserve(int destination, std::size_t size) {
  const int place = place_of(destination);
  draft_.reset();
  reserved_on_rings_ = place >= 0;
  if (reserved_on_rings_) return rings_.reserve(place, size);
  if (draft_memory_.size() <= size) draft_memory_ = RawBuffer(size + RawBuffer::alignment);
  draft_ = {destination, size};
  return draft_memory_.data();
}

void BridgeEndpoint::commit() {
  if (std::exchange(reserved_on_rings_, false)) return rings_.commit();
  if (!draft_) throw std::logic_error("commit without a reservation");
  const auto [destination, size] = *std::exchange(draft_, std::nullopt);
  wire_.send(destination, {draft_memory_.data(), size}, {});
  if (draft_memory_.size() > largest_kept_draft) draft_memory_ = {};
}

void BridgeEndpoint::send(int destination, std::span<const std::byte> head,
                          std::span<const std::byte> body) {
  const int place = place_of(destination);
  draft_.reset();
  reserved_on_rings_ = false;
  if (place >= 0) return rings_.send(place, head, body);
  wire_.send(destination, head, body);
}

void BridgeEndpoint::lend(int destination, std::span<const std::byte> head,
                          std::span<const std::byte> body, const std::function<void()>& returned) {
  const int place = place_of(destination);
  if (place < 0) return Endpoint::lend(destination, head, body, returned);
  draft_.reset();
  reserved_on_rings_ = false;
  rings_.lend(place, head, body, returned);
}

std::size_t BridgeEndpoint::backlog(int destination) const {
  const int place = place_of(destination);
  return place >= 0 ? rings_.backlog(place) : wire_.backlog(destination);
}

bool BridgeEndpoint::can_hand_over(const RawBuffer& buffer, int destination) const {
  const int place = place_of(destination);
  return place >= 0 && rings_.can_hand_over(buffer, place);
}

std::byte* BridgeEndpoint::reach(int owner, BufferTicket ticket) const {
  const int place = place_of(owner);
  return place >= 0 ? rings_.reach(place, ticket) : nullptr;
}

std::size_t BridgeEndpoint::poll(Receiver& receiver) {
  detector_.converse_if_due();
  wire_.flush();
  Renumbering renumbering(rank_map_.neighbours(), receiver);
  const std::size_t near = rings_.poll(renumbering);
  if (!wire_.has_arrivals()) {
    if (const Time time = now(); time - last_look_ >= between_looks) {
      wire_.look(packets_a_poll);
      last_look_ = time;
    }
  }
  const std::size_t far = wire_.deliver(receiver);
  if (near + far == 0) return 0;
  neighbour_spoke_last_ = far == 0;
  wire_.flush();
  return near + far;
}

/// Gives a conversation within the host a round trip's time before MPI is asked.
bool BridgeEndpoint::neighbour_answers_soon() {
  if (!may_spin_ || !neighbour_spoke_last_) return false;
  for (int look = 0; look < 512; ++look) {
    if (rings_.has_work()) return true;
  }
  return false;
}

void BridgeEndpoint::wait(Time deadline) {
  if (!wire_.flush() && !wire_.has_arrivals() && !neighbour_answers_soon()) {
    Time start = now();
    // A nap uses up the rings' own record of a wake.
    while (!rings_.has_work() && !woken_) {
      detector_.converse_if_due();
      const bool sent = wire_.look(1);
      if (wire_.has_arrivals() || wire_.flush()) break;
      last_look_ = now();
      // MPI may need this rank's help with each packet, so one that is still sending is not idle.
      if (sent) start = last_look_;
      if (last_look_ >= deadline) break;
      const Time idle = last_look_ - start;
      if (may_spin_ && idle < spin) continue;
      rings_.wait(std::min(deadline, last_look_ + nap_after(idle)));
      // Some MPIs take a message in at one call, and only show it at the next.
      if (wire_.look(1)) start = now();
    }
  }
  // The exchange acquires what a second waker wrote, if one has come since the load.
  if (woken_) woken_.exchange(false);
  rings_.wait(Time::zero());
}

void BridgeEndpoint::wake() {
  woken_ = true;
  rings_.wake();
}

}  // namespace orrery::net::mpi
