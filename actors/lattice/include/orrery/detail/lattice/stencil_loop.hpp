#pragma once

// The loop around a rule, in the forms in which compilers vectorise it.

#include <orrery/detail/domain/vectors.hpp>
#include <orrery/lattice/stages.hpp>
#include <orrery/lattice/views.hpp>

#include <algorithm>
#include <cmath>

// A fused multiply-add rounds differently, and g++ may use it in a loop's vector part but not in
// its remainder, so that the bits would depend on the tiles. Clang decides before it vectorises.
// The other options keep g++ from making new branches. With "tree-ter" it computes one expression
// at a time, which spares registers, but loads values again and interleaves nothing.
#ifdef __clang__
#define ORRERY_STENCIL_LOOP(expansion) [[gnu::flatten, gnu::noinline]]
#define ORRERY_INLINED [[gnu::flatten, gnu::always_inline]]
#define ORRERY_DISPATCH  // Clang refuses to flatten a call of a loop for wider vectors.
#define ORRERY_INDEPENDENT_CELLS _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpass-failed"  // Not every rule can be vectorised.
#else
#define ORRERY_STENCIL_LOOP(expansion)                                                          \
  [[gnu::flatten, gnu::noipa,                                                                   \
    gnu::optimize("tree-vectorize", "vect-cost-model=dynamic", "fp-contract=off", "peel-loops", \
                  "no-tree-sink", "no-split-paths", expansion)]]
// Not `always_inline`, below which g++ flattens nothing until it is too late.
#define ORRERY_INLINED [[gnu::flatten]]
#define ORRERY_DISPATCH [[gnu::flatten]]
#define ORRERY_INDEPENDENT_CELLS _Pragma("GCC ivdep")
#endif

namespace orrery::detail::lattice {

ORRERY_BEGIN_INLINED
/// How the rule of a `Stage` is called, and what is kept of its result.
template <class Cell, class Terrain, class Described>
struct RuleCall {
  using Rule = typename Described::Rule;
  using Seen = View<Cell, Terrain>;
  using Output = Cell;
  static constexpr bool writes_cells = true;
  static constexpr int stride = Described::colours;
  static constexpr bool takes_view =
      Described::ReadMembers::size == 0 && std::invocable<const Rule&, const Seen&>;

  template <auto... Members>
  ORRERY_INLINED static auto with_members(const Rule& rule, const Seen& at, const Surroundings& all,
                                          Point offset, CellNotes& notes,
                                          List<Members...> /*members*/) {
    return rule(at(), View<typename MemberFields<Cell, Members>::Type, Terrain>(
                          all, offset, notes, MemberFields<Cell, Members>::first)...);
  }

  ORRERY_INLINED static auto result(const Rule& rule, const Seen& at, const Surroundings& all,
                                    Point offset, CellNotes& notes) {
    if constexpr (Described::ReadMembers::size != 0) {
      return with_members(rule, at, all, offset, notes, typename Described::ReadMembers{});
    } else if constexpr (takes_view) {
      return rule(at);
    } else if constexpr (!std::is_empty_v<Terrain> &&
                         std::invocable<const Rule&, const Cell&, const Terrain&>) {
      return rule(at(), at.terrain());
    } else {
      return measure(rule, at(), at.position());
    }
  }

  ORRERY_INLINED static Cell output(const Rule& rule, const Surroundings& all, Point offset,
                                    CellNotes& notes) {
    const Seen at(all, offset, notes);
    const Cell old = at();
    const Cell next =
        as_cell(old, result(rule, at, all, offset, notes), typename Described::WrittenMembers{});
    return [&]<auto... Mask>(List<Mask...>) {
      return (is_open<Mask>(old, at.terrain()) && ...) ? next : old;
    }(typename Described::Conditions{});
  }

  /// Calls `visit(value, first field)` for each part of a cell that is written.
  static void for_each_part(const Cell& cell, auto visit) {
    [&]<auto... Members>(List<Members...>) {
      if constexpr (sizeof...(Members) == 0) visit(cell, 0);
      // Of time levels, only the first.
      (void)(((visit(cell.*Members, MemberFields<Cell, Members>::first), Described::rotates)) ||
             ...);
    }(typename Described::WrittenMembers{});
  }

