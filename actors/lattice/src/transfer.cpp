// Between lattices that cover the same space with different numbers of cells.

#include <orrery/detail/lattice/kernels.hpp>

#include <fmt/format.h>

#include <cmath>

#include "program.hpp"

namespace orrery::detail::lattice {
namespace {

/// How far a face is from the middle of the cell before it. A fixed value lies in the next cell.
double inset_of(const Blueprint& plan, int face) {
  return plan.faces[face] == BoundaryKind::fixed ? 1 : 0.5;
}

/// For some cells along one axis, the weights of the source's cells: a tent that reaches one cell
/// of the coarser lattice to either side.
class Weights {
 public:
  Weights(const Blueprint& to, const Blueprint& from, int axis, const Box& tile) {
    const auto length_of = [axis](const Blueprint& plan) {
      return plan.world.extent.size()[axis] - 1 + inset_of(plan, 2 * axis) +
             inset_of(plan, (2 * axis) + 1);
    };
    const bool exists = axis < to.world.extent.dimensions();
    const double ratio = exists ? length_of(from) / length_of(to) : 1;
    const double radius = std::max(1.0, ratio);
    const int cells = from.world.extent.size()[axis];
    starts_.push_back(0);
    for (int cell = tile.begin[axis]; cell < tile.end[axis]; ++cell) {
      const double middle =
          exists ? ((cell + inset_of(to, 2 * axis)) * ratio) - inset_of(from, 2 * axis) : 0;
      const int first = std::max(-cells, static_cast<int>(std::floor(middle - radius)) + 1);
      const int end = std::min(2 * cells, static_cast<int>(std::ceil(middle + radius)));
      double total = 0;
      for (int source = first; source < end; ++source) {
        total += values_.emplace_back(radius - std::abs(source - middle));
      }
      for (double& value : std::span(values_).subspan(starts_.back())) value /= total;
      firsts_.push_back(first);
      starts_.push_back(values_.size());
    }
  }

  /// `place` counts from the tile's first cell.
  int first(std::size_t place) const { return firsts_[place]; }
  std::span<const double> at(std::size_t place) const {
    return {&values_[starts_[place]], starts_[place + 1] - starts_[place]};
  }
  /// Of all the source's cells that count.
  int begin() const { return firsts_.front(); }
  int end() const { return firsts_.back() + static_cast<int>(at(firsts_.size() - 1).size()); }

 private:
  std::vector<int> firsts_;
  std::vector<std::size_t> starts_;
  std::vector<double> values_;
};

/// The source's cells under one tile.
struct Window {
  std::array<Weights, 3> weights;
  Store store;
  std::vector<Region> images;
};

/// With the cells whose reflections it holds.
Box with_originals(const Blueprint& plan, Box box) {
  for (int axis = 0; axis < plan.world.extent.dimensions(); ++axis) {
    const int cells = plan.world.extent.size()[axis];
    if (plan.is_mirror(2 * axis)) box.end[axis] = std::max(box.end[axis], -box.begin[axis]);
    if (plan.is_mirror((2 * axis) + 1)) {
      box.begin[axis] = std::min(box.begin[axis], (2 * cells) - box.end[axis]);
    }
  }
  return box;
}

/// First across the rows, which vectors can do, and then along them.
template <class Real>
void resample(const Window& window, std::size_t from, const TileState& tile, std::size_t to,
              bool adds) {
  const Weights& along_x = window.weights[0];
  const Weights& along_y = window.weights[1];
  const Weights& along_z = window.weights[2];
  const Point size = tile.box.size();
  std::vector<double> mean(along_x.end() - along_x.begin());
  for_each_point({{}, {1, size.y, size.z}}, [&](Point row) {
    std::ranges::fill(mean, 0);
    const std::span<const double> down = along_y.at(row.y);
    const std::span<const double> back = along_z.at(row.z);
    const Point corner{along_x.begin(), along_y.first(row.y), along_z.first(row.z)};
    const Point count{1, static_cast<int>(down.size()), static_cast<int>(back.size())};
    for_each_point({{}, count}, [&](Point way) {
      const Real* const in = window.store.rows_at(corner + way).field<Real>(from);
      const double weight = down[way.y] * back[way.z];
      for (std::size_t x = 0; x < mean.size(); ++x) mean[x] += weight * in[x];
    });
    Real* const out = tile.cells.rows_at(tile.box.begin + row).field<Real>(to);
    for (int x = 0; x < size.x; ++x) {
      const double* next = &mean[along_x.first(x) - corner.x];
      double value = 0;
      for (const double weight : along_x.at(x)) value += weight * *next++;
      out[x] = static_cast<Real>(adds ? out[x] + value : value);
    }
  });
}

struct TransferProgram {
  using Signature = ProgramKernel;
  Handle source;
  Transfer fields;

