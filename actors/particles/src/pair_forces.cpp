#include "pair_forces.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace orrery::detail::particles {
namespace {

using Ghosts = std::vector<std::vector<Position>>;

double range_of(const Plan& plan) { return plan.border() + plan.skin + (2 * plan.quantum); }

/// Turns positions in a tile into anchors, and back.
class AnchorGrid {
 public:
  AnchorGrid(const Plan& plan, const Subdomain& here) : quantum_(plan.quantum) {
    const Position low = here.bounds().low;
    for (int axis = 0; axis < plan.space.dimensions(); ++axis) corner_[axis] = low[axis];
  }

  /// One that is too far out to be counted is moved in, which takes it no further from any other.
  Point anchor_at(Position at) const {
    Position counted = (at - corner_) / quantum_;
    for (int axis = 0; axis < 3; ++axis) {
      counted[axis] = std::clamp(counted[axis] + std::copysign(0.5, counted[axis]), -2e9, 2e9);
    }
    return place_from<Point>(counted);
  }
  Position place_of(const Point& anchor) const {
    return corner_ + (position_of(anchor) * quantum_);
  }

 private:
  Position corner_;
  double quantum_;
};

/// Gives a particle's position as it is seen from its anchor, from which it may have wrapped away.
class Tethers {
 public:
  Tethers(const Plan& plan, const Subdomain& here, Population& population)
      : space_(plan.space),
        grid_(plan, here),
        places_(population.places()),
        anchors_(*population.anchors),
        slack2_(plan.skin * plan.skin / 4),
        may_wrap_(may_wrap(here)) {}

  Position operator[](Row row) const {
    const Position at = places_.as<Position>(row);
    if (!may_wrap_) return at;
    const Position anchor = grid_.place_of(anchors_[row]);
    if (is_within_slack(at - anchor)) return at;
    // Beyond the slack either way, it has only just been given an anchor that is coarser than that.
    const Vector way = space_.way(anchor, at);
    return is_within_slack(way) ? anchor + way : at;
  }

  /// While none has moved more than half the skin, no pair that is not listed is within reach.
  bool all_hold() const {
    for (Row row = 0; row < anchors_.size(); ++row) {
      const Position at = places_.as<Position>(row);
      const Position anchor = grid_.place_of(anchors_[row]);
      if (!is_within_slack(at - anchor) && !is_within_slack(space_.way(anchor, at))) return false;
    }
    return true;
  }

 private:
  static bool may_wrap(const Subdomain& here) {
    return std::ranges::any_of(here.neighbours(),
                               [](const Neighbour& one) { return one.shift != Vector{}; });
  }
  bool is_within_slack(Vector way) const { return dot(way, way) <= slack2_; }

  const Space& space_;
  AnchorGrid grid_;
  Places places_;
  std::span<const Point> anchors_;
  double slack2_;
  bool may_wrap_;
};

/// Gives each neighbour's positions, as they lie seen from here.
template <class Positions>
Task<Ghosts> swap_positions(const Subdomain& here, std::span<const std::vector<Row>> shown,
                            const Positions& own, Silences silences = {}) {
  Ghosts outgoing(shown.size());
  for (std::size_t i = 0; i < shown.size(); ++i) {
    outgoing[i].reserve(shown[i].size());
    const Vector shift = here.neighbours()[i].shift;
    for (const Row row : shown[i]) outgoing[i].push_back(own[row] - shift);
  }
  return here.exchange(std::move(outgoing), silences);
}

void store_forces(Population& population, Places forces, const SlotColumns& sums, Rows slots) {
  for (Row row = 0; row < slots.size(); ++row) {
    const Vector force = sums.at(slots[row]);
    forces.as<Vector>(row) = force;
    if (std::isfinite(force.x + force.y + force.z)) continue;
    throw std::runtime_error(
        fmt::format("the force on {} {}, at {}, is {}: does another particle lie on it?",
                    name_of(population.type()), population.ids[row],
                    text_of(population.places()[row]), text_of(force)));
  }
}

}  // namespace

OpenLaw::OpenLaw(const PairPhase& phase)
    : sees_agents(phase.sees_agents), kernel(phase.law.open()) {
  if (phase.forces) forces = phase.forces->open();
}

Task<PairForces::Need> PairForces::need(const Plan& plan, const Subdomain& here,
                                        Population& population) const {
  Need own = is_listed_ ? Need::nothing : Need::listing;
  if (!population.anchors || !Tethers(plan, here, population).all_hold()) own = Need::anchoring;
  return here.member().all_reduce(own, maximum);
}

