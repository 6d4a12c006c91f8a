#include "lattice/tile.hpp"

#include <orrery/node.hpp>

#include <cmath>
#include <limits>

#include "lattice/numbers.hpp"

namespace orrery::detail::lattice {
namespace {

/// Cells pass between a store and a user's function in bands that stay in the cache.
constexpr std::size_t band_bytes = std::size_t{64} << 10U;

/// Half a page. A load that follows a store to the same place in another page has to wait for it.
constexpr std::size_t second_store_stagger = 2048;

Store make_store(const Blueprint& plan, const Box& box, Layer layer, std::size_t stagger) {
  const bool cells = layer == Layer::cells;
  Store store(plan.with_halo(box), cells ? plan.cell_pieces : plan.terrain_pieces, box.begin.x,
              stagger);
  store.fill(store.box(), cells ? plan.cell.blank : plan.terrain.blank);
  if (!cells) return store;
  for (const Region& region : plan.tiling.regions(store.box())) {
    if (!region.inside()) store.fill(region.box, plan.face_values[region.face]);
  }
  return store;
}

TileState make_state(Index index, const Blueprint& plan) {
  const Box box = plan.tiling.box_of(index);
  return {.plan = plan,
          .index = index,
          .box = box,
          .cells = make_store(plan, box, Layer::cells, 0),
          .previous = make_store(plan, box, Layer::cells, second_store_stagger),
          .terrain = make_store(plan, box, Layer::terrain, 0)};
}

}  // namespace

Link::Link(const TileState& tile, const Region& neighbour)
    : neighbour_(this_array<Tile>()[neighbour.tile]),
      own_index_(tile.index),
      neighbour_index_(neighbour.tile),
      hop_(neighbour.place - tile.plan.tiling.place_of(tile.index)),
      pace_(tile.plan.pace()) {}

bool Link::needs_receipt(std::size_t size) const {
  constexpr std::size_t longest_without = std::size_t{16} << 10U;
  return size > longest_without && neighbour_.node() != this_node();
}

void Link::post_receipt(std::uint64_t step, std::size_t size) const {
  if (needs_receipt(size)) post_bytes(neighbour_, outgoing(Topic::receipt, step), {});
}

Task<> Link::await_receipt(std::uint64_t step, std::size_t size) const {
  if (!needs_receipt(size)) return {};
  return receive_bytes(incoming(Topic::receipt, step), "the receipt", [](Bytes) {});
}

std::uint64_t Link::operation(Topic topic, Point hop) {
  constexpr unsigned hop_bits = 18;
  auto operation = static_cast<std::uint64_t>(topic);
  for (int axis = 0; axis < 3; ++axis) {
    operation = (operation << hop_bits) | (static_cast<unsigned>(hop[axis]) % (1U << hop_bits));
  }
  return operation;
}

Tile::Tile(Index index, const Blueprint& plan) : state_(make_state(index, plan)) {}

std::size_t Tile::size_of(Layer layer) const {
  return (layer == Layer::cells ? state_.plan.cell : state_.plan.terrain).size();
}

Packed Tile::on(const Read& read) {
  Packed cells(read.box.cells() * size_of(read.layer));
  store_of(read.layer).read(read.box, cells.data());
  return cells;
}

void Tile::on(const Write& write) { store_of(write.layer).write(write.box, write.cells.data()); }

void Tile::begin_stepping() {
  if (std::exchange(stepping_, true)) {
    throw std::logic_error("an earlier step failed part of the way: make a new lattice");
  }
}

Task<> Tile::step_stencil(Member member, const Parcel<StencilKernel>& rule, std::uint64_t steps) {
  begin_stepping();
  co_await run_stencil(state_, std::move(member), rule.open(), steps);
  stepping_ = false;
}

Task<> Tile::step_messages(Member member, const Parcel<MessageKernel>& rule, std::uint64_t steps) {
  begin_stepping();
  co_await pass_messages(state_, std::move(member), rule.open(), steps);
  stepping_ = false;
}

void Tile::fill(Layer layer, const Parcel<FillKernel>& function) {
  const std::function<FillKernel> produce = function.open();
  Packed cells;
  for (const Box& band : bands(state_.box, size_of(layer), band_bytes)) {
    cells.resize(band.cells() * size_of(layer));
    produce(band, cells.data());
    store_of(layer).write(band, cells.data());
  }
}

Packed Tile::fold(const Parcel<FoldKernel>& function, const Parcel<MergeKernel>& merge) const {
  const std::function<FoldKernel> measure = function.open();
  const std::function<MergeKernel> combine = merge.open();
  Packed cells;
  Packed total;
  for (const Box& band : bands(state_.box, size_of(Layer::cells), band_bytes)) {
    cells.resize(band.cells() * size_of(Layer::cells));
    state_.cells.read(band, cells.data());
    total = total.empty() ? measure(band, cells) : combine(total, measure(band, cells));
  }
  return total;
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
