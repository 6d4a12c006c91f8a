// A tile's part in a stencil: it exchanges halos deep enough for several steps, and then takes
// those steps a block at a time, while the block is in the cache.

#include <orrery/detail/lattice/kernels.hpp>

#include "lattice/tile.hpp"

namespace orrery::detail::lattice {
namespace {

/// A block's rows are long enough for the prefetcher, and short enough that those of all the steps
/// under way fit in the second-level cache. What one step writes fits in the first.
constexpr int block_row_bytes = 4096;
constexpr int block_bytes = 12288;
constexpr int narrowest_block = 128;
/// Blocks start on multiples of this along x, so that vectors stay aligned.
constexpr int column_unit = 8;
constexpr int cells_checked = 64;

struct Neighbour {
  Link link;
  Box box;  ///< The part of our halo that it holds.
};

/// Whether a single step has either box read the other. Both ways count, so that with a one-sided
/// neighbourhood no tile runs ahead without limit.
bool in_touch(const Blueprint& plan, const Box& own, const Box& other) {
  const auto reads = [&](Point offset) {
    Box read = own.moved(offset);
    // A mirror folds an offset back towards the cell.
    for (int axis = 0; axis < 3 && plan.reflects(); ++axis) {
      read.begin[axis] = std::min(read.begin[axis], own.begin[axis]);
      read.end[axis] = std::max(read.end[axis], own.end[axis]);
    }
    return !(read & other).empty();
  };
  return std::ranges::any_of(plan.world.offsets,
                             [&](Point offset) { return reads(offset) || reads(-offset); });
}

class Stencil {
 public:
  Stencil(TileState& tile, std::function<StencilKernel> kernel)
      : tile_(tile), plan_(tile.plan), kernel_(std::move(kernel)), reflects_(plan_.reflects()) {
    for (const Region& region : plan_.tiling.regions(tile.cells.box())) {
      if (!region.inside() || region.box == tile.box) continue;
      if (plan_.depth > 1 || in_touch(plan_, tile.box, region.box)) {
        neighbours_.push_back({Link(tile, region), region.box});
      }
    }
    const Tiling whole{plan_.tiling.extent, plan_.tiling.extent, plan_.tiling.faces};
    for (const Region& region : whole.regions(tile.cells.box())) {
      if (region.inside()) images_.push_back(region);
    }
    choose_blocks();
  }

  /// Fetches what `steps` steps will read.
  Task<> exchange(Layer layer, int steps) {
    Store& store = layer == Layer::cells ? tile_.cells : tile_.terrain;
    const std::size_t size = (layer == Layer::cells ? plan_.cell : plan_.terrain).size();
    const std::uint64_t step = tile_.counts.generation;
    const Point width = plan_.reach * steps;
    for (const Neighbour& neighbour : neighbours_) {
      const Box edge = tile_.box & neighbour.box.grown(width);
      if (edge.empty()) continue;
      neighbour.link.post(layer, step, edge.cells() * size,
                          [&](std::span<std::byte> out) { store.save(edge, out.data()); });
      if (layer == Layer::cells) ++tile_.counts.tile_messages;
    }
    for (const Neighbour& neighbour : neighbours_) {
      const Box halo = neighbour.box & tile_.box.grown(width);
      if (halo.empty()) continue;
      const auto restore = [&](Bytes in) { store.restore(halo, in.data()); };
      co_await neighbour.link.receive(layer, step, "the halo", restore);
    }
    if (!reflects_) co_return;
    for (const Region& image : images_) mirror(store, image.box, 0);
  }

  /// Has the first few cells make sure that the rule stays within the neighbourhood.
  void check_reads() const {
    const Box first = tile_.box & Box::at(tile_.box.begin, cells_checked);
    kernel_(work_on(first, {}, 0, true));
  }

  /// Each step's block lies `skew_` behind that of the step before, so all that it reads has been
  /// computed, and all that it overwrites has been read. Two stores are therefore enough.
  void advance(int steps) {
    const Box first = tile_.box.grown(plan_.reach * (steps - 1)) & tile_.cells.box();
    const Point block = steps > 1 ? block_ : tile_.cells.box().size() + Point{column_unit, 0, 0};
    const Point end = first.end + (skew_ * (steps - 1));
    Point start = first.begin;
    start.x -= (column_unit - ((tile_.box.begin.x - start.x) % column_unit)) % column_unit;
    for (int x = start.x; x < end.x; x += block.x) {
      for (int y = start.y; y < end.y; y += block.y) {
        for (int z = start.z; z < end.z; z += block.z) {
          const Point corner{x, y, z};
          for (int step = 0; step < steps; ++step) {
            const Box needed = tile_.box.grown(plan_.reach * (steps - 1 - step));
            compute(Box{corner, corner + block}.moved(skew_ * -step) & needed, step);
          }
        }
      }
    }
    if (steps % 2 != 0) std::swap(tile_.cells, tile_.previous);
    tile_.counts.generation += steps;
  }