  static constexpr std::size_t written_size = []<auto... Members>(List<Members...>) {
    const std::size_t all = (packed_size<typename MemberFields<Cell, Members>::Type>() + ... + 0);
    if (all == 0) return packed_size<Cell>();
    return all / (Described::rotates ? sizeof...(Members) : 1);
  }(typename Described::WrittenMembers{});

 private:
  static Cell as_cell(const Cell& /*old*/, const auto& value, List<> /*members*/) {
    static_assert(std::convertible_to<decltype(value), Cell>,
                  "orrery: a rule has to give a cell. If it gives one member, name that: "
                  "writing<&Cell::member>(rule).");
    return static_cast<Cell>(value);
  }

  template <class Value, auto First, auto... More>
  static Cell as_cell(Cell cell, const Value& value, List<First, More...> /*members*/) {
    if constexpr (std::same_as<Value, Cell>) {
      return value;
    } else {
      static_assert(sizeof...(More) == 0 || Described::rotates,
                    "orrery: a rule that writes several members has to give the whole cell.");
      cell.*First = static_cast<typename MemberFields<Cell, First>::Type>(value);
      return cell;
    }
  }

  template <auto Mask>
  static bool is_open(const Cell& cell, const Terrain& terrain) {
    if constexpr (!CellMember<Mask>) {
      return terrain == Mask;
    } else if constexpr (requires { terrain.*Mask; }) {
      return static_cast<bool>(terrain.*Mask);
    } else {
      return static_cast<bool>(cell.*Mask);
    }
  }
};

/// What is reduced for a value: a double, or several.
template <class Value>
struct Terms {
  static_assert(std::is_arithmetic_v<Value> && (std::floating_point<Value> || sizeof(Value) <= 4),
                "orrery: tiles reduce real numbers, integers of up to 32 bits, or a std::array of "
                "such.");
  using Type = double;
  static Type of(Value value) { return static_cast<double>(value); }
};

template <class Value, std::size_t Count>
struct Terms<std::array<Value, Count>> {
  using Type = std::array<double, Count>;
  static Type of(const std::array<Value, Count>& values) {
    return std::apply([](auto... each) { return Type{Terms<Value>::of(each)...}; }, values);
  }
};

/// Like a `RuleCall`, for a function whose results are the terms of a reduction.
template <class Cell, class Terrain, class Described>
struct TermCall {
  static_assert(Described::WrittenMembers::size + Described::Conditions::size == 0 &&
                    Described::colours == 1,
                "orrery: what is reduced is a function, which may be wrapped in `reading` alone.");
  using Base = RuleCall<Cell, Terrain, Described>;
  using Rule = typename Described::Rule;
  using Seen = typename Base::Seen;
  using Value = decltype(Base::result(std::declval<Rule>(), std::declval<Seen>(), {}, {},
                                      std::declval<CellNotes&>()));
  using Output = typename Terms<Value>::Type;
  static constexpr bool writes_cells = false;
  static constexpr int stride = 1;
  static constexpr std::size_t written_size = sizeof(Output);

  ORRERY_INLINED static Output output(const Rule& rule, const Surroundings& all, Point offset,
                                      CellNotes& notes) {
    return Terms<Value>::of(Base::result(rule, Seen(all, offset, notes), all, offset, notes));
  }
  static void for_each_part(const Output& terms, auto visit) { visit(terms, 0); }
};

/// A copy of `Rows` and their planes. The compiler can then take all that it reads of them out of a
/// loop, even from under a branch.
template <class T>
class LocalRows {
 public:
  explicit LocalRows(const Rows& rows)
      : row_stride_(rows.row_stride), slice_stride_(rows.slice_stride) {
    std::size_t number = 0;
    lattice::for_each_field(specimen<T>, [&]<class F>(const F&) {
      auto* plane = reinterpret_cast<std::byte*>(rows.field<F>(number));
      // Hiding where it came from has g++ reach all of a row from one register. Given the member
      // itself, g++ would forget all that it knows of memory.
      asm("" : "+r"(plane));
      planes_[number++] = plane;
    });
  }

  Rows rows() const { return {planes_.data(), 0, row_stride_, slice_stride_}; }

 private:
  std::array<std::byte*, field_count<T>()> planes_;
  std::ptrdiff_t row_stride_;
  std::ptrdiff_t slice_stride_;
};

ORRERY_END_INLINED

/// Applies a `RuleCall` or a `TermCall` to the cells of a box.
template <class Cell, class Terrain, class Call>
struct StencilLoop {
  using Signature = StencilKernel;
  using Rule = typename Call::Rule;
  Rule rule;
  int bits = vector_bits();

