#include "address.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <span>
#include <string_view>
#include <system_error>

namespace orrery::provider {
namespace {

/// 0 if there is no such file.
std::uint64_t inode_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

std::uint64_t this_host() {
  static const std::uint64_t host = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    return std::hash<std::string>()(boot) + inode_of("/proc/self/ns/pid");
  }();
  return host;
}

std::string text_in(std::span<const char> field) {
  return {field.begin(), std::ranges::find(field, '\0')};
}

}  // namespace

Address Address::of(const std::string& table_path, int rank) {
  Address address{.host = this_host(), .inode = inode_of(table_path), .rank = rank};
  table_path.copy(address.path.data(), address.path.size());
  utsname system{};
  uname(&system);
  std::string_view(system.nodename).copy(address.host_name.data(), address.host_name.size());
  return address;
}

void Address::check_reachable() const {
  if (!table_path().starts_with("/proc/")) {
    throw std::system_error(FI_EINVAL, std::generic_category(),
                            "an address is not one that this provider gave out");
  }
  if (host != this_host()) {
    throw std::system_error(
        FI_EHOSTUNREACH, std::generic_category(),
        fmt::format("{} is on another host or in another container, and this provider joins only "
                    "the processes of one; run the job there, or choose another provider",
                    text()));
  }
}

bool Address::is_open() const { return inode_of(table_path()) == inode; }

std::string Address::table_path() const { return text_in(path); }

std::string Address::text() const {
  return fmt::format("orrery://{}{}", text_in(host_name), table_path());
}

fi_addr_t AddressVector::insert(const Address& address) {
  if (vacant_.empty()) {
    entries_.emplace_back(address);
    return entries_.size() - 1;
  }
  const fi_addr_t index = vacant_.extract(vacant_.begin()).value();
  entries_[index] = address;
  return index;
}

bool AddressVector::remove(fi_addr_t index) {
  if (find(index) == nullptr) return false;
  vacant_.insert(index);
  entries_[index].reset();
  return true;
}

const Address* AddressVector::find(fi_addr_t index) const {
  return index < entries_.size() && entries_[index] ? &*entries_[index] : nullptr;
}

}  // namespace orrery::provider
