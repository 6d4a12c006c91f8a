#pragma once

#include <orrery/detail/particles/population.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

namespace orrery::detail::particles {

class Bins;
class GroundWindow;
class Jumps;
struct Plan;

/// What the agents of a phase may do to each other.
enum class Manner : std::uint8_t { alone, together, in_turn };

/// Gives out the ids of those born in one tile: every `stride`th number, from `next`.
struct IdSource {
  std::uint64_t next = 0;
  std::uint64_t stride = 1;
};

/// A box of cells that are numbered row by row. An empty one holds none.
struct CellBox {
  /// Whether it holds a cell, and those up to `margin` from it.
  bool holds(const Point& cell, const Point& margin) const {
    return holds(cell - margin) && holds(cell + margin);
  }
  bool holds(const Point& cell) const {
    const auto along = [&](int axis) {
      return static_cast<unsigned>(cell[axis]) - static_cast<unsigned>(begin[axis]) <
             static_cast<unsigned>(size[axis]);
    };
    return along(0) && along(1) && along(2);
  }
  std::size_t index_of(const Point& cell) const {
    return Extent(size.x, size.y, size.z).index_of(cell - begin);
  }

  Point begin;
  Point size;
};

/// The agents of a kind in each of some cells, as linked lists.
struct CellLists {
  CellBox cells;
  const Row* heads = nullptr;
  const Row* next = nullptr;
};

/// A test of agents that means the same whoever makes it.
template <class Test>
concept FixedTest = std::is_empty_v<Test> || std::is_member_pointer_v<Test>;

/// Tells such tests apart.
struct TestName {
  template <FixedTest Test>
  static TestName of(std::size_t kind, const Test& test) {
    TestName name{kind, &tag_of<Test>};
    if constexpr (!std::is_empty_v<Test>) std::memcpy(name.member.data(), &test, sizeof test);
    return name;
  }

  std::size_t kind = 0;
  const void* type = nullptr;
  std::array<std::uintptr_t, 2> member{};

  /// The default would call `memcmp`.
  friend bool operator==(const TestName& a, const TestName& b) {
    return a.kind == b.kind && a.type == b.type && a.member[0] == b.member[0] &&
           a.member[1] == b.member[1];
  }
};

/// What the agents of one tile see while they act. No population changes its size meanwhile.
///
/// An agent on a grid does so little that to work in positions would take most of its time. So what
/// takes a `Point` has a short way in integers, and leaves faces and faults to the general one.
class Scene {
 public:
  /// What the tile settles before a phase.
  struct Setting {
    const Plan& plan;
    Bounds bounds;
    Populations kinds;
    IdSource& ids;
    std::int64_t step = 0;
    std::uint64_t key = 0;  ///< Of the phase's random numbers.
    Manner manner = Manner::alone;
    GroundWindow* ground = nullptr;
    Jumps* jumps = nullptr;  ///< In turn, if there are several tiles.
  };

  Scene(const Setting& setting, std::size_t acting);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;
  ~Scene();

  const Space& space() const { return space_; }
  double reach() const { return reach_; }
  std::int64_t step() const { return setting_.step; }
  std::uint64_t key() const { return setting_.key; }
  std::size_t kind_count() const { return setting_.kinds.size(); }
  Population& population(std::size_t kind) const { return *setting_.kinds[kind]; }
  Population& actors() const { return actors_; }

  template <AgentKind T>
  std::size_t kind_of() const {
    for (std::size_t kind = 0; kind < kind_count(); ++kind) {
      if (population(kind).tag() == &tag_of<T>) return kind;
    }
    refuse_kind(typeid(T));
  }

  /// One of the `actors()` begins to act.
  template <Place At>
  void begin(Row row, const At& at) {
    row_ = row;
    if constexpr (std::same_as<At, Point>) {
      start_cell_ = {at.x, at.y, at.z};
    } else {
      start_ = at;
    }
    found_end_ = found_begin_;
  }
  Row row() const { return row_; }

