#include "tile.hpp"

#include <orrery/node.hpp>

#include <cmath>
#include <limits>

#include "numbers.hpp"

namespace orrery::detail::lattice {
namespace {

/// Cells pass between a store and a user's function in bands that stay in the cache.
constexpr std::size_t band_bytes = std::size_t{64} << 10U;

/// Half a page. A load that follows a store to the same place in another page has to wait for it.
constexpr std::size_t second_store_stagger = 2048;

Store make_store(const Blueprint& plan, const Box& box, Layer layer, std::size_t stagger) {
  const bool cells = layer == Layer::cells;
  Store store(plan.with_halo(box), cells ? plan.cell_pieces : plan.terrain_pieces, box.begin.x,
              stagger, plan.passes_messages() ? 0 : ReadCheck::near);
  store.fill(store.box(), cells ? plan.cell.blank : plan.terrain.blank);
  if (!cells) return store;
  for (const Region& region : plan.tiling.regions(store.box())) {
    if (!region.inside()) store.fill(region.box, plan.face_values[plan.face_of(region)]);
  }
  return store;
}

TileState make_state(Index index, const Blueprint& plan) {
  const Box box = plan.tiling.box_of(index);
  return {.plan = plan,
          .box = box,
          .cells = make_store(plan, box, Layer::cells, 0),
          .previous = make_store(plan, box, Layer::cells, second_store_stagger),
          .terrain = make_store(plan, box, Layer::terrain, 0)};
}

}  // namespace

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
  store_of(read.layer).read(read.box, cells.data());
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
  store_of(layer).write(box, cells.data());
  if (layer == Layer::cells) nan_watch_.note_given(state_.box, box, cells, state_.plan.cell);
}

void Tile::for_each_band(const std::function<void(const Box&, Bytes)>& see) const {
  Packed cells;
  for (const Box& band : bands(state_.box, size_of(Layer::cells), band_bytes)) {
    cells.resize(band.cells() * size_of(Layer::cells));
    state_.cells.read(band, cells.data());
    see(band, cells);
  }
}

Task<NanTally> Tile::step(const Subdomain& here, const AnyRule& rule, std::uint64_t steps,
                          bool watch) {
  if (std::exchange(stepping_, true)) {
    throw std::logic_error("an earlier step failed part of the way: make a new lattice");
  }
  if (const auto* const stencil = std::get_if<PackedKernel<StencilKernel>>(&rule)) {
    watch = co_await run_stencil(state_, here.member(), stencil->open(), steps, watch);
  } else {
    const auto& messages = std::get<PackedKernel<MessageKernel>>(rule);
    co_await pass_messages(state_, here.member(), messages.open(), steps);
  }
  stepping_ = false;
  steps_taken_ += steps;

  NanTally tally{nan_watch_.given_count};
  if (!watch) co_return tally;
  for_each_band([&](const Box& band, Bytes cells) {
    nan_watch_.look_at(state_.box, band, cells, state_.plan.cell, tally);
  });
  co_return tally;
}

void Tile::fill(Layer layer, const PackedKernel<FillKernel>& function) {
  const std::function<FillKernel> produce = function.open();
  Packed cells;
  for (const Box& band : bands(state_.box, size_of(layer), band_bytes)) {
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

double Tile::change() const {
  const Format& format = state_.plan.cell;
  Packed now;
  Packed before;
  double most = 0;
  for (const Box& band : bands(state_.box, format.size(), band_bytes)) {
    now.resize(band.cells() * format.size());
    before.resize(now.size());
    state_.cells.read(band, now.data());
    state_.previous.read(band, before.data());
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