  ORRERY_DISPATCH bool operator()(const StencilWork& work) const {
    if (work.checked) return run_checked(work);
    if (bits >= 256 && may_list_offsets(work)) {
      switch (work.world->offsets.size()) {
        case 2:
          return run_listed<2>(work);
        case 4:
          return run_listed<4>(work);
        case 6:
          return run_listed<6>(work);
        case 8:
          return run_listed<8>(work);
        case 12:
          return run_listed<12>(work);
        case 18:
          return run_listed<18>(work);
        case 24:
          return run_listed<24>(work);
        case 26:
          return run_listed<26>(work);
        default:
          break;
      }
    }
    if (bits == 512) return run_512(work);
    return bits == 256 ? run_256(work) : run_128(work);
  }

  /// Two rows at once share their loads. Larger cells would run out of registers.
  static constexpr bool pairs_rows = Call::written_size <= 8 && Call::stride == 1;
  /// A rule of one real number may be so cheap that a second look at its results would tell, and so
  /// would a look for NaNs in every step. It gets a second loop for the steps that are watched.
  static constexpr bool watches =
      std::floating_point<Cell> && Call::stride == 1 && Call::writes_cells;

  ORRERY_STENCIL_LOOP("no-tree-ter") ORRERY_512_BITS bool run_512(const StencilWork& work) const {
    return run<pairs_rows>(work, work.world->offsets);
  }
  ORRERY_STENCIL_LOOP("tree-ter")
  ORRERY_256_BITS bool run_256(const StencilWork& work) const
    requires(Call::written_size > 64)
  {
    return run<false>(work, work.world->offsets);
  }
  ORRERY_STENCIL_LOOP("no-tree-ter")
  ORRERY_256_BITS bool run_256(const StencilWork& work) const
    requires(Call::written_size <= 64)
  {
    return run<pairs_rows>(work, work.world->offsets);
  }
  ORRERY_STENCIL_LOOP("no-tree-ter") bool run_128(const StencilWork& work) const {
    return run<false>(work, work.world->offsets);
  }
  /// A loop over `View::offsets` is vectorised only if the compiler knows its length.
  template <std::size_t Neighbours>
  ORRERY_STENCIL_LOOP("no-tree-ter")
  ORRERY_256_BITS bool run_listed(const StencilWork& work) const {
    std::array<Point, Neighbours> offsets;
    std::copy_n(work.world->offsets.begin(), Neighbours, offsets.begin());
    return run<false>(work, offsets);
  }
  [[gnu::noinline]] bool run_checked(const StencilWork& work) const {
    return run<false, true>(work, work.world->offsets);
  }

  /// False where the compiler sees that the rule never asks for them, and then it drops the loops
  /// that serve only that. The call is for the compiler to look at: no colour is negative.
  ORRERY_INLINED bool may_list_offsets(const StencilWork& work) const {
    if constexpr (std::is_pointer_v<Rule>) return false;
    CellNotes notes;
    if (work.colour < 0) {
      Call::output(rule, {work.in, work.terrain, {}, work.world, {}, work.reads}, {}, notes);
    }
    return !__builtin_constant_p(notes.has_listed) || notes.has_listed;
  }

  struct Findings {
    bool stray = false;
    bool nan = false;
  };

  template <bool Pairs, bool Checked = false>
  ORRERY_INLINED bool run(const StencilWork& shared, std::span<const Point> offsets) const {
    // Copies, which the compiler can tell that no store to a cell changes.
    constexpr bool small = std::is_trivially_copyable_v<Rule> && sizeof(Rule) <= 256;
    const std::conditional_t<small, Rule, const Rule&> apply = rule;
    const StencilWork work = shared;
    const ReadCheck reads = *work.reads;
    const Surroundings all{.world = work.world,
                           .offsets = offsets,
                           .reads = &reads,
                           .step = work.step,
                           .random_key = work.random_key,
                           .checked = Checked,
                           .preloads = !Checked && !std::is_pointer_v<Rule>};
    if constexpr (Pairs && watches) {
      if (work.made_nan != nullptr) return run_box<true, true>(apply, work, all);
    }
    return run_box<Pairs, false>(apply, work, all);
  }

