#include "tree/branch.hpp"

#include <algorithm>
#include <bit>

namespace orrery::gravity::tree {
namespace {

constexpr std::size_t most_in_a_leaf = 64;
constexpr std::size_t least_to_split = 16;

double inverse_or_zero(double value) { return value > 0 ? 1 / value : 0; }
double distance(Vector a, Vector b) { return std::sqrt(dot(a - b, a - b)); }

/// Four floats, which every processor works on at once.
using Four [[gnu::vector_size(16)]] = float;

/// The moments of masses that lie `backwards` from the centre, in radii.
[[gnu::always_inline]] inline std::array<Four, moment_terms> moments_of(
    Four mass, const std::array<Four, 3>& backwards) {
  std::array<Four, moment_terms> moments;
  moments[0] = mass;
#pragma GCC unroll 64
  for (std::size_t n = 1; n < moment_terms; ++n) {
    const Term& term = terms[n];
    moments[n] =
        moments[term.lower] * (backwards[term.axis] * (1 / static_cast<float>(term.power)));
  }
  return moments;
}

std::array<float, 3> floats_of(Vector vector) {
  return std::bit_cast<std::array<float, 3>>(vector.as<float>());
}

Four larger(Four a, Four b) { return a > b ? a : b; }
Four smaller(Four a, Four b) { return a < b ? a : b; }
float largest(Four all) { return std::max({all[0], all[1], all[2], all[3]}); }
float total(Four all) { return (all[0] + all[1]) + (all[2] + all[3]); }

/// The bodies of a leaf, four by four, from their centre of mass. The last four are filled up with
/// copies without mass.
struct Packet {
  Four mass;
  std::array<Four, 3> backwards;

