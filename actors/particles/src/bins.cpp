#include "bins.hpp"

namespace orrery::detail::particles {
namespace {

constexpr std::uint32_t no_bin = UINT32_MAX;
/// Beyond this reach, a grid's agents are found sooner in larger bins.
constexpr double longest_reach_by_cells = 4;

}  // namespace

inline double Bins::Axis::measure(double coordinate) const {
  const double from_middle = coordinate - middle;
  if (2 * std::abs(from_middle) > period && !wraps)
    coordinate -= std::copysign(period, from_middle);
  return (coordinate - low) * per_length;
}

inline int Bins::Axis::bin_at(double measured) const {
  return static_cast<int>(std::min(count - 1.0, std::max(0.0, measured)));  // NaN gives 0.
}

Bins::Bins(const Plan& plan, const Bounds& tile, Population& population, bool without_dead)
    : places_(population.places()),
      dimensions_(plan.space.dimensions()),
      margin_(plan.margin()),
      is_grid_(plan.space.is_grid()),
      next_(population.size()),
      bins_(population.size(), no_bin) {
  const bool by_cells = is_grid_ && plan.reach <= longest_reach_by_cells;
  const double most = std::max(by_cells ? 32768.0 : 1024.0, 16.0 * population.size());
  double side = by_cells ? 1 : plan.reach;
  while (lay_out(plan, tile, side) > std::min<double>(most, INT32_MAX)) side *= 2;

  bins_are_cells_ = by_cells && side == 1;
  for (int axis = 0; axis < dimensions_; ++axis) {
    if (plan.space.edge(axis) == Edge::open) bins_are_cells_ = false;
  }
  // Bins that span more than the period would hold some cells twice, if those were not wrapped.
  const auto overlaps = [](const Axis& axis) { return axis.count > axis.period; };
  for (int axis = 0; bins_are_cells_ && std::ranges::none_of(axes_, overlaps) && axis < 3; ++axis) {
    cells_.begin[axis] = static_cast<int>(std::ceil(axes_[axis].low));
    cells_.size[axis] = axes_[axis].count;
  }
  heads_.assign(std::size_t{1} * axes_[0].count * axes_[1].count * axes_[2].count, no_row);
  insert_all(population.marks, without_dead ? is_dead : 0);
}

/// Gives the number of bins.
double Bins::lay_out(const Plan& plan, const Bounds& tile, double side) {
  double bins = 1;
  for (int index = 0; index < dimensions_; ++index) {
    Axis& axis = axes_[index];
    double length = plan.space.size()[index];
    double count = std::max(1.0, std::floor(length / side));
    axis.low = 0;
    if (plan.is_cut(index)) {
      // No question reaches the first or the last bin, which hold all that is further off.
      axis.low = tile.low[index] - plan.border() - side;
      if (is_grid_) axis.low = std::floor(axis.low);
      count = std::ceil((tile.high[index] + plan.border() - axis.low) / side) + 1;
      length = count * side;
    }
    if (is_grid_) axis.low -= 0.5;  // A cell lies in the middle of its bin, safe from rounding.
    axis.per_length = count / length;
    axis.count = static_cast<int>(std::min<double>(count, INT32_MAX));
    axis.middle = (tile.low[index] + tile.high[index]) / 2;
    axis.wraps = plan.space.is_periodic(index) && !plan.is_cut(index);
    if (plan.space.is_periodic(index)) axis.period = plan.space.size()[index];
    bins *= count;
  }
  return bins;
}

inline std::uint32_t Bins::bin_of(Position at) const {
  const auto along = [&](int axis) { return axes_[axis].bin_at(axes_[axis].measure(at[axis])); };
  const int slice = dimensions_ == 3 ? along(2) : 0;
  return along(0) + (axes_[0].count * (along(1) + (axes_[1].count * slice)));
}

void Bins::insert_all(std::span<const std::uint8_t> marks, std::uint8_t left_out) {
  // Copies, which the compiler can tell that no store to a list changes.
  const CellBox cells = cells_;
  const Places places = places_;
  Row* const heads = heads_.data();
  Row* const next = next_.data();
  std::uint32_t* const bins = bins_.data();
  Row earlier = no_row;
  for (Row row = 0; row < marks.size(); ++row) {
    if ((marks[row] & left_out) != 0) continue;
    const bool is_own_bin = cells.size.x > 0 && cells.holds(places.as<Point>(row));
    bins[row] = is_own_bin ? static_cast<std::uint32_t>(cells.index_of(places.as<Point>(row)))
                           : bin_of(places[row]);
    next[row] = std::exchange(heads[bins[row]], row);
    earlier &= next[row];
  }
  any_bin_shared_ = earlier != no_row;
}

void Bins::move(Row row, Position to) {
  const std::uint32_t bin = bin_of(to);
  if (bin == bins_[row] || bins_[row] == no_bin) return;
  remove(row);
  any_bin_shared_ |= heads_[bin] != no_row;
  next_[row] = std::exchange(heads_[bin], row);
  bins_[row] = bin;
}

void Bins::remove(Row row) {
  if (bins_[row] == no_bin) return;
  Row* link = &heads_[std::exchange(bins_[row], no_bin)];
  while (*link != row) link = &next_[*link];
  *link = next_[row];
}

inline Bins::Block Bins::block_around(Position centre, double radius) const {
  Block block{.size{1, 1, 1}};
#pragma GCC unroll 3
  for (int index = 0; index < 3; ++index) {
    if (index >= dimensions_) break;
    const Axis& axis = axes_[index];
    const double middle = axis.measure(centre[index]);
    const double half = (radius + margin_) * axis.per_length;
    int first = 0;
    int last = axis.count - 1;
    if (axis.wraps && 2 * half + 1 < axis.count) {
      first = static_cast<int>(middle - half + axis.count);
      last = static_cast<int>(middle + half + axis.count);
    } else if (!axis.wraps) {
      first = axis.bin_at(middle - half);
      last = axis.bin_at(middle + half);
      if (bins_are_cells_ && (middle + half < 0 || middle - half > axis.count)) return {};
    }
    block.first[index] = first < axis.count ? first : first - axis.count;
    block.size[index] = std::min(last - first + 1, axis.count);
  }
  return block;
}

template <class Visit>
void Bins::for_each_line(const Block& block, Visit visit) const {
  const Point count{axes_[0].count, axes_[1].count, axes_[2].count};
  const auto round = [](int bin, int bins) { return bin < bins ? bin : bin - bins; };
  const int before_face = std::min(block.size.x, count.x - block.first.x);
  const int after_face = block.size.x - before_face;
  const Row* const heads = heads_.data();
  for (int z = 0; z < block.size.z; ++z) {
    const int slice = count.y * round(block.first.z + z, count.z);
    for (int y = 0; y < block.size.y; ++y) {
      const Row* const line = heads + (count.x * (slice + round(block.first.y + y, count.y)));
      visit(Rows(line + block.first.x, before_face));
      if (after_face > 0) visit(Rows(line, after_face));
    }
  }
}

template <Place At>
Row* Bins::collect_within(const Block& block, Position centre, double radius, Row but,
                          Row* out) const {
  const Vector period{axes_[0].period, axes_[1].period, axes_[2].period};
  const Places places = places_;
  const Row* const next = next_.data();
  const bool is_flat = dimensions_ < 3;
  const auto look_in = [&](Row head) {
    for (Row row = head; row != no_row; row = next[row]) {
      const Vector way = position_of(places.as<At>(row)) - centre;
      const auto gap = [&](int axis) {
        return std::min(std::abs(way[axis]), period[axis] - std::abs(way[axis]));
      };
      const Vector gaps{gap(0), gap(1), is_flat ? 0 : gap(2)};
      const bool is_near = std::same_as<At, Point> ? std::max({gaps.x, gaps.y, gaps.z}) <= radius
                                                   : dot(gaps, gaps) <= radius * radius;
      *out = row;
      out += static_cast<int>(is_near) & static_cast<int>(row != but);
    }
  };
  for_each_line(block, [&](Rows heads) { std::ranges::for_each(heads, look_in); });
  return out;
}

Row* Bins::collect(Position centre, double radius, Row but, Row* out) const {
  if (is_grid_ && radius < INT32_MAX) radius = static_cast<int>(radius);
  const Block block = block_around(centre, radius);
  if (!is_grid_) return collect_within<Position>(block, centre, radius, but, out);
  if (!bins_are_cells_) return collect_within<Point>(block, centre, radius, but, out);
  for_each_line(block, [&](Rows heads) { out = collect_line<true>(heads, but, out); });
  return out;
}

}  // namespace orrery::detail::particles
