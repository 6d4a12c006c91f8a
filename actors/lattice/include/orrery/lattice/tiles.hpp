#pragma once

// Programs that run where a lattice's cells are.

#include <orrery/detail/lattice/stage_list.hpp>

namespace orrery {

/// A function from a `View` to the cell's next value.
template <class Rule, class Cell, class Terrain>
concept StencilRule = std::is_invocable_r_v<Cell, const Rule&, const View<Cell, Terrain>&>;

/// A stencil whose loops are written by hand.
template <class Rule, class Cell, class Terrain>
concept PatchRule =
    requires(const Rule& rule, const Patch<Cell, Terrain>& patch) { rule.update(patch); };

/// A function of a cell, or of a cell and its position.
template <class Function, class Cell>
concept CellFunction =
    std::invocable<Function, const Cell&, Point> || std::invocable<Function, const Cell&>;

/// Whatever gives cells their next values: a stencil, a function of the cell alone or with its
/// terrain, or what <orrery/lattice/stages.hpp> has made of such.
template <class Rule, class Cell, class Terrain>
concept CellRule = detail::lattice::is_staged<Rule> || PatchRule<Rule, Cell, Terrain> ||
                   StencilRule<Rule, Cell, Terrain> || CellFunction<const Rule&, Cell> ||
                   std::invocable<const Rule&, const Cell&, const Terrain&>;

/// `sum`, `minimum` or `maximum`.
template <class Operation>
concept TileReduction = std::same_as<Operation, Sum> || std::same_as<Operation, Minimum> ||
                        std::same_as<Operation, Maximum>;

template <LatticeCell Cell, LatticeCell Terrain = NoTerrain>
class Lattice;

/// One node's tiles of a lattice, in a program that `Lattice::run` has started on every node.
///
/// Every node has to make the same calls in the same order, and to await each before the next. A
/// halo is exchanged when a rule is about to read it, if it has changed. Rules do not travel, so
/// they may capture. This is a handle, which lasts until the program has ended.
template <LatticeCell Cell, LatticeCell Terrain = NoTerrain>
class Tiles {
 public:
  explicit Tiles(detail::lattice::NodeTiles& tiles) : tiles_(&tiles) {}

  /// Of the whole lattice.
  Extent extent() const { return detail::lattice::extent_of(*tiles_); }
  /// For collectives among the nodes.
  const Member& member() const { return detail::lattice::member_of(*tiles_); }

  /// This node's tiles of another lattice, such as a coarser one.
  template <class Other, class OtherTerrain>
  Tiles<Other, OtherTerrain> of(const Lattice<Other, OtherTerrain>& other) const {
    return Tiles<Other, OtherTerrain>(detail::lattice::tiles_beside(*tiles_, other.handle()));
  }

  /// As `Lattice::step`.
  template <CellRule<Cell, Terrain> Rule>
  Task<> step(const Rule& rule, std::uint64_t steps = 1) const {
    return detail::lattice::step(*tiles_, stages_of(rule), steps);
  }

  /// Combines `function(cell)` over all cells of the lattice, and gives every node the result: a
  /// `double`, or a `std::array` of them. A sum is exact until it is rounded once. The function may
  /// take whatever a rule takes.
  template <class Function, TileReduction Operation>
  [[nodiscard]] auto reduce(Function function, Operation /*operation*/) const {
    return reduce_after<Operation>({}, std::move(function));
  }

  /// Takes one step, and reduces its new cells while they are in the cache.
  template <CellRule<Cell, Terrain> Rule, class Function, TileReduction Operation>
  [[nodiscard]] auto step(const Rule& rule, Function function, Operation /*operation*/) const {
    return reduce_after<Operation>(stages_of(rule), std::move(function));
  }

  /// Sets the cells from those of a lattice that covers the same space: by linear interpolation
  /// along an axis on which that is coarser, and by full weighting where it is finer. `Members` may
  /// name the member to set, and then the one to read, if that is another.
  template <auto... Members, class Other, class OtherTerrain>
  Task<> fill_from(const Tiles<Other, OtherTerrain>& source) const {
    return detail::lattice::transfer(*tiles_, *source.tiles_,
                                     detail::lattice::transfer_of<Cell, Other, Members...>(false));
  }
  /// Adds the same to them.
  template <auto... Members, class Other, class OtherTerrain>
  Task<> add_from(const Tiles<Other, OtherTerrain>& source) const {
    return detail::lattice::transfer(*tiles_, *source.tiles_,
                                     detail::lattice::transfer_of<Cell, Other, Members...>(true));
  }

 private:
  template <LatticeCell, LatticeCell>
  friend class Tiles;

  using Stages = std::vector<detail::lattice::OpenStage>;

  template <class Rule>
  Stages stages_of(Rule rule) const {
    using List = detail::lattice::StageList<Cell, Terrain, detail::lattice::OpenStage>;
    return List::of(extent(), std::move(rule));
  }

  template <class Operation, class Function>
  auto reduce_after(Stages stages, Function function) const {
    using namespace detail::lattice;
    using Call = TermCall<Cell, Terrain, AsStage<Function>>;
    using Result = typename Call::Output;
    constexpr Combination extreme =
        std::same_as<Operation, Minimum> ? Combination::minimum : Combination::maximum;
    Measurement measurement{
        {{.around = fields_around<Cell, Terrain, AsStage<Function>>()},
         StencilLoop<Cell, Terrain, Call>{StageOf<Function>::rule_of(std::move(function))}},
        field_count<Result>(),
        std::same_as<Operation, Sum> ? Combination::sum : extreme};
    return finish<Result>(
        detail::lattice::reduce(*tiles_, std::move(stages), std::move(measurement)));
  }

  template <class Result>
  static Task<Result> finish(Task<std::vector<double>> reducing) {
    const std::vector<double> totals = co_await reducing;
    co_return detail::lattice::unpack<Result>(std::as_bytes(std::span(totals)).data());
  }

  detail::lattice::NodeTiles* tiles_;
};

}  // namespace orrery
