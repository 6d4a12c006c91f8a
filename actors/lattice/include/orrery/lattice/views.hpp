#pragma once

// What rules see of a lattice.

#include <orrery/detail/lattice/fields.hpp>
#include <orrery/detail/lattice/inlining.hpp>
#include <orrery/detail/lattice/read_check.hpp>
#include <orrery/lattice/cell_random.hpp>
#include <orrery/lattice/geometry.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>

ORRERY_BEGIN_INLINED
namespace orrery {

/// A number or an enum, or a `std::array` or aggregate of such cells. Each number is a field.
template <class T>
concept LatticeCell = std::is_trivially_copyable_v<T> && std::default_initializable<T> &&
                      (detail::lattice::Number<T> || std::is_aggregate_v<T>);

/// In place of a lattice's read-only fields.
struct NoTerrain {};

namespace detail::lattice {

/// What all cells of a lattice have in common.
struct World {
  Extent extent;
  std::vector<Point> offsets;
  std::uint64_t seed = 0;

  /// `part` is the number of a stage, or of a proxel's addressee.
  std::uint64_t random_key(StreamTag tag, std::uint64_t step, std::uint64_t part) const {
    return scrambled(scrambled(seed + static_cast<std::uint64_t>(tag)) + step) + (part << 32U);
  }

  /// Throws `std::out_of_range` unless `offset` is 0 or in the neighbourhood.
  void check_read(Point cell, Point offset) const;
  [[noreturn]] static void refuse_read(Point cell, Point offset);
};

/// One stage of a step on a box. The rows are those of its first cell.
struct StencilWork {
  Box box;
  Rows in;
  Rows out;
  Rows terrain;
  const World* world = nullptr;
  const ReadCheck* reads = nullptr;
  std::uint64_t step = 0;
  std::uint64_t random_key = 0;  ///< Of this step and stage.
  /// In a coloured update, the cells whose `x + slope.y y + slope.z z` has this remainder.
  int colour = 0;
  Point slope;
  bool checked = false;  ///< Whether a read that strays throws at once, which is slow.
  /// If set, a kernel that can tell at little cost whether it has written a NaN does so here.
  std::optional<bool>* made_nan = nullptr;
};

/// False if a read has strayed from the neighbourhood.
using StencilKernel = bool(const StencilWork&);

/// Calls a function of a cell, or of a cell and its position.
template <class Function, class Cell>
auto measure(const Function& function, const Cell& cell, Point point) {
  if constexpr (std::invocable<const Function&, const Cell&, Point>) {
    return std::invoke(function, cell, point);
  } else {
    return std::invoke(function, cell);
  }
}

/// What the views of one row share.
struct Surroundings {
  Rows cells;
  Rows terrain;
  Point origin;
  const World* world = nullptr;
  std::span<const Point> offsets;
  const ReadCheck* reads = nullptr;
  std::uint64_t step = 0;
  std::uint64_t random_key = 0;
  bool checked = false;
  bool preloads = false;  ///< See `Nearest`.
  /// The compiler can tell that all cells read the same offsets, and the first has not strayed.
  bool reads_alike = false;
};

/// What a rule has done for one cell.
struct CellNotes {
  // A flag as wide as the fields shares their vectors.
  std::uint32_t strayed = 0;
  std::uint64_t strayed_widely = 0;
  std::uint32_t far_strays = 0;
  std::uint64_t trail = 0;  ///< A hash of the offsets that needed a check.
  std::uint32_t random_calls = 0;
  bool has_listed = false;
  Point last_listed;  ///< The offset that the rule has last taken from `View::offsets`.
  /// If set, the cell before this one along y and then this one, which have been loaded already.
  const void* column = nullptr;

  void follow(Point offset) {
    const auto mix = [this](unsigned way) { trail = (trail + way + 1) * 0x9e3779b97f4a7c15U; };
    mix(offset.x), mix(offset.y), mix(offset.z);
  }
};

/// Whether the compiler can tell that it is true.
inline bool is_known(bool condition) { return __builtin_constant_p(condition) && condition; }

/// The cells within one step, loaded ahead of any branch: before AVX-512, vectors cannot load
/// narrow fields on a condition. The compiler drops those that a rule has no use for.
template <class T>
class Nearest {
 public:
  static constexpr bool is_needed = has_narrow_field<T> && field_count<T>() <= 4;

  void load(const Rows& rows) {
    [&]<int... I>(std::integer_sequence<int, I...>) {
      ((values_[I] = rows.moved({(I % 3) - 1, (I / 3 % 3) - 1, (I / 9) - 1}).load<T>()), ...);
    }(std::make_integer_sequence<int, count>{});
    loaded_ = is_needed;
  }

