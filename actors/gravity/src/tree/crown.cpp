#include "tree/crown.hpp"

#include <algorithm>
#include <bit>

#include "kernel.hpp"

namespace orrery::gravity::tree {
namespace {

PointMass<double> point_of(const Cell& cell) { return {cell.centre.exact(), cell.mass()}; }

/// The cells of the crown that are small as seen from `box`, but for one branch.
void collect(std::span<const Cell> crown, const Cell& cell, const Box& box, std::uint32_t without,
             std::vector<PointMass<double>>& points) {
  if (cell.mass() == 0 || (cell.kind == Cell::Kind::stub && cell.first == without)) return;
  const double reach = 1.2 * cell.radius;
  if (cell.kind == Cell::Kind::stub ||
      reach * reach < box.squared_distance_to(cell.centre.exact())) {
    points.push_back(point_of(cell));
    return;
  }
  for (const Cell& child : crown.subspan(cell.first, cell.count)) {
    collect(crown, child, box, without, points);
  }
}

}  // namespace

Plan Plan::of(std::span<const Sample> samples, std::span<const int> workers) {
  std::vector<Position> positions(samples.size());
  std::ranges::transform(samples, positions.begin(), &Sample::position);
  Plan plan{AdaptiveTiling::around(std::move(positions), 3 * samples_a_branch / 2)};

  const std::vector<std::uint32_t> branches = plan.branches.tiles_of(samples, &Sample::position);
  std::vector<double> works(plan.branches.tile_count());
  for (std::size_t i = 0; i < samples.size(); ++i) works[branches[i]] += samples[i].work;
  plan.owners = stretches_of(works, static_cast<int>(workers.size()));
  for (int& owner : plan.owners) owner = workers[owner];
  return plan;
}

std::vector<std::uint32_t> Plan::branches_of(std::span<const Body> bodies) const {
  return branches.tiles_of(bodies,
                           [](const Body& body) { return std::bit_cast<Position>(body.position); });
}

std::vector<Cell> build_crown(const Plan& plan, std::span<const Stub> stubs) {
  const std::span<const AdaptiveTiling::Cut> cuts = plan.branches.cuts();
  std::vector<Cell> cells(cuts.size());
  std::vector<Box> boxes(cuts.size());
  for (std::size_t i = cells.size(); i-- > 0;) {
    const AdaptiveTiling::Cut& cut = cuts[i];
    if (cut.next == i) {
      boxes[i] = stubs[cut.tile].box;
      cells[i] = stubs[cut.tile].root;
      cells[i].kind = Cell::Kind::stub;
      cells[i].first = cut.tile;
    } else {
      boxes[i] = boxes[cut.next];
      boxes[i].include(boxes[cut.next + 1]);
      cells[i] = parent_of(std::span(cells).subspan(cut.next, 2), boxes[i]);
      cells[i].first = cut.next;
    }
  }
  return cells;
}

void estimate_pulls(OwnBranch& own, std::uint32_t number, std::span<const Cell> crown,
                    double softening) {
  const std::vector<Cell>& cells = own.branch.cells;
  std::vector<PointMass<double>> points;
  for (const Cell& cell : cells) {
    if (cell.kind == Cell::Kind::leaf) points.push_back(point_of(cell));
  }
  const std::size_t leaves = points.size();
  collect(crown, crown.front(), own.sinks.back().box, number, points);

  std::vector<Vector> sums(points.size());
  const Party<Acceleration<double>> all{points, sums};
  const Kernel<Acceleration<double>> kernel{std::max(softening, least_distance)};
  kernel.within(all.part(0, leaves));
  kernel.between(all.part(0, leaves), all.part(leaves, points.size() - leaves));

  // An error in a fork is shared by all its bodies, and counts by the inverse square of their pull.
  const double mass = std::max<double>(crown.front().mass(), 1e-30);
  const Vector* sum = sums.data();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].kind == Cell::Kind::leaf) {
      // Far out, a leaf may be as large as its distance, and its far side is pulled much less.
      const double pull = std::sqrt(dot(*sum, *sum));
      const double farther = 1 + (2 * own.sinks[i].radius * std::sqrt(pull / mass));
      own.sinks[i].pull = static_cast<float>(pull / (farther * farther));
      ++sum;
      continue;
    }
    double weakness = 0;
    for (const Sink& child : std::span(own.sinks).subspan(cells[i].first, cells[i].count)) {
      weakness += child.bodies / std::max(static_cast<double>(child.pull) * child.pull, 1e-200);
    }
    own.sinks[i].pull = static_cast<float>(std::sqrt(own.sinks[i].bodies / weakness));
  }
}

}  // namespace orrery::gravity::tree
