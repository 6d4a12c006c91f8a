#include "tree/crown.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "kernel.hpp"

namespace orrery::gravity::tree {
namespace {

/// Adds the work of each branch to `works`.
void cut(Plan& plan, std::uint32_t node, std::span<Sample> samples, std::vector<double>& works) {
  Box box;
  for (const Sample& sample : samples) box.include(sample.position);
  const std::size_t axis = box.longest_axis();
  const double at = box.middle()[axis];
  const auto is_below = [&](const Sample& sample) { return sample.position[axis] < at; };
  const std::size_t below = samples.size() - std::ranges::partition(samples, is_below).size();

  if (2 * samples.size() <= 3 * samples_a_branch || below == 0 || below == samples.size()) {
    plan.nodes[node] = {.next = node, .branch = static_cast<std::uint32_t>(works.size())};
    works.push_back(0);
    for (const Sample& sample : samples) works.back() += sample.work;
    return;
  }
  const auto next = static_cast<std::uint32_t>(plan.nodes.size());
  plan.nodes[node] = {at, next, static_cast<std::uint32_t>(axis)};
  plan.nodes.resize(next + 2);
  cut(plan, next, samples.first(below), works);
  cut(plan, next + 1, samples.subspan(below), works);
}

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

Plan Plan::of(std::vector<Sample> samples, std::span<const int> workers) {
  Plan plan{.nodes = std::vector<Node>(1)};
  std::vector<double> works;
  cut(plan, 0, samples, works);

  const double share =
      std::accumulate(works.begin(), works.end(), 0.0) / static_cast<double>(workers.size());
  double passed = 0;
  for (const double work : works) {
    const auto worker = static_cast<std::size_t>((passed + (work / 2)) / share);
    plan.owners.push_back(workers[std::min(worker, workers.size() - 1)]);
    passed += work;
  }
  return plan;
}

std::vector<std::uint32_t> Plan::branches_of(std::span<const Body> bodies) const {
  // Each step down waits for the one before, so several bodies go down side by side.
  constexpr std::size_t abreast = 8;
  std::vector<std::uint32_t> branches(bodies.size());
  for (std::size_t first = 0; first < bodies.size(); first += abreast) {
    std::array<std::array<double, 3>, abreast> positions;
    for (std::size_t i = 0; i < abreast; ++i) {
      const Body& body = bodies[std::min(first + i, bodies.size() - 1)];
      positions[i] = std::bit_cast<std::array<double, 3>>(body.position);
    }
    std::array<std::uint32_t, abreast> at{};
    for (std::uint32_t moved = 1; moved != 0;) {
      moved = 0;
      for (std::size_t i = 0; i < abreast; ++i) {
        const Node& node = nodes[at[i]];
        moved |= node.next ^ at[i];
        at[i] = node.next + (positions[i][node.axis] >= node.at ? 1 : 0);
      }
    }
    for (std::size_t i = 0; i < abreast && first + i < bodies.size(); ++i) {
      branches[first + i] = nodes[at[i]].branch;
    }
  }
  return branches;
}

std::vector<Cell> build_crown(const Plan& plan, std::span<const Stub> stubs) {
  std::vector<Cell> cells(plan.nodes.size());
  std::vector<Box> boxes(plan.nodes.size());
  for (std::size_t i = cells.size(); i-- > 0;) {
    const Plan::Node& node = plan.nodes[i];
    if (node.next == i) {
      boxes[i] = stubs[node.branch].box;
      cells[i] = stubs[node.branch].root;
      cells[i].kind = Cell::Kind::stub;
      cells[i].first = node.branch;
    } else {
      boxes[i] = boxes[node.next];
      boxes[i].include(boxes[node.next + 1]);
      cells[i] = parent_of(std::span(cells).subspan(node.next, 2), boxes[i]);
      cells[i].first = node.next;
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