  bool holds(Point offset) const {
    const auto is_near = [](int way) { return way >= -1 && way <= 1; };
    return loaded_ && is_known(is_near(offset.x)) && is_known(is_near(offset.y)) &&
           is_known(is_near(offset.z));
  }
  T at(Point offset) const { return values_[13 + offset.x + (3 * offset.y) + (9 * offset.z)]; }

 private:
  static constexpr int count = is_needed ? 27 : 0;

  std::array<T, count> values_;
  bool loaded_ = false;
};

struct NoteListed {
  Point operator()(Point offset) const { return *last = offset; }
  Point* last;
};

/// A neighbourhood that notes each offset as it is taken. The compiler then sees that a read at
/// that offset needs no check.
struct ListedOffsets : std::ranges::transform_view<std::span<const Point>, NoteListed> {
  ListedOffsets(std::span<const Point> offsets, Point& last)
      : transform_view(offsets, NoteListed{&last}) {}
  operator std::span<const Point>() const { return base(); }
};

}  // namespace detail::lattice

/// One cell and its surroundings before a step. A stencil is a function from this to the new cell.
template <LatticeCell Cell, LatticeCell Terrain = NoTerrain>
class View {
 public:
  /// For the library: the cell at `offset` from the origin, from its field `first` on.
  View(const detail::lattice::Surroundings& all, Point offset, detail::lattice::CellNotes& notes,
       std::size_t first = 0)
      : cells_(all.cells.from_field(first).moved(offset)),
        terrain_(all.terrain.moved(offset)),
        position_(all.origin + offset),
        all_(&all),
        notes_(&notes) {
    if (!all.preloads) return;
    nearest_cells_.load(cells_);
    nearest_terrain_.load(terrain_);
  }

  /// The cell itself, or the neighbour at this offset.
  Cell operator()(int x = 0, int y = 0, int z = 0) const { return (*this)(Point{x, y, z}); }
  Cell operator()(Point offset) const {
    const Cell cell = at(cells_, nearest_cells_, offset);
    if constexpr (std::floating_point<Cell>) {
      const bool in_column = (offset.x | offset.z) == 0 && (offset.y == -1 || offset.y == 0);
      if (detail::lattice::is_known(in_column) && notes_->column != nullptr) {
        return static_cast<const Cell*>(notes_->column)[offset.y + 1];
      }
    }
    return cell;
  }

  /// The read-only fields there. Beyond a fixed face they are `Terrain{}`.
  Terrain terrain(int x = 0, int y = 0, int z = 0) const { return terrain(Point{x, y, z}); }
  Terrain terrain(Point offset) const { return at(terrain_, nearest_terrain_, offset); }

  /// The neighbourhood, for a rule that suits any: a range of `Point`s, which converts to a span.
  detail::lattice::ListedOffsets offsets() const {
    notes_->has_listed = true;
    return {all_->offsets, notes_->last_listed};
  }

  Point position() const { return position_; }
  /// The generation of the cells in view, from 0.
  std::uint64_t step() const { return all_->step; }
  /// Each call gives the next stream of random numbers for this cell and step.
  CellRandom random() const { return {all_->random_key, position_, notes_->random_calls++}; }

 private:
  template <class T>
  T at(const detail::lattice::Rows& rows, const detail::lattice::Nearest<T>& nearest,
       Point offset) const {
    if constexpr (detail::lattice::Nearest<T>::is_needed) {
      if (nearest.holds(offset)) {
        return permitted(offset) == offset ? nearest.at(offset) : nearest.at({});
      }
    }
    return rows.moved(permitted(offset)).template load<T>();
  }

  /// Notes a read that strays, and gives an offset that does no harm until the loop has ended. The
  /// cell's own value is one by which the rule can divide, or index a table.
  Point permitted(Point offset) const {
    using detail::lattice::is_known;
    if (all_->checked) all_->world->check_read(position_, offset);
    const Point listed = notes_->last_listed;
    const bool is_own = (offset.x | offset.y | offset.z) == 0;
    const bool is_listed =
        ((offset.x ^ listed.x) | (offset.y ^ listed.y) | (offset.z ^ listed.z)) == 0;
    if (all_->checked || is_known(is_own) || is_known(is_listed)) return offset;

    notes_->follow(offset);
    const detail::lattice::ReadCheck& check = *all_->reads;
    if (is_known(check.is_near(offset))) {
      const unsigned strays = check.near_strays(offset);
      note(strays);
      return all_->reads_alike ? offset : offset * static_cast<int>(1 - strays);
    }
    if (!check.far_strays(offset)) [[likely]] {
      return offset;
    }
    note(1);
    // A search that has left the neighbourhood would never end. Where the reads are few enough to
    // be vectorised, the compiler sees that this cannot happen.
    if (++notes_->far_strays > 1024) detail::lattice::World::refuse_read(position_, offset);
    return {};
  }

