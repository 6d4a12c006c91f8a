#include "switchboard.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include <orrery/net/detail/copy.hpp>
#include "rings/assembly.hpp"
#include "rings/outbox.hpp"

namespace orrery::provider {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_head = sizeof(Envelope) + sizeof(Timing);
/// A longer message gains more from its two copies overlapping than it loses by the handshake.
constexpr std::size_t longest_unannounced = 32 << 10;
/// The most slots that one poll takes from one peer.
constexpr int batch = 64;
/// With this much of a peer's held back, its ring is left to fill, and so the peer feels the pace.
constexpr std::size_t most_held = 4 << 20;
/// About what an entry in the pacer's agenda takes.
constexpr std::size_t held_entry = 256;
constexpr auto roll_call_interval = 100ms;
/// How long closing waits for a peer to make room for the answers that it is owed.
constexpr auto longest_linger = 1s;

}  // namespace

/// One end of a seat's two rings.
struct Connection {
  Connection(Peer& other, std::shared_ptr<ConnectionTable> place, int seat,
             ConnectionTable::Side side)
      : channel(place->channel(seat, side)), peer(other), table(std::move(place)) {}

  net::Channel channel;
  net::Outbox outbox{channel};
  net::Assembly assembly;
  Peer& peer;
  std::shared_ptr<ConnectionTable> table;
};

/// Takes the packets that an assembly has put together.
class Switchboard::Fragments final : public net::Receiver {
 public:
  Fragments(Switchboard& switchboard, Peer& source) : switchboard_(switchboard), source_(source) {}

  void receive(int /*source*/, Bytes packet) override { switchboard_.dispatch(source_, packet); }

  std::byte* place(int /*source*/, Bytes head, std::size_t /*body_size*/) override {
    const auto envelope = take<Envelope>(head);
    return envelope.kind == Kind::body ? switchboard_.listener_.place(source_, envelope) : nullptr;
  }

  void placed(int /*source*/, Bytes head) override {
    switchboard_.listener_.placed(source_, take<Envelope>(head));
  }

 private:
  Switchboard& switchboard_;
  Peer& source_;
};

Switchboard::Switchboard(const Job& job, Listener& listener)
    : listener_(listener),
      table_(std::make_shared<ConnectionTable>(job.size)),
      pacer_(job.fabric.empty() ? nullptr : std::make_unique<Pacer>(job)),
      address_(Address::of(table_->path(), job.rank)) {}

Switchboard::~Switchboard() {
  for (const auto& connection : connections_) connection->channel.close();
  const Moment deadline = net::HostClock::now() + longest_linger;
  for (const auto& connection : connections_) {
    for (connection->outbox.flush(); !connection->outbox.empty(); connection->outbox.flush()) {
      if (net::HostClock::now() > deadline || !connection->peer.address.is_open()) break;
      std::this_thread::yield();
    }
  }
}

Peer& Switchboard::peer(const Address& address) {
  return peers_.try_emplace(address, address).first->second;
}

bool Switchboard::call(Peer& peer) {
  if (peer.is_gone) return false;
  greet_newcomers();
  if (peer.line != nullptr) return true;
  if (!peer.address.is_open()) {
    throw std::system_error(FI_ECONNREFUSED, std::generic_category(),
                            peer.address.text() + " has closed, has died or is another user's");
  }
  auto table = std::make_shared<ConnectionTable>(peer.address);
  const int seat = table->take_seat(address_);
  connect(peer, std::move(table), seat, ConnectionTable::Side::caller);
  return true;
}

void Switchboard::greet_newcomers() {
  for (const int seat : table_->newcomers()) {
    connect(peer(table_->caller_in(seat)), table_, seat, ConnectionTable::Side::owner);
  }
}

void Switchboard::connect(Peer& peer, std::shared_ptr<ConnectionTable> table, int seat,
                          ConnectionTable::Side side) {
  connections_.push_back(std::make_unique<Connection>(peer, std::move(table), seat, side));
  if (peer.line == nullptr) peer.line = connections_.back().get();
}

std::size_t Switchboard::largest_whole(const Peer& peer) {
  return std::min(longest_unannounced, peer.line->channel.largest_payload() - largest_head);
}

