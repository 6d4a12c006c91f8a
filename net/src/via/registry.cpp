#include "via/registry.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>

namespace orrery::net::detail {
namespace {

constexpr std::uint32_t owner_pin = 1;
constexpr std::uint32_t visitor_pin = 2;

/// Unique in the process, so that a later port does not honour an earlier one's keys.
std::uint64_t new_key() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

/// A region as the nodes of its host see it. Whoever removes the last pin frees the memory, so an
/// owner never waits for a visitor. The record itself lasts as long as the network, so that a stale
/// handle always finds one, if with another key. Pinning acquires the fields, which change only
/// while there are no pins.
struct Registry::Record {
  std::atomic<std::uint32_t> pins = 0;
  Rights rights = Rights::none;
  std::uint64_t key = 0;
  BufferTicket memory;
};

Status Access::check(Rights rights, std::uint64_t region_size) const {
  if (rights != need && rights != Rights::read_write) return Status::forbidden;
  return offset > region_size || size > region_size - offset ? Status::out_of_bounds : Status::done;
}

Registry::~Registry() {
  while (!live_.empty()) withdraw(*find(live_.begin()->first));
}

std::shared_ptr<Registration> Registry::register_memory(std::span<std::byte> memory,
                                                        Rights rights) {
  auto registration = std::make_shared<Registration>(
      Registration{.registry = this,
                   .memory = memory,
                   .rights = rights,
                   .remote = {.node = endpoint_.node(), .key = new_key(), .size = memory.size()}});
  live_.emplace(registration->remote.key, registration);
  return registration;
}

std::shared_ptr<Registration> Registry::allocate(std::size_t size, Rights rights) {
  RawBuffer storage = endpoint_.allocate(size);
  auto registration = register_memory({storage.data(), size}, rights);
  const auto ticket =
      endpoint_.can_hand_over(storage, endpoint_.node()) ? vacant_record() : std::nullopt;
  if (!ticket) {
    registration->storage = std::move(storage);
    return registration;
  }
  Record& record = *record_at(endpoint_.node(), *ticket);
  record.rights = rights;
  record.key = registration->remote.key;
  record.memory = endpoint_.hand_over(std::move(storage));
  record.pins = owner_pin;
  registration->remote.record = *ticket;
  return registration;
}

std::optional<BufferTicket> Registry::vacant_record() {
  const auto vacant = std::ranges::find_if(retired_records_, [&](BufferTicket ticket) {
    return record_at(endpoint_.node(), ticket)->pins == 0;
  });
  if (vacant != retired_records_.end()) {
    const BufferTicket ticket = std::exchange(*vacant, retired_records_.back());
    retired_records_.pop_back();
    return ticket;
  }
  RawBuffer line = endpoint_.allocate(sizeof(Record));
  if (!endpoint_.can_hand_over(line, endpoint_.node())) return std::nullopt;
  new (line.data()) Record;
  const BufferTicket ticket = endpoint_.hand_over(std::move(line));
  if (record_at(endpoint_.node(), ticket) != nullptr) return ticket;
  endpoint_.take_over(ticket);
  return std::nullopt;
}

void Registry::withdraw(Registration& registration) {
  registration.registry = nullptr;
  registration.memory = {};
  registration.storage = {};
  if (Record* const record = record_at(endpoint_.node(), registration.remote.record)) {
    unpin(*record, owner_pin);
    retired_records_.push_back(registration.remote.record);
  }
  live_.erase(registration.remote.key);
}

std::shared_ptr<Registration> Registry::find(std::uint64_t key) const {
  const auto found = live_.find(key);
  return found == live_.end() ? nullptr : found->second;
}

Registry::Record* Registry::record_at(int owner, BufferTicket ticket) const {
  if (ticket.size != sizeof(Record)) return nullptr;
  return reinterpret_cast<Record*>(endpoint_.reach(owner, ticket));
}

void Registry::unpin(Record& record, std::uint32_t pin) {
  const BufferTicket memory = record.memory;
  if (record.pins.fetch_sub(pin) == pin) endpoint_.take_over(memory);
}

std::optional<Status> Registry::copy_directly(const RemoteRegion& region, Access access,
                                              std::byte* local) {
  const int owner = static_cast<int>(region.node);
  Record* const record = record_at(owner, region.record);
  if (record == nullptr) return std::nullopt;
  std::uint32_t pins = record->pins.load();
  do {
    if ((pins & owner_pin) == 0) return Status::no_region;
  } while (!record->pins.compare_exchange_weak(pins, pins + visitor_pin));

  const Status status = record->key == region.key
                            ? access.check(record->rights, record->memory.size)
                            : Status::no_region;
  if (status == Status::done && access.size != 0) {
    std::byte* const remote = endpoint_.reach(owner, record->memory) + access.offset;
    if (access.need == Rights::write) {
      std::memmove(remote, local, access.size);
    } else {
      std::memmove(local, remote, access.size);
    }
  }
  unpin(*record, visitor_pin);
  return status;
}

}  // namespace orrery::net::detail
