#include "causes.hpp"

#include <orrery/node.hpp>

#include <utility>

namespace orrery::detail {

void Causes::note(const Pending& event, std::size_t bytes, int node) {
  Table& table = node == this_node() ? own_ : outgoing_[node];
  table[name_of(event)] = make_stamp(event.handler(), bytes);
}

void Causes::adopt(const Pending& event, std::size_t bytes) {
  if (!own_.contains(name_of(event))) note(event, bytes, this_node());
}

void Causes::pass_on(const Pending& event, int node) {
  if (auto cause = own_.extract(name_of(event))) outgoing_[node].insert(std::move(cause));
}

Stamp Causes::take(const Pending& event) { return own_.extract(name_of(event)).mapped(); }

Task<> Causes::exchange(Member me) {
  Task<std::map<int, Table>> exchange = me.sparse_exchange(std::exchange(outgoing_, {}));
  std::map<int, Table> incoming = co_await exchange;
  for (auto& from : incoming) own_.merge(from.second);
}

}  // namespace orrery::detail
