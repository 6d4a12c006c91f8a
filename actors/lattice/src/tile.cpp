#include "tile.hpp"

#include <orrery/node.hpp>

#include <cmath>
#include <limits>

#include "faces.hpp"
#include "numbers.hpp"
#include "rounds.hpp"

namespace orrery::detail::lattice {
namespace {

/// Cells pass between a store and a user's function in bands that stay in the cache.
constexpr std::size_t tile_band_bytes = std::size_t{64} << 10U;

constexpr std::size_t terrain_stagger = 1024;

TileState make_state(Index index, const Blueprint& plan) {
  const Box box = plan.tiling.box_of(index);
  const Box held = plan.with_halo(box);
  const int margin = plan.passes_messages() ? 0 : ReadCheck::near;
  const Store cells(held, plan.cell_pieces, box.begin.x, margin);
  TileState state{.plan = plan,
                  .box = box,
                  .cells = cells,
                  .spare = cells,
                  .terrain = Store(held, plan.terrain_pieces, box.begin.x, margin)};
  const FieldList fields = cells.all_fields();
  state.cells.allocate(state.arena, fields);
  state.cells.fill(held, fields, plan.cell.blank);
  fill_fixed_faces(plan, state.cells, fields);
  state.terrain.allocate(state.arena, state.terrain.all_fields(), terrain_stagger);
  state.terrain.fill(held, state.terrain.all_fields(), plan.terrain.blank);
  // A cell of several fields may never need them all twice.
  if (fields.size() == 1) state.provide_spares(fields);
  return state;
}

/// A stage that keeps the cells of a tile's probes after each step.
OpenStage recorder(const TileState& tile, const StepOrder& order, StepReport& report) {
  std::vector<Point> own;
  for (std::size_t i = 0; i < order.probes.size(); ++i) {
    if ((Box::at(order.probes[i], 1) & tile.box).empty()) continue;
    own.push_back(order.probes[i]);
    report.traces.emplace_back(i, Packed(order.steps * tile.plan.cell.size()));
  }
  const auto record = [&tile, &report, probes = PointIndex(own)](const StencilWork& work) {
    const std::size_t row = (work.step - tile.counts.generation) * tile.plan.cell.size();
    probes.for_each_in(work.box, [&](std::size_t probe, Point point) {
      const Rows rows = work.in.moved(point - work.box.begin);
      std::byte* out = &report.traces[probe].second[row];
      std::byte* const* plane = rows.planes;
      for (const std::size_t size : tile.plan.cell_pieces) {
        out = std::copy_n(*plane++ + (rows.index * size), size, out);
      }
    });
    return true;
  };
  return {{}, record};
}

}  // namespace

void TileState::provide_spares(std::span<const std::size_t> fields) {
  FieldList missing;
  for (const std::size_t field : fields) {
    if (spare.plane(field) == nullptr) missing.push_back(field);
  }
  spare.allocate(arena, missing, spare.stagger_for_output());
  for (const std::size_t field : missing) std::ranges::copy(cells.bytes(field), spare.plane(field));
}

const Blueprint& blueprint_of(const Handle& lattice) {
  const ArrayShard& shard = shard_of(lattice.domain.tiles().handle().id);
  return std::get<0>(static_cast<const TypedShard<Tile, Blueprint>&>(shard).shared());
}

Link link_to(const TileState& tile, const Region& neighbour) {
  const Point size = tile.plan.tiling.tile();
  const Point place{tile.box.begin.x / size.x, tile.box.begin.y / size.y,
                    tile.box.begin.z / size.z};
  return {neighbour.tile, neighbour.place - place, tile.plan.pace()};
}

Tile::Tile(Index index, const Blueprint& plan) : state_(make_state(index, plan)) {
  const Format& format = plan.cell;
  NanWatch blank;
  blank.note_given(Box::at({}, 1), Box::at({}, 1), format.blank, format);
  for (std::size_t cell = 0; !blank.given.empty() && cell < state_.box.cells(); ++cell) {
    nan_watch_.given.insert(nan_watch_.given.end(), blank.given.begin(), blank.given.end());
  }
  nan_watch_.given_count = blank.given_count * static_cast<std::int64_t>(state_.box.cells());
}

std::size_t Tile::size_of(Layer layer) const {
  return (layer == Layer::cells ? state_.plan.cell : state_.plan.terrain).size();
}

Packed Tile::on(const Read& read) {
  Packed cells(read.box.cells() * size_of(read.layer));
  state_.store_of(read.layer).read(read.box, cells.data());
  return cells;
}

void Tile::on(const Write& order) { write(order.layer, order.box, order.cells); }

void Tile::write(Layer layer, const Box& box, Bytes cells) {
  if (layer == Layer::cells && !nan_watch_.given.empty()) {
    Packed before(cells.size());
    state_.cells.read(box, before.data());
    NanTally overwritten;
    nan_watch_.look_at(state_.box, box, before, state_.plan.cell, overwritten);
    nan_watch_.given_count -= overwritten.present;
  }
  state_.store_of(layer).write(box, cells.data());
  if (layer == Layer::cells) nan_watch_.note_given(state_.box, box, cells, state_.plan.cell);
}

void Tile::for_each_band(const std::function<void(const Box&, Bytes)>& see) const {
  Packed cells;
  for (const Box& band : bands(state_.box, size_of(Layer::cells), tile_band_bytes)) {
    cells.resize(band.cells() * size_of(Layer::cells));
    state_.cells.read(band, cells.data());
    see(band, cells);
  }
}

TileState& Tile::begin_steps() {
  if (std::exchange(stepping_, true)) {
    throw std::logic_error("an earlier step failed part of the way: make a new lattice");
  }
  return state_;
}

Task<StepReport> Tile::step(const Subdomain& here, const StepOrder& order) {
  begin_steps();
  StepReport report{.tally = {nan_watch_.given_count}};
  bool watch = order.watch;
  if (const auto* const packed = std::get_if<std::vector<PackedStage>>(&order.rule)) {
    std::vector<OpenStage> stages;
    stages.reserve(packed->size() + 1);
    for (const PackedStage& stage : *packed) stages.push_back({stage.form, stage.kernel.open()});
    if (order.remembers && !rewrites_cells(state_.plan, stages)) {
      before_ = state_.cells.duplicate(before_arena_);
    }
    if (!order.probes.empty()) stages.push_back(recorder(state_, order, report));
    Task<bool> running = run_stencil(state_, here.member(), std::move(stages), order.steps, watch);
    const bool has_nan = co_await running;
    watch = watch && (has_nan || nan_watch_.given_count != 0);
  } else {
    const auto& messages = std::get<PackedKernel<MessageKernel>>(order.rule);
    co_await pass_messages(state_, here.member(), messages.open(), order.steps);
  }
  end_steps();
  steps_taken_ += order.steps;
  if (watch) report.tally = tally_nan();
  co_return report;
}

NanTally Tile::tally_nan() const {
  NanTally tally{nan_watch_.given_count};
  const Blueprint& plan = state_.plan;
  if (!plan.passes_messages() &&
      !state_.cells.has_nan(state_.box, state_.cells.all_fields(), plan.cell.fields)) {
    return tally;
  }
  for_each_band([&](const Box& band, Bytes cells) {
    nan_watch_.look_at(state_.box, band, cells, plan.cell, tally);
  });
  return tally;
}

void Tile::fill(Layer layer, const PackedKernel<FillKernel>& function) {
  const std::function<FillKernel> produce = function.open();
  Packed cells;
  for (const Box& band : bands(state_.box, size_of(layer), tile_band_bytes)) {
    cells.resize(band.cells() * size_of(layer));
    produce(band, cells.data());
    write(layer, band, cells);
  }
}

std::vector<Packed> Tile::fold(const PackedKernel<FoldKernel>& function) const {
  std::vector<Packed> own;
  own.push_back(
      function.open()(state_.plan.world.extent, [this](const auto& see) { for_each_band(see); }));
  return own;
}

double Tile::change() {
  const Arena memory = std::exchange(before_arena_, {});
  const Store previous = std::exchange(before_, std::nullopt).value_or(state_.spare);
  const Format& format = state_.plan.cell;
  Packed now;
  Packed before;
  double most = 0;
  for (const Box& band : bands(state_.box, format.size(), tile_band_bytes)) {
    now.resize(band.cells() * format.size());
    before.resize(now.size());
    state_.cells.read(band, now.data());
    previous.read(band, before.data());
    for (std::size_t at = 0; at < now.size();) {
      for (const Field& field : format.fields) {
        const double change = distance(field, &now[at], &before[at]);
        if (std::isnan(change)) return std::numeric_limits<double>::infinity();
        most = std::max(most, change);
        at += field.size;
      }
    }
  }
  return most;
}

}  // namespace orrery::detail::lattice
