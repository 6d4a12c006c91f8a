#pragma once

// What turns a rule into a stage of a step: which fields it writes and reads, and in which cells.

#include <orrery/domain/geometry.hpp>

#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace orrery {

namespace detail::lattice {

template <auto... Values>
struct List {
  static constexpr std::size_t size = sizeof...(Values);
};

/// A rule, and what has been said of it. Where no fields are named, all are meant.
template <class R, class Written = List<>, class Read = List<>, class Masks = List<>,
          int Colours = 1, bool Rotates = false>
struct Stage {
  static_assert(Colours == 1 || !Rotates, "orrery: time levels cannot be updated by colours.");

  using Rule = R;
  using WrittenMembers = Written;
  using ReadMembers = Read;
  using Conditions = Masks;
  static constexpr int colours = Colours < 0 ? -Colours : Colours;
  static constexpr bool runs_backwards = Colours < 0;
  static constexpr bool rotates = Rotates;

  template <bool Levels, auto... Members>
  using Writing = Stage<R, List<Members...>, Read, Masks, Colours, Levels>;
  template <auto... Members>
  using Reading = Stage<R, Written, List<Members...>, Masks, Colours, Rotates>;
  template <auto... Mask>
  using Where = Stage<R, Written, Read, List<Mask...>, Colours, Rotates>;
  template <int Count>
  using Coloured = Stage<R, Written, Read, Masks, Count, Rotates>;

  explicit Stage(R given) : rule(std::move(given)) {}

  R rule;
};

template <class Rule>
struct StageOf {
  using Type = Stage<Rule>;
  static Rule rule_of(Rule rule) { return rule; }
};

template <class R, class Written, class Read, class Masks, int Colours, bool Rotates>
struct StageOf<Stage<R, Written, Read, Masks, Colours, Rotates>> {
  using Type = Stage<R, Written, Read, Masks, Colours, Rotates>;
  static R rule_of(Type stage) { return std::move(stage.rule); }
};

template <class Rule>
using AsStage = typename StageOf<Rule>::Type;

/// The same rule, with more said of it.
template <class Described, class Rule>
Described restated(Rule rule) {
  return Described(StageOf<Rule>::rule_of(std::move(rule)));
}

template <class Amount, auto... Member>
struct Injection {
  Injection(std::vector<Point> places, Amount function)
      : cells(std::move(places)), amount(std::move(function)) {}

  std::vector<Point> cells;
  Amount amount;
};

template <class... Each>
struct Sequence {
  explicit Sequence(Each... given) : stages(std::move(given)...) {}

  std::tuple<Each...> stages;
};

/// Whether it comes from one of the functions below.
template <class Rule>
inline constexpr bool is_staged = !std::is_same_v<AsStage<Rule>, Stage<Rule>>;
template <class Amount, auto... Member>
inline constexpr bool is_staged<Injection<Amount, Member...>> = true;
template <class... Each>
inline constexpr bool is_staged<Sequence<Each...>> = true;

}  // namespace detail::lattice

/// Names a member of a cell, as `&Cell::u` does.
template <auto Pointer>
concept CellMember = std::is_member_object_pointer_v<decltype(Pointer)>;

/// Changes only these members. The rule gives a cell, or the value of the one member.
template <auto... Members, class Rule>
  requires(sizeof...(Members) > 0 && (CellMember<Members> && ...))
auto writing(Rule rule) {
  using namespace detail::lattice;
  static_assert(AsStage<Rule>::WrittenMembers::size == 0,
                "orrery: a stage has one `writing` or `rotating`, which names all that it writes.");
  return restated<typename AsStage<Rule>::template Writing<false, Members...>>(std::move(rule));
}

/// For time levels, from the newest to the oldest. The rule gives the newest, and each of the
/// others becomes what the one before it was, without being copied.
template <auto... Levels, class Rule>
  requires(sizeof...(Levels) > 1 && (CellMember<Levels> && ...))
auto rotating(Rule rule) {
  using namespace detail::lattice;
  static_assert(AsStage<Rule>::WrittenMembers::size == 0,
                "orrery: a stage has one `writing` or `rotating`, which names all that it writes.");
  return restated<typename AsStage<Rule>::template Writing<true, Levels...>>(std::move(rule));
}

/// For a rule that reads only these members of its neighbours. It takes its cell, and a `View` of
/// each member. No others are exchanged for it, and it writes any other in place.
template <auto... Members, class Rule>
  requires(sizeof...(Members) > 0 && (CellMember<Members> && ...))
auto reading(Rule rule) {
  using namespace detail::lattice;
  static_assert(AsStage<Rule>::ReadMembers::size == 0,
                "orrery: a stage has one `reading`, which names all that it reads of neighbours.");
  return restated<typename AsStage<Rule>::template Reading<Members...>>(std::move(rule));
}

/// Changes only the cells whose terrain equals `Mask`. If that is a member of the terrain or of the
/// cell, those in which it is not 0. The rule is computed for the others too, and ignored.
template <auto Mask, class Rule>
auto where(Rule rule) {
  using namespace detail::lattice;
  static_assert(AsStage<Rule>::Conditions::size == 0, "orrery: a stage has one mask.");
  return restated<typename AsStage<Rule>::template Where<Mask>>(std::move(rule));
}

/// Colours the cells so that no neighbours are alike, and updates one colour after the other, in
/// place. So each sees the new values of those before it.
template <int Colours, class Rule>
  requires(Colours > 1)
auto coloured(Rule rule) {
  using namespace detail::lattice;
  return restated<typename AsStage<Rule>::template Coloured<Colours>>(std::move(rule));
}

/// First the cells whose coordinates have an even sum, and then the others.
template <class Rule>
auto red_black(Rule rule) {
  return coloured<2>(std::move(rule));
}

/// Takes the colours in the opposite order, which makes a pair of sweeps symmetric.
template <class Rule>
auto backwards(Rule rule) {
  using namespace detail::lattice;
  constexpr int colours = AsStage<Rule>::colours;
  static_assert(colours > 1, "orrery: only a coloured stage has an order to reverse.");
  constexpr int turned = AsStage<Rule>::runs_backwards ? colours : -colours;
  return restated<typename AsStage<Rule>::template Coloured<turned>>(std::move(rule));
}

/// Point sources. Adds `amount(step)` to this member of each of `cells`, or to the cell if it is a
/// number. `amount(step, source)` is also told the cell's place in the list.
template <auto... Member, class Amount>
  requires(sizeof...(Member) <= 1 && (CellMember<Member> && ...))
auto inject(std::vector<Point> cells, Amount amount) {
  return detail::lattice::Injection<Amount, Member...>(std::move(cells), std::move(amount));
}

/// A step in which each of these sees the results of those before it.
template <class... Rules>
  requires(sizeof...(Rules) > 0)
auto stages(Rules... rules) {
  return detail::lattice::Sequence<Rules...>(std::move(rules)...);
}

}  // namespace orrery
