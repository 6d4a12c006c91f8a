#include "bins.hpp"

#include <numeric>

namespace orrery::detail::particles {
namespace {

constexpr std::uint32_t no_bin = UINT32_MAX;
/// Beyond this reach, a grid's agents are found sooner in larger bins.
constexpr double longest_reach_by_cells = 4;

std::int64_t floor_of(double number) {
  number = std::min(1e18, std::max(-1e18, number));  // NaN gives the least.
  const auto whole = static_cast<std::int64_t>(number);
  return whole - (number < static_cast<double>(whole) ? 1 : 0);
}

}  // namespace

inline double Bins::Axis::measure(double coordinate) const {
  if (middle && 2 * std::abs(coordinate - *middle) > period) {
    coordinate -= std::copysign(period, coordinate - *middle);
  }
  return (coordinate - low) * per_length;
}

inline int Bins::Axis::bin_at(double measured) const {
  if (measured >= 0 && measured < count) return static_cast<int>(measured);
  const std::int64_t bin = floor_of(measured);
  if (!wraps) return bin < 0 ? 0 : count - 1;
  const auto rest = static_cast<int>(bin % count);
  return rest < 0 ? rest + count : rest;
}

Bins::Bins(const Plan& plan, const Bounds& tile, Population& population, bool in_turn,
           std::span<const std::uint8_t> is_left_out)
    : places_(population.places()),
      dimensions_(plan.space.dimensions()),
      margin_(plan.margin()),
      is_grid_(plan.space.is_grid()),
      next_(population.size()),
      bins_(population.size(), no_bin) {
  for (int index = 0; index < dimensions_; ++index) {
    if (!plan.space.is_periodic(index)) continue;
    axes_[index].period = plan.space.size()[index];
    if (plan.is_cut(index)) axes_[index].middle = (tile.low[index] + tile.high[index]) / 2;
  }
  const double most = std::min(16.0 * population.size(), 1e9);
  bins_are_cells_ = lay_out_cells(plan, tile, std::max(32768.0, most));
  if (!bins_are_cells_) lay_out_rounds(plan, tile, std::max(1024.0, most));
  heads_.assign(std::size_t{1} * axes_[0].count * axes_[1].count * axes_[2].count, no_row);
  if (is_left_out.empty()) {
    insert_all(population.marks, in_turn ? is_dead : 0);
  } else {
    insert_all(is_left_out, 1);
  }
  if (!in_turn && !is_grid_) line_up();
}

/// False if that would not do, or take more than `most` bins.
bool Bins::lay_out_cells(const Plan& plan, const Bounds& tile, double most) {
  if (!is_grid_ || plan.reach > longest_reach_by_cells) return false;
  CellBox cells{.size{1, 1, 1}};
  bool holds_any_twice = false;
  for (int index = 0; index < dimensions_; ++index) {
    if (plan.space.edge(index) == Edge::open) return false;
    auto end = static_cast<int>(plan.space.size()[index]);
    if (plan.is_cut(index)) {
      // No question reaches the first or the last bin, which hold all that is further off.
      cells.begin[index] = static_cast<int>(floor_of(tile.low[index] - plan.border())) - 1;
      end = static_cast<int>(floor_of(tile.high[index] + plan.border())) + 2;
    }
    cells.size[index] = end - cells.begin[index];
    Axis& axis = axes_[index];
    axis.low =
        cells.begin[index] - 0.5;  // A cell lies in the middle of its bin, safe from rounding.
    axis.per_length = 1;
    axis.count = cells.size[index];
    axis.wraps = plan.space.is_periodic(index) && !plan.is_cut(index);
    holds_any_twice |= axis.count > axis.period;
  }
  if (1.0 * cells.size.x * cells.size.y * cells.size.z > most) return false;
  if (!holds_any_twice) cells_ = cells;
  return true;
}

void Bins::lay_out_rounds(const Plan& plan, const Bounds& tile, double most) {
  const double side = is_grid_ ? std::max(1.0, plan.reach) : plan.reach;
  std::array<double, 3> counts{1, 1, 1};
  for (int index = 0; index < dimensions_; ++index) {
    const double length = tile.high[index] - tile.low[index];
    const double all = plan.space.edge(index) == Edge::open
                           ? most
                           : std::floor(length / side) + (plan.is_cut(index) ? 3 : 0);
    counts[index] = std::clamp(all, 1.0, most);
  }
  while (counts[0] * counts[1] * counts[2] > most) {
    double& largest = *std::ranges::max_element(counts);
    largest = std::floor(largest / 2);
  }
  for (int index = 0; index < dimensions_; ++index) {
    Axis& axis = axes_[index];
    axis.low = tile.low[index] - (plan.is_cut(index) ? side : 0);
    axis.per_length = 1 / side;
    axis.count = static_cast<int>(counts[index]);
    axis.wraps = true;
    if (!plan.space.is_periodic(index) || plan.is_cut(index)) continue;
    // A whole number of rounds has to fit the period.
    const double rounds = std::max(1.0, std::floor(axis.period / side / axis.count));
    axis.per_length = rounds * axis.count / axis.period;
  }
}

inline std::uint32_t Bins::bin_among(const std::array<Axis, 3>& axes, bool has_depth,
                                     const Position& at) {
  const auto along = [&](int axis) { return axes[axis].bin_at(axes[axis].measure(at[axis])); };
  const int slice = has_depth ? along(2) : 0;
  return along(0) + (axes[0].count * (along(1) + (axes[1].count * slice)));
}

inline std::uint32_t Bins::bin_of(Position at) const {
  return bin_among(axes_, dimensions_ == 3, at);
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

void Bins::line_up() {
  starts_.assign(heads_.size() + 1, 0);
  for (const std::uint32_t bin : bins_) {
    if (bin != no_bin) ++starts_[bin];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entries_.resize(starts_.back());
  for (Row row = 0; row < bins_.size(); ++row) {
    if (bins_[row] != no_bin) entries_[--starts_[bins_[row]]] = {places_.as<Position>(row), row};
  }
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
    const double half = ((radius + margin_) * axis.per_length) + (1e-14 * std::abs(middle));
    std::int64_t first = floor_of(middle - half);
    std::int64_t last = floor_of(middle + half);
    if (!axis.wraps) {
      first = std::max<std::int64_t>(first, 0);
      last = std::min<std::int64_t>(last, axis.count - 1);
      if (last < first) return {};
    }
    block.first[index] = axis.bin_at(middle - half);
    block.size[index] = static_cast<int>(std::min<std::int64_t>(last - first + 1, axis.count));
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

std::vector<std::uint8_t> Bins::who_is_alone(Population& askers, double reach) const {
  std::vector<std::uint8_t> is_alone(askers.size());
  if (starts_.empty() || 8 * entries_.size() >= std::min(heads_.size(), is_alone.size()))
    return is_alone;
  std::vector<std::uint8_t> is_deserted(heads_.size(), 1);
  for (const Entry& entry : entries_) {
    for_each_line(block_around(entry.at, reach), [&](Rows heads) {
      std::fill_n(is_deserted.begin() + (heads.data() - heads_.data()), heads.size(), 0);
    });
  }
  const Places places = askers.places();
  // Copies, which the compiler can tell that no store of a byte changes.
  const std::array<Axis, 3> axes = axes_;
  const bool has_depth = dimensions_ == 3;
  const std::span deserted(is_deserted);
  for (Row row = 0; std::uint8_t& alone : is_alone)
    alone = deserted[bin_among(axes, has_depth, places.as<Position>(row++))];
  return is_alone;
}

template <Place At>
auto Bins::nearness_to(Position centre, double radius) const {
  const Vector period{axes_[0].period, axes_[1].period, axes_[2].period};
  return [=, is_flat = dimensions_ < 3](const At& at) {
    const Vector way = position_of(at) - centre;
    const auto gap = [&](int axis) {
      return std::min(std::abs(way[axis]), period[axis] - std::abs(way[axis]));
    };
    const Vector gaps{gap(0), gap(1), is_flat ? 0 : gap(2)};
    return std::same_as<At, Point> ? std::max({gaps.x, gaps.y, gaps.z}) <= radius
                                   : dot(gaps, gaps) <= radius * radius;
  };
}

Row* Bins::collect_lined_up(const Block& block, Position centre, double radius, Row but,
                            Row* out) const {
  const auto is_near = nearness_to<Position>(centre, radius);
  for_each_line(block, [&](Rows heads) {
    const Row* const start = starts_.data() + (heads.data() - heads_.data());
    for (const Entry& entry :
         std::span(entries_.data() + start[0], start[heads.size()] - start[0])) {
      *out = entry.row;
      out += static_cast<int>(is_near(entry.at)) & static_cast<int>(entry.row != but);
    }
  });
  return out;
}

template <Place At>
Row* Bins::collect_within(const Block& block, Position centre, double radius, Row but,
                          Row* out) const {
  const auto is_near = nearness_to<At>(centre, radius);
  const Places places = places_;
  const Row* const next = next_.data();
  const auto look_in = [&](Row head) {
    for (Row row = head; row != no_row; row = next[row]) {
      *out = row;
      out += static_cast<int>(is_near(places.as<At>(row))) & static_cast<int>(row != but);
    }
  };
  for_each_line(block, [&](Rows heads) { std::ranges::for_each(heads, look_in); });
  return out;
}

Row* Bins::collect(Position centre, double radius, Row but, Row* out) const {
  if (is_grid_ && radius < INT32_MAX) radius = static_cast<int>(radius);
  const Block block = block_around(centre, radius);
  if (!starts_.empty()) return collect_lined_up(block, centre, radius, but, out);
  if (!is_grid_) return collect_within<Position>(block, centre, radius, but, out);
  if (!bins_are_cells_) return collect_within<Point>(block, centre, radius, but, out);
  for_each_line(block, [&](Rows heads) { out = collect_line<true>(heads, but, out); });
  return out;
}

}  // namespace orrery::detail::particles