  void note(unsigned strays) const {
    if constexpr (alignof(Cell) >= 8) {
      notes_->strayed_widely |= strays;
    } else {
      notes_->strayed |= strays;
    }
  }

  detail::lattice::Rows cells_;
  detail::lattice::Rows terrain_;
  Point position_;
  const detail::lattice::Surroundings* all_;
  detail::lattice::CellNotes* notes_;
  detail::lattice::Nearest<Cell> nearest_cells_;
  detail::lattice::Nearest<Terrain> nearest_terrain_;
};

/// One field of a `Patch`, from its first cell on. Values that neighbour in x are adjacent.
template <class Number>
struct Plane {
  Number* first = nullptr;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t slice_stride = 0;

  Number* row(std::ptrdiff_t y, std::ptrdiff_t z = 0) const {
    return first + (y * row_stride) + (z * slice_stride);
  }
};

/// Part of a tile, for a kernel that is written by hand: it sets every field of `out` in the box,
/// and nothing else. It may read `in` and `terrain` in the box and its neighbourhood.
template <LatticeCell Cell, LatticeCell Terrain = NoTerrain>
class Patch {
 public:
  explicit Patch(const detail::lattice::StencilWork& work) : work_(work) {}

  const Box& box() const { return work_.box; }
  std::uint64_t step() const { return work_.step; }
  /// What `View::random` gives for the cell at this position in the lattice, at its call number
  /// `call`, from 0.
  CellRandom random(Point cell, std::uint32_t call = 0) const {
    return {work_.random_key, cell, call};
  }

  /// A `Plane` of one field. They are counted through arrays and nested aggregates, from 0.
  template <std::size_t Field = 0>
  auto in() const {
    return plane<const Cell, Field>(work_.in);
  }
  template <std::size_t Field = 0>
  auto out() const {
    return plane<Cell, Field>(work_.out);
  }
  template <std::size_t Field = 0>
  auto terrain() const {
    return plane<const Terrain, Field>(work_.terrain);
  }

 private:
  template <class T, std::size_t Field>
  static auto plane(const detail::lattice::Rows& rows) {
    using Value = detail::lattice::FieldType<T, Field>;
    return Plane<std::conditional_t<std::is_const_v<T>, const Value, Value>>{
        rows.field<Value>(Field), rows.row_stride, rows.slice_stride};
  }

  const detail::lattice::StencilWork& work_;
};

/// The cell of a lattice that passes messages. `from[i]` is the last message from neighbour i. What
/// it is filled with is generation 0, and stays there if the neighbour is beyond a fixed face.
template <LatticeCell State, LatticeCell Message, std::size_t Neighbours>
struct Proxel {
  State state{};
  std::array<Message, Neighbours> from{};
};

/// What a proxel knows when it writes to one neighbour: its state, and what the others have sent.
template <LatticeCell State, LatticeCell Message, std::size_t Neighbours>
class Inbox {
 public:
  Inbox(const Proxel<State, Message, Neighbours>& proxel, const detail::lattice::World& world,
        Point position, std::size_t to, std::uint64_t step, std::uint32_t& random_calls)
      : proxel_(proxel),
        world_(world),
        position_(position),
        to_(to),
        step_(step),
        random_calls_(random_calls) {}

  const State& state() const { return proxel_.state; }

  /// The messages from all but the addressee, in the order of the neighbourhood.
  auto others() const {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::array<std::reference_wrapper<const Message>, Neighbours - 1>{
          proxel_.from[I < to_ ? I : I + 1]...};
    }(std::make_index_sequence<Neighbours - 1>{});
  }
  /// The offset of the neighbour that sent `others()[other]`.
  Point sender(std::size_t other) const { return world_.offsets[other < to_ ? other : other + 1]; }
  /// The offset of the neighbour that is being written to.
  Point addressee() const { return world_.offsets[to_]; }

  Point position() const { return position_; }
  /// The generation of the messages in view, from 0.
  std::uint64_t step() const { return step_; }
  /// Each call gives the next stream of random numbers for this proxel, addressee and step.
  CellRandom random() const {
    return {world_.random_key(detail::StreamTag::proxels, step_, to_), position_, random_calls_++};
  }

 private:
  const Proxel<State, Message, Neighbours>& proxel_;
  const detail::lattice::World& world_;
  Point position_;
  std::size_t to_;
  std::uint64_t step_;
  std::uint32_t& random_calls_;
};

}  // namespace orrery
ORRERY_END_INLINED