  Four squared_distance_to(std::array<float, 3> point) const {
    Four sum{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      sum += (backwards[axis] - point[axis]) * (backwards[axis] - point[axis]);
    }
    return sum;
  }
};

/// Fills in all but the centre. The offsets are in units of `size`.
void expand(std::span<const Packet> packets, double size, Cell& cell) {
  Four farthest2{};
  for (const Packet& packet : packets) {
    farthest2 = larger(farthest2, packet.mass > 0 ? packet.squared_distance_to({}) : Four{});
  }
  const float radius = std::sqrt(largest(farthest2));
  const float scale = radius > 0 ? 1 / radius : 0;
  Four fourth{};
  std::array<Four, moment_terms> sums{};
  for (Packet packet : packets) {
    for (Four& along : packet.backwards) along = packet.mass > 0 ? along * scale : Four{};
    const Four square = packet.squared_distance_to({});
    fourth += packet.mass * square * square;
    const auto own = moments_of(packet.mass, packet.backwards);
#pragma GCC unroll 64
    for (std::size_t n = 0; n < moment_terms; ++n) sums[n] += own[n];
  }
  for (std::size_t n = 0; n < moment_terms; ++n) cell.moments[n] = total(sums[n]);
  cell.radius = static_cast<float>(radius * size);
  cell.spread = cell.radius * std::sqrt(std::sqrt(total(fourth) / cell.mass()));
}

/// The sum of some cells' moments about `centre`, with lengths times `scale`.
std::array<float, moment_terms> shifted_moments(std::span<const Cell> cells, Vector centre,
                                                double scale) {
  static constexpr Cell nothing;
  constexpr const auto& table = products<order - 1, order - 1, Inner::offsets>;
  std::array<Four, moment_terms> sums{};
  for (std::size_t first = 0; first < cells.size(); first += 4) {
    std::array<const Cell*, 4> four{&nothing, &nothing, &nothing, &nothing};
    std::array<Four, 3> backwards{};
    Four ratio{};
    for (std::size_t lane = 0; lane < 4 && first + lane < cells.size(); ++lane) {
      const Cell& cell = cells[first + lane];
      if (cell.mass() == 0) continue;
      four[lane] = &cell;
      ratio[lane] = static_cast<float>(cell.radius * scale);
      const auto offset = floats_of((centre - cell.centre.exact()) * scale);
      for (std::size_t axis = 0; axis < 3; ++axis) backwards[axis][lane] = offset[axis];
    }
    std::array<Four, order> shrink{Four{1, 1, 1, 1}};
    for (std::size_t degree = 1; degree < order; ++degree)
      shrink[degree] = shrink[degree - 1] * ratio;
    std::array<Four, moment_terms> own;
    for (std::size_t n = 0; n < moment_terms; ++n) {
      own[n] = shrink[terms[n].degree] * Four{four[0]->moments[n], four[1]->moments[n],
                                              four[2]->moments[n], four[3]->moments[n]};
    }
    const auto shift = moments_of(shrink[0], backwards);
#pragma GCC unroll 256
    for (std::size_t i = 0; i < table.size(); ++i) {  // NOLINT(modernize-loop-convert): to unroll.
      if (terms[table[i].inner].degree == 1) continue;
      sums[table[i].both] += shift[table[i].outer] * own[table[i].inner];
    }
  }
  std::array<float, moment_terms> moments;
  std::ranges::transform(sums, moments.begin(), total);
  return moments;
}

/// What is sorted in place of a point, since it is half the size and fits one vector: its position
/// in some frame, and its number in the bits of a normal float.
using Tag = Four;
constexpr std::uint32_t least_normal_bits = 0x0080'0000;

std::uint32_t number_of(Tag tag) {
  return std::bit_cast<std::uint32_t>(tag[3]) - least_normal_bits;
}

/// Moves the tags below `cut` to the front, without a branch, and counts them.
template <std::size_t Axis>
std::size_t partition(std::span<Tag> tags, float cut) {
  std::size_t below = 0;
  for (Tag& tag : tags) {
    const bool is_below = tag[Axis] < cut;
    std::swap(tag, tags[below]);
    below += is_below ? 1 : 0;
  }
  return below;
}

/// Splits in two on the way down, and gathers up to eight parts under a fork on the way up, so that
/// a fork's children fill the lanes of a vector.
class Builder {
 public:
  Builder(std::span<const Point> points, std::size_t twig)
      : points_(points), twig_(twig), tags_(points.size()) {
    for (std::vector<double>& column : own_.branch.positions) {
      column.resize(points.size() + column_padding);
    }
    own_.branch.masses.resize(points.size() + column_padding);
    own_.arrivals.resize(points.size());
    own_.branch.cells.reserve(points.size() / 12);
    own_.sinks.reserve(points.size() / 12);
  }

  OwnBranch build() && {
    for (std::uint32_t i = 0; i < tags_.size(); ++i) {
      tags_[i] = Tag{0, 0, 0, std::bit_cast<float>(i + least_normal_bits)};
    }
    reframe(tags_);
    const Siblings top = split(0, tags_.size(), 0);
    gather(top.first, top.count);
    adopt(0, 1);
    return std::move(own_);
  }

 private:
  /// Cells that have no parent yet, at the end of the orphans.
  struct Siblings {
    std::size_t first = 0;
    std::size_t count = 0;
    int height = 0;
  };

  /// Measures the tags from one of them.
  void reframe(std::span<Tag> tags) const {
    const Vector origin = points_[number_of(tags[0])].position;
    for (Tag& tag : tags) {
      const auto [x, y, z] = (points_[number_of(tag)].position - origin).as<float>();
      tag = Tag{x, y, z, tag[3]};
    }
  }

  /// Halves the box around the tags along its longest side, and gives the size of the first part.
  std::size_t halve(std::span<Tag> tags, bool may_reframe = true) const {
    Four low = tags[0];
    Four high = tags[0];
    for (const Tag tag : tags) {
      low = smaller(low, tag);
      high = larger(high, tag);
    }
    const Four size = high - low;
    const Four middle = (high + low) * 0.5F;
    const float longest = std::max({size[0], size[1], size[2]});
    const float farthest = std::max({std::abs(low[0]), std::abs(low[1]), std::abs(low[2])});
    if (may_reframe && longest < 1e-4F * farthest) {
      reframe(tags);
      return halve(tags, false);
    }
    const std::size_t below = longest == size[0]   ? partition<0>(tags, middle[0])
                              : longest == size[1] ? partition<1>(tags, middle[1])
                                                   : partition<2>(tags, middle[2]);
    return below == 0 || below == tags.size() ? tags.size() / 2 : below;  // All at one place.
  }

