#pragma once

#include <orrery/net/port.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

namespace orrery::net::detail {

class Registry;

/// A region as its owner knows it. Descriptors share it, and so find out if it is withdrawn.
class Registration {
 public:
  bool is_live() const { return registry != nullptr; }

  Registry* registry = nullptr;
  std::span<std::byte> memory;
  Rights rights = Rights::none;
  RemoteRegion remote;
  RawBuffer storage;  ///< What the port has allocated, unless a record holds it.
};

/// What one operation asks of a region.
struct Access {
  Rights need;
  std::uint64_t offset;
  std::uint64_t size;

  Status check(Rights rights, std::uint64_t region_size) const;
};

/// A node's regions, and the way into those that other nodes of its host have allocated.
class Registry {
 public:
  explicit Registry(Endpoint& endpoint) : endpoint_(endpoint) {}
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;
  ~Registry();

  std::shared_ptr<Registration> allocate(std::size_t size, Rights rights);
  std::shared_ptr<Registration> register_memory(std::span<std::byte> memory, Rights rights);
  void withdraw(Registration& registration);
  /// Null if there is none.
  std::shared_ptr<Registration> find(std::uint64_t key) const;

  /// Copies between `local` and `region` at once. Empty if only its owner can reach the region.
  std::optional<Status> copy_directly(const RemoteRegion& region, Access access, std::byte* local);

 private:
  struct Record;

  Record* record_at(int owner, BufferTicket ticket) const;
  std::optional<BufferTicket> vacant_record();
  void unpin(Record& record, std::uint32_t pin);

  Endpoint& endpoint_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Registration>> live_;
  std::vector<BufferTicket> retired_records_;
};

}  // namespace orrery::net::detail
