#pragma once

#include <orrery/graph/fabric.hpp>
#include <orrery/net/switch_report.hpp>

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "switch/agenda.hpp"

namespace orrery::net::emulation {

using graph::Link;

inline Time stretched(Time time, double factor) {
  return factor == 1 ? time : Time(std::llround(static_cast<double>(time.count()) * factor));
}

/// How fast each link is, and what it has carried.
class Links {
 public:
  explicit Links(const graph::Fabric& fabric);

  const graph::Fabric& fabric() const { return fabric_; }
  /// 1, or a slow link's factor.
  double slowness(Link link) const { return slowness_.empty() ? 1 : slowness_[link]; }
  Time hop(Link link) const { return stretched(fabric_.hop, slowness(link)); }

  void count(std::span<const Link> route, std::size_t bytes) {
    for (const Link link : route) bytes_[link] += bytes;
  }
  void count_rejected_message() { ++rejected_messages_; }
  /// Fills in the figures about links, given `virtual_seconds`.
  void complete(SwitchReport& report) const;

 private:
  const graph::Fabric& fabric_;
  std::vector<double> slowness_;  ///< Empty if no link is slow.
  std::vector<std::uint64_t> bytes_;
  std::uint64_t rejected_messages_ = 0;
};

}  // namespace orrery::net::emulation