  /// `parts` is how many leaves are to come of it, once that has been decided.
  Siblings split(std::size_t first, std::size_t count, std::size_t parts) {
    if (parts == 0 && count <= twig_) parts = most_children;
    if (count <= (parts == 1 ? most_in_a_leaf : least_to_split)) return add_leaf(first, count);

    const std::size_t below = halve(std::span(tags_).subspan(first, count));
    Siblings left = split(first, below, (parts + 1) / 2);
    Siblings right = split(first + below, count - below, (parts + 1) / 2);
    while (left.count + right.count > most_children) {
      const int lowest = std::min(left.height, right.height);
      if (right.height == lowest)
        right = {right.first, gather(right.first, right.count), lowest + 1};
      if (left.height == lowest) left = {left.first, gather(left.first, left.count), lowest + 1};
      right.first = left.first + left.count;
    }
    return {left.first, left.count + right.count, std::max(left.height, right.height)};
  }

  Siblings add_leaf(std::size_t first, std::size_t count) {
    auto& [x, y, z] = own_.branch.positions;
    std::vector<float>& masses = own_.branch.masses;
    const Vector origin = points_[number_of(tags_[first])].position;
    Box box;
    double mass = 0;
    Vector moment;
    for (std::size_t i = first; i < first + count; ++i) {
      own_.arrivals[i] = number_of(tags_[i]);
      const Point& point = points_[own_.arrivals[i]];
      x[i] = point.position.x;
      y[i] = point.position.y;
      z[i] = point.position.z;
      masses[i] = point.mass;
      box.include(point.position);
      mass += point.mass;
      moment += (point.position - origin) * point.mass;
    }
    const Vector centre = mass > 0 ? origin + moment * (1 / mass) : box.middle();
    const double size = distance(box.low, box.high);
    const double scale = inverse_or_zero(size);

    std::array<Packet, most_in_a_leaf / 4> storage;
    const std::span<Packet> packets = std::span(storage).first((count + 3) / 4);
    const auto middle = floats_of((centre - box.middle()) * scale);
    Four farthest2{};
    for (std::size_t k = 0; k < packets.size(); ++k) {
      const auto four = [&](auto number_at) {
        const std::size_t i = first + (4 * k);
        return Four{number_at(i), number_at(i + 1), number_at(i + 2), number_at(i + 3)};
      };
      const std::size_t last = first + count - 1;
      packets[k].mass = four([&](std::size_t i) { return i <= last ? masses[i] : 0; });
      for (std::size_t axis = 0; axis < 3; ++axis) {
        const double* const column = own_.branch.positions[axis].data();
        packets[k].backwards[axis] = four([&](std::size_t i) {
          return static_cast<float>((centre[axis] - column[std::min(i, last)]) * scale);
        });
      }
      farthest2 = larger(farthest2, packets[k].squared_distance_to(middle));
    }

    Cell& cell = orphan_cells_.emplace_back(Cell{.centre = Place::of(centre),
                                                 .first = static_cast<std::uint32_t>(first),
                                                 .count = static_cast<std::uint32_t>(count)});
    if (mass > 0) expand(packets, size, cell);
    orphan_sinks_.push_back({.box = box,
                             .centre = Place::of(box.middle()),
                             .radius = static_cast<float>(std::sqrt(largest(farthest2)) * size),
                             .bodies = cell.count});
    return {orphan_cells_.size() - 1, 1};
  }

