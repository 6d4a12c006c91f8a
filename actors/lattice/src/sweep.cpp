#include "sweep.hpp"

#include <orrery/workers.hpp>

#include <fmt/format.h>

namespace orrery::detail::lattice {
namespace {

/// A block's rows are long, so that the processor foresees what they need. They are short enough
/// that the block stays in the second-level cache from one pass to the next, and that those of all
/// the passes under way stay in a core's share of the third.
constexpr int deep_row_bytes = 32768;
constexpr int shallow_row_bytes = 49152;
constexpr int solid_row_bytes = 8192;
constexpr int block_bytes = 32768;
constexpr int least_deep_rows = 4;
/// A few passes go at the speed of memory, which each has to get up to anew in every block.
constexpr int least_shallow_rows = 6;
/// In three dimensions a block is taller, because the rows along its edge come from memory twice.
constexpr int solid_block_bytes = 65536;
constexpr int solid_rows_a_reach = 12;
constexpr int narrowest_block = 128;
/// Blocks start on multiples of this along x, so that vectors stay aligned.
constexpr int column_unit = 8;
/// Fewer updates than this are not worth waking a worker for.
constexpr std::size_t least_share = std::size_t{1} << 16U;

int whole_units(int cells) { return (cells + column_unit - 1) / column_unit * column_unit; }

/// The slow loop names the cell and offset of a read that has strayed. What the rule has thrown may
/// have come of one, too.
void apply(const OpenStage& stage, StencilWork& work) {
  try {
    if (stage.kernel(work)) [[likely]] {
      return;
    }
  } catch (...) {
    if (!std::exchange(work.checked, true)) stage.kernel(work);
    throw;
  }
  work.checked = true;
  stage.kernel(work);
  // It has written in place, and takes another branch now.
  throw std::out_of_range(fmt::format(
      "the rule of a cell from {} to {} reads an offset that is not in the neighbourhood",
      text_of(work.box.begin), text_of(work.box.end)));
}

}  // namespace

Sweep::Sweep(TileState& tile)
    : tile_(tile),
      plan_(tile.plan),
      mirrors_(plan_),
      has_mirror_(plan_.has_mirror()),
      reads_(plan_.read_check()),
      last_axis_(plan_.world.extent.dimensions() - 1),
      images_(images_in(plan_, tile.cells.box())) {}

void Sweep::reflect_terrain() const {
  const FieldList fields = tile_.terrain.all_fields();
  for (const Region& image : images_) mirrors_.renew({tile_.terrain, fields}, image.box);
}

// Each worker takes a strip, which narrows with every lag so as to need nothing of the others. Then
// they fill in the wedges between the strips.
void Sweep::advance(const Round& round, std::optional<std::uint64_t> watched_step) {
  passes_ = round.passes;
  watched_step_ = watched_step;
  if (has_mirror_ && !round.wanted.empty()) {
    const std::uint64_t step = tile_.counts.generation + passes_.front().step;
    const Box read = tile_.box.grown(plan_.reach * (passes_.front().spread + 1));
    for (const Region& image : images_) {
      mirrors_.renew({tile_.cells, round.wanted, image.shift, step}, image.box & read);
    }
  }
  states_.resize(passes_.size() + 1);
  states_.front() = tile_.cells;
  for (std::size_t i = 0; i < passes_.size(); ++i) {
    trade_planes(passes_[i].stage->form);
    states_[i + 1] = tile_.cells;
  }
  choose_blocks();

  const int lag = passes_.back().lag;
  const int reach = plan_.reach[last_axis_];
  const int strips = strip_count();
  const auto seam = [&](std::size_t before) {
    const Box beyond = tile_.cells.box().grown(plan_.reach * lag);
    if (before == 0) return beyond.begin[last_axis_];
    if (std::cmp_equal(before, strips)) return beyond.end[last_axis_];
    return tile_.box.begin[last_axis_] +
           static_cast<int>(tile_.box.size()[last_axis_] * before / strips);
  };
  if (strips == 1) return sweep({seam(0), seam(1), reach});
  parallel_for(strips, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) sweep({seam(i), seam(i + 1), reach});
  });
  parallel_for(lag > 0 ? strips - 1 : 0, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) sweep({seam(i + 1), seam(i + 1), -reach});
  });
}

