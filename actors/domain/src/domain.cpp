#include <orrery/domain.hpp>

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace orrery::detail {
namespace {

/// The moves that give each node one stretch of the curve, with an equal share of the load. There
/// are none unless they take a fair part off the busiest node.
std::vector<Migration> cut_curve(const std::vector<int>& nodes, const std::vector<double>& loads) {
  const std::vector<int> stretches = stretches_of(loads, node_count());
  std::vector<double> before(node_count());
  std::vector<double> after(node_count());
  std::vector<Migration> moves;
  for (Index index = 0; index < loads.size(); ++index) {
    const int from = nodes[index];
    const int to = stretches[index];
    before[from] += loads[index];
    after[to] += loads[index];
    if (to != from) moves.push_back({index, to});
  }
  if (std::ranges::max(before) <= tolerated_excess * std::ranges::max(after)) moves.clear();
  return moves;
}

struct TellTiling {
  using Kind = Call;

  void apply_to(ShardActor& head) const {
    set_neighbourhood(head.shard, [whole = tiling](Index tile) {
      std::vector<Index> indices;
      for (const Neighbour& neighbour : neighbours_of(whole, tile)) {
        indices.push_back(neighbour.index);
      }
      return indices;
    });
  }

  Tiling tiling;
};

}  // namespace

int tile_count_of(const Tiling& tiling) {
  const Point counts = tiling.counts();
  if (1.0 * counts.x * counts.y * counts.z > INT32_MAX) {
    throw std::invalid_argument("there are too many tiles: make them larger");
  }
  return static_cast<int>(tiling.tile_count());
}

Task<> prepare_for_moves(HostId tiles, Tiling tiling) {
  shard_on(tiles, shard_of(tiles).placement().first_node).send(TellTiling{tiling});
  co_await take_loads(tiles);
}

Task<std::size_t> balance_along_curve(HostId tiles, ElementCodec codec) {
  const std::vector<ElementLoad> measured = co_await take_loads(tiles);
  std::vector<double> loads(shard_of(tiles).size());
  for (const ElementLoad& tile : measured) loads[tile.index] = tile.load;
  std::vector<Index> all(loads.size());
  std::iota(all.begin(), all.end(), 0);
  Task<std::vector<int>> asking = nodes_of(tiles, std::move(all));
  const std::vector<int> nodes = co_await asking;
  const std::vector<Migration> moves = cut_curve(nodes, loads);
  co_await migrate_elements(tiles, moves, codec);
  co_return moves.size();
}

}  // namespace orrery::detail
