// The walk of sinks against sources. The children of one sink lie across the lanes, and each source
// is tried on all of them at once, so that nothing has to be gathered or transposed.

#include "tree/walk.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "targets.hpp"

#define HWY_DISABLED_TARGETS (ORRERY_NEVER_TARGETED | ORRERY_TOO_WIDE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tree/walk.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): it includes this file again.
#include <hwy/highway.h>

#include "tree/candidates-inl.hpp"
#include "tree/near-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace orrery::gravity::tree::HWY_NAMESPACE {

/// A leaf's bodies are quicker one by one than by its series, up to this many.
constexpr std::uint32_t few_bodies = 32;

/// In seconds of an emulated node. They balance the workers, and are charged on the switch.
constexpr double pair_cost = 0.3e-9;
constexpr double cell_cost = 70e-9;
constexpr double body_cost = 40e-9;

template <int Order>
class Walk {
 public:
  /// With `wanted`, it only scouts.
  Walk(const Forest& forest, std::vector<std::uint32_t>* wanted)
      : forest_(forest),
        wanted_(wanted),
        tolerance_(tolerance_for<Order>(forest.error)),
        softening2_(static_cast<float>(forest.softening * forest.softening)) {}

  void run(std::span<OwnBranch> branches) {
    std::vector<Target> roots;
    roots.reserve(branches.size());
    for (OwnBranch& own : branches) roots.push_back({&own, own.sinks.size() - 1});
    pending_.clear();
    pending_.add_if(forest_.crown.front().mass() > 0, {forest_.crown.data()}, 1);
    descend(roots, Expansion(), {0, pending_.size(), 1});
  }

 private:
  struct Target {
    OwnBranch* own = nullptr;
    std::size_t index = 0;

    const Cell& cell() const { return own->branch.cells[index]; }
    const Sink& sink() const { return own->sinks[index]; }
  };

  /// The leaves whose bodies are summed one by one.
  struct Neighbours {
    std::vector<Run> runs;
    std::size_t bodies = 0;
    std::optional<std::size_t> own_place;  ///< Of the sink's own bodies among them.
    float reach2 = 0;
  };

  /// The entries of `pending_` that one sink has left to its children.
  struct Legacy {
    std::size_t first = 0;
    std::size_t end = 0;
    Bits lane = 0;
  };

  struct Packet {
    Triple high;
    Triple low;
    V radius;
    V allowed_error;

    HWY_INLINE Triple gap_from(const Place& place) const {
      return {(high[0] - all(place.high.x)) + (low[0] - all(place.low.x)),
              (high[1] - all(place.high.y)) + (low[1] - all(place.low.y)),
              (high[2] - all(place.high.z)) + (low[2] - all(place.low.z))};
    }
  };

  HWY_INLINE V squared(const Triple& gap) const {
    return hn::MulAdd(gap[0], gap[0],
                      hn::MulAdd(gap[1], gap[1], hn::MulAdd(gap[2], gap[2], all(softening2_))));
  }

  /// The few interactions of large sinks are cheap to get right, and so are allowed less.
  float allowed_error(const Sink& sink) const {
    const float crowding = std::max(1.0F, static_cast<float>(sink.bodies) / 64);
    return tolerance_ * sink.pull / std::sqrt(std::sqrt(crowding));
  }

