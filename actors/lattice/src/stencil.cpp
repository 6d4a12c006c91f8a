// A tile's part in a stencil: it exchanges halos deep enough for several steps, and then takes
// those steps a block at a time, while the block is in the cache.

#include <orrery/detail/lattice/kernels.hpp>
#include <orrery/workers.hpp>

#include <atomic>

#include "tile.hpp"

namespace orrery::detail::lattice {
namespace {

/// A block's rows are long enough to make up for starting each, and short enough that those of all
/// the steps under way fit in the second-level cache.
constexpr int block_row_bytes = 8192;
constexpr int block_bytes = 32768;
/// In three dimensions a block is taller, because the rows along its edge come from memory twice.
constexpr int solid_block_bytes = 65536;
constexpr int narrowest_block = 128;
/// Blocks start on multiples of this along x, so that vectors stay aligned.
constexpr int column_unit = 8;
constexpr std::size_t watched_band_bytes = std::size_t{16} << 10U;
constexpr int cells_checked = 64;
/// Fewer updates than this are not worth waking a worker for.
constexpr std::size_t least_share = std::size_t{1} << 16U;

int whole_units(int cells) { return (cells + column_unit - 1) / column_unit * column_unit; }

struct Neighbour {
  Link link;
  Box box;  ///< The part of our halo that it holds.
};

/// The cells that a sweep may compute along one axis. Each step draws both ends in by `slope`.
struct Span {
  int begin = 0;
  int end = 0;
  int slope = 0;
};

/// Whether a single step has either box read the other. Both ways count, so that with a one-sided
/// neighbourhood no tile runs ahead without limit.
bool in_touch(const Blueprint& plan, const Box& own, const Box& other) {
  return std::ranges::any_of(plan.world.offsets, [&](Point offset) {
    return !(own.moved(offset) & other).empty() || !(own.moved(-offset) & other).empty();
  });
}

class Stencil {
 public:
  Stencil(TileState& tile, std::function<StencilKernel> kernel)
      : tile_(tile),
        plan_(tile.plan),
        kernel_(std::move(kernel)),
        reflects_(plan_.reflects()),
        last_axis_(plan_.world.extent.dimensions() - 1) {
    for (const Region& region : plan_.tiling.regions(tile.cells.box())) {
      if (!region.inside() || region.box == tile.box) continue;
      if (plan_.depth > 1 || reflects_ || in_touch(plan_, tile.box, region.box)) {
        neighbours_.push_back({link_to(tile, region), region.box});
      }
    }
    const Tiling& tiling = plan_.tiling;
    const Tiling whole =
        Tiling::of_cells(tiling.cells(), tiling.cells(),
                         {tiling.is_periodic(0), tiling.is_periodic(1), tiling.is_periodic(2)});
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
    const auto edge_for = [&](const Neighbour& other) {
      return tile_.box & other.box.grown(width);
    };
    for (const Neighbour& neighbour : neighbours_) {
      const Box edge = edge_for(neighbour);
      if (edge.empty()) continue;
      neighbour.link.post(topic_of(layer), step, edge.cells() * size,
                          [&](std::span<std::byte> out) { store.save(edge, out.data()); });
      if (layer == Layer::cells) ++tile_.counts.tile_messages;
    }
    for (const Neighbour& neighbour : neighbours_) {
      const Box halo = neighbour.box & tile_.box.grown(width);
      if (halo.empty()) continue;
      const auto restore = [&](Bytes in) { store.restore(halo, in.data()); };
      co_await neighbour.link.receive(topic_of(layer), step, "the halo", restore);
      neighbour.link.post_receipt(step, halo.cells() * size);
    }
    for (const Neighbour& neighbour : neighbours_) {
      co_await neighbour.link.await_receipt(step, edge_for(neighbour).cells() * size);
    }
    if (!reflects_) co_return;
    for (const Region& image : images_) mirror(store, image.box, 0);
  }

  /// Catches a rule that always strays from the neighbourhood, before it computes with nonsense.
  void check_reads() const {
    const Box first = tile_.box & Box::at(tile_.box.begin, cells_checked);
    kernel_(work_on(first, {}, 0, true));
  }

