#include "program.hpp"

#include <orrery/detail/lattice/terms.hpp>

#include <limits>
#include <mutex>
#include <numeric>

namespace orrery::detail::lattice {
namespace {

/// The terms of so many cells stay in the first-level cache until they are combined.
constexpr int terms_at_once = 2048;

struct alignas(64) TermBuffer {
  std::array<double, terms_at_once> terms;
};

/// The actor that runs a program on one node.
struct Driver {};

Task<Packed> drive(Driver& /*driver*/, Member member, const Handle& lattice,
                   const PackedKernel<ProgramKernel>& packed) {
  std::list<NodeTiles> opened;
  const std::function<ProgramKernel> program = packed.open();
  Task<Packed> running = program(opened.emplace_back(lattice, member, opened));
  Packed result = co_await running;
  // Not before it is certain that no node has failed, and left its tiles at another step.
  co_await member.barrier();
  for (const NodeTiles& each : opened) {
    for (const auto& [index, tile] : each.tiles) tile->end_steps();
  }
  if (member.rank() != 0) result.clear();
  co_return result;
}

struct Gather {
  std::vector<NanTally> operator()(std::vector<NanTally> left,
                                   const std::vector<NanTally>& right) const {
    left.insert(left.end(), right.begin(), right.end());
    return left;
  }
};

std::vector<NanTally> tally_of(const Tile& tile) { return {tile.tally_nan()}; }

/// Some of a tile's cells, which another node wants.
struct Wish {
  Index tile = 0;
  Box box;
};

Task<Shipment> agree_on_halos(NodeTiles& tiles, Layer layer, int reaches) {
  std::vector<Want> wants;
  wants.reserve(tiles.sweeps.size());
  for (const auto& [index, sweep] : tiles.sweeps) {
    const TileState& tile = sweep.tile();
    wants.push_back({&tile.store_of(layer), tile.box.grown(tiles.plan.reach * reaches)});
  }
  return Shipment::agree(tiles, layer, std::move(wants));
}

Task<> fetch_terrain_halos(NodeTiles& tiles) {
  const Shipment shipment = co_await agree_on_halos(tiles, Layer::terrain, tiles.plan.depth);
  const FieldList fields = tiles.plan.all_fields(Layer::terrain);
  co_await shipment.send(tiles.member, fields);
  for (const auto& [index, sweep] : tiles.sweeps) sweep.reflect_terrain();
}

Task<> run_stages(NodeTiles& tiles, std::span<const OpenStage> stages, std::uint64_t steps) {
  for (const OpenStage& stage : stages) check_stage(tiles.plan, stage.form);
  if (tiles.plan.terrain.size() != 0 && !std::exchange(tiles.has_terrain_halo, true)) {
    co_await fetch_terrain_halos(tiles);
  }
  for (Rounds rounds(tiles.plan, stages, steps, tiles.freshness); !rounds.done();) {
    const Round& round = rounds.next();
    if (!round.stale.empty()) {
      if (!tiles.halos.contains(round.width)) {
        Shipment shipment = co_await agree_on_halos(tiles, Layer::cells, round.width);
        tiles.halos.emplace(round.width, std::move(shipment));
      }
      co_await tiles.halos.at(round.width).send(tiles.member, round.stale);
    }
    for (auto& [index, sweep] : tiles.sweeps) sweep.advance(round);
  }
}

void add_generations(NodeTiles& tiles, std::uint64_t steps) {
  for (const auto& [index, sweep] : tiles.sweeps) sweep.tile().counts.generation += steps;
}

/// One node's share of a reduction.
class Totals {
 public:
  explicit Totals(const Measurement& measurement)
      : measurement_(measurement),
        sums_(measurement.count),
        sizes_(measurement.count),
        extremes_(measurement.count, (measurement.combination == Combination::minimum ? 1 : -1) *
                                         std::numeric_limits<double>::infinity()) {}