/// Returns the end of the head.
std::byte* Switchboard::write_head(const Peer& peer, Envelope envelope, std::optional<Toll> toll,
                                   std::byte* to) {
  envelope.is_paced = toll && paces(peer);
  std::memcpy(to, &envelope, sizeof envelope);
  if (!envelope.is_paced) return to + sizeof envelope;
  const Timing timing = pacer_->depart(peer.address.rank, *toll);
  std::memcpy(to + sizeof envelope, &timing, sizeof timing);
  return to + largest_head;
}

bool Switchboard::try_send(Peer& peer, Envelope envelope, Bytes payload) {
  const std::size_t size = (paces(peer) ? largest_head : sizeof envelope) + payload.size();
  std::byte* const packet = peer.line->outbox.claim(size);
  if (packet == nullptr) [[unlikely]] {
    return false;
  }
  net::detail::copy_shared(payload, write_head(peer, envelope, Toll{payload.size()}, packet));
  peer.line->channel.publish(size);
  return true;
}

void Switchboard::send(Peer& peer, Envelope envelope, Bytes payload, std::optional<Toll> toll) {
  std::array<std::byte, largest_head> head;
  peer.line->outbox.send({head.data(), write_head(peer, envelope, toll, head.data())}, payload);
}

void Switchboard::lend(Peer& peer, const Envelope& envelope, Bytes body) {
  const std::function<void()> returned = [] {};
  peer.line->outbox.send(bytes_of(envelope), body, &returned);
}

bool Switchboard::has_backlog(const Peer& peer) { return !peer.line->outbox.empty(); }

void Switchboard::poll() {
  if (table_->has_newcomers()) [[unlikely]] {
    greet_newcomers();
  }
  for (const auto& connection : connections_) {
    if (connection->channel.has_arrival() && connection->peer.held < most_held) drain(*connection);
    if (!connection->outbox.empty()) connection->outbox.flush();
  }
  if (pacer_) pacer_->run_what_is_due();
  if (++polls_ == 0) [[unlikely]] {
    call_the_roll();
  }
}

void Switchboard::drain(Connection& connection) {
  bool wants_more = true;
  int slots = 0;
  do {
    const net::Arrival arrival = connection.channel.peek();
    if (arrival.part_of.size == 0) [[likely]] {
      wants_more = dispatch(connection.peer, arrival.bytes);
    } else {
      Fragments fragments(*this, connection.peer);
      connection.assembly.add(0, arrival, fragments);
    }
    connection.channel.consume();
  } while (wants_more && ++slots < batch && connection.channel.has_arrival());
}

bool Switchboard::dispatch(Peer& source, Bytes packet) {
  const auto envelope = take<Envelope>(packet);
  if (envelope.is_paced) [[unlikely]] {
    hold_back(source, envelope, packet);
    return true;
  }
  return listener_.receive(source, envelope, packet, {});
}

// An offer is delivered as its head comes in, so that the real copy overlaps the modelled one.
void Switchboard::hold_back(Peer& source, const Envelope& envelope, Bytes rest) {
  if (!pacer_) throw std::invalid_argument("ORRERY_FI_FABRIC is set for some processes only");
  const auto timing = take<Timing>(rest);
  const auto payload = std::make_shared<std::vector<std::byte>>(rest.begin(), rest.end());
  source.held += held_entry + payload->size();
  pacer_->arrive(source.address.rank, timing, [=, this, &source](Moment start, Moment end) {
    pacer_->at(envelope.kind == Kind::offer ? start : end, [=, this, &source] {
      source.held -= held_entry + payload->size();
      listener_.receive(source, envelope, *payload, end);
    });
  });
}

void Switchboard::hold(Peer& source, Moment moment, std::function<void()> action) {
  source.held += held_entry;
  pacer_->at(moment, [&source, action = std::move(action)] {
    source.held -= held_entry;
    action();
  });
}

void Switchboard::call_the_roll() {
  const Moment now = net::HostClock::now();
  if (now < next_roll_call_) return;
  next_roll_call_ = now + roll_call_interval;
  for (auto& [address, peer] : peers_) {
    if (!peer.is_gone && !address.is_open()) bury(peer);
  }
}

void Switchboard::bury(Peer& peer) {
  greet_newcomers();
  const auto is_its = [&](const auto& connection) { return &connection->peer == &peer; };
  for (const auto& connection : connections_) {
    while (is_its(connection) && connection->channel.has_arrival()) drain(*connection);
  }
  if (peer.held != 0) return;
  std::erase_if(connections_, is_its);
  peer.line = nullptr;
  peer.is_gone = true;
  listener_.lose(peer);
}

}  // namespace orrery::provider
