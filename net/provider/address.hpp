#pragma once

#include <rdma/fabric.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace orrery::provider {

/// An endpoint's name, as `fi_getname` gives it: the way to its connection table. Only the first
/// byte need be aligned where a program keeps one, so it is copied before it is read.
struct Address {
  /// For a connection table of this process.
  static Address of(const std::string& table_path, int rank);

  /// Throws unless the endpoint is on this host.
  void check_reachable() const;
  /// False once the endpoint is closed, or its process has ended in whatever way.
  bool is_open() const;
  std::string table_path() const;
  std::string text() const;

  auto operator<=>(const Address&) const = default;

  std::uint64_t host = 0;   ///< The same wherever /proc shows the same processes.
  std::uint64_t inode = 0;  ///< Tells the connection table from a later file with the same path.
  std::int32_t rank = -1;
  std::array<char, 28> path{};
  std::array<char, 16> host_name{};  ///< For messages only.
};
static_assert(sizeof(Address) == FI_NAME_MAX);

/// Numbers addresses with the lowest free index, which serves as a table and as a map.
class AddressVector {
 public:
  fi_addr_t insert(const Address& address);
  /// False if there is no such entry.
  bool remove(fi_addr_t index);
  /// Null if there is no such entry.
  const Address* find(fi_addr_t index) const;

 private:
  std::vector<std::optional<Address>> entries_;
  std::set<fi_addr_t> vacant_;
};

}  // namespace orrery::provider