  template <bool Pairs, bool Watches>
  ORRERY_INLINED static bool run_box(const Rule& apply, const StencilWork& work,
                                     const Surroundings& all) {
    const Point size = work.box.size();
    Findings found;
    for (int z = 0; z < size.z; ++z) {
      int y = 0;
      // In three dimensions, pairs would be more streams than the processor can foresee.
      if constexpr (Pairs) {
        const int paired = work.world->extent.dimensions() == 2 ? size.y : 0;
        for (; y + 1 < paired; y += 2) run_rows<2, Watches>(apply, work, all, {0, y, z}, found);
      }
      for (; y < size.y; ++y) run_rows<1, Watches>(apply, work, all, {0, y, z}, found);
    }
    if constexpr (Watches) *work.made_nan = found.nan;
    return !found.stray;
  }

  template <int Count, bool Watches>
  ORRERY_INLINED static void run_rows(const Rule& apply, const StencilWork& work, Surroundings all,
                                      Point start, Findings& found) {
    constexpr int stride = Call::stride;
    const Point row = work.box.begin + start;
    const int colour = row.x + (row.y % stride * work.slope.y) + (row.z % stride * work.slope.z);
    start.x = (((work.colour - colour) % stride) + stride) % stride;
    const int cells = (work.box.size().x - start.x + stride - 1) / stride;
    if (cells <= 0) return;

    const LocalRows<Cell> in(work.in.moved(start));
    const LocalRows<Terrain> terrain(work.terrain.moved(start));
    const LocalRows<typename Call::Output> out(work.out.moved(start));
    all.cells = in.rows();
    all.terrain = terrain.rows();
    all.origin = work.box.begin + start;
    if (all.preloads) {
      // Of this call, only the checks are left. If all cells read alike, they hold for the row.
      CellNotes first;
      Call::output(apply, all, {}, first);
      all.reads_alike = __builtin_constant_p(first.trail);
      if (all.reads_alike && (first.strayed | first.strayed_widely) != 0) {
        found.stray = true;
        return;
      }
    }
    const auto store = [&out](const typename Call::Output& value, Point offset) {
      Call::for_each_part(value, [&](const auto& part, std::size_t field) {
        out.rows().from_field(field).moved(offset).store(part);
      });
    };
    // Counted, not ORed: g++ takes a sum of one constant out of the loop, but not that.
    std::uint32_t strayed = 0;
    std::uint64_t strayed_widely = 0;
    std::conditional_t<sizeof(typename Call::Output) == 4, std::uint32_t, std::uint64_t> nan = 0;
    ORRERY_INDEPENDENT_CELLS
    for (int i = 0; i < cells; ++i) {
      const int x = i * stride;
      CellNotes notes;
      CellNotes other;
      const auto value = Call::output(apply, all, {x, 0, 0}, notes);
      auto below = value;
      if constexpr (Count == 2 && watches) {
        // g++ 12 would rather load the cells that the rows share twice than keep them in registers,
        // unless a store comes between their uses.
        const Cell column[]{all.cells.moved({x, 0, 0}).load<Cell>(),
                            all.cells.moved({x, 1, 0}).load<Cell>()};
        other.column = column;
        store(value, {x, 0, 0});
        below = Call::output(apply, all, {x, 1, 0}, other);
        store(below, {x, 1, 0});
      } else if constexpr (Count == 2) {
        below = Call::output(apply, all, {x, 1, 0}, other);
        store(below, {x, 1, 0});
      }
      if constexpr (Watches) nan |= std::isunordered(value, below) ? ~decltype(nan){} : 0;
      // Vectors store whole runs of narrow fields faster than every other one. The run takes in the
      // cell before, as the next vector would have to wait for a store of the cell after.
      if constexpr (stride == 2 && has_narrow_field<Cell>) {
        store(all.cells.moved({x - 1, 0, 0}).load<Cell>(), {x - 1, 0, 0});
      }
      if constexpr (Count == 1 || !watches) store(value, {x, 0, 0});
      strayed += notes.strayed | other.strayed;
      strayed_widely += notes.strayed_widely | other.strayed_widely;
    }
    found.stray |= (strayed | strayed_widely) != 0;
    found.nan |= nan != 0;
  }
};

}  // namespace orrery::detail::lattice

#ifdef __clang__
#pragma clang diagnostic pop
#endif
#undef ORRERY_STENCIL_LOOP
#undef ORRERY_INLINED
#undef ORRERY_DISPATCH
#undef ORRERY_INDEPENDENT_CELLS