// The new values replace the oldest level's, or go to a spare plane if those are being read.
void Sweep::trade_planes(const StageForm& form) {
  const std::size_t count = newest_of(form).size();
  const auto oldest = std::span(form.written).last(count);
  const auto is_read = [&](std::size_t field) { return needs_spare(form, field); };
  const auto lacks_spare = [&](std::size_t field) {
    return tile_.spare.plane(field) == nullptr && is_read(field);
  };
  if (std::ranges::any_of(oldest, lacks_spare)) {
    FieldList fields;
    std::ranges::copy_if(oldest, std::back_inserter(fields), is_read);
    tile_.provide_spares(fields);
  }
  for (const std::size_t field : oldest) {
    if (is_read(field)) std::swap(tile_.cells.plane(field), tile_.spare.plane(field));
  }
  for (std::size_t i = form.written.size(); i-- > count;) {
    std::swap(tile_.cells.plane(form.written[i]), tile_.cells.plane(form.written[i - count]));
  }
}

void Sweep::choose_blocks() {
  const Point size = tile_.cells.box().size();
  const int cell = static_cast<int>(plan_.cell.size());
  const int lag = passes_.back().lag;
  skew_ = {whole_units(plan_.reach.x), plan_.reach.y, plan_.reach.z};
  const bool is_deep = lag > 1;
  const int flat_row_bytes = is_deep || size.y == 1 ? deep_row_bytes : shallow_row_bytes;
  const int row_bytes = size.z > 1 ? solid_row_bytes : flat_row_bytes;
  block_.x = whole_units(std::max(narrowest_block, row_bytes / cell));
  const int width = size.x <= block_.x * 3 / 2 ? size.x : block_.x;
  if (width == size.x) {
    skew_.x = 0;
    block_.x = size.x + column_unit;
  }
  const int rows =
      size.z > 1
          ? std::max({solid_rows_a_reach * (plan_.reach.y + 1), solid_block_bytes / cell / width})
          : std::max(is_deep ? least_deep_rows : least_shallow_rows, block_bytes / cell / width);
  block_.y = rows + (rows % 2);  // The kernel takes them in pairs.
  block_.z = std::max(1, block_.y / size.y);
  prefetches_ = last_axis_ == 1 && is_deep && width < size.x && !plan_.fits_in_cache();
}

int Sweep::strip_count() const {
  // The loop for two colours may store the cell before along x again, which must be the same
  // worker's.
  const auto has_two_colours = [](const Pass& pass) { return pass.stage->form.colours == 2; };
  if ((last_axis_ == 0 || plan_.reach.x == 0) && std::ranges::any_of(passes_, has_two_colours)) {
    return 1;
  }
  const int thinnest = std::max(1, 2 * plan_.reach[last_axis_] * (passes_.back().lag + 1));
  const int most = std::clamp(tile_.box.size()[last_axis_] / thinnest, 1, worker_count());
  return static_cast<int>(
      std::clamp<std::size_t>(tile_.box.cells() * passes_.size() / least_share, 1, most));
}

// Each pass's block lies `skew_` behind for each of its lags.
void Sweep::sweep(Span span) {
  const auto within = [&](Box box, int inset) {
    box.begin[last_axis_] = std::max(box.begin[last_axis_], span.begin + inset);
    box.end[last_axis_] = std::min(box.end[last_axis_], span.end - inset);
    return box;
  };
  const int lag = passes_.back().lag;
  const Box all = within(tile_.box.grown(plan_.reach * passes_.front().spread) & tile_.cells.box(),
                         std::min(0, span.slope * lag));
  const Point end = all.end + (skew_ * lag);
  Point start = all.begin;
  start.x -= (column_unit + ((start.x - tile_.box.begin.x) % column_unit)) % column_unit;
  for (int x = start.x; x < end.x; x += block_.x) {
    for (int y = start.y; y < end.y; y += block_.y) {
      for (int z = start.z; z < end.z; z += block_.z) {
        const Box block{{x, y, z}, Point{x, y, z} + block_};
        for (std::size_t i = 0; i < passes_.size(); ++i) {
          const Pass& pass = passes_[i];
          if (prefetches_) prefetch_after(block, i);
          const Box needed = tile_.box.grown(plan_.reach * pass.spread);
          compute(within(block.moved(skew_ * -pass.lag) & needed, span.slope * pass.lag), i);
        }
      }
    }
  }
}

