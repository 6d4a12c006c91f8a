#pragma once

#include <orrery/detail/particles/scene.hpp>
#include <orrery/particles/agent_random.hpp>

#include <concepts>
#include <ranges>

namespace orrery {

namespace detail::particles {
struct AgentAccess;
}  // namespace detail::particles

/// What an agent knows and can do while it acts. It moves by changing its own `at`.
///
/// All that it looks at or changes has to lie within the world's reach of where it began the phase.
/// Anything else is an error that names it, as is what its kind of phase does not allow.
class Agent {
  using Scene = detail::particles::Scene;
  using Row = detail::particles::Row;

  template <class T>
  auto agents_in(std::size_t kind, detail::particles::Rows rows) const {
    const T* const all = detail::particles::agents_of<T>(scene_.population(kind)).data();
    return rows | std::views::transform([all](Row row) -> const T& { return all[row]; });
  }

 public:
  explicit Agent(Scene& scene) : scene_(scene), is_grid_(scene.space().is_grid()) {}
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;

  /// Unique in the world, and for life.
  std::uint64_t id() const { return scene_.actors().ids[scene_.row()]; }
  /// That of another, which `nearby` has given.
  template <AgentKind T>
  std::uint64_t id_of(const T& other) const {
    const std::size_t kind = scene_.kind_of<T>();
    return scene_.population(kind).ids[row_of(kind, other)];
  }
  /// How many steps the world has taken.
  std::int64_t step() const { return scene_.step(); }
  const Space& space() const { return scene_.space(); }
  AgentRandom& rng() { return random_; }

  /// Anywhere in the box, or on the grid.
  Position random_position();
  Point random_cell();
  /// A range of the cells up to `radius` away along every axis, without its own or any past a wall.
  auto cells_around(int radius = 1) {
    const Point own = own_cell();
    return scene_.ways_around(own, radius) |
           std::views::transform([own](const Point& way) { return own + way; });
  }

  /// A range of the others of a kind that are up to `radius` from `centre`: in a straight line, or
  /// on a grid along every axis. It lasts while this agent acts.
  template <AgentKind T>
  auto nearby(const decltype(T::at)& centre, double radius) {
    const std::size_t kind = scene_.kind_of<T>();
    return agents_in<T>(kind, scene_.near(kind, centre, radius));
  }
  /// Only those that pass a test. In a phase `together`, a member or a lambda that captures nothing
  /// is asked once about each agent, and those that fail cost nobody any more time.
  template <AgentKind T, std::predicate<const T&> Test>
  auto nearby(const decltype(T::at)& centre, double radius, const Test& test) {
    const std::size_t kind = scene_.kind_of<T>();
    return agents_in<T>(kind, scene_.near_if<T>(kind, centre, radius, test));
  }
  /// The same around itself, and by default within the world's reach.
  template <AgentKind T>
  auto nearby(double radius) {
    return nearby<T>(place<decltype(T::at)>(), radius);
  }
  template <AgentKind T>
  auto nearby() {
    return nearby<T>(scene_.reach());
  }
  template <AgentKind T, std::predicate<const T&> Test>
  auto nearby(double radius, const Test& test) {
    return nearby<T>(place<decltype(T::at)>(), radius, test);
  }
  template <AgentKind T, std::predicate<const T&> Test>
  auto nearby(const Test& test) {
    return nearby<T>(scene_.reach(), test);
  }
  /// Whether there is such a cell, with no other agent of any kind in it.
  bool is_empty(Point cell);
  /// The shortest way, which may cross a periodic face.
  template <AgentKind T>
  decltype(T::at) way_to(const T& other) const {
    return space().way(place<decltype(T::at)>(), other.at);
  }

  /// These two take what `nearby` has given, in a phase `in_turn`. An agent cannot move another.
  template <AgentKind T>
  T& change(const T& other) {
    const std::size_t kind = scene_.kind_of<T>();
    scene_.will_change(kind, row_of(kind, other));
    return const_cast<T&>(other);
  }
  template <AgentKind T>
  void kill(const T& other) {
    const std::size_t kind = scene_.kind_of<T>();
    scene_.kill(kind, row_of(kind, change(other)));
  }

  void die() { scene_.kill_actor(); }
  /// The child appears when the phase ends, wherever its `at` says.
  template <AgentKind T>
  void give_birth(T child) {
    using namespace detail::particles;
    auto& kind = static_cast<PopulationOf<T>&>(scene_.population(scene_.kind_of<T>()));
    scene_.note_birth(kind, child.at);
    kind.newborn.push_back(std::move(child));
  }
  /// When the phase ends, all that have asked leave their cells, and each gets a random empty one.
  void move_to_empty_cell() { scene_.claim_cell(); }

  /// The cell of the phase's lattice that is under the agent, or at another place.
  template <std::copyable Cell>
  const Cell& cell() const {
    return own_ground<Cell>(false);
  }
  template <std::copyable Cell, Place At>
  const Cell& cell(At at) const {
    return scene_.cell<Cell>(at, false);
  }
  /// The same to change, in a phase `in_turn`.
  template <std::copyable Cell>
  Cell& change_cell() {
    return own_ground<Cell>(true);
  }
  template <std::copyable Cell, Place At>
  Cell& change_cell(At at) {
    return scene_.cell<Cell>(at, true);
  }

 private:
  friend detail::particles::AgentAccess;

  template <Place At>
  const At& place() const {
    return *static_cast<const At*>(at_);
  }

  const Point& own_cell() const {
    if (!is_grid_) refuse_cells();
    return place<Point>();
  }
  [[noreturn]] void refuse_cells() const;

  template <class T>
  Row row_of(std::size_t kind, const T& other) const {
    const std::vector<T>& all = detail::particles::agents_of<T>(scene_.population(kind));
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(&other) - reinterpret_cast<std::uintptr_t>(all.data());
    if (offset >= all.size() * sizeof(T)) {
      scene_.fail("names a copy of an agent: keep what `nearby` gives by reference");
    }
    return static_cast<Row>(offset / sizeof(T));
  }

  template <class Cell>
  Cell& own_ground(bool to_change) const {
    return is_grid_ ? scene_.cell<Cell>(place<Point>(), to_change)
                    : scene_.cell<Cell>(place<Position>(), to_change);
  }

  Scene& scene_;
  bool is_grid_;
  const void* at_ = nullptr;
  AgentRandom random_{0, 0};
};

struct detail::particles::AgentAccess {
  /// Has `me` stand for one of the scene's actors.
  template <Place At>
  static void begin(Agent& me, Row row, const At& at) {
    me.scene_.begin(row, at);
    me.at_ = &at;
    me.random_ = AgentRandom(me.scene_.key(), me.id());
  }
};

}  // namespace orrery
