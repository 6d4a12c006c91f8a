// A tile's part in `step`: it exchanges halos with its neighbours, and sweeps a round, in turn.

#include "sweep.hpp"

namespace orrery::detail::lattice {
namespace {

/// A longer halo goes in several messages, which fit in the transport and need no memory of their
/// own.
constexpr std::size_t instalment_bytes = std::size_t{96} << 10U;

struct Neighbour {
  Link link;
  Box box;  ///< The part of our halo that it holds.
  // What it is sent in the exchange that is under way, and what it sends.
  std::vector<Box> edge;
  std::vector<Box> halo;
};

/// Whether a single step has either box read the other. Both ways count, so that with a one-sided
/// neighbourhood no tile runs ahead without limit.
bool in_touch(const Blueprint& plan, const Box& own, const Box& other) {
  return std::ranges::any_of(plan.world.offsets, [&](Point offset) {
    return !(own.moved(offset) & other).empty() || !(own.moved(-offset) & other).empty();
  });
}

class Halos {
 public:
  explicit Halos(TileState& tile) : tile_(tile) {
    const Blueprint& plan = tile.plan;
    for (const Region& region : plan.tiling.regions(tile.cells.box())) {
      if (!region.inside() || region.box == tile.box) continue;
      if (plan.depth > 1 || plan.has_mirror() || in_touch(plan, tile.box, region.box)) {
        neighbours_.push_back({link_to(tile, region), region.box});
      }
    }
  }

  /// Fetches these fields, so many reaches deep, for a step of this call. Exchanges for the same
  /// step are kept apart by their order.
  Task<> exchange(Layer layer, std::span<const std::size_t> fields, int reaches,
                  std::uint64_t step) {
    const Store& store = tile_.store_of(layer);
    const std::size_t size = store.size_of(fields);
    step += tile_.counts.generation;
    const Point width = tile_.plan.reach * reaches;
    std::size_t instalments = 0;
    for (Neighbour& neighbour : neighbours_) {
      neighbour.edge = bands(tile_.box & neighbour.box.grown(width), size, instalment_bytes);
      neighbour.halo = bands(neighbour.box & tile_.box.grown(width), size, instalment_bytes);
      instalments = std::max({instalments, neighbour.edge.size(), neighbour.halo.size()});
      if (layer == Layer::cells && !neighbour.edge.empty()) ++tile_.counts.tile_messages;
    }
    for (std::size_t i = 0; i < instalments; ++i) {
      for (const auto& [link, box, edge, halo] : neighbours_) {
        if (i >= edge.size()) continue;
        link.post(topic_of(layer), step, edge[i].cells() * size,
                  [&, &part = edge[i]](std::span<std::byte> out) {
                    store.save(part, fields, out.data());
                  });
      }
      for (const Neighbour& neighbour : neighbours_) {
        if (i >= neighbour.halo.size()) continue;
        const auto restore = [&](Bytes in) { store.restore(neighbour.halo[i], fields, in.data()); };
        co_await neighbour.link.receive(topic_of(layer), step, "the halo", restore);
        neighbour.link.post_receipt(step, neighbour.halo[i].cells() * size);
      }
      for (const Neighbour& neighbour : neighbours_) {
        if (i >= neighbour.edge.size()) continue;
        co_await neighbour.link.await_receipt(step, neighbour.edge[i].cells() * size);
      }
    }
  }

 private:
  TileState& tile_;
  std::vector<Neighbour> neighbours_;
};

}  // namespace

Task<bool> run_stencil(TileState& tile, Member member, std::vector<OpenStage> stages,
                       std::uint64_t steps, bool watch) {
  const Blueprint& plan = tile.plan;
  Halos halos(tile);
  Sweep sweep(tile);
  if (const FieldList fields = tile.terrain.all_fields(); !fields.empty()) {
    co_await halos.exchange(Layer::terrain, fields, plan.depth, 0);
    sweep.reflect_terrain();
  }
  Freshness freshness(plan.cell_pieces.size());
  for (Rounds rounds(plan, stages, steps, freshness); !rounds.done();) {
    const Round& round = rounds.next();
    if (!round.stale.empty()) {
      co_await halos.exchange(Layer::cells, round.stale, round.width, round.passes.front().step);
    }
    sweep.advance(round, watch ? std::optional(steps - 1) : std::nullopt);
    if (plan.sync == Sync::global && !rounds.done()) co_await member.barrier();
  }
  tile.counts.generation += steps;
  co_return sweep.has_seen_nan();
}

}  // namespace orrery::detail::lattice