  /// A `StencilKernel`, which workers may call at once.
  bool add(StencilWork work) {
    thread_local std::vector<TermBuffer> buffers;
    buffers.resize(std::max(buffers.size(), measurement_.count));
    std::vector<std::byte*> planes(measurement_.count);
    for (std::size_t i = 0; i < planes.size(); ++i) {
      planes[i] = reinterpret_cast<std::byte*>(buffers[i].terms.data());
    }
    const StencilWork whole = work;
    for (const Box& band : bands(whole.box, 1, terms_at_once)) {
      const Point size = band.size();
      work.box = band;
      work.in = whole.in.moved(band.begin - whole.box.begin);
      work.terrain = whole.terrain.moved(band.begin - whole.box.begin);
      work.out = {planes.data(), 0, size.x, std::ptrdiff_t{size.x} * size.y};
      if (!measurement_.terms.kernel(work)) return false;
      for (std::size_t i = 0; i < planes.size(); ++i) {
        combine(i, std::span(buffers[i].terms).first(band.cells()));
      }
    }
    return true;
  }

  Task<std::vector<double>> finish(const Member& member) {
    if (measurement_.combination == Combination::sum) {
      co_await member.all_reduce(sums_, sums_, std::plus<>());
      std::ranges::transform(sums_, extremes_.begin(), &ExactSum::value);
    } else if (measurement_.combination == Combination::minimum) {
      co_await member.all_reduce(extremes_, extremes_, minimum);
    } else {
      co_await member.all_reduce(extremes_, extremes_, maximum);
    }
    co_return extremes_;
  }

 private:
  void combine(std::size_t which, std::span<const double> terms) {
    if (measurement_.combination == Combination::sum) {
      const std::scoped_lock lock(mutex_);
      sizes_[which] = add_terms(sums_[which], terms, sizes_[which]);
      return;
    }
    const auto fold = [&](auto operation) {
      const double extreme = std::accumulate(terms.begin(), terms.end(), terms[0], operation);
      const std::scoped_lock lock(mutex_);
      extremes_[which] = operation(extremes_[which], extreme);
    };
    measurement_.combination == Combination::minimum ? fold(minimum) : fold(maximum);
  }

  const Measurement& measurement_;
  std::vector<ExactSum> sums_;
  std::vector<TermSizes> sizes_;
  std::vector<double> extremes_;
  std::mutex mutex_;
};

}  // namespace

Task<Shipment> Shipment::agree(NodeTiles& source, Layer layer, std::vector<Want> wants) {
  const auto store_of = [&](Index tile) { return &source.sweeps.at(tile).tile().store_of(layer); };
  const auto add = [](std::map<int, Route>& routes, int node, const Want& want) {
    Route& route = routes.try_emplace(node, Route{Link(node, {}, Pace::now)}).first->second;
    route.boxes.push_back(want);
    route.cells += want.box.cells();
  };
  Shipment shipment;
  std::map<int, std::vector<Wish>> wishes;
  std::map<int, Route> incoming;
  std::vector<std::pair<const Store*, Region>> parts;
  std::vector<Index> tiles;
  for (const Want& want : wants) {
    for (const Region& region : source.plan.tiling.regions(want.box)) {
      if (!region.inside()) continue;
      parts.emplace_back(want.store, region);
      tiles.push_back(region.tile);
    }
  }
  Task<std::vector<int>> finding =
      nodes_of(source.lattice.domain.tiles().handle().id, std::move(tiles));
  const std::vector<int> nodes = co_await finding;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto& [store, region] = parts[i];
    if (nodes[i] != this_node()) {
      wishes[nodes[i]].push_back({region.tile, region.box.moved(-region.shift)});
      add(incoming, nodes[i], {store, region.box});
    } else if (store_of(region.tile) != store || region.shift != Point{}) {
      shipment.local_.push_back({{store, region.box}, store_of(region.tile), region.shift});
    }
  }
  Task<std::map<int, std::vector<Wish>>> asking = source.member.sparse_exchange(std::move(wishes));
  const std::map<int, std::vector<Wish>> asked = co_await asking;
  std::map<int, Route> outgoing;
  for (const auto& [node, boxes] : asked) {
    for (const Wish& wish : boxes) add(outgoing, node, {store_of(wish.tile), wish.box});
  }
  for (auto& [node, route] : incoming) shipment.incoming_.push_back(std::move(route));
  for (auto& [node, route] : outgoing) shipment.outgoing_.push_back(std::move(route));
  co_return shipment;
}

