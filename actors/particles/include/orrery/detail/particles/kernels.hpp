#pragma once

// The loops around a user's functions of one agent.

#include <orrery/operations.hpp>
#include <orrery/particles/agent.hpp>

namespace orrery::detail::particles {

template <class R, class First, class... More>
std::type_identity<std::remove_cvref_t<First>> first_parameter(std::function<R(First, More...)>);

/// The kind of agent that a member belongs to, or that a function takes first.
template <class Function>
struct Subject {};
template <class Member, class T>
struct Subject<Member T::*> : std::type_identity<T> {};
template <class Function>
  requires requires(Function function) { first_parameter(std::function{function}); }
struct Subject<Function> : decltype(first_parameter(std::function{std::declval<Function>()})){};

template <class Function>
using KindOf = typename Subject<std::decay_t<Function>>::type;

/// Has some of a scene's actors act. Alone or together, they are the first so many.
using ActKernel = void(Scene& scene, Rows rows);

template <class Function, Manner How>
struct ActLoop {
  using Signature = ActKernel;
  using T = KindOf<Function>;
  Function function;

  void operator()(Scene& scene, Rows rows) const {
    std::vector<T>& agents = agents_of<T>(scene.actors());
    if constexpr (How == Manner::together) {
      std::vector<T> next(agents.begin(), agents.begin() + rows.size());
      act(scene, next.data(), rows);
      std::ranges::move(next, agents.begin());
    } else {
      act(scene, agents.data(), rows);
    }
  }

  void act(Scene& scene, T* agents, Rows rows) const {
    const std::uint8_t* const marks = scene.actors().marks.data();
    Agent me(scene);
    for (const Row row : rows) {
      if (How == Manner::in_turn && (marks[row] & is_dead) != 0) continue;
      T& agent = agents[row];
      if constexpr (std::invocable<const Function&, T&, Agent&>) {
        AgentAccess::begin(me, row, agent.at);
        std::invoke(function, agent, me);
      } else {
        scene.begin(row, agent.at);
        std::invoke(function, agent);
      }
      scene.end(agent.at);
    }
  }
};

/// Makes the agents with these numbers, whose ids and marks are there already.
using MakeKernel = void(Scene& scene, Index first, Index count);

template <class T, class Make>
struct MakeLoop {
  using Signature = MakeKernel;
  Make make;

  void operator()(Scene& scene, Index first, Index count) const {
    std::vector<T>& agents = agents_of<T>(scene.actors());
    if (count > 1) agents.reserve(agents.size() + count);
    const decltype(T::at) nowhere{};
    Agent me(scene);
    for (Index number = first; number < first + count; ++number) {
      AgentAccess::begin(me, static_cast<Row>(agents.size()), nowhere);
      agents.push_back(make(number, me));
      scene.end(agents.back().at);
    }
  }
};

/// Makes one agent, as it is given.
template <class T>
struct CopyOf {
  T agent;

  T operator()(Index /*number*/, Agent& /*me*/) const { return agent; }
};

/// Gives something of a tile's agents of one kind, encoded.
using SurveyKernel = Packed(Population& population);

template <class Function>
using ValueOf = std::decay_t<std::invoke_result_t<const Function&, const KindOf<Function>&>>;

template <class Function, class Operation>
struct FoldLoop {
  using Signature = SurveyKernel;
  using Steps = Reduction<ValueOf<Function>, Operation>;
  using Partial = std::optional<typename Steps::Partial>;
  Function function;
  Operation operation;

  Packed operator()(Population& population) const {
    Partial total;
    for (const auto& agent : agents_of<KindOf<Function>>(population)) {
      add(total, Steps::begin(std::invoke(function, agent)), operation);
    }
    return encoded(total);
  }

  static void add(Partial& total, typename Steps::Partial next, const Operation& combine) {
    total = total ? std::invoke(combine, std::move(*total), std::move(next)) : std::move(next);
  }

  static Task<typename Steps::Result> finish(Task<std::vector<Packed>> survey, Operation combine) {
    const std::vector<Packed> tiles = co_await survey;
    Partial total;
    for (const Packed& tile : tiles) {
      if (auto next = decode<Partial>(tile)) add(total, std::move(*next), combine);
    }
    co_return total ? Steps::end(std::move(*total)) : typename Steps::Result{};
  }
};

/// Gives a number for each agent, or three.
using ColumnKernel = std::vector<double>(Population& population);

template <class Function>
struct ColumnLoop {
  using Signature = ColumnKernel;
  static constexpr std::size_t width = Place<ValueOf<Function>> ? 3 : 1;
  Function function;

  std::vector<double> operator()(Population& population) const {
    std::vector<double> numbers;
    numbers.reserve(width * population.size());
    for (const auto& agent : agents_of<KindOf<Function>>(population)) {
      if constexpr (width == 3) {
        const Position value = position_of(std::invoke(function, agent));
        numbers.insert(numbers.end(), {value.x, value.y, value.z});
      } else {
        numbers.push_back(static_cast<double>(std::invoke(function, agent)));
      }
    }
    return numbers;
  }
};

/// Finds a member of the agents, as `Population::places` finds `at`.
template <class T>
struct MemberLoop {
  using Signature = Places(Population&);
  Vector T::* member;

  Places operator()(Population& population) const {
    std::vector<T>& agents = agents_of<T>(population);
    return agents.empty() ? Places() : Places(&(agents[0].*member), sizeof(T));
  }
};

}  // namespace orrery::detail::particles