  /// It has acted, and is now `at`. Wraps that, or throws.
  template <Place At>
  void end(At& at) {
    if (!holds(at)) [[unlikely]] {
      at = place_from<At>(admit_actor(position_of(at)));
    }
    if (needs_follow_up_) follow_up(position_of(at));
  }

  template <Place At>
  bool holds(const At& at) const {
    if constexpr (std::same_as<At, Point>) {
      return grid_.holds(at);
    } else {
      return space_.holds(at);
    }
  }

  /// The others of a kind within `radius` of `centre`, until the next `begin`.
  Rows near(std::size_t kind, const Position& centre, double radius);
  Rows near(std::size_t kind, const Point& centre, double radius) {
    if (radius != 0 || kind != sought_kind_ || !sought_.cells.holds(centre) ||
        !is_within_reach(centre, 0) || found_end_ != found_begin_) {
      return near_cells(kind, centre, radius);
    }
    const Row but = kind == acting_ ? row_ : no_row;
    for (Row row = sought_.heads[sought_.cells.index_of(centre)]; row != no_row;
         row = sought_.next[row]) {
      *found_end_ = row;
      found_end_ += row != but ? 1 : 0;
    }
    return {found_begin_, found_end_};
  }

  /// Those of them that pass a test.
  template <AgentKind T, class Test>
  Rows near_if(std::size_t kind, const decltype(T::at)& centre, double radius, const Test& test) {
    if constexpr (FixedTest<Test>) {
      if (setting_.manner == Manner::together) {
        const Selection& chosen = selection<T>(kind, test);
        if constexpr (std::same_as<decltype(T::at), Position>) {
          const bool is_around_itself = centre == start_ && radius >= 0 && radius <= reach_;
          if (is_around_itself && chosen.is_alone[row_] != 0) return {};
        }
        return near_among(*chosen.bins, kind, centre, radius);
      }
    }
    const std::vector<T>& all = agents_of<T>(population(kind));
    const auto fails = [&](Row row) { return !std::invoke(test, all[row]); };
    const Rows found = near(kind, centre, radius);
    Row* const first = found_end_ - found.size();
    return {first, std::remove_if(first, found_end_, fails)};
  }

  /// The ways from a cell to those around it, until the next `begin`.
  std::span<const Point> ways_around(const Point& cell, int radius) {
    if (radius == usual_radius_ && usual_ways_hold_.holds(cell)) return usual_ways_;
    return list_ways_around(cell, radius);
  }

  /// Throws unless it may change that agent.
  void will_change(std::size_t kind, Row row);
  void kill(std::size_t kind, Row row);
  void kill_actor() { kill(acting_, row_); }
  void claim_cell();
  /// Gives a newborn its id, and wraps its place.
  template <Place At>
  void note_birth(Population& kind, At& at) {
    if (!holds(at)) at = place_from<At>(admit_child(position_of(at)));
    kind.newborn_ids.push_back(setting_.ids.next);
    setting_.ids.next += setting_.ids.stride;
  }

  /// The lattice's cell at a place.
  template <class Cell, Place At>
  Cell& cell(const At& at, bool to_change) {
    if constexpr (std::same_as<At, Point>) {
      const bool is_allowed = &tag_of<Cell> == (to_change ? changing_tag_ : reading_tag_);
      if (is_allowed && is_within_reach(at, 0) && ground_box_.holds(at)) {
        return static_cast<Cell*>(ground_cells_)[ground_box_.index_of(at)];
      }
    }
    return *static_cast<Cell*>(find_cell(&tag_of<Cell>, position_of(at), to_change));
  }

  /// Wraps a position of the acting agent, or throws.
  Position admit_actor(Position at) const;
  /// Calls `work`, and has whatever it throws name the acting agent.
  void guard(const std::function<void()>& work) const;
  /// Throws the error of the acting agent.
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  struct Changed {
    std::size_t kind = 0;
    Row row = 0;
    Position at;
  };