  Packet pack(std::span<const Target> targets) const {
    std::array<std::array<float, lanes>, 8> rows;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const Target& target = targets[std::min(lane, targets.size() - 1)];
      const Sink& sink = target.sink();
      for (std::size_t axis = 0; axis < 3; ++axis) {
        rows[axis][lane] = sink.centre.high[axis];
        rows[3 + axis][lane] = sink.centre.low[axis];
      }
      rows[6][lane] = sink.radius;
      rows[7][lane] = allowed_error(sink);
    }
    std::array<V, 8> v;
    for (std::size_t i = 0; i < v.size(); ++i) v[i] = hn::LoadU(D(), rows[i].data());
    return {{v[0], v[1], v[2]}, {v[3], v[4], v[5]}, v[6], v[7]};
  }

  void descend(std::span<const Target> siblings, const Expansion& parent, Legacy legacy) {
    for (std::size_t first = 0; first < siblings.size(); first += lanes) {
      const auto targets = siblings.subspan(first, std::min(lanes, siblings.size() - first));
      const std::size_t mark = pending_.size();
      std::array<Expansion, lanes> expansions;
      serve(targets, parent, legacy, expansions);
      const std::size_t end = pending_.size();
      if (wanted_ != nullptr && end == mark) continue;

      for (std::size_t lane = 0; lane < targets.size(); ++lane) {
        const Target& target = targets[lane];
        const Legacy left{mark, end, 1U << lane};
        if (target.cell().kind == Cell::Kind::leaf) {
          finish(target, expansions[lane], left);
          continue;
        }
        std::array<Target, most_children> children;
        for (std::size_t i = 0; i < target.cell().count; ++i) {
          children[i] = {target.own, target.cell().first + i};
        }
        descend(std::span(children).first(target.cell().count), expansions[lane], left);
      }
      pending_.clear(mark);
    }
  }

  /// Gives the targets their series, and adds to `pending_` what is too close for that.
  HWY_NOINLINE void serve(std::span<const Target> targets, const Expansion& parent, Legacy legacy,
                          std::array<Expansion, lanes>& expansions) {
    const Packet packet = pack(targets);
    const bool are_roots = targets[0].index + 1 == targets[0].own->sinks.size();
    sort_out(packet, legacy, (1U << targets.size()) - 1, !are_roots);
    if (wanted_ != nullptr) return;

    Triple offset = packet.gap_from(parent.centre);
    for (V& along : offset) along *= all(parent.scale());
    Series<Order> series =
        shifted<Order, Order>(parent, offset, packet.radius * all(parent.scale()));
    add_cells<Order - 1>(farther_.items(), packet, series);
    add_cells<Order>(far_.items(), packet, series);

    std::array<std::array<float, lanes>, terms_up_to(Order)> rows;
    for (std::size_t n = 0; n < rows.size(); ++n) hn::StoreU(series[n], D(), rows[n].data());
    for (std::size_t lane = 0; lane < targets.size(); ++lane) {
      const Target& target = targets[lane];
      expansions[lane].centre = target.sink().centre;
      expansions[lane].radius = target.sink().radius;
      for (std::size_t n = 0; n < rows.size(); ++n) expansions[lane].series[n] = rows[n][lane];
      const std::size_t cells = far_.size() + (farther_.size() / 3);
      target.own->work +=
          cell_cost * static_cast<double>(cells) / static_cast<double>(targets.size());
    }
  }

  template <int Lower>
  HWY_INLINE void add_cells(std::span<const Candidate> cells, const Packet& packet,
                            Series<Order>& series) {
    // The distances are found ahead, so that the long chain of each series need not wait for them.
    inverses_.resize(std::max(inverses_.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const V distance = hn::Sqrt(squared(packet.gap_from(cells[i].source.cell->centre)));
      const V inverse = hn::IfThenElseZero(mask_of(cells[i].sinks), all(1) / distance);
      hn::StoreU(inverse, D(), inverses_[i].data());
    }
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Cell& cell = *cells[i].source.cell;
      add_cell<Lower, Lower>(cell, packet.gap_from(cell.centre),
                             hn::LoadU(D(), inverses_[i].data()), packet.radius, series);
    }
  }

  /// Splits sources until each is far from a sink, or no larger than it.
  void sort_out(const Packet& packet, Legacy legacy, Bits everyone, bool are_siblings) {
    far_.clear();
    farther_.clear();
    inherit(legacy, everyone);
    for (std::size_t next = 0; next < queue_.size(); ++next) {
      const Candidate candidate = queue_.items()[next];
      const Cell& cell = *candidate.source.cell;
      const V distance2 = squared(packet.gap_from(cell.centre));
      const Verdict verdict = judge<Order>(cell, distance2, packet.radius, packet.allowed_error);
      const Bits near = candidate.sinks & ~bits_of(verdict.is_far);
      Bits split =
          cell.kind == Cell::Kind::leaf ? 0 : near & bits_of(packet.radius < all(cell.radius));
      Bits far = candidate.sinks & ~near;
      // Lanes that would otherwise stand idle may as well have the children too.
      if (split != 0 && are_siblings) split |= std::exchange(far, 0);
      const bool is_farther = are_siblings && (far & ~bits_of(verdict.is_farther)) == 0;
      farther_.add_if(far != 0 && is_farther, candidate.source, far);
      far_.add_if(far != 0 && !is_farther, candidate.source, far);
      pending_.add_if((near & ~split) != 0, candidate.source, near & ~split);
      if (split != 0) open(candidate.source, split);
    }
  }

  HWY_INLINE void inherit(Legacy legacy, Bits sinks) {
    queue_.clear();
    for (const Candidate& left :
         pending_.items().subspan(legacy.first, legacy.end - legacy.first)) {
      queue_.add_if((left.sinks & legacy.lane) != 0, left.source, sinks);
    }
  }

  /// Queues what a fork or a stub holds.
  HWY_INLINE void open(const Source& source, Bits sinks) {
    const Cell& cell = *source.cell;
    if (cell.kind == Cell::Kind::fork) {
      const auto& cells = source.branch != nullptr ? source.branch->cells : forest_.crown;
      for (const Cell& child : std::span(cells).subspan(cell.first, cell.count)) {
        queue_.add_if(child.mass() > 0, {&child, source.branch}, sinks);
      }
    } else if (wanted_ != nullptr) {
      wanted_->push_back(cell.first);
    } else {
      const Branch* const branch = forest_.branches[cell.first];
      queue_.add_if(true, {&branch->cells.back(), branch}, sinks);
    }
  }

  /// What is left for a leaf is summed body by body, or by its series at each of the leaf's bodies.
  HWY_NOINLINE void finish(const Target& target, const Expansion& expansion, Legacy legacy) {
    const Sink& sink = target.sink();
    near_.runs.clear();
    near_ = {std::move(near_.runs)};
    far_from_leaf_.clear();
    inherit(legacy, 0);
    for (std::size_t next = 0; next < queue_.size(); ++next) {
      const Source source = queue_.items()[next].source;
      const bool is_leaf = source.cell->kind == Cell::Kind::leaf;
      if ((!is_leaf || source.cell->count > few_bodies) && is_far_from(sink, *source.cell)) {
        far_from_leaf_.push_back(source.cell);
      } else if (is_leaf) {
        add_neighbour(source, target);
      } else {
        open(source, 0);
      }
    }
    if (wanted_ != nullptr) return;

    sum_up(target, expansion);
    target.own->work +=
        target.cell().count * (body_cost + (pair_cost * static_cast<double>(crowd_.size())) +
                               (cell_cost / 16 * static_cast<double>(far_from_leaf_.size())));
  }

  HWY_INLINE void add_neighbour(const Source& leaf, const Target& target) {
    const Cell& cell = *leaf.cell;
    if (&cell == &target.cell()) near_.own_place = near_.bodies;
    near_.bodies += cell.count;
    for (const auto& column : leaf.branch->positions) __builtin_prefetch(&column[cell.first]);
    const auto [x, y, z] = cell.centre - target.sink().centre;
    near_.reach2 =
        std::max(near_.reach2, (x * x) + (y * y) + (z * z) + (cell.radius * cell.radius));
    Run* const last = near_.runs.empty() ? nullptr : &near_.runs.back();
    if (last != nullptr && last->branch == leaf.branch && last->first + last->count == cell.first) {
      last->count += cell.count;
    } else {
      near_.runs.emplace_back() = {leaf.branch, cell.first, cell.count};
    }
  }

  bool is_far_from(const Sink& sink, const Cell& cell) const {
    const auto distance2 = static_cast<float>(sink.box.squared_distance_to(cell.centre.exact()));
    return hn::AllTrue(
        D(),
        judge<Order>(cell, all(distance2 + softening2_), all(0), all(allowed_error(sink))).is_far);
  }

  /// Of a packet of the leaf's bodies, at `offset` from its centre.
  HWY_INLINE Series<1> sum_far(const Triple& offset, const Expansion& expansion) const {
    const V scale = all(expansion.scale());
    Series<1> series = shifted<1, Order>(
        expansion, {offset[0] * scale, offset[1] * scale, offset[2] * scale}, all(0));
    for (const Cell* cell : far_from_leaf_) {
      const BasicVector<float> apart = expansion.centre - cell->centre;
      const Triple gap{offset[0] + all(apart.x), offset[1] + all(apart.y),
                       offset[2] + all(apart.z)};
      add_cell<1, Order>(*cell, gap, all(1) / hn::Sqrt(squared(gap)), all(0), series);
    }
    return series;
  }

  void sum_up(const Target& target, const Expansion& expansion) {
    const Run own{&target.own->branch, target.cell().first, target.cell().count};
    const Vector centre = expansion.centre.exact();
    const std::optional<std::size_t> own_place = near_.own_place;
    const auto reach = static_cast<float>(std::sqrt(near_.reach2) + expansion.radius +
                                          forest_.softening + least_distance);
    const float scale = 1 / reach;
    crowd_.fill(near_.runs, centre, scale);
    leaf_.fill({&own, 1}, centre, scale);

    // Floats place a body to within a few parts in 10⁸ of the leaf's radius.
    const double closest = std::max(1e-6 * expansion.radius * scale / forest_.error, 1e-11);
    const auto pull_on = forest_.error > 2e-3 ? &Crowd::pull_on<true> : &Crowd::pull_on<false>;
    for (std::size_t first = 0; first < own.count; first += lanes) {
      const Triple points = leaf_.packet(first);
      const Series<1> far = sum_far(
          {points[0] * all(reach), points[1] * all(reach), points[2] * all(reach)}, expansion);
      const Crowd::Sums near = (crowd_.*pull_on)(
          points, own_place ? *own_place + first : crowd_.size(), softening2_ * scale * scale);
      const auto is_too_close = near.least < all(static_cast<float>(closest * closest));
      std::array<std::array<float, lanes>, 4> rows;
      for (std::size_t n = 0; n < rows.size(); ++n) {
        const V sum = n == 0 ? near.depth : near.acceleration[n - 1] * all(scale);
        hn::StoreU(far[n] + hn::IfThenZeroElse(is_too_close, sum * all(scale)), D(),
                   rows[n].data());
      }

      const Bits too_close = bits_of(is_too_close);
      for (std::size_t i = first; i < std::min<std::size_t>(first + lanes, own.count); ++i) {
        const std::size_t lane = i - first;
        Result result{{rows[1][lane], rows[2][lane], rows[3][lane]}, rows[0][lane]};
        if ((too_close >> lane & 1U) != 0)
          add_exact_pull(own, i, near_.runs, forest_.softening, result);
        // The series have then taken in the body itself, which softening has made harmless.
        if (!own_place && own.mass(i) > 0) {
          result.depth -= own.mass(i) / static_cast<float>(forest_.softening);
        }
        target.own->results[target.own->arrivals[own.first + i]] = result;
      }
    }
  }

  const Forest& forest_;
  std::vector<std::uint32_t>* wanted_;
  float tolerance_;
  float softening2_;
  List pending_;  // A stack, with a run of entries for each level of sinks.
  List queue_;
  List far_;
  List farther_;
  std::vector<std::array<float, lanes>> inverses_;
  Neighbours near_;
  std::vector<const Cell*> far_from_leaf_;
  Crowd crowd_;
  Crowd leaf_;
};

