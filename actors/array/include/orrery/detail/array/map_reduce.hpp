#pragma once

// Calls a function on every element of an array, and combines the results in a fixed order. A
// program has many of these, so all that waits is compiled once, without their types.

#include <orrery/detail/array/shard.hpp>
#include <orrery/detail/array/tree_fold.hpp>
#include <orrery/detail/portable.hpp>
#include <orrery/operations.hpp>

#include <algorithm>
#include <functional>
#include <memory>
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

/// One node's part of a map-reduce.
class ShardPart {
 public:
  virtual ~ShardPart() = default;

  /// For an element that is here and idle, unless the function is a coroutine.
  virtual void call(void* element, std::uint32_t index) = 0;
  /// The others are sent this message, and their answers are accepted in any order.
  virtual std::vector<std::byte> encoded_call() const = 0;
  virtual void accept(std::uint32_t index, Bytes answer) = 0;

  virtual void report(Request request) = 0;
};

/// Every element is called, or has the call put in its mailbox, before this returns. That keeps the
/// calls in order with what their sender sends before and after.
void start_part(ArrayShard& shard, std::unique_ptr<ShardPart> part, HandlerId call,
                bool is_coroutine, Request request);

/// The caller's part.
class CallerPart {
 public:
  virtual ~CallerPart() = default;

  virtual void ask(const Address& shard, HandlerId handler, Request request) const = 0;
  virtual void accept(Bytes report) = 0;
};

/// Ends when `part` has accepted the report of every shard.
Task<> gather_reports(HostId array, HandlerId handler, CallerPart& part);

template <class R>
class CallerPartFor : public CallerPart {
 public:
  static Task<R> run(HostId array, HandlerId handler, std::unique_ptr<CallerPartFor> part) {
    co_await gather_reports(array, handler, *part);
    co_return part->result();
  }

 private:
  virtual R result() = 0;
};

/// The message that has a node call its shard's elements, and combine their results.
template <class T, class Message, class Operation>
struct MapReduce {
  using Combine = Operation;
  using Returns = typename Message::template Result<T>;
  static constexpr bool discards = std::same_as<Operation, Discard>;
  using Value = std::conditional_t<discards, Nothing, Awaited<Returns>>;
  using Steps = Reduction<Value, Operation>;
  using Fold = TreeFold<typename Steps::Partial, Operation, Steps::any_order>;
  using Trees = typename Fold::Trees;

  Message message;
  Portable<Operation> operation;
};

template <class T, class Order>
class TypedShardPart final : public ShardPart {
  using Steps = typename Order::Steps;

 public:
  explicit TypedShardPart(Bytes order) : order_(decode<Order>(order)) {}

  static void start(void* actor, const Envelope& envelope) {
    start_part(static_cast<ShardActor*>(actor)->shard,
               std::make_unique<TypedShardPart>(envelope.payload.subspan(sizeof(Request))),
               message_handler<T, decltype(Order::message), true>, IsTask<typename Order::Returns>,
               decode<Request>(envelope.payload));
  }

  void call([[maybe_unused]] void* element, [[maybe_unused]] std::uint32_t index) override {
    if constexpr (IsTask<typename Order::Returns>) {
      return;
    } else if constexpr (Order::discards) {
      order_.message.call(*static_cast<T*>(element));
    } else {
      fold_.add({index, 0, Steps::begin(order_.message.call(*static_cast<T*>(element)))});
    }
  }

  std::vector<std::byte> encoded_call() const override { return encoded(order_.message); }

  void accept([[maybe_unused]] std::uint32_t index, Bytes answer) override {
    // Even a value that is not wanted may own buffers.
    [[maybe_unused]] auto value = decode<AnswerFor<Awaited<typename Order::Returns>>>(answer);
    if constexpr (!Order::discards) late_.push_back({index, 0, Steps::begin(std::move(value))});
  }

  void report(Request request) override {
    typename Order::Trees trees = fold_.take();
    for (auto& tree : late_) trees.push_back(std::move(tree));
    answer(request, std::move(trees));
  }

 private:
  Order order_;
  typename Order::Combine combine_ = order_.operation.get();
  typename Order::Fold fold_{combine_};
  typename Order::Trees late_;
};

template <class Order>
class TypedCallerPart final : public CallerPartFor<typename Order::Steps::Result> {
 public:
  explicit TypedCallerPart(Order order) : order_(std::move(order)) {}

 private:
  void ask(const Address& shard, HandlerId handler, Request request) const override {
    post(shard, handler, Pace::now, request, order_);
  }

  void accept(Bytes report) override {
    for (auto& tree : decode<typename Order::Trees>(report)) trees_.push_back(std::move(tree));
  }

  typename Order::Steps::Result result() override {
    const auto combine = order_.operation.get();
    return Order::Steps::end(typename Order::Fold(combine).finish(std::move(trees_)));
  }

  Order order_;
  typename Order::Trees trees_;
};

template <class T, class Order>
inline const HandlerId map_reduce_handler =
    register_handler({.run = TypedShardPart<T, Order>::start,
                      .discard = discard<Order, sizeof(Request)>,
                      .copy_out = copy_out_for<Order, sizeof(Request)>(),
                      .actor = &typeid(ShardActor),
                      .message = &typeid(Order),
                      .asks = true,
                      .concurrent = true});

template <class T, class Message, class Operation>
auto map_reduce_shards(HostId array, MapReduce<T, Message, Operation> order) {
  using Order = MapReduce<T, Message, Operation>;
  using Result = typename Order::Steps::Result;
  if constexpr (must_travel<typename Order::Trees>()) {
    return CallerPartFor<Result>::run(array, map_reduce_handler<T, Order>,
                                      std::make_unique<TypedCallerPart<Order>>(std::move(order)));
  } else {
    return Task<Result>();
  }
}

inline Task<> without_result(Task<Nothing> task) { co_await task; }

}  // namespace orrery::detail
