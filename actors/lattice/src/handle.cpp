#include <orrery/detail/lattice/handle.hpp>
#include <orrery/io/state_hash.hpp>

#include <fmt/format.h>

#include <cmath>

#include "rounds.hpp"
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

/// Takes some steps, balances before any that is due, and adds to the probes' `traces`.
Task<> take_steps(Handle lattice, StepOrder order, std::vector<Packed>& traces) {
  std::uint64_t taken = 0;
  if (lattice.balances) {
    const TileStatus status = co_await status_of(lattice);
    taken = status.steps_taken;
  }
  const bool watch = order.watch;
  for (std::uint64_t steps = order.steps; steps > 0;) {
    order.steps = steps;
    if (lattice.balances) {
      if (next_balancing(taken) == taken) co_await lattice.domain.balance();
      order.steps = std::min(steps, next_balancing(taken + 1) - taken);
    }
    steps -= order.steps;
    taken += order.steps;
    order.watch = watch && steps == 0;
    const std::vector<StepReport> reports = co_await lattice.domain.run(&Tile::step, order);
    std::vector<NanTally> tallies;
    tallies.reserve(reports.size());
    for (const StepReport& report : reports) {
      tallies.push_back(report.tally);
      for (const auto& [probe, cells] : report.traces) {
        traces[probe].insert(traces[probe].end(), cells.begin(), cells.end());
      }
    }
    co_await refuse_new_nan(lattice, std::move(tallies));
  }
}

/// Before any tile has begun, so that the lattice stays whole.
void check_rule(const Handle& lattice, const AnyRule& rule) {
  if (const auto* const stages = std::get_if<std::vector<PackedStage>>(&rule)) {
    for (const PackedStage& stage : *stages) check_stage(blueprint_of(lattice), stage.form);
  }
}

}  // namespace

Task<> refuse_new_nan(Handle lattice, std::vector<NanTally> tallies) {
  const std::optional<Point> spoilt = first_made(lattice.extent, tallies);
  if (!spoilt) co_return;
  const TileStatus status = co_await status_of(lattice);
  throw std::range_error(fmt::format(
      "cell {} has become NaN by generation {}: the rule is unstable, or divides 0 by 0. If NaN "
      "is meant, make the lattice with .allow_nan = true",
      text_of(*spoilt), status.counts.generation));
}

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

Task<std::vector<Packed>> step(Handle lattice, AnyRule rule, std::uint64_t steps,
                               std::vector<Point> probes) {
  check_rule(lattice, rule);
  check_within(lattice.extent, probes, "probe");
  std::vector<Packed> traces(probes.size());
  StepOrder order{
      .rule = std::move(rule), .probes = std::move(probes), .watch = lattice.refuses_nan};
  for (; steps > 0; steps -= order.steps) {
    order.steps = lattice.refuses_nan ? std::min(steps, steps_between_watches) : steps;
    co_await take_steps(lattice, order, traces);
  }
  co_return traces;
}

Task<> step(Handle lattice, AnyRule rule, std::uint64_t steps) {
  Task<std::vector<Packed>> stepping = step(lattice, std::move(rule), steps, {});
  co_await stepping;
}

Task<Convergence> converge(Handle lattice, AnyRule rule, ConvergenceTest test) {
  if (test.check_every == 0) throw std::invalid_argument("check_every has to be at least 1");
  check_rule(lattice, rule);
  StepOrder most{.rule = rule};
  const StepOrder last{.rule = rule, .steps = 1, .remembers = true};
  std::vector<Packed> no_traces;
  Convergence outcome;
  while (outcome.steps < test.max_steps && !outcome.converged && std::isfinite(outcome.change)) {
    const std::uint64_t steps = std::min(test.check_every, test.max_steps - outcome.steps);
    most.steps = steps - 1;
    co_await take_steps(lattice, most, no_traces);
    co_await take_steps(lattice, last, no_traces);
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

Box slice_of(const Handle& lattice, int axis, int place) {
  if (axis < 0 || axis >= lattice.extent.dimensions() || place < 0 ||
      place >= lattice.extent.size()[axis]) {
    throw std::out_of_range(fmt::format("a lattice of {} has no slice {} along axis {}",
                                        lattice.extent.text(), place, axis));
  }
  Box slice = lattice.whole();
  slice.begin[axis] = place;
  slice.end[axis] = place + 1;
  return slice;
}

void check_within(const Extent& extent, std::span<const Point> points, std::string_view what) {
  for (const Point point : points) {
    for (int axis = 0; axis < 3; ++axis) {
      if (point[axis] >= 0 && point[axis] < extent.size()[axis]) continue;
      throw std::out_of_range(fmt::format("the {} at {} is not within a lattice of {}", what,
                                          text_of(point), extent.text()));
    }
  }
}

PointIndex::PointIndex(std::span<const Point> points) {
  sorted_.reserve(points.size());
  for (const Point point : points) sorted_.emplace_back(point, sorted_.size());
  std::ranges::sort(sorted_, {}, [](const auto& entry) {
    return std::tuple(entry.first.z, entry.first.y, entry.second);
  });
}

void PointIndex::for_each_in(const Box& box,
                             const std::function<void(std::size_t, Point)>& visit) const {
  const auto row_of = [](const auto& entry) { return std::pair(entry.first.z, entry.first.y); };
  for (int z = box.begin.z; z < box.end.z; ++z) {
    auto next = std::ranges::lower_bound(sorted_, std::pair(z, box.begin.y), {}, row_of);
    for (; next != sorted_.end() && row_of(*next) < std::pair(z, box.end.y); ++next) {
      const auto [point, number] = *next;
      if (point.x >= box.begin.x && point.x < box.end.x) visit(number, point);
    }
  }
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