Task<> Shipment::send(const Member& member, std::span<const std::size_t> fields) const {
  constexpr auto topic = Link::Topic::first;
  const std::uint64_t step = member.next_operation();
  const auto size_of = [&](const Route& route) {
    return route.cells * route.boxes.front().store->size_of(fields);
  };
  for (const Route& route : outgoing_) {
    route.link.post(topic, step, size_of(route), [&](std::span<std::byte> bytes) {
      std::byte* out = bytes.data();
      for (const auto& [store, box] : route.boxes) out = store->save(box, fields, out);
    });
  }
  for (const auto& [to, from, shift] : local_) to.store->copy(to.box, fields, *from, -shift);
  for (const Route& route : incoming_) {
    const auto restore = [&](Bytes bytes) {
      if (bytes.size() != size_of(route)) {
        throw std::logic_error("the nodes of a program have not made the same calls");
      }
      const std::byte* in = bytes.data();
      for (const auto& [store, box] : route.boxes) in = store->restore(box, fields, in);
    };
    co_await route.link.receive(topic, step, "the cells", restore);
    route.link.post_receipt(step, size_of(route));
  }
  for (const Route& route : outgoing_) co_await route.link.await_receipt(step, size_of(route));
}

NodeTiles::NodeTiles(const Handle& whole, const Member& nodes, std::list<NodeTiles>& all)
    : lattice(whole),
      plan(blueprint_of(whole)),
      member(nodes),
      opened(all),
      freshness(plan.cell_pieces.size()) {
  if (plan.passes_messages()) throw std::invalid_argument("a program cannot work on proxels");
  ArrayShard& shard = shard_of(lattice.domain.tiles().handle().id);
  for (const std::uint32_t index : shard.residents()) {
    Tile* const tile = static_cast<Tile*>(shard.element(index));
    tiles.emplace(index, tile);
    sweeps.try_emplace(index, tile->begin_steps());
  }
}

Task<Packed> run_program(Handle lattice, PackedKernel<ProgramKernel> program) {
  const Group<Driver> drivers = co_await spawn_group<Driver>(node_count());
  std::vector<Packed> results;
  std::exception_ptr failure;
  try {
    results = co_await drivers.run(drive, lattice, program);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  co_await drivers.destroy();
  if (failure) std::rethrow_exception(failure);
  if (lattice.refuses_nan) {
    std::vector<NanTally> tallies = co_await lattice.domain.tiles().reduce(tally_of, Gather{});
    co_await refuse_new_nan(lattice, std::move(tallies));
  }
  co_return std::move(results.front());
}

NodeTiles& tiles_beside(NodeTiles& tiles, const Handle& other) {
  for (NodeTiles& each : tiles.opened) {
    if (&each.plan == &blueprint_of(other)) return each;
  }
  return tiles.opened.emplace_back(other, tiles.member, tiles.opened);
}

Extent extent_of(const NodeTiles& tiles) { return tiles.lattice.extent; }
const Member& member_of(const NodeTiles& tiles) { return tiles.member; }

Task<> step(NodeTiles& tiles, std::vector<OpenStage> stages, std::uint64_t steps) {
  co_await run_stages(tiles, stages, steps);
  add_generations(tiles, steps);
}

Task<std::vector<double>> reduce(NodeTiles& tiles, std::vector<OpenStage> stages,
                                 Measurement measurement) {
  const std::uint64_t steps = stages.empty() ? 0 : 1;
  Totals totals(measurement);
  stages.push_back(
      {measurement.terms.form, [&totals](const StencilWork& work) { return totals.add(work); }});
  co_await run_stages(tiles, stages, 1);
  add_generations(tiles, steps);
  co_return co_await totals.finish(tiles.member);
}

}  // namespace orrery::detail::lattice
