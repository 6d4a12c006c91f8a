#include <orrery/particles/agent.hpp>

#include <fmt/format.h>

#include <stdexcept>

#include "bins.hpp"
#include "ground_window.hpp"
#include "jumps.hpp"

namespace orrery::detail::particles {
namespace {

class AgentError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace

Scene::Scene(const Setting& setting, std::size_t acting)
    : setting_(setting),
      space_(setting.plan.space),
      reach_(setting.plan.reach),
      border_(setting.plan.reach + (setting.plan.margin() / 2)),
      acting_(acting),
      actors_(population(acting)) {
  if (!space_.is_grid()) return;
  grid_.size = {1, 1, 1};
  for (int axis = 0; axis < space_.dimensions(); ++axis) {
    grid_.size[axis] = static_cast<int>(space_.size()[axis]);
  }
  reach_in_cells_ = static_cast<int>(std::min(reach_, 1e6));
}

Scene::~Scene() = default;

void Scene::fail(std::string_view cause) const {
  throw AgentError(fmt::format("in step {}, {} {} {}", step() + 1, name_of(actors_.type()),
                               actors_.ids[row_], cause));
}

void Scene::guard(const std::function<void()>& work) const {
  try {
    work();
  } catch (const AgentError&) {
    throw;
  } catch (const std::exception& error) {
    fail(fmt::format("has failed: {}", error.what()));
  }
}

void Scene::refuse_kind(const std::type_info& type) const {
  fail(fmt::format("asks for {}, which is no kind of this world", name_of(type)));
}

void Scene::refuse_reach(Position centre, double radius) const {
  fail(fmt::format("began at {} and looks {} around {}, which is beyond the world's reach of {}",
                   text_of(start()), radius, text_of(centre), reach_));
}

inline void Scene::check_reach(Position centre, double radius) const {
  const Vector way = space_.way(start(), centre);
  const double room = border_ - radius;
  const bool is_within =
      std::abs(way.x) <= room && std::abs(way.y) <= room && std::abs(way.z) <= room && radius >= 0;
  if (!is_within) refuse_reach(centre, radius);
}

Position Scene::admit_actor(Position at) const {
  const Position wrapped = space_.wrapped(at);
  if (space_.holds(wrapped)) return wrapped;
  if ((actors_.marks[row_] & is_dead) != 0) return start();
  fail(objection_to(space_, at));
}

void Scene::follow_up(Position at) {
  const bool is_binned = setting_.manner == Manner::in_turn && !bins_.empty() && bins_[acting_];
  if (is_binned && at != start() && (setting_.jumps == nullptr || !setting_.jumps->put_off(row_))) {
    bins_[acting_]->move(row_, at);
  }
  needs_follow_up_ = is_binned;
  other_ways_used_ = 0;
  for (const Changed& other : changed_) {
    Population& kind = population(other.kind);
    if (kind.places()[other.row] == other.at) continue;
    fail(fmt::format("has moved {} {}, but an agent can move only itself", name_of(kind.type()),
                     kind.ids[other.row]));
  }
  changed_.clear();
}

Bins& Scene::make_bins(std::size_t kind) {
  if (setting_.manner == Manner::alone) {
    fail("looks for others, which needs a phase `together` or `in_turn`");
  }
  bins_.resize(kind_count());
  const bool in_turn = setting_.manner == Manner::in_turn;
  if (kind == acting_ && setting_.jumps != nullptr) setting_.jumps->put_off_all(row_);
  bins_[kind] = std::make_unique<Bins>(setting_.plan, setting_.bounds, population(kind), in_turn);
  if (kind == acting_ && in_turn) {
    // The acting agent may have moved already. Like all others, it is binned where it began.
    bins_[kind]->move(row_, start());
    needs_follow_up_ = true;
  }
  if (block_end_ - found_end_ <= population(kind).size()) make_room(population(kind).size() + 1);
  if (sought_kind_ == SIZE_MAX) {
    sought_kind_ = kind;
    sought_ = bins_[kind]->lists();
  }
  return *bins_[kind];
}

void Scene::make_room(std::ptrdiff_t rows) {
  const std::ptrdiff_t size = 2 * std::max(rows, block_end_ - found_begin_);
  found_begin_ = blocks_.emplace_back(std::make_unique_for_overwrite<Row[]>(size)).get();
  found_end_ = found_begin_;
  block_end_ = found_begin_ + size;
}

const Scene::Selection& Scene::add_selection(const TestName& test,
                                             std::span<const std::uint8_t> is_left_out) {
  auto bins = std::make_unique<Bins>(setting_.plan, setting_.bounds, population(test.kind), false,
                                     is_left_out);
  std::vector<std::uint8_t> is_alone = bins->who_is_alone(actors_, setting_.plan.border());
  selections_.push_back({test, std::move(bins), std::move(is_alone)});
  return selections_.back();
}

Rows Scene::near_among(const Bins& bins, std::size_t kind, const Position& centre, double radius) {
  check_reach(centre, radius);
  if (block_end_ - found_end_ <= population(kind).size()) make_room(population(kind).size() + 1);
  Row* const first = found_end_;
  found_end_ = bins.collect(space_.holds(centre) ? centre : space_.wrapped(centre), radius,
                            kind == acting_ ? row_ : no_row, first);
  return {first, found_end_};
}

Rows Scene::near_among(const Bins& bins, std::size_t kind, const Point& centre, double radius) {
  if (block_end_ - found_end_ > population(kind).size() && radius >= 0 &&
      radius <= reach_in_cells_ && is_within_reach(centre, static_cast<int>(radius))) {
    const Row but = kind == acting_ ? row_ : no_row;
    if (Row* const end = bins.collect_cells(centre, static_cast<int>(radius), but, found_end_)) {
      return {std::exchange(found_end_, end), end};
    }
  }
  return near_among(bins, kind, position_of(centre), radius);
}

Rows Scene::near(std::size_t kind, const Position& centre, double radius) {
  return near_among(bins_of(kind), kind, centre, radius);
}

Rows Scene::near_cells(std::size_t kind, const Point& centre, double radius) {
  return near_among(bins_of(kind), kind, centre, radius);
}

std::span<const Point> Scene::list_ways_around(const Point& cell, int radius) {
  const int longest = space_.dimensions() == 3 ? 100 : 1000;
  if (radius < 0 || radius > longest) {
    fail(fmt::format("asks for the cells within {}, which is not from 0 to {}", radius, longest));
  }
  const Point centre = holds(cell) ? cell : place_from<Point>(admit_actor(position_of(cell)));
  Box around{{}, {1, 1, 1}};
  Point margin;
  for (int axis = 0; axis < space_.dimensions(); ++axis) {
    const int length = grid_.size[axis];
    int before = radius;
    int after = radius;
    if (space_.edge(axis) == Edge::walled) {
      before = std::min(radius, centre[axis]);
      after = std::min(radius, length - 1 - centre[axis]);
    } else if (space_.is_periodic(axis)) {
      before = std::min(radius, length - 1);
      after = std::min(radius, length - 1 - before);
    }
    around.begin[axis] = -before;
    around.end[axis] = after + 1;
    margin[axis] = radius;
  }
  if (other_ways_used_ == other_ways_.size()) other_ways_.emplace_back();
  std::vector<Point>& ways = other_ways_[other_ways_used_++];
  needs_follow_up_ = true;
  ways.clear();
  for_each_point(around, [&](Point way) {
    if (way != Point{}) ways.push_back(way + (centre - cell));
  });
  for (Point& way : ways) {
    if (!holds(cell + way)) way = place_from<Point>(space_.wrapped(position_of(cell + way))) - cell;
  }
  if (usual_radius_ < 0 && grid_.holds(cell, margin)) {
    usual_radius_ = radius;
    usual_ways_hold_ = {margin, grid_.size - (margin * 2)};
    usual_ways_ = ways;
  }
  return ways;
}

void Scene::will_change(std::size_t kind, Row row) {
  if (setting_.manner != Manner::in_turn) fail("changes another, which needs a phase `in_turn`");
  if (kind == acting_ && row == row_) return;
  const Position at = population(kind).places()[row];
  check_reach(at, 0);
  changed_.push_back({kind, row, at});
  needs_follow_up_ = true;
}

void Scene::kill(std::size_t kind, Row row) {
  population(kind).marks[row] |= is_dead;
  if (setting_.manner == Manner::in_turn && !bins_.empty() && bins_[kind]) bins_[kind]->remove(row);
}

void Scene::claim_cell() {
  if (!space_.is_grid()) fail("asks for an empty cell, but the space is no grid");
  actors_.marks[row_] |= claims_cell;
}

Position Scene::admit_child(Position at) const {
  const Position wrapped = space_.wrapped(at);
  if (!space_.holds(wrapped)) fail("has a child that " + objection_to(space_, at));
  return wrapped;
}

void* Scene::find_cell(const void* tag, Position at, bool to_change) {
  GroundWindow* const ground = setting_.ground;
  if (ground == nullptr) fail("asks for a cell, but its phase was given no lattice");
  if (ground->tag() != tag) fail("asks for a cell of another type than the lattice's");
  if (to_change && setting_.manner != Manner::in_turn) {
    fail("changes a cell, which needs a phase `in_turn`");
  }
  check_reach(at, 0);
  void* const found = ground->cell(space_.holds(at) ? at : space_.wrapped(at), to_change);
  if (found == nullptr) fail("asks for a cell outside the lattice, at " + text_of(at));
  (to_change ? changing_tag_ : reading_tag_) = tag;
  ground_box_ = {ground->box().begin, ground->box().size()};
  ground_cells_ = ground->cells();
  return found;
}

}  // namespace orrery::detail::particles

namespace orrery {

Position Agent::random_position() {
  Position at;
  for (int axis = 0; axis < space().dimensions(); ++axis) {
    at[axis] = space().size()[axis] * random_.uniform();
  }
  return at;
}

Point Agent::random_cell() {
  if (!is_grid_) refuse_cells();
  Point cell;
  for (int axis = 0; axis < space().dimensions(); ++axis) {
    cell[axis] = static_cast<int>(random_.below(static_cast<std::uint64_t>(space().size()[axis])));
  }
  return cell;
}

bool Agent::is_empty(Point cell) {
  if (!is_grid_) refuse_cells();
  for (std::size_t kind = 0; kind < scene_.kind_count(); ++kind) {
    if (!scene_.near(kind, cell, 0).empty()) return false;
  }
  return scene_.holds(cell) || space().holds(space().wrapped(detail::particles::position_of(cell)));
}

void Agent::refuse_cells() const { scene_.fail("asks for cells, but the space is no grid"); }

}  // namespace orrery