  Task<Packed> operator()(NodeTiles& tiles) const {
    co_await transfer(tiles, tiles_beside(tiles, source), fields);
    co_return Packed();
  }
};

void check_dimensions(const Extent& to, const Extent& from) {
  if (to.dimensions() == from.dimensions()) return;
  throw std::invalid_argument(fmt::format(
      "a lattice of {} cannot be filled from one of {}: they need the same number of axes",
      to.text(), from.text()));
}

}  // namespace

struct Resampling {
  FieldList shipped;
  Arena arena;
  std::map<Index, Window> windows;
  Shipment shipment;
};

namespace {

Task<std::shared_ptr<Resampling>> prepare(NodeTiles& to, NodeTiles& from, FieldList fields) {
  auto resampling = std::make_shared<Resampling>();
  resampling->shipped = std::move(fields);
  std::vector<Want> wants;
  wants.reserve(to.sweeps.size());
  for (const auto& [index, sweep] : to.sweeps) {
    const auto weights_along = [&, &tile = sweep.tile()](int axis) {
      return Weights(to.plan, from.plan, axis, tile.box);
    };
    Window window{{weights_along(0), weights_along(1), weights_along(2)}};
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
      box.begin[axis] = window.weights[axis].begin();
      box.end[axis] = window.weights[axis].end();
    }
    box = with_originals(from.plan, box);
    window.store = Store(box, from.plan.cell_pieces, box.begin.x);
    window.store.allocate(resampling->arena, resampling->shipped);
    fill_fixed_faces(from.plan, window.store, resampling->shipped);
    window.images = images_in(from.plan, box);
    wants.push_back(
        {&resampling->windows.emplace(index, std::move(window)).first->second.store, box});
  }
  Task<Shipment> agreeing = Shipment::agree(from, Layer::cells, std::move(wants));
  resampling->shipment = co_await agreeing;
  co_return resampling;
}

}  // namespace

Task<> transfer(NodeTiles& to, NodeTiles& from, Transfer fields) {
  check_dimensions(to.lattice.extent, from.lattice.extent);
  const bool prescribes = from.plan.has_face(BoundaryKind::prescribed);
  FieldList shipped = fields.from;
  if (prescribes) shipped = from.plan.all_fields(Layer::cells);
  std::shared_ptr<Resampling>& resampling = to.resamplings[{&from, shipped}];
  if (!resampling) resampling = co_await prepare(to, from, shipped);
  co_await resampling->shipment.send(to.member, shipped);

  std::uint64_t step = 0;
  if (prescribes) {  // This node may have none of the source's tiles.
    if (!from.sweeps.empty()) step = from.sweeps.begin()->second.tile().counts.generation;
    step = co_await to.member.all_reduce(step, maximum);
  }
  const Mirrors mirrors(from.plan);
  for (const auto& [index, window] : resampling->windows) {
    for (const Region& image : window.images) {
      mirrors.renew({window.store, shipped, image.shift, step}, image.box);
    }
    for (std::size_t i = 0; i < fields.to.size(); ++i) {
      const auto apply =
          to.plan.cell_pieces[fields.to[i]] == sizeof(float) ? resample<float> : resample<double>;
      apply(window, fields.from[i], to.sweeps.at(index).tile(), fields.to[i], fields.adds);
    }
  }
  for (const std::size_t field : fields.to) to.freshness[field] = 0;
}

Task<> transfer(Handle to, Handle from, Transfer fields) {
  check_dimensions(to.extent, from.extent);
  Task<Packed> running = run_program(to, pack_kernel<TransferProgram>(from, fields));
  co_await running;
}

}  // namespace orrery::detail::lattice