// Where rows are cut, a block's first pass and its left edge meet new cells, too few in a row for
// the processor to foresee. So each pass fetches a share of what the next block will meet.
void Sweep::prefetch_after(const Box& block, std::size_t pass) const {
  const int count = static_cast<int>(passes_.size());
  Box next = block.moved(plan_.reach + Point{0, block_.y});
  const int left = block.begin.x - (skew_.x * (passes_.back().lag + 1));
  const int share = whole_units((block.end.x + skew_.x - left + count - 1) / count);
  next.begin.x = left + (share * static_cast<int>(pass));
  next.end.x = next.begin.x + share;
  const StageForm& form = passes_.front().stage->form;
  states_[0].prefetch(next, form.around);
  states_[1].prefetch(next, newest_of(form));
}

void Sweep::compute(const Box& box, std::size_t number) {
  const Pass& pass = passes_[number];
  const StageForm& form = pass.stage->form;
  const Store& out = states_[number + 1];
  const std::uint64_t step = tile_.counts.generation + pass.step;
  for (const Region& image : images_) {
    const Box part = box & image.box;
    if (part.empty()) continue;
    StencilWork work{.box = part.moved(-image.shift),
                     .in = states_[number].rows_at(part.begin),
                     .out = out.rows_at(part.begin),
                     .terrain = tile_.terrain.rows_at(part.begin),
                     .world = &plan_.world,
                     .reads = &reads_,
                     .step = step,
                     .random_key = plan_.world.random_key(StreamTag::cells, step, pass.number),
                     .colour = pass.colour,
                     .slope = pass.slope,
                     .checked = plan_.far_marks.empty()};
    std::optional<bool> made_nan;
    if (pass.step == watched_step_ && pass.is_last) work.made_nan = &made_nan;
    apply(*pass.stage, work);
    if (work.made_nan != nullptr &&
        (made_nan ? *made_nan : out.has_nan(part, newest_of(form), plan_.cell.fields))) {
      seen_nan_ = true;
    }
    if (has_mirror_ && pass.spread > 0 && !form.written.empty()) {
      mirrors_.renew({out, newest_of(form), image.shift, step + 1}, part);
    }
  }
}

void fill_fixed_faces(const Blueprint& plan, const Store& store,
                      std::span<const std::size_t> fields) {
  for (const Region& region : plan.tiling.regions(store.box())) {
    if (region.inside() || plan.is_mirror(plan.face_of(region))) continue;
    store.fill(region.box, fields, plan.face_values[plan.face_of(region)]);
  }
}

std::vector<Region> images_in(const Blueprint& plan, const Box& box) {
  const Tiling& tiling = plan.tiling;
  const Periodicity periodicity(tiling.is_periodic(0), tiling.is_periodic(1),
                                tiling.is_periodic(2));
  std::vector<Region> images =
      Tiling::of_cells(tiling.cells(), tiling.cells(), periodicity).regions(box);
  std::erase_if(images, [](const Region& region) { return !region.inside(); });
  return images;
}

Mirrors::Mirrors(const Blueprint& plan) : plan_(plan) {
  for (std::size_t face = 0; face < functions_.size(); ++face) {
    if (plan.faces[face] != BoundaryKind::prescribed) continue;
    functions_[face] = decode<PackedKernel<FaceKernel>>(plan.face_values[face]).open();
  }
}

void Mirrors::renew(const Renewal& renewal, const Box& box, int first_axis) const {
  const Store& store = renewal.store;
  if (box.empty()) return;
  for (int face = 2 * first_axis; face < 2 * plan_.world.extent.dimensions(); ++face) {
    if (!plan_.is_mirror(face)) continue;
    const int axis = face / 2;
    const int wall = face % 2 == 0 ? 0 : plan_.world.extent.size()[axis];
    const int depth = face % 2 == 0 ? -store.box().begin[axis] : store.box().end[axis] - wall;
    const int end = std::min(box.end[axis], wall + depth);
    for (int at = std::max(box.begin[axis], wall - depth); at < end; ++at) {
      Box ghosts = box;
      ghosts.begin[axis] = (2 * wall) - 1 - at;
      ghosts.end[axis] = ghosts.begin[axis] + 1;
      Point back;
      back[axis] = at - ghosts.begin[axis];
      store.copy(ghosts, renewal.fields, store, back);
      if (functions_[face] && renewal.step) {
        Packed cells(ghosts.cells() * plan_.cell.size());
        store.read(ghosts, cells.data());
        functions_[face](ghosts.moved(-renewal.shift), *renewal.step, cells.data());
        store.write(ghosts, cells.data());
      }
      renew(renewal, ghosts, axis + 1);
    }
  }
}

}  // namespace orrery::detail::lattice
