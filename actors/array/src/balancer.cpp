#include <orrery/detail/array/shard.hpp>
#include <orrery/migration.hpp>

#include <algorithm>
#include <numeric>

namespace orrery::detail {
namespace {

/// The moves by which `node` gives away what it has above the mean of `node_loads`.
///
/// Every node pairs surpluses with deficits in the same way, so none has to agree with another. It
/// gives from its highest index down, which keeps neighbours together. An element goes only where
/// that leaves the receiver with less than this node had.
std::vector<Migration> shed_load(int node, std::span<const double> node_loads,
                                 std::vector<ElementLoad> elements) {
  const double mean = std::accumulate(node_loads.begin(), node_loads.end(), 0.0) /
                      static_cast<double>(node_loads.size());
  if (std::ranges::max(node_loads) <= tolerated_excess * mean) return {};

  // Lay all surpluses end to end, and all deficits beside them: this node gives to those opposite.
  double begin = 0;
  for (const double load : node_loads.first(node)) begin += std::max(0.0, load - mean);
  double surplus = node_loads[node] - mean;
  const double end = begin + surplus;

  std::vector<Migration> moves;
  double deficits = 0;
  for (int receiver = 0; receiver < std::ssize(node_loads); ++receiver) {
    const double first = std::max(begin, deficits);
    // Where elements are few, each is more than a fair share, and a node may take just one of them.
    double most_alone = first == deficits ? mean + surplus - node_loads[receiver] : 0;
    deficits += std::max(0.0, mean - node_loads[receiver]);
    double wanted = std::min(end, deficits) - first;
    std::vector<ElementLoad> too_heavy;
    for (; !elements.empty() && std::min(wanted, surplus) > 0; elements.pop_back()) {
      const ElementLoad element = elements.back();
      if (element.load >= std::max(2 * std::min(wanted, surplus), most_alone)) {
        too_heavy.push_back(element);
      } else {
        most_alone = 0;
        moves.push_back({element.index, receiver});
        wanted -= element.load;
        surplus -= element.load;
      }
    }
    elements.insert(elements.end(), too_heavy.rbegin(), too_heavy.rend());
  }
  return moves;
}

struct TotalLoad {
  using Kind = Call;

  double apply_to(ShardActor& actor) const {
    double total = 0;
    for (const std::uint32_t index : actor.shard.residents()) total += actor.shard.load_of(index);
    return total;
  }
};

struct TakeLoads {
  using Kind = Call;

  /// In the order of the indices.
  std::vector<ElementLoad> apply_to(ShardActor& actor) const {
    ArrayShard& shard = actor.shard;
    if (shard.attachment() == nullptr && node_count() > 1) shard.start_timing();
    std::vector<ElementLoad> loads;
    for (const std::uint32_t index : shard.residents()) {
      const double load = std::exchange(shard.load_of(index), 0);
      if (load > 0) loads.push_back({index, load});
    }
    return loads;
  }
};

struct ProposeMoves {
  using Kind = Call;

  std::vector<Migration> apply_to(ShardActor& actor) const {
    return shed_load(this_node(), node_loads, TakeLoads().apply_to(actor));
  }

  std::vector<double> node_loads;
};

template <class T>
std::vector<T> concatenated(const std::vector<std::vector<T>>& parts) {
  std::vector<T> all;
  for (const std::vector<T>& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace

Task<std::vector<ElementLoad>> take_loads(HostId array) {
  co_return concatenated(co_await ask_shards(array, TakeLoads{}));
}

Task<std::size_t> balance_elements(HostId array, ElementCodec codec) {
  ProposeMoves propose;
  propose.node_loads = co_await ask_shards(array, TotalLoad{});
  const std::vector<Migration> moves = concatenated(co_await ask_shards(array, propose));
  co_await migrate_elements(array, moves, codec);
  co_return moves.size();
}

}  // namespace orrery::detail
