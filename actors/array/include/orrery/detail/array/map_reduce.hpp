#pragma once

// Calls a function on every element of an array, and combines the results in a fixed order.

#include <orrery/detail/array/shard.hpp>
#include <orrery/detail/array/tree_fold.hpp>
#include <orrery/detail/portable.hpp>
#include <orrery/operations.hpp>
#include <orrery/when_all.hpp>

#include <algorithm>
#include <functional>
#include <tuple>
#include <vector>

namespace orrery::detail {

/// The message that calls `function(element, arguments...)`.
template <class Function, class... Arguments>
struct Invoke {
  using Kind = Call;
  Portable<Function> function;
  std::tuple<Arguments...> arguments;

  template <class T>
  using Result = std::remove_cvref_t<std::invoke_result_t<Function, T&, const Arguments&...>>;

  template <class T>
  Result<T> call(T& element) const {
    return std::apply(
        [&](const Arguments&... each) -> Result<T> {
          return std::invoke(function.get(), element, each...);
        },
        arguments);
  }

  /// A coroutine may refer to its arguments, and to a function object's members, until it ends.
  template <class T>
  static Result<T> call_and_keep(Invoke self, T& element) {
    co_return co_await self.call(element);
  }

  template <class T>
  Result<T> apply_to(T& element) {
    if constexpr (IsTask<Result<T>>) {
      return call_and_keep(std::move(*this), element);
    } else {
      return call(element);
    }
  }
};

/// In place of an operation: the results are not wanted.
struct Discard {
  Nothing operator()(Nothing /*left*/, Nothing /*right*/) const { return {}; }
};

/// The message that has a node call its shard's elements, and combine their results.
template <class T, class Message, class Operation>
struct MapReduce {
  using Kind = Call;
  using Returns = typename Message::template Result<T>;
  static constexpr bool discards = std::same_as<Operation, Discard>;
  using Value = std::conditional_t<discards, Nothing, Awaited<Returns>>;
  using Steps = Reduction<Value, Operation>;
  using Fold = TreeFold<typename Steps::Partial, Operation, Steps::any_order>;
  using Trees = typename Fold::Trees;

  Message message;
  Portable<Operation> operation;

  Task<Trees> apply_to(ShardActor& actor) { return run(std::move(*this), actor.shard); }

  /// Every element is called, or has the call put in its mailbox, before the first suspension. That
  /// keeps the calls in order with what their sender sends before and after.
  static Task<Trees> run(MapReduce self, ArrayShard& shard) {
    const Operation combine = self.operation.get();
    Fold fold(combine);
    std::vector<Task<Awaited<Returns>>> answers;
    std::vector<std::uint32_t> asked;
    for (std::size_t slot = 0; slot < shard.slots(); ++slot) {
      T* const element = static_cast<T*>(shard.at(slot));
      if (element == nullptr && !shard.is_away(slot)) continue;
      const Address address = shard.address_at(slot);
      if constexpr (!IsTask<Returns>) {
        if (element != nullptr && !is_busy(address)) {
          std::optional<LoadTimer> timer;
          if (shard.is_timed()) timer.emplace(address);
          self.call_directly(*element, address, fold);
          continue;
        }
      }
      asked.push_back(address.index);
      answers.push_back(
          request_now<Awaited<Returns>>(address, message_handler<T, Message, true>, self.message));
    }
    Trees trees = fold.take();
    if constexpr (discards) {
      co_await when_all(std::move(answers));
    } else {
      std::vector<Value> late = co_await when_all(std::move(answers));
      for (std::size_t i = 0; i < late.size(); ++i) {
        trees.push_back({asked[i], 0, Steps::begin(std::move(late[i]))});
      }
    }
    co_return trees;
  }

  void call_directly(T& element, const Address& address, Fold& fold) const {
    const Acting acting({address, message_handler<T, Message, true>});
    try {
      if constexpr (discards) {
        message.call(element);
      } else {
        fold.add({address.index, 0, Steps::begin(message.call(element))});
      }
    } catch (...) {
      throw caught_error();
    }
  }
};

template <class Order>
Task<typename Order::Steps::Result> map_reduce_shards(HostId array, Order order) {
  std::vector<typename Order::Trees> shards = co_await ask_shards(array, order);
  typename Order::Trees trees;
  for (auto& shard : shards) std::ranges::move(shard, std::back_inserter(trees));
  const auto combine = order.operation.get();
  co_return Order::Steps::end(typename Order::Fold(combine).finish(std::move(trees)));
}

inline Task<> without_result(Task<Nothing> task) { co_await task; }

}  // namespace orrery::detail
