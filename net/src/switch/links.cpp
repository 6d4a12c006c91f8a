#include "switch/links.hpp"

#include <algorithm>
#include <utility>

namespace orrery::net::emulation {

Links::Links(const graph::Fabric& fabric) : fabric_(fabric), bytes_(fabric.topology.link_count()) {
  if (!fabric.slow_routes.empty()) slowness_.assign(bytes_.size(), 1);
  for (const graph::SlowRoute& slow : fabric.slow_routes) {
    for (int path = 0; path < fabric.topology.path_count(); ++path) {
      for (const Link link : fabric.topology.route(slow.source, slow.destination, path)) {
        slowness_[link] = std::max(slowness_[link], slow.factor);
      }
    }
  }
}

void Links::complete(SwitchReport& report) const {
  constexpr std::ptrdiff_t listed = 5;
  const auto busy_seconds = [&](Link link) {
    return static_cast<double>(bytes_[link]) * slowness(link) / fabric_.bandwidth;
  };
  std::vector<Link> used;
  for (Link link = 0; link < std::ssize(bytes_); ++link) {
    if (bytes_[link] > 0) used.push_back(link);
  }
  const auto end = used.begin() + std::min(listed, std::ssize(used));
  std::ranges::partial_sort(used, end, {},
                            [&](Link link) { return std::pair(-busy_seconds(link), link); });
  for (const Link link : std::span(used.begin(), end)) {
    // Transfers are rounded to whole nanoseconds, which can put the quotient just above 1.
    report.busiest_links.push_back({fabric_.topology.name(link), bytes_[link],
                                    std::min(1.0, busy_seconds(link) / report.virtual_seconds)});
  }
  report.link_bytes = bytes_;
  report.rejected_messages = rejected_messages_;
}

}  // namespace orrery::net::emulation