  /// Each worker takes a strip, which narrows with every step so as to need nothing of the others.
  /// Then they fill in the wedges between the strips. With `watch`, the last step looks for NaNs.
  void advance(int steps, bool watch) {
    watched_step_ = watch ? steps - 1 : -1;
    const int reach = plan_.reach[last_axis_];
    const int strips = strips_for(steps);
    const auto seam = [&](std::size_t before) {
      const Box beyond = tile_.cells.box().grown(plan_.reach * steps);
      if (before == 0) return beyond.begin[last_axis_];
      if (std::cmp_equal(before, strips)) return beyond.end[last_axis_];
      return tile_.box.begin[last_axis_] +
             static_cast<int>(tile_.box.size()[last_axis_] * before / strips);
    };
    parallel_for(strips, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) sweep({seam(i), seam(i + 1), reach}, steps);
    });
    parallel_for(steps > 1 ? strips - 1 : 0, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) sweep({seam(i + 1), seam(i + 1), -reach}, steps);
    });
    if (steps % 2 != 0) std::swap(tile_.cells, tile_.previous);
    tile_.counts.generation += steps;
  }

  bool has_seen_nan() const { return seen_nan_; }

 private:
  int strips_for(int steps) const {
    const int thinnest = std::max(1, 2 * plan_.reach[last_axis_] * steps);
    const int most = std::clamp(tile_.box.size()[last_axis_] / thinnest, 1, worker_count());
    return static_cast<int>(
        std::clamp<std::size_t>(tile_.box.cells() * steps / least_share, 1, most));
  }

  /// Each step's block lies `skew_` behind that of the step before, so all that it reads has been
  /// computed, and all that it overwrites has been read. Two stores are therefore enough.
  void sweep(Span span, int steps) {
    const auto within = [&](Box box, int inset) {
      box.begin[last_axis_] = std::max(box.begin[last_axis_], span.begin + inset);
      box.end[last_axis_] = std::min(box.end[last_axis_], span.end - inset);
      return box;
    };
    const Box all = within(tile_.box.grown(plan_.reach * (steps - 1)) & tile_.cells.box(),
                           std::min(0, span.slope * (steps - 1)));
    if (steps == 1) return watched_step_ == 0 ? compute_in_bands(all) : compute(all, 0);
    const Point end = all.end + (skew_ * (steps - 1));
    Point start = all.begin;
    start.x -= (column_unit + ((start.x - tile_.box.begin.x) % column_unit)) % column_unit;
    for (int x = start.x; x < end.x; x += block_.x) {
      for (int y = start.y; y < end.y; y += block_.y) {
        for (int z = start.z; z < end.z; z += block_.z) {
          const Point corner{x, y, z};
          for (int step = 0; step < steps; ++step) {
            if (prefetches_) prefetch_after({corner, corner + block_}, step, steps);
            const Box needed = tile_.box.grown(plan_.reach * (steps - 1 - step));
            const Box block = Box{corner, corner + block_}.moved(skew_ * -step);
            compute(within(block & needed, span.slope * step), step);
          }
        }
      }
    }
  }

  /// Only a block's first step and its left edge meet new cells, too few in a row for the processor
  /// to foresee. So each step fetches a share of what the next block will meet.
  void prefetch_after(const Box& block, int step, int steps) const {
    Box next = block.moved(plan_.reach + Point{0, block_.y});
    const int left = block.begin.x - (skew_.x * steps);
    const int share = whole_units((block.end.x + skew_.x - left + steps - 1) / steps);
    next.begin.x = left + (share * step);
    next.end.x = next.begin.x + share;
    tile_.cells.prefetch(next);
    tile_.previous.prefetch(next);
  }

  void choose_blocks() {
    const Point size = tile_.cells.box().size();
    const int cell = static_cast<int>(plan_.cell.size());
    skew_ = {whole_units(plan_.reach.x), plan_.reach.y, plan_.reach.z};
    const int row_bytes = size.y == 1 ? block_bytes : block_row_bytes;
    block_.x = whole_units(std::max(narrowest_block, row_bytes / cell));
    const int width = size.x <= block_.x * 3 / 2 ? size.x : block_.x;
    if (width == size.x) {
      skew_.x = 0;
      block_.x = size.x + column_unit;
    }
    const int rows = size.z > 1 ? std::max(8, solid_block_bytes / cell / width)
                                : std::max(2, block_bytes / cell / width);
    block_.y = rows + (rows % 2);  // The kernel takes them in pairs.
    block_.z = std::max(1, block_.y / size.y);
    prefetches_ = last_axis_ == 1 && !plan_.fits_in_cache();
  }

  StencilWork work_on(const Box& box, Point shift, int step, bool checked) const {
    const bool odd = step % 2 != 0;
    return {.box = box.moved(-shift),
            .in = (odd ? tile_.previous : tile_.cells).rows_at(box.begin),
            .out = (odd ? tile_.cells : tile_.previous).rows_at(box.begin),
            .terrain = tile_.terrain.rows_at(box.begin),
            .world = &plan_.world,
            .step = tile_.counts.generation + step,
            .tagged_seed = plan_.world.seed_for(StreamTag::cells),
            .reads = plan_.read_check(),
            .checked = checked};
  }

  void compute(const Box& box, int step) {
    for (const Region& image : images_) {
      const Box part = box & image.box;
      if (part.empty()) continue;
      apply_rule(work_on(part, image.shift, step, plan_.far_marks.empty()));
      Store& out = step % 2 != 0 ? tile_.cells : tile_.previous;
      if (step == watched_step_ && out.has_nan(part, plan_.cell.fields)) seen_nan_ = true;
      if (reflects_) mirror(out, part, 0);
    }
  }

  /// So that each is still in the cache when it is looked at.
  void compute_in_bands(const Box& box) {
    const std::size_t pair = 2 * plan_.cell.size() * std::max(box.size().x, 1);
    const std::size_t bytes = std::max<std::size_t>(1, watched_band_bytes / pair) * pair;
    for (const Box& band : bands(box, plan_.cell.size(), bytes)) compute(band, 0);
  }

  /// The slow loop names the cell and offset of a read that has strayed. What the rule has thrown
  /// may have come of one, too.
  void apply_rule(StencilWork work) const {
    try {
      if (kernel_(work)) [[likely]] {
        return;
      }
    } catch (...) {
      if (!std::exchange(work.checked, true)) kernel_(work);
      throw;
    }
    work.checked = true;
    kernel_(work);
  }

  /// Renews the reflections of a box in the faces of the axes from `first_axis` on. A rule need not
  /// be symmetric, so they cannot be computed like the rest of the halo.
  void mirror(Store& store, const Box& box, int first_axis) const {
    for (int face = 2 * first_axis; face < 6; ++face) {
      if (plan_.faces[face] != BoundaryKind::reflecting) continue;
      const int axis = face / 2;
      const int wall = face % 2 == 0 ? 0 : plan_.world.extent.size()[axis];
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
  int last_axis_;
  std::vector<Neighbour> neighbours_;
  std::vector<Region> images_;  ///< The store, cut where the coordinates wrap around.
  Point block_;
  Point skew_;
  bool prefetches_ = false;
  int watched_step_ = -1;
  std::atomic<bool> seen_nan_ = false;  ///< Workers set it.
};

}  // namespace

int vector_bits() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) return 512;
  if (__builtin_cpu_supports("avx2")) return 256;
#endif
  return 128;
}

Task<bool> run_stencil(TileState& tile, Member member, std::function<StencilKernel> kernel,
                       std::uint64_t steps, bool watch) {
  const Blueprint& plan = tile.plan;
  Stencil stencil(tile, std::move(kernel));
  if (plan.terrain.size() != 0) co_await stencil.exchange(Layer::terrain, plan.depth);
  for (std::uint64_t done = 0; done < steps;) {
    const int round = static_cast<int>(std::min<std::uint64_t>(plan.depth, steps - done));
    co_await stencil.exchange(Layer::cells, round);
    if (done == 0) stencil.check_reads();
    done += round;
    stencil.advance(round, watch && done == steps);
    if (plan.sync == Sync::global && done < steps) co_await member.barrier();
  }
  co_return stencil.has_seen_nan();
}

}  // namespace orrery::detail::lattice
