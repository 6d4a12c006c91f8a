#include <orrery/detail/lattice/handle.hpp>
#include <orrery/io/state_hash.hpp>

#include <fmt/core.h>

#include <cmath>

#include "lattice/tile.hpp"

namespace orrery::detail::lattice {
namespace {

constexpr std::size_t band_bytes = std::size_t{1} << 20U;

Array<Tile> tiles_of(const Handle& lattice) { return lattice.tiles.members(); }

std::vector<Region> regions_of(const Handle& lattice, const Box& box) {
  if (!box.empty() && (box & lattice.whole()) != box) {
    throw std::out_of_range(fmt::format("the box from {} to {} is not within a lattice of {}",
                                        text_of(box.begin), text_of(box.end),
                                        lattice.extent.text()));
  }
  return Tiling{lattice.extent.size(), lattice.tile}.regions(box);
}

struct MergeFolds {
  Parcel<MergeKernel> merge;
  Packed operator()(const Packed& left, const Packed& right) const {
    return merge.open()(left, right);
  }
};

struct AddCounts {
  LatticeCounts operator()(const LatticeCounts& left, const LatticeCounts& right) const {
    return {left.generation, left.proxel_messages + right.proxel_messages,
            left.tile_messages + right.tile_messages};
  }
};

}  // namespace

Task<Handle> spawn_tiles(Description description) {
  const Blueprint plan = make_blueprint(std::move(description), node_count());
  const Group<Tile> tiles =
      co_await spawn_group<Tile>(static_cast<int>(plan.tiling.tile_count()), plan);
  co_return Handle{tiles, plan.world.extent, plan.tiling.tile, plan.cell.size(),
                   plan.terrain.size()};
}

Task<> destroy_tiles(Handle lattice) { co_await lattice.tiles.destroy(); }

Task<> step(Handle lattice, Parcel<StencilKernel> rule, std::uint64_t steps) {
  if (steps != 0) co_await lattice.tiles.run(&Tile::step_stencil, rule, steps);
}

Task<> step(Handle lattice, Parcel<MessageKernel> rule, std::uint64_t steps) {
  if (steps != 0) co_await lattice.tiles.run(&Tile::step_messages, rule, steps);
}

Task<Convergence> converge(Handle lattice, std::function<Task<>(std::uint64_t)> advance,
                           ConvergenceTest test) {
  if (test.check_every == 0) throw std::invalid_argument("check_every has to be at least 1");
  Convergence outcome;
  while (outcome.steps < test.max_steps && !outcome.converged && std::isfinite(outcome.change)) {
    const std::uint64_t steps = std::min(test.check_every, test.max_steps - outcome.steps);
    co_await advance(steps - 1);
    co_await advance(1);
    outcome.steps += steps;
    outcome.change = co_await tiles_of(lattice).reduce(&Tile::change, maximum);
    outcome.converged = outcome.change <= test.tolerance;
  }
  co_return outcome;
}

Task<LatticeCounts> counts(Handle lattice) {
  return tiles_of(lattice).reduce(&Tile::counts, AddCounts{});
}

Task<> set_generation(Handle lattice, std::uint64_t generation) {
  return tiles_of(lattice).for_each(&Tile::set_generation, generation);
}

Task<> fill(Handle lattice, Layer layer, Parcel<FillKernel> function) {
  co_await tiles_of(lattice).for_each(&Tile::fill, layer, function);
}

Task<Packed> fold(Handle lattice, Parcel<FoldKernel> function, Parcel<MergeKernel> merge) {
  Task<Packed> folding = tiles_of(lattice).reduce(&Tile::fold, MergeFolds{merge}, function, merge);
  co_return co_await folding;
}

Task<Packed> read(Handle lattice, Layer layer, Box box) {
  const std::vector<Region> regions = regions_of(lattice, box);
  std::vector<Task<Packed>> asked;
  asked.reserve(regions.size());
  for (const Region& region : regions) {
    asked.push_back(tiles_of(lattice)[region.tile].ask(Tile::Read{layer, region.box}));
  }
  std::vector<Packed> parts = co_await when_all(std::move(asked));
  if (parts.size() == 1) co_return std::move(parts.front());
  const std::size_t size = lattice.size_of(layer);
  Packed cells(box.cells() * size);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    copy_part(regions[i].box, size, regions[i].box, parts[i].data(), box, cells.data());
  }
  co_return cells;
}

Task<> write(Handle lattice, Layer layer, Box box, Packed cells) {
  const std::size_t size = lattice.size_of(layer);
  if (cells.size() != box.cells() * size) {
    throw std::invalid_argument(
        fmt::format("a box of {} cells was given {} values", box.cells(), cells.size() / size));
  }
  std::vector<Task<>> asked;
  for (const Region& region : regions_of(lattice, box)) {
    Tile::Write part{layer, region.box, Packed(region.box.cells() * size)};
    copy_part(region.box, size, box, cells.data(), region.box, part.cells.data());
    asked.push_back(tiles_of(lattice)[region.tile].ask(part));
  }
  co_await when_all(std::move(asked));
}

Task<> scan(Handle lattice, Box box, std::function<void(Bytes)> see) {
  for (const Box& band : bands(box, lattice.cell_size, band_bytes)) {
    const Packed cells = co_await read(lattice, Layer::cells, band);
    see(cells);
  }
}

Task<std::string> state_hash(Handle lattice) {
  io::StateHash hash;
  co_await scan(lattice, lattice.whole(), [&](Bytes cells) { hash.add(cells); });
  co_return hash.text();
}

Task<> stream_in(Handle lattice, Layer layer, std::function<void(std::span<std::byte>)> produce) {
  for (const Box& band : bands(lattice.whole(), lattice.size_of(layer), band_bytes)) {
    Packed cells(band.cells() * lattice.size_of(layer));
    produce(cells);
    co_await write(lattice, layer, band, std::move(cells));
  }
}

}  // namespace orrery::detail::lattice
