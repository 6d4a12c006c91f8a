#pragma once

// Takes a rule apart into stages that have no types.

#include <orrery/detail/lattice/kernels.hpp>
#include <orrery/detail/lattice/stencil_loop.hpp>

#include <numeric>

namespace orrery::detail::lattice {

/// Those of these members, or of all if there are none.
template <class Cell, auto... Members>
FieldList fields_of(List<Members...> /*members*/) {
  FieldList fields;
  const auto add = [&fields](std::size_t first, std::size_t count) {
    fields.resize(fields.size() + count);
    std::iota(fields.end() - count, fields.end(), first);
  };
  if constexpr (sizeof...(Members) == 0) add(0, field_count<Cell>());
  (add(MemberFields<Cell, Members>::first, MemberFields<Cell, Members>::count), ...);
  return fields;
}

template <class Cell, class Terrain, class Described>
FieldList fields_around() {
  if (Described::ReadMembers::size == 0 && !RuleCall<Cell, Terrain, Described>::takes_view)
    return {};
  return fields_of<Cell>(typename Described::ReadMembers{});
}

template <class Cell, class Amount, auto... Member>
struct SourceLoop {
  using Signature = StencilKernel;

  SourceLoop(const std::vector<Point>& places, Amount function)
      : cells(places), amount(std::move(function)) {}

  bool operator()(const StencilWork& work) const {
    cells.for_each_in(work.box, [&](std::size_t source, Point point) {
      const Rows rows = work.out.moved(point - work.box.begin);
      Cell cell = rows.load<Cell>();
      auto& value = (cell.*....*Member);
      using Value = std::remove_reference_t<decltype(value)>;
      static_assert(std::is_arithmetic_v<Value>,
                    "orrery: a source adds to one number. Name it: inject<&Cell::member>(...).");
      if constexpr (std::invocable<const Amount&, std::uint64_t, std::size_t>) {
        value = static_cast<Value>(value + std::invoke(amount, work.step, source));
      } else {
        value = static_cast<Value>(value + std::invoke(amount, work.step));
      }
      rows.from_field((0 + ... + MemberFields<Cell, Member>::first)).store(value);
    });
    return true;
  }

  PointIndex cells;
  Amount amount;
};

/// `Erased` is a `PackedStage`, which can travel, or an `OpenStage`.
template <class Cell, class Terrain, class Erased>
class StageList {
 public:
  template <class Rule>
  static std::vector<Erased> of(const Extent& extent, Rule rule) {
    StageList list(extent);
    list.add(std::move(rule));
    return std::move(list.stages_);
  }

 private:
  explicit StageList(const Extent& extent) : extent_(extent) {}

  template <class... Each>
  void add(Sequence<Each...> sequence) {
    std::apply([this](auto&... each) { (this->add(std::move(each)), ...); }, sequence.stages);
  }

  template <class Amount, auto... Member>
  void add(Injection<Amount, Member...> sources) {
    check_within(extent_, sources.cells, "source");
    push<SourceLoop<Cell, Amount, Member...>>({.written = fields_of<Cell>(List<Member...>{})},
                                              std::move(sources.cells), std::move(sources.amount));
  }

  template <class Rule>
  void add(Rule rule) {
    if constexpr (requires(const Rule& own, Patch<Cell, Terrain> patch) { own.update(patch); }) {
      const FieldList all = fields_of<Cell>(List<>{});
      push<PatchCall<Cell, Terrain, Rule>>({all, all}, std::move(rule));
    } else {
      using Described = AsStage<Rule>;
      using Written = typename Described::WrittenMembers;
      if constexpr (Described::rotates) check_levels(Written{});
      push<StencilLoop<Cell, Terrain, RuleCall<Cell, Terrain, Described>>>(
          {fields_of<Cell>(Written{}), fields_around<Cell, Terrain, Described>(),
           Described::rotates ? Written::size : 1, Described::colours, Described::runs_backwards},
          StageOf<Rule>::rule_of(std::move(rule)));
    }
  }

  template <auto Newest, auto... Older>
  static void check_levels(List<Newest, Older...> /*levels*/) {
    static_assert((std::same_as<decltype(Newest), decltype(Older)> && ...),
                  "orrery: time levels have to be of one type.");
  }

  template <class Loop, class... Parts>
  void push(StageForm form, Parts&&... parts) {
    if constexpr (std::same_as<Erased, PackedStage>) {
      stages_.push_back({std::move(form), pack_kernel<Loop>(std::forward<Parts>(parts)...)});
    } else {
      stages_.push_back({std::move(form), Loop{std::forward<Parts>(parts)...}});
    }
  }

  Extent extent_;
  std::vector<Erased> stages_;
};

/// One side of a transfer: a member if it is this cell's, or else the whole cell.
template <class Cell, auto Member>
struct TransferSide {
  using Type = Cell;
  using Members = List<>;
};

template <class Cell, auto Member>
  requires requires(Cell cell) { cell.*Member; }
struct TransferSide<Cell, Member> {
  using Type = typename MemberFields<Cell, Member>::Type;
  using Members = List<Member>;
};

template <class Cell, class Other, auto To = nullptr, auto From = To>
Transfer transfer_of(bool adds) {
  using Target = TransferSide<Cell, To>;
  using Source = TransferSide<Other, From>;
  static_assert(std::same_as<typename Target::Type, typename Source::Type> &&
                    !has_integer<typename Target::Type>,
                "orrery: a transfer is between real members of one type. Name them: "
                "fill_from<&Cell::to, &Other::from>(source).");
  return {fields_of<Cell>(typename Target::Members{}), fields_of<Other>(typename Source::Members{}),
          adds};
}

template <class Own, class Program, class... Arguments>
struct ProgramCall {
  using Signature = ProgramKernel;
  using Result = Awaited<std::invoke_result_t<Program, Own, const Arguments&...>>;
  Program program;
  std::tuple<Arguments...> arguments;

  Task<Packed> operator()(NodeTiles& tiles) const {
    Task<Result> running = std::apply(
        [&](const auto&... each) { return std::invoke(program, Own(tiles), each...); }, arguments);
    if constexpr (std::is_void_v<Result>) {
      co_await running;
      co_return Packed();
    } else {
      static_assert(must_travel<Result>());
      const Result result = co_await running;
      co_return encoded(result);
    }
  }

  static Task<Result> finish(Task<Packed> running) {
    [[maybe_unused]] const Packed bytes = co_await running;
    if constexpr (!std::is_void_v<Result>) co_return decode<Result>(bytes);
  }
};

}  // namespace orrery::detail::lattice
