#include <orrery/detail/array/shard.hpp>
#include <orrery/migration.hpp>

#include <algorithm>
#include <numeric>

namespace orrery::detail {
namespace {

/// What a node below the mean is to take from one above it.
struct Share {
  int receiver = 0;
  double wanted = 0;
  double receiver_load = 0;
  bool is_first = false;  ///< Of those that the receiver takes.
};

/// What one node is to give away.
struct Shedding {
  double mean = 0;
  double surplus = 0;
  std::vector<Share> shares;
};

/// By node. All surpluses are laid end to end, and all deficits beside them: each node gives to
/// those opposite.
std::vector<Shedding> plan_shedding(std::span<const double> loads) {
  std::vector<Shedding> plans(loads.size());
  const double mean =
      std::accumulate(loads.begin(), loads.end(), 0.0) / static_cast<double>(loads.size());
  if (std::ranges::max(loads) <= tolerated_excess * mean) return plans;

  int receiver = 0;
  double deficits = 0;  // Of the nodes before the receiver.
  double end = 0;
  for (int node = 0; node < std::ssize(loads); ++node) {
    if (loads[node] <= mean) continue;
    Shedding& plan = plans[node] = {mean, loads[node] - mean};
    const double begin = std::exchange(end, end + plan.surplus);
    for (; receiver < std::ssize(loads); ++receiver) {
      const double next = deficits + std::max(0.0, mean - loads[receiver]);
      const double wanted = std::min(end, next) - std::max(begin, deficits);
      if (wanted > 0) plan.shares.push_back({receiver, wanted, loads[receiver], begin <= deficits});
      if (next > end) break;
      deficits = next;
    }
  }
  return plans;
}

/// A node gives from its highest index down, which keeps neighbours together. An element goes only
/// where that leaves the receiver with less than this node had.
std::vector<Migration> shed_load(const Shedding& plan, std::vector<ElementLoad> elements) {
  std::vector<Migration> moves;
  double surplus = plan.surplus;
  for (const Share& share : plan.shares) {
    // Where elements are few, each is more than a fair share, and a node may take just one of them.
    double most_alone = share.is_first ? plan.mean + surplus - share.receiver_load : 0;
    double wanted = share.wanted;
    std::vector<ElementLoad> too_heavy;
    for (; !elements.empty() && std::min(wanted, surplus) > 0; elements.pop_back()) {
      const ElementLoad element = elements.back();
      if (element.load >= std::max(2 * std::min(wanted, surplus), most_alone)) {
        too_heavy.push_back(element);
      } else {
        most_alone = 0;
        moves.push_back({element.index, share.receiver});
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
    return shed_load(plan, TakeLoads().apply_to(actor));
  }

  Shedding plan;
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
  const std::vector<double> loads = co_await ask_shards(array, TotalLoad{});
  std::vector<Shedding> plans = plan_shedding(loads);
  std::vector<Task<std::vector<Migration>>> proposals(plans.size());
  for (int node = 0; node < std::ssize(plans); ++node) {
    const ProposeMoves propose{std::move(plans[node])};
    proposals[node] = shard_on(array, node).ask(propose);
  }
  const std::vector<Migration> moves = concatenated(co_await when_all(std::move(proposals)));
  co_await migrate_elements(array, moves, codec);
  co_return moves.size();
}

}  // namespace orrery::detail
