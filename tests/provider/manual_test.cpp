// What fi_provider(7), fi_av(3), fi_cm(3) and fi_atomic(3) ask of every provider.

#include <rdma/fi_atomic.h>
#include <rdma/fi_collective.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "provider/station.hpp"
#include "support/catch.hpp"

namespace {

using test::Name;
using test::Station;

/// A table is its size, and then pointers to functions.
template <class Table>
bool is_complete(const Table* table) {
  if (table == nullptr || table->size != sizeof(Table)) return false;
  std::vector<std::uintptr_t> words(sizeof(Table) / sizeof(std::uintptr_t));
  std::memcpy(words.data(), table, sizeof(Table));
  return std::ranges::count(words, 0U) == 0;
}

TEST_CASE("No operation is a null pointer, and atomics say that they are not offered") {
  const Station station;
  fid_ep* const endpoint = station.endpoint;
  CHECK(is_complete(endpoint->ops));
  CHECK(is_complete(endpoint->cm));
  CHECK(is_complete(endpoint->msg));
  CHECK(is_complete(endpoint->rma));
  CHECK(is_complete(endpoint->tagged));
  CHECK(is_complete(station.domain->ops));
  CHECK(is_complete(station.addresses->ops));
  REQUIRE(is_complete(endpoint->atomic));
  REQUIRE(is_complete(endpoint->collective));

  std::size_t count = 0;
  fi_atomic_attr attributes{};
  CHECK(fi_atomicvalid(endpoint, FI_UINT64, FI_SUM, &count) == -FI_EOPNOTSUPP);
  CHECK(fi_fetch_atomicvalid(endpoint, FI_UINT64, FI_SUM, &count) == -FI_EOPNOTSUPP);
  CHECK(fi_compare_atomicvalid(endpoint, FI_UINT64, FI_CSWAP, &count) == -FI_EOPNOTSUPP);
  CHECK(fi_query_atomic(station.domain, FI_UINT64, FI_SUM, &attributes, 0) == -FI_EOPNOTSUPP);
  CHECK(fi_inject_atomic(endpoint, &count, 1, 0, 0, 0, FI_UINT64, FI_SUM) == -FI_ENOSYS);
  CHECK(fi_barrier(endpoint, 0, nullptr) == -FI_ENOSYS);
}

TEST_CASE("An endpoint accepts its own name or an empty one, and no other") {
  const Station station;
  const auto set_name = [&](Name name, std::size_t size = FI_NAME_MAX) {
    return fi_setname(&station.endpoint->fid, name.data(), size);
  };
  CHECK(set_name(station.name) == 0);
  CHECK(set_name({}) == 0);
  CHECK(set_name(Station().name) == -FI_EADDRNOTAVAIL);
  CHECK(set_name(station.name, 16) == -FI_EINVAL);

  Name name{};
  std::size_t size = name.size();
  test::ok(fi_getname(&station.endpoint->fid, name.data(), &size));
  CHECK(name == station.name);
}

TEST_CASE("An insertion counts its successes, and marks each failure in its place") {
  const Station station;
  const Station other;
  Name abroad = other.name;
  abroad[0] ^= 1;  // The host comes first.
  const std::array names{other.name, Name(), abroad, station.name};
  std::array<fi_addr_t, 4> indices{7, 7, 7, 7};
  std::array errors{7, 7, 7, 7};
  CHECK(fi_av_insert(station.addresses, names.data(), 4, indices.data(), FI_SYNC_ERR,
                     errors.data()) == 2);
  CHECK(indices == std::array<fi_addr_t, 4>{0, FI_ADDR_NOTAVAIL, FI_ADDR_NOTAVAIL, 1});
  CHECK(errors == std::array{0, FI_EINVAL, FI_EHOSTUNREACH, 0});

  CHECK(fi_av_insert(station.addresses, abroad.data(), 1, nullptr, FI_MORE, nullptr) == 0);
  CHECK(fi_av_insert(station.addresses, names.data(), 1, indices.data(), FI_AV_USER_ID, nullptr) ==
        -FI_EBADFLAGS);
}

TEST_CASE("A limit on the size of files refuses an endpoint, and does not kill its program") {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{100 << 20, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tight);
  CHECK_THROWS_WITH(Station(), "File too large");
  setrlimit(RLIMIT_FSIZE, &before);
}

}  // namespace
