#pragma once

// How a worker shares its node with the members that only hold bodies.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>

#include <orrery/member.hpp>
#include <orrery/node.hpp>
#include <orrery/timer.hpp>
#include <orrery/workers.hpp>

#include "tree/crown.hpp"

namespace orrery::gravity::tree {

/// Holds values for other members on the same node.
template <class V>
struct Shelf {
  std::map<std::uint64_t, V> values;
  std::uint64_t last_ticket = 0;
};

template <class V>
struct ValueOrTicket {
  V value;
  std::uint64_t ticket = 0;
};

/// A sparse exchange that copies nothing within a node.
template <class V>
Task<std::map<int, V>> exchange(const Member& me, const Plan& plan, std::map<int, V> outgoing) {
  auto& shelf = orrery::detail::node_local<Shelf<V>>();
  std::map<int, ValueOrTicket<V>> sent;
  for (auto& [rank, value] : outgoing) {
    const bool is_here = plan.hosts[rank] == this_node();
    if (is_here) sent[rank].ticket = ++shelf.last_ticket;
    (is_here ? shelf.values[shelf.last_ticket] : sent[rank].value) = std::move(value);
  }
  Task<std::map<int, ValueOrTicket<V>>> crossing = me.sparse_exchange(std::move(sent));
  std::map<int, ValueOrTicket<V>> arrived = co_await crossing;
  std::map<int, V> incoming;
  for (auto& [rank, each] : arrived) {
    incoming[rank] =
        std::move(each.ticket == 0 ? each.value : shelf.values.extract(each.ticket).mapped());
  }
  co_return incoming;
}

/// Calls `work(first, count)` on the node's threads. In between, the node passes on its other
/// members' messages, which other nodes may be waiting for.
inline Task<> in_portions(std::size_t count, std::size_t portion,
                          const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t turn = portion * (worker_count() == 1 ? 1 : 4 * worker_count());
  for (std::size_t start = 0; start < count; start += turn) {
    const std::size_t end = std::min(start + turn, count);
    parallel_for((end - start + portion - 1) / portion, [&](std::size_t from, std::size_t to) {
      const std::size_t first = start + (from * portion);
      work(first, std::min(start + (to * portion), end) - first);
    });
    co_await sleep_for(Duration());
  }
}

}  // namespace orrery::gravity::tree