void PairForces::anchor(const Plan& plan, const Subdomain& here, Population& population) {
  std::vector<Position> positions(population.size());
  const Places places = population.places();
  for (Row row = 0; row < population.size(); ++row) positions[row] = places.as<Position>(row);
  const std::vector<Row> order = order_in_columns(positions, range_of(plan));
  population.reorder(order);
  const AnchorGrid grid(plan, here);
  std::vector<Point>& anchors = population.anchors.emplace(order.size());
  std::ranges::transform(order, anchors.begin(),
                         [&](Row row) { return grid.anchor_at(positions[row]); });
}

Task<> PairForces::list(const Plan& plan, const Subdomain& here, Population& population) {
  is_listed_ = false;
  list_ = {};
  std::vector<Point> offsets;
  for (const Neighbour& neighbour : here.neighbours()) offsets.push_back(neighbour.offset);
  const AnchorGrid grid(plan, here);
  const auto anchors = *population.anchors | std::views::transform([&](const Point& anchor) {
    return grid.place_of(anchor);
  });
  {
    const Borders borders(here.bounds(), range_of(plan), offsets);
    shown_.assign(offsets.size(), {});
    for (Row row = 0; row < population.size(); ++row) {
      for (const int neighbour : borders.near(anchors[row])) shown_[neighbour].push_back(row);
    }
    for (std::vector<Row>& rows : shown_) rows.shrink_to_fit();
  }
  const Ghosts ghosts = co_await swap_positions(here, shown_, anchors);
  std::vector<Position> points(anchors.begin(), anchors.end());
  for (std::size_t i = 0; i < ghosts.size(); ++i) {
    points.insert(points.end(), ghosts[i].begin(), ghosts[i].end());
    silences_.not_told[i] = shown_[i].empty();
    silences_.not_heard[i] = ghosts[i].empty();
  }
  list_ = PairList::of(points, population.size(), range_of(plan));
  is_listed_ = true;
}

Task<> PairForces::fetch_agents(const Subdomain& here, Population& population) const {
  std::vector<Party> outgoing;
  outgoing.reserve(shown_.size());
  for (const std::vector<Row>& rows : shown_) outgoing.push_back(population.copy(rows));
  Task<std::vector<Party>> exchange = here.exchange(std::move(outgoing), silences_);
  std::vector<Party> arrived = co_await exchange;
  for (Party& party : arrived) population.add(std::move(party));
}

Task<PairTotals> PairForces::evaluate(const Plan& plan, const Subdomain& here,
                                      Population& population, const OpenLaw& law) const {
  const Row own = population.size();
  const auto slots = static_cast<Row>(list_.slots.size());
  Task<Ghosts> swapping = swap_positions(here, shown_, Tethers(plan, here, population), silences_);
  const Ghosts ghosts = co_await swapping;
  if (law.sees_agents) co_await fetch_agents(here, population);
  struct DropGhosts {
    ~DropGhosts() { population.truncate(own); }
    Population& population;
    Row own;
  } const drop_ghosts{population, own};

  SlotColumns at(slots, SlotColumns::far_away);
  const Tethers tethers(plan, here, population);
  Row point = 0;
  for (; point < own; ++point) at.set(list_.slots[point], tethers[point]);
  for (const std::vector<Position>& some : ghosts) {
    for (const Position& ghost : some) at.set(list_.slots[point++], ghost);
  }
  std::vector<Row> rows(law.sees_agents ? slots + lanes : 0);
  for (Row row = 0; law.sees_agents && row < slots; ++row) rows[list_.slots[row]] = row;

  SlotColumns sums(slots, 0);
  sums.clear();
  for (Row row = 0; !law.forces && row < own; ++row) sums[0][list_.slots[row]] = 0.5;
  const PairTotals totals = law.kernel({.slots = slots,
                                        .at = {at[0], at[1], at[2]},
                                        .force = {sums[0], sums[1], sums[2]},
                                        .shares = sums[0],
                                        .hops = list_.hops.data(),
                                        .list_ends = list_.ends.data(),
                                        .reach2 = plan.reach * plan.reach,
                                        .population = &population,
                                        .rows = rows.data()});
  if (law.forces)
    store_forces(population, law.forces(population), sums, Rows(list_.slots).first(own));
  co_return totals;
}

}  // namespace orrery::detail::particles
