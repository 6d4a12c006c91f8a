#include <orrery/detail/lattice/handle.hpp>
#include <orrery/io/state_hash.hpp>

#include <fmt/core.h>

#include <cmath>

#include "tile.hpp"

namespace orrery::detail::lattice {
namespace {

constexpr std::size_t band_bytes = std::size_t{1} << 20U;

/// Steps are taken in portions of so many, after each of which the cells are watched for NaN.
constexpr std::uint64_t steps_between_watches = 1024;

Array<Tile> tiles_of(const Handle& lattice) { return lattice.domain.tiles(); }

/// A box that leaves out an axis that the lattice lacks has that axis's one layer.
Box within(const Handle& lattice, Box box) {
  const auto is_left_out = [&](int axis) { return box.begin[axis] == 0 && box.end[axis] == 0; };
  for (int axis = lattice.extent.dimensions(); axis < 3; ++axis) {
    if (is_left_out(axis)) box.end[axis] = 1;
  }
  const bool too_flat =
      box.size().x > 0 && (is_left_out(1) || (box.size().y > 0 && is_left_out(2)));
  if (too_flat || (!box.empty() && (box & lattice.whole()) != box)) {
    throw std::out_of_range(fmt::format(
        "the box from {} to {} {} a lattice of {}", text_of(box.begin), text_of(box.end),
        too_flat ? "leaves out an axis of" : "is not within", lattice.extent.text()));
  }
  return box;
}

struct Concatenate {
  std::vector<Packed> operator()(std::vector<Packed> left, std::vector<Packed> right) const {
    std::ranges::move(right, std::back_inserter(left));
    return left;
  }
};

struct MergeStatus {
  TileStatus operator()(const TileStatus& left, const TileStatus& right) const {
    return {{left.counts.generation, left.counts.proxel_messages + right.counts.proxel_messages,
             left.counts.tile_messages + right.counts.tile_messages},
            left.steps_taken,
            left.broken || right.broken || left.steps_taken != right.steps_taken};
  }
};

/// Soon at first, since all steps until then are uneven, and seldom later: 2, 8, 32, 128, and each
/// multiple of 512.
std::uint64_t next_balancing(std::uint64_t steps_taken) {
  constexpr std::uint64_t period = 512;
  std::uint64_t next = 2;
  while (next < steps_taken && next < period) next *= 4;
  return next >= steps_taken ? next : (steps_taken + period - 1) / period * period;
}

/// The first cell with a new NaN, if there are more than the lattice was given.
std::optional<Point> first_made(const Extent& extent, std::span<const NanTally> tiles) {
  NanTally all;
  for (const NanTally& tile : tiles) {
    all.given += tile.given;
    all.present += tile.present;
    if (tile.first_new &&
        (!all.first_new || extent.index_of(*tile.first_new) < extent.index_of(*all.first_new))) {
      all.first_new = tile.first_new;
    }
  }
  return all.present > all.given ? all.first_new : std::nullopt;
}

/// Takes some steps, and balances before any that is due.
Task<> take_steps(Handle lattice, const AnyRule& rule, std::uint64_t steps, bool watch) {
  std::uint64_t taken = 0;
  if (lattice.balances) {
    const TileStatus status = co_await status_of(lattice);
    taken = status.steps_taken;
  }
  while (steps > 0) {
    std::uint64_t portion = steps;
    if (lattice.balances) {
      if (next_balancing(taken) == taken) co_await lattice.domain.balance();
      portion = std::min(steps, next_balancing(taken + 1) - taken);
    }
    steps -= portion;
    taken += portion;
    const std::vector<NanTally> tallies =
        co_await lattice.domain.run(&Tile::step, rule, portion, watch && steps == 0);
    const std::optional<Point> spoilt = first_made(lattice.extent, tallies);
    if (!spoilt) continue;
    const TileStatus status = co_await status_of(lattice);
    throw std::range_error(fmt::format(
        "cell {} has become NaN by generation {}: the rule is unstable, or divides 0 by 0. If NaN "
        "is meant, make the lattice with .allow_nan = true",
        text_of(*spoilt), status.counts.generation));
  }
}

}  // namespace

Task<Handle> spawn_tiles(Description description) {
  const LatticeOptions options = description.options;
  const Blueprint plan = make_blueprint(std::move(description), node_count());
  const bool balances = options.balance && node_count() > 1;
  const bool has_reals = std::ranges::count(plan.cell.fields, 'f', &Field::kind) != 0;
  Task<Domain<Tile>> spawning = domain_when_spawned(
      spawn_group<Tile>(tile_count_of(plan.tiling), plan), plan.tiling, balances);
  const Domain<Tile> domain = co_await spawning;
  co_return Handle{domain,           plan.world.extent,
                   plan.cell.size(), plan.terrain.size(),
                   balances,         has_reals && !options.allow_nan};
}

Task<> destroy_tiles(Handle lattice) { co_await lattice.domain.destroy(); }

Task<> step(Handle lattice, AnyRule rule, std::uint64_t steps) {
  while (steps > 0) {
    const std::uint64_t portion =
        lattice.refuses_nan ? std::min(steps, steps_between_watches) : steps;
    co_await take_steps(lattice, rule, portion, lattice.refuses_nan);
    steps -= portion;
  }
}

Task<Convergence> converge(Handle lattice, AnyRule rule, ConvergenceTest test) {
  if (test.check_every == 0) throw std::invalid_argument("check_every has to be at least 1");
  Convergence outcome;
  while (outcome.steps < test.max_steps && !outcome.converged && std::isfinite(outcome.change)) {
    const std::uint64_t steps = std::min(test.check_every, test.max_steps - outcome.steps);
    co_await take_steps(lattice, rule, steps - 1, false);
    co_await take_steps(lattice, rule, 1, false);
    outcome.steps += steps;
    outcome.change = co_await tiles_of(lattice).reduce(&Tile::change, maximum);
    outcome.converged = outcome.change <= test.tolerance;
  }
  co_return outcome;
}

Task<TileStatus> status_of(const Handle& lattice) {
  return tiles_of(lattice).reduce(&Tile::status, MergeStatus{});
}

Task<LatticeCounts> counts(Handle lattice) {
  const TileStatus status = co_await status_of(lattice);
  co_return status.counts;
}

Task<> fill(Handle lattice, Layer layer, PackedKernel<FillKernel> function) {
  co_await tiles_of(lattice).for_each(&Tile::fill, layer, function);
}

Task<std::vector<Packed>> fold(Handle lattice, PackedKernel<FoldKernel> function) {
  co_return co_await tiles_of(lattice).reduce(&Tile::fold, Concatenate{}, function);
}

Task<Packed> read(Handle lattice, Layer layer, Box box) {
  box = within(lattice, box);
  const std::vector<Region> regions = lattice.domain.tiling().regions(box);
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
  box = within(lattice, box);
  const std::size_t size = lattice.size_of(layer);
  if (cells.size() != box.cells() * size) {
    throw std::invalid_argument(
        fmt::format("a box of {} cells was given {} values", box.cells(), cells.size() / size));
  }
  std::vector<Task<>> asked;
  for (const Region& region : lattice.domain.tiling().regions(box)) {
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
