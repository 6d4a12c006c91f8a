#pragma once

#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>

#include "support/files.hpp"

namespace test {

using Info = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;
using Name = std::array<char, FI_NAME_MAX>;

/// Catch2's assertions are for one thread of one process only.
inline void ok(ssize_t result) {
  if (result != 0) throw std::runtime_error(fi_strerror(static_cast<int>(-result)));
}

inline Info hints() {
  setenv("FI_PROVIDER_PATH", in_build_tree("lib").c_str(), 1);
  setenv("FI_PROVIDER", "orrery", 1);
  Info info(fi_allocinfo(), fi_freeinfo);
  info->caps = FI_MSG | FI_TAGGED | FI_RMA | FI_DIRECTED_RECV | FI_MULTI_RECV;
  info->domain_attr->mr_mode = FI_MR_PROV_KEY | FI_MR_ALLOCATED;
  return info;
}

/// Null if the provider does not meet the hints.
inline Info answer_to(const Info& hints) {
  fi_info* info = nullptr;
  fi_getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints.get(), &info);
  return {info, fi_freeinfo};
}

/// An endpoint, with a domain, a completion queue and a counter of its own.
class Station {
 public:
  explicit Station(std::uint64_t binding = 0) {
    const Info info = answer_to(hints());
    if (!info) throw std::runtime_error("libfabric has not loaded the provider");
    fi_av_attr table{.type = FI_AV_TABLE};
    fi_cq_attr tagged{.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_UNSPEC};
    fi_cntr_attr completions{};
    ok(fi_fabric(info->fabric_attr, &fabric_, nullptr));
    ok(fi_domain(fabric_, info.get(), &domain, nullptr));
    ok(fi_av_open(domain, &table, &addresses, nullptr));
    ok(fi_cq_open(domain, &tagged, &queue, nullptr));
    ok(fi_cntr_open(domain, &completions, &counter, nullptr));
    ok(fi_endpoint(domain, info.get(), &endpoint, nullptr));
    ok(fi_ep_bind(endpoint, &addresses->fid, 0));
    ok(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV | binding));
    ok(fi_ep_bind(endpoint, &counter->fid, FI_SEND | FI_READ | FI_WRITE));
    ok(fi_enable(endpoint));
    std::size_t size = name.size();
    ok(fi_getname(&endpoint->fid, name.data(), &size));
  }
  Station(const Station&) = delete;
  Station& operator=(const Station&) = delete;
  ~Station() {
    for (fid* part : {&endpoint->fid, &counter->fid, &queue->fid, &addresses->fid, &domain->fid,
                      &fabric_->fid}) {
      fi_close(part);
    }
  }

  fi_addr_t meet(const Name& other) const {
    fi_addr_t index = 0;
    ok(fi_av_insert(addresses, other.data(), 1, &index, 0, nullptr) - 1);
    return index;
  }

  void progress() const { fi_cntr_read(counter); }

  /// The next completion, good or bad, if there is one.
  std::optional<fi_cq_err_entry> look() const {
    fi_cq_err_entry entry{};
    const ssize_t result = fi_cq_read(queue, &entry, 1);
    if (result == -FI_EAGAIN) return std::nullopt;
    ok((result == -FI_EAVAIL ? fi_cq_readerr(queue, &entry, 0) : result) - 1);
    return entry;
  }

  /// Waits for a completion, and meanwhile keeps `other` going.
  fi_cq_err_entry next(const Station* other = nullptr) const {
    for (;;) {
      if (const auto entry = look()) return *entry;
      if (other != nullptr) other->progress();
    }
  }

  fid_domain* domain = nullptr;
  fid_av* addresses = nullptr;
  fid_cq* queue = nullptr;
  fid_cntr* counter = nullptr;
  fid_ep* endpoint = nullptr;
  Name name{};

 private:
  fid_fabric* fabric_ = nullptr;
};

}  // namespace test