  /// The bins of those that pass a test.
  struct Selection {
    TestName test;
    std::unique_ptr<Bins> bins;
    std::vector<std::uint8_t> is_alone;  ///< By actor in a box: 1 if surely none is within reach.
  };

  template <AgentKind T, FixedTest Test>
  const Selection& selection(std::size_t kind, const Test& test) {
    for (const Selection& known : selections_) {
      if (known.test == TestName::of(kind, test)) return known;
    }
    return select<T>(kind, test);
  }
  template <AgentKind T, FixedTest Test>
  [[gnu::noinline]] const Selection& select(std::size_t kind, Test test) {
    const std::vector<T>& all = agents_of<T>(population(kind));
    std::vector<std::uint8_t> is_left_out(all.size());
    std::ranges::transform(all, is_left_out.begin(), std::not_fn(test));
    return add_selection(TestName::of(kind, test), is_left_out);
  }

  [[noreturn]] void refuse_kind(const std::type_info& type) const;
  [[noreturn]] void refuse_reach(Position centre, double radius) const;
  void check_reach(Position centre, double radius) const;
  Position admit_child(Position at) const;
  Position start() const { return space_.is_grid() ? position_of(start_cell_) : start_; }
  /// `radius` is at most the reach.
  bool is_within_reach(const Point& cell, int radius) const {
    const Point way = cell - start_cell_;
    const auto room = static_cast<unsigned>(reach_in_cells_ - radius);
    return way.x + room <= 2 * room && way.y + room <= 2 * room && way.z + room <= 2 * room;
  }
  void follow_up(Position at);
  std::span<const Point> list_ways_around(const Point& cell, int radius);
  void* find_cell(const void* tag, Position at, bool to_change);
  Rows near_cells(std::size_t kind, const Point& centre, double radius);
  Rows near_among(const Bins& bins, std::size_t kind, const Position& centre, double radius);
  Rows near_among(const Bins& bins, std::size_t kind, const Point& centre, double radius);
  const Selection& add_selection(const TestName& test, std::span<const std::uint8_t> is_left_out);
  Bins& bins_of(std::size_t kind) {
    return bins_.empty() || !bins_[kind] ? make_bins(kind) : *bins_[kind];
  }
  void make_room(std::ptrdiff_t rows);
  Bins& make_bins(std::size_t kind);

  Setting setting_;
  Space space_;
  double reach_;
  double border_;  // The reach, and its rounding.
  std::size_t acting_;
  Population& actors_;
  Row row_ = 0;
  Position start_;
  Point start_cell_;
  std::vector<std::unique_ptr<Bins>> bins_;  // By kind, made when first asked.
  std::vector<Selection> selections_;
  std::vector<Changed> changed_;
  bool needs_follow_up_ = false;

  CellBox grid_;
  int reach_in_cells_ = 0;
  std::size_t sought_kind_ = SIZE_MAX;  // The first that was looked for.
  CellLists sought_;
  // The ways around a cell that is clear of the faces, for the first radius that was asked for.
  int usual_radius_ = -1;
  std::vector<Point> usual_ways_;
  CellBox usual_ways_hold_;
  std::vector<std::vector<Point>> other_ways_;
  std::size_t other_ways_used_ = 0;
  // Set once the general way has allowed cells of a type to be read, or changed.
  const void* reading_tag_ = nullptr;
  const void* changing_tag_ = nullptr;
  CellBox ground_box_;
  void* ground_cells_ = nullptr;

  // What the acting agent has found lies in the last block, and in earlier ones if that was full.
  std::vector<std::unique_ptr<Row[]>> blocks_;
  Row* found_begin_ = nullptr;
  Row* found_end_ = nullptr;
  Row* block_end_ = nullptr;
};

}  // namespace orrery::detail::particles