 private:
  void choose_blocks() {
    const Point size = tile_.cells.box().size();
    const int cell = static_cast<int>(plan_.cell.size());
    const auto whole_units = [](int cells) {
      return (cells + column_unit - 1) / column_unit * column_unit;
    };
    skew_ = {whole_units(plan_.reach.x), plan_.reach.y, plan_.reach.z};
    const int row_bytes = size.y == 1 ? block_bytes : block_row_bytes;
    block_.x = whole_units(std::max(narrowest_block, row_bytes / cell));
    const int width = size.x <= block_.x * 3 / 2 ? size.x : block_.x;
    if (width == size.x) {
      skew_.x = 0;
      block_.x = size.x + column_unit;
    }
    block_.y = std::max(size.z > 1 ? 8 : 1, block_bytes / cell / width);
    block_.z = std::max(1, block_.y / size.y);
  }

  StencilWork work_on(const Box& box, Point shift, int step, bool checked) const {
    const bool odd = step % 2 != 0;
    return {.box = box.moved(-shift),
            .in = (odd ? tile_.previous : tile_.cells).rows_at(box.begin),
            .out = (odd ? tile_.cells : tile_.previous).rows_at(box.begin),
            .terrain = tile_.terrain.rows_at(box.begin),
            .world = &plan_.world,
            .step = tile_.counts.generation + step,
            .checked = checked};
  }

  void compute(const Box& box, int step) {
    for (const Region& image : images_) {
      const Box part = box & image.box;
      if (part.empty()) continue;
      kernel_(work_on(part, image.shift, step, plan_.check_reads));
      if (reflects_) mirror(step % 2 != 0 ? tile_.cells : tile_.previous, part, 0);
    }
  }

  /// Renews the reflections of a box in the faces of the axes from `first_axis` on. A rule need not
  /// be symmetric, so they cannot be computed like the rest of the halo.
  void mirror(Store& store, const Box& box, int first_axis) const {
    for (int face = 2 * first_axis; face < 6; ++face) {
      if (plan_.tiling.faces[face] != BoundaryKind::reflecting) continue;
      const int axis = face / 2;
      const int wall = face % 2 == 0 ? 0 : plan_.tiling.extent[axis];
      const int end = std::min(box.end[axis], wall + plan_.reach[axis]);
      for (int at = std::max(box.begin[axis], wall - plan_.reach[axis]); at < end; ++at) {
        Box layer = box;
        layer.begin[axis] = at;
        layer.end[axis] = at + 1;
        Point across;
        across[axis] = (2 * (wall - at)) - 1;
        if ((layer.moved(across) & store.box()).empty()) continue;
        store.copy(layer, across);
        mirror(store, layer.moved(across), axis + 1);
      }
    }
  }

  TileState& tile_;
  const Blueprint& plan_;
  std::function<StencilKernel> kernel_;
  bool reflects_;
  std::vector<Neighbour> neighbours_;
  std::vector<Region> images_;  ///< The store, cut where the coordinates wrap around.
  Point block_;
  Point skew_;
};

}  // namespace

bool has_wide_vectors() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

Task<> run_stencil(TileState& tile, Member member, std::function<StencilKernel> kernel,
                   std::uint64_t steps) {
  const Blueprint& plan = tile.plan;
  Stencil stencil(tile, std::move(kernel));
  if (plan.terrain.size() != 0) co_await stencil.exchange(Layer::terrain, plan.depth);
  for (std::uint64_t done = 0; done < steps;) {
    const int round = static_cast<int>(std::min<std::uint64_t>(plan.depth, steps - done));
    co_await stencil.exchange(Layer::cells, round);
    if (done == 0) stencil.check_reads();
    stencil.advance(round);
    done += round;
    if (plan.sync == Sync::global && done < steps) co_await member.barrier();
  }
}

}  // namespace orrery::detail::lattice
