#pragma once

// The parts of a world's step.

#include <orrery/detail/particles/ground.hpp>
#include <orrery/detail/particles/kernels.hpp>
#include <orrery/detail/particles/pair_loop.hpp>

#include <variant>

namespace orrery {

/// A member of a kind of agent, or a function that takes one first: a struct with `operator()`, or
/// a lambda that captures nothing. It travels like a message.
template <class Function>
concept OfAgent = AgentKind<detail::particles::KindOf<Function>>;

/// One that may change the agent, and may take an `Agent&` after it.
template <class Function>
concept Behaviour =
    OfAgent<Function> &&
    (std::invocable<const Function&, detail::particles::KindOf<Function>&, Agent&> ||
     std::invocable<const Function&, detail::particles::KindOf<Function>&>);

/// One that only looks at it.
template <class Function>
concept AgentMeasure = OfAgent<Function> &&
                       std::invocable<const Function&, const detail::particles::KindOf<Function>&>;

namespace detail::particles {

struct ActPhase {
  Manner manner = Manner::alone;
  PackedKernel<ActKernel> act;
  std::optional<Ground> ground;
};

struct PairPhase {
  bool sees_agents = false;
  PackedKernel<PairKernel> law;
  std::optional<PackedKernel<Places(Population&)>> forces;  ///< Empty if it is for totals.
};

struct AnyPhase {
  std::size_t kind = 0;
  std::variant<ActPhase, PairPhase> work;
};

}  // namespace detail::particles

/// Something that happens to all agents of the kind `T`.
template <AgentKind T>
struct Phase {
  std::variant<detail::particles::ActPhase, detail::particles::PairPhase> work;
};

/// Phases that happen one after the other.
template <AgentKind... Kinds>
using Phases = std::tuple<Phase<Kinds>...>;

template <AgentKind... Kinds>
Phases<Kinds...> phases(Phase<Kinds>... each) {
  return {std::move(each)...};
}

namespace detail::particles {

template <Manner How, class Function, class... Field>
Phase<KindOf<Function>> phase_of(Function function, const Field&... lattice) {
  static_assert(sizeof...(Field) <= 1,
                "orrery: a phase has one lattice. Give its cells a member for each field.");
  return {ActPhase{How, pack_kernel<ActLoop<Function, How>>(std::move(function)),
                   std::optional<Ground>(Ground::of(lattice)...)}};
}

}  // namespace detail::particles

/// Each agent acts on its own, and sees no other. In these three, a `lattice` that covers the same
/// space lets agents see its cells.
template <Behaviour Function, CellField... Field>
Phase<detail::particles::KindOf<Function>> each(Function act, const Field&... lattice) {
  return detail::particles::phase_of<detail::particles::Manner::alone>(std::move(act), lattice...);
}

/// All act at once: each sees the others as they were before the phase, and changes only itself.
template <Behaviour Function, CellField... Field>
Phase<detail::particles::KindOf<Function>> together(Function act, const Field&... lattice) {
  using detail::particles::Manner;
  return detail::particles::phase_of<Manner::together>(std::move(act), lattice...);
}

/// They act one at a time, in a new random order, and may change whatever is within reach.
template <Behaviour Function, CellField... Field>
Phase<detail::particles::KindOf<Function>> in_turn(Function act, const Field&... lattice) {
  using detail::particles::Manner;
  return detail::particles::phase_of<Manner::in_turn>(std::move(act), lattice...);
}

/// Sets each particle's `force` to the sum of those from all others of its kind within reach.
template <AgentKind T, PairLaw<T> Law>
  requires std::same_as<decltype(T::at), Position>
Phase<T> pairs(Vector T::* force, Law law) {
  using namespace detail::particles;
  using Loop = PairLoop<T, Law, false>;
  return {PairPhase{Loop::sees_agents, detail::pack_kernel<Loop>(std::move(law)),
                    detail::pack_kernel<MemberLoop<T>>(force)}};
}

}  // namespace orrery
