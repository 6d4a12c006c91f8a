#pragma once

// What rules see of a lattice.

#include <orrery/detail/lattice/fields.hpp>
#include <orrery/detail/lattice/read_check.hpp>
#include <orrery/lattice/cell_random.hpp>
#include <orrery/lattice/geometry.hpp>

#include <cstdint>
#include <functional>
#include <ranges>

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

  std::uint64_t seed_for(StreamTag tag) const { return seed + static_cast<std::uint64_t>(tag); }

  /// Throws `std::out_of_range` unless `offset` is 0 or in the neighbourhood.
  void check_read(Point cell, Point offset) const;
};

/// One step of a stencil on a box. The rows are those of its first cell.
struct StencilWork {
  Box box;
  Rows in;
  Rows out;
  Rows terrain;
  const World* world = nullptr;
  std::uint64_t step = 0;
  std::uint64_t tagged_seed = 0;
  ReadCheck reads;
  bool checked = false;  ///< Whether a read that strays throws at once, which is slow.
};

/// What a rule has done for one cell. A flag as wide as the fields shares their vectors.
template <class Cell>
struct CellNotes {
  using Flag = std::conditional_t<alignof(Cell) >= 8, std::uint64_t, std::uint32_t>;

  Flag strayed = 0;
  std::uint32_t far_strays = 0;
  std::uint32_t random_calls = 0;
  Point last_listed;  ///< The offset that the rule has last taken from `View::offsets`.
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
  /// For the library: the cell at `offset` from the first of `work`.
  View(const detail::lattice::StencilWork& work, Point offset, bool checked,
       detail::lattice::CellNotes<Cell>& notes)
      : cells_(work.in.moved(offset.x, offset.y, offset.z)),
        terrain_(work.terrain.moved(offset.x, offset.y, offset.z)),
        position_(work.box.begin + offset),
        work_(&work),
        notes_(&notes),
        checked_(checked) {}

  /// The cell itself, or the neighbour at this offset. Constant offsets can be vectorised.
  Cell operator()(int x = 0, int y = 0, int z = 0) const { return at<Cell>(cells_, {x, y, z}); }
  Cell operator()(Point offset) const { return at<Cell>(cells_, offset); }

  /// The read-only fields there. Beyond a fixed face they are `Terrain{}`.
  Terrain terrain(int x = 0, int y = 0, int z = 0) const { return terrain(Point{x, y, z}); }
  Terrain terrain(Point offset) const { return at<Terrain>(terrain_, offset); }

  /// The neighbourhood, for a rule that suits any: a range of `Point`s, which converts to a span.
  detail::lattice::ListedOffsets offsets() const {
    return {work_->world->offsets, notes_->last_listed};
  }

  Point position() const { return position_; }
  /// The generation of the cells in view, from 0.
  std::uint64_t step() const { return work_->step; }
  /// Each call gives the next stream of random numbers for this cell and step.
  CellRandom random() const {
    return {work_->tagged_seed, work_->step, position_, notes_->random_calls++};
  }

 private:
  template <class T>
  T at(const detail::lattice::Rows& rows, Point offset) const {
    const auto read = [&rows](Point way) {
      return rows.moved(way.x, way.y, way.z).template load<T>();
    };
    if (checked_) work_->world->check_read(position_, offset);
    if (checked_ || offset == notes_->last_listed) return read(offset);
    const detail::lattice::ReadCheck& check = work_->reads;
    if (check.is_near(offset)) [[likely]] {
      notes_->strayed |= check.near_strays(offset);
      return read(offset);
    }
    const bool strays = check.far_strays(offset);
    notes_->strayed |= strays;
    // A search that has left the neighbourhood would never end. Where the reads are few enough to
    // be vectorised, the compiler sees that this cannot happen.
    notes_->far_strays += strays ? 1 : 0;
    if (notes_->far_strays > 1024) work_->world->check_read(position_, offset);
    return read(offset * (strays ? 0 : 1));
  }

  detail::lattice::Rows cells_;
  detail::lattice::Rows terrain_;
  Point position_;
  const detail::lattice::StencilWork* work_;
  detail::lattice::CellNotes<Cell>* notes_;
  bool checked_;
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
    return {work_.tagged_seed, work_.step, cell, call};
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
    constexpr std::ptrdiff_t size = sizeof(Value);
    constexpr auto offset = detail::lattice::field_offset<T>(std::make_index_sequence<Field>{});
    return Plane<std::conditional_t<std::is_const_v<T>, const Value, Value>>{
        rows.field<Value>(offset), rows.row_stride / size, rows.slice_stride / size};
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
    return {world_.seed_for(detail::StreamTag::proxels), step_, position_, random_calls_++, to_};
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