  /// Puts a fork in the place of some orphans. Gives how many are left of them, which is one.
  std::size_t gather(std::size_t first, std::size_t count) {
    if (count == 1) return 1;
    const std::span<const Sink> children = std::span(orphan_sinks_).subspan(first, count);
    Sink sink;
    for (const Sink& child : children) {
      sink.box.include(child.box);
      sink.bodies += child.bodies;
    }
    const Vector middle = sink.box.middle();
    double radius = 0;
    for (const Sink& child : children) {
      radius = std::max(radius, distance(child.box.middle(), middle) + child.radius);
    }
    sink.centre = Place::of(middle);
    sink.radius = static_cast<float>(std::min(radius, distance(sink.box.high, middle)));

    Cell cell = parent_of(std::span(orphan_cells_).subspan(first, count), sink.box);
    cell.first = static_cast<std::uint32_t>(own_.sinks.size());
    adopt(first, count);
    orphan_cells_.insert(orphan_cells_.begin() + first, cell);
    orphan_sinks_.insert(orphan_sinks_.begin() + first, sink);
    return 1;
  }

  void adopt(std::size_t first, std::size_t count) {
    const auto move = [&](auto& from, auto& to) {
      to.insert(to.end(), from.begin() + first, from.begin() + first + count);
      from.erase(from.begin() + first, from.begin() + first + count);
    };
    move(orphan_cells_, own_.branch.cells);
    move(orphan_sinks_, own_.sinks);
  }

  std::span<const Point> points_;
  std::size_t twig_;
  std::vector<Tag> tags_;
  OwnBranch own_;
  std::vector<Cell> orphan_cells_;
  std::vector<Sink> orphan_sinks_;
};

}  // namespace

Place Place::of(Vector position) {
  // Cutting off bits, unlike a round trip through floats, is nothing that a compiler may drop.
  const auto coarse = [](double value) {
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) >> 29U << 29U);
  };
  const Vector high{coarse(position.x), coarse(position.y), coarse(position.z)};
  return {high.as<float>(), (position - high).as<float>()};
}

void Box::include(Vector point) {
  low = {std::min(low.x, point.x), std::min(low.y, point.y), std::min(low.z, point.z)};
  high = {std::max(high.x, point.x), std::max(high.y, point.y), std::max(high.z, point.z)};
}

void Box::include(const Box& other) {
  include(other.low);
  include(other.high);
}

double Box::squared_distance_to(Vector point) const {
  const Vector nearest{std::clamp(point.x, low.x, high.x), std::clamp(point.y, low.y, high.y),
                       std::clamp(point.z, low.z, high.z)};
  return dot(point - nearest, point - nearest);
}

double Box::distance_to_far_corner(Vector point) const {
  Vector corner;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    corner[axis] = point[axis] < middle()[axis] ? high[axis] : low[axis];
  }
  return distance(corner, point);
}

OwnBranch build_branch(std::span<const Point> points, std::size_t twig) {
  return Builder(points, twig).build();
}

Cell parent_of(std::span<const Cell> children, const Box& box) {
  double mass = 0;
  Vector moment;
  for (const Cell& child : children) {
    mass += child.mass();
    moment += (child.centre.exact() - box.middle()) * child.mass();
  }
  const Vector centre = box.middle() + moment * inverse_or_zero(mass);
  Cell cell{.centre = Place::of(centre),
            .kind = Cell::Kind::fork,
            .count = static_cast<std::uint32_t>(children.size())};
  if (mass == 0) return cell;

  double radius = 0;
  double fourth = 0;
  for (const Cell& child : children) {
    if (child.mass() == 0) continue;
    const double away = distance(child.centre.exact(), centre);
    const double away2 = away * away;
    const double spread2 = static_cast<double>(child.spread) * child.spread;
    radius = std::max(radius, away + child.radius);
    fourth += child.mass() * ((away2 * away2) + (3 * away2 * spread2) + (spread2 * spread2));
  }
  radius = std::min(radius, box.distance_to_far_corner(centre));
  cell.radius = static_cast<float>(radius);
  cell.spread = static_cast<float>(std::min(radius, std::sqrt(std::sqrt(fourth / mass))));

  cell.moments = shifted_moments(children, centre, inverse_or_zero(cell.radius));
  return cell;
}

}  // namespace orrery::gravity::tree