void run_walk(const Forest& forest, std::span<OwnBranch> sinks,
              std::vector<std::uint32_t>* wanted) {
  if (forest.error < fine_error) {
    Walk<order>(forest, wanted).run(sinks);
  } else {
    Walk<order - 1>(forest, wanted).run(sinks);
  }
}

}  // namespace orrery::gravity::tree::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orrery::gravity::tree {

HWY_EXPORT(run_walk);

void scout(const Forest& forest, std::span<OwnBranch> sinks, std::vector<std::uint32_t>& wanted) {
  HWY_DYNAMIC_DISPATCH(run_walk)(forest, sinks, &wanted);
}

void walk(const Forest& forest, std::span<OwnBranch> sinks) {
  for (OwnBranch& own : sinks) own.results.resize(own.arrivals.size());
  HWY_DYNAMIC_DISPATCH(run_walk)(forest, sinks, nullptr);
  for (OwnBranch& own : sinks) {
    Vector net;
    double gross = 0;
    for (std::size_t i = 0; i < own.arrivals.size(); ++i) {
      const BasicVector<float> acceleration = own.results[own.arrivals[i]].acceleration;
      net += acceleration.as<double>() * own.branch.masses[i];
      gross += static_cast<double>(size_of(acceleration)) * own.branch.masses[i];
    }
    own.net_force = net;
    own.gross_force = gross;
  }
}

}  // namespace orrery::gravity::tree
#endif
