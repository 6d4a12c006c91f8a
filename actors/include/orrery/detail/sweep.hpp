#pragma once

// Calls a function on every element of an array, and combines the results in a fixed order.

#include <orrery/detail/portable.hpp>
#include <orrery/detail/share.hpp>
#include <orrery/operations.hpp>
#include <orrery/when_all.hpp>

#include <algorithm>
#include <functional>
#include <tuple>
#include <vector>

namespace orrery::detail {

/// The combined results of the elements from `first` to just below `first + 2^level`.
template <class R>
struct Subtree {
  std::uint32_t first = 0;
  std::uint32_t level = 0;
  R value{};
};

/// Combines values along one binary tree over the indices, which is the same wherever the elements
/// are: so floating-point results have the same bits on any node count. Nodes combine what subtrees
/// they hold whole, and the caller does the rest. Subtrees come in the order of their indices.
template <class R, class Operation>
class TreeFold {
 public:
  explicit TreeFold(const Operation& operation) : operation_(operation) {}

  void add(Subtree<R> right) {
    while (!trees_.empty() && can_join(trees_.back(), right)) {
      Subtree<R>& left = trees_.back();
      right = {left.first, left.level + 1, combine(left.value, right.value)};
      trees_.pop_back();
    }
    trees_.push_back(std::move(right));
  }

  std::vector<Subtree<R>> take() { return std::move(trees_); }

  R finish() {
    if (trees_.empty()) return R{};
    R total = std::move(trees_.front().value);
    for (std::size_t i = 1; i < trees_.size(); ++i) total = combine(total, trees_[i].value);
    return total;
  }

 private:
  static constexpr bool any_order =
      std::integral<R> && (std::same_as<Operation, Sum> || std::same_as<Operation, Minimum> ||
                           std::same_as<Operation, Maximum>);

  static bool can_join(const Subtree<R>& left, const Subtree<R>& right) {
    if constexpr (any_order) {
      return true;
    } else {
      return left.level == right.level && (left.first ^ right.first) == 1U << left.level;
    }
  }

  R combine(R& left, R& right) const {
    return std::invoke(operation_, std::move(left), std::move(right));
  }

  const Operation& operation_;
  std::vector<Subtree<R>> trees_;
};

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

/// The message that has a node sweep its share.
template <class T, class Message, class Operation>
struct Sweep {
  using Kind = Call;
  using Returns = typename Message::template Result<T>;
  static constexpr bool discards = std::same_as<Operation, Discard>;
  using Value = std::conditional_t<discards, Nothing, Awaited<Returns>>;
  using Trees = std::vector<Subtree<Value>>;

  Message message;
  Portable<Operation> operation;

  Task<Trees> apply_to(ArrayShare& actor) { return run(std::move(*this), actor.share); }

  /// Every element is called, or has the call put in its mailbox, before the first suspension. That
  /// keeps the sweep in order with what its sender sends before and after.
  static Task<Trees> run(Sweep sweep, Share& share) {
    const Operation combine = sweep.operation.get();
    TreeFold<Value, Operation> fold(combine);
    std::vector<Task<Awaited<Returns>>> answers;
    std::vector<std::uint32_t> asked;
    for (std::size_t slot = 0; slot < share.slots(); ++slot) {
      T* const element = static_cast<T*>(share.at(slot));
      if (element == nullptr && !share.is_away(slot)) continue;
      const Address address = share.address_at(slot);
      if constexpr (!IsTask<Returns>) {
        if (element != nullptr && !is_busy(address)) {
          sweep.call_directly(*element, address, fold);
          continue;
        }
      }
      asked.push_back(address.index);
      answers.push_back(
          request_now<Awaited<Returns>>(address, message_handler<T, Message, true>, sweep.message));
    }
    Trees trees = fold.take();
    if constexpr (discards) {
      co_await when_all(std::move(answers));
    } else {
      std::vector<Value> late = co_await when_all(std::move(answers));
      for (std::size_t i = 0; i < late.size(); ++i)
        trees.push_back({asked[i], 0, std::move(late[i])});
    }
    co_return trees;
  }

  void call_directly(T& element, const Address& address, TreeFold<Value, Operation>& fold) const {
    const Acting acting({address, message_handler<T, Message, true>});
    try {
      if constexpr (discards) {
        message.call(element);
      } else {
        fold.add({address.index, 0, message.call(element)});
      }
    } catch (...) {
      throw caught_error();
    }
  }
};

template <class T, class Message, class Operation>
auto sweep_shares(HostId array, Sweep<T, Message, Operation> sweep)
    -> Task<typename Sweep<T, Message, Operation>::Value> {
  using Value = typename Sweep<T, Message, Operation>::Value;
  using Trees = std::vector<Subtree<Value>>;
  std::vector<Task<Trees>> answers;
  answers.reserve(node_count());
  for (int node = 0; node < node_count(); ++node)
    answers.push_back(share_on(array, node).ask(sweep));
  std::vector<Trees> shares = co_await when_all(std::move(answers));

  Trees trees;
  for (Trees& share : shares) std::ranges::move(share, std::back_inserter(trees));
  std::ranges::sort(trees, {}, &Subtree<Value>::first);
  const Operation combine = sweep.operation.get();
  TreeFold<Value, Operation> fold(combine);
  for (Subtree<Value>& tree : trees) fold.add(std::move(tree));
  co_return fold.finish();
}

inline Task<> without_result(Task<Nothing> task) { co_await task; }

}  // namespace orrery::detail
