#pragma once

// What `Member`'s templates hand to the executor, which knows only bytes.

#include <orrery/detail/codec.hpp>
#include <orrery/graph/schedule.hpp>
#include <orrery/operations.hpp>
#include <orrery/task.hpp>

#include <memory>
#include <optional>
#include <ranges>
#include <typeinfo>
#include <vector>

namespace orrery::detail {

/// Contiguous elements that travel as their bytes, and that outlive the call: a span, or a named
/// vector, array or `Buffer`.
template <class R>
concept PlainRange =
    std::ranges::contiguous_range<R> && std::ranges::borrowed_range<R> &&
    Bitwise<std::ranges::range_value_t<R>> && net::BufferElement<std::ranges::range_value_t<R>>;

template <class R>
using ElementOf = std::ranges::range_value_t<R>;

/// Where a collective can put the elements of `Input`.
template <class R, class Input>
concept OutputFor =
    PlainRange<R> && std::same_as<std::ranges::range_reference_t<R>, ElementOf<Input>&>;

/// Where a reduction can put them.
template <class Input, class Output, class Op>
concept FoldsInto =
    OutputFor<Output, Input> ||
    (std::same_as<std::decay_t<Op>, Sum> &&
     std::same_as<std::ranges::range_reference_t<Output>, SumOf<ElementOf<Input>>&>);

/// Combines two `V`s. It has to be associative, but need not be commutative.
template <class Op, class V>
concept Operator = std::is_invocable_r_v<V, const std::decay_t<Op>&, const V&, const V&>;

/// A plain function, or a coroutine that gives nothing.
template <class F, class Argument>
concept Callback = std::invocable<std::decay_t<F>&, const Argument&> &&
                   std::is_void_v<Awaited<std::invoke_result_t<std::decay_t<F>&, const Argument&>>>;

class Membership;
using MembershipPointer = std::shared_ptr<Membership>;

/// The same in every process of one program.
template <class T>
inline const std::size_t type_tag = typeid(T).hash_code();

/// What all members of a group have to agree on when they call a collective.
struct Intent {
  graph::Collective collective{};
  int root = 0;
  const graph::Schedule* schedule = nullptr;  ///< Null picks by cost. Read only during the call.
  std::size_t type = 0;
};

/// An operator, applied element by element. `into` may be either operand.
struct Fold {
  void (*apply)(const void* op, std::byte* into, const std::byte* left, const std::byte* right,
                std::size_t bytes) = nullptr;
  const void* op = nullptr;
  std::size_t alignment = 1;
};

template <class T, class Op>
Fold fold_with(const Op& op) {
  const auto apply = [](const void* erased, std::byte* into, const std::byte* left,
                        const std::byte* right, std::size_t bytes) {
    const Op& combine = *static_cast<const Op*>(erased);
    for (std::size_t i = 0; i < bytes / sizeof(T); ++i) {
      reinterpret_cast<T*>(into)[i] = static_cast<T>(
          combine(reinterpret_cast<const T*>(left)[i], reinterpret_cast<const T*>(right)[i]));
    }
  };
  return {apply, &op, alignof(T)};
}

/// Blocks of one size, in the caller's memory.
struct PlainBlocks {
  Bytes input;
  std::span<std::byte> output;
  std::size_t element_size = 1;
  Fold fold;
};

Task<> execute(const MembershipPointer& membership, const Intent& intent,
               const PlainBlocks& blocks);

/// Blocks that are values of any size, in numbered slots. The inputs come first, then the outputs.
class Values {
 public:
  virtual ~Values() = default;

  virtual std::size_t size() const = 0;
  virtual void resize(std::size_t slots) = 0;
  /// Only measures if `out` is null.
  virtual std::size_t write(int slot, std::byte* out) const = 0;
  virtual void read(int slot, Bytes bytes) = 0;
  virtual void copy(int into, int from) = 0;
  virtual void fold(int into, int left, int right) = 0;
};

/// Stands for the operator of a collective that has none.
struct NoOperator {};

template <class V, class Op = NoOperator>
class ValuesOf final : public Values {
 public:
  explicit ValuesOf(Op op = {}) : op_(std::move(op)) {}

  void add(V value) { slots_.push_back({std::move(value)}); }
  V take(std::size_t slot) { return std::move(slots_[slot].value); }

  std::size_t size() const override { return slots_.size(); }
  void resize(std::size_t slots) override { slots_.resize(slots); }
  std::size_t write(int slot, std::byte* out) const override {
    return encode(slots_[slot].value, out);
  }
  void read(int slot, Bytes bytes) override { slots_[slot].value = decode<V>(bytes); }
  void copy(int into, int from) override { slots_[into] = slots_[from]; }
  void fold([[maybe_unused]] int into, [[maybe_unused]] int left,
            [[maybe_unused]] int right) override {
    if constexpr (!std::same_as<Op, NoOperator>) {
      slots_[into].value =
          op_(std::as_const(slots_[left].value), std::as_const(slots_[right].value));
    }
  }

 private:
  /// Keeps clear of `vector<bool>`.
  struct Slot {
    V value{};
  };

  std::vector<Slot> slots_;
  Op op_;
};

/// Leaves the inputs and the outputs in `values`. `value_size` is 0 if values differ in size.
Task<> execute(MembershipPointer membership, Intent intent, Values& values, std::size_t value_size);

/// Sends each of `values` to its entry in `destinations`, and appends what arrives. Gives the
/// senders, in ascending order.
Task<std::vector<int>> execute_sparse(MembershipPointer membership, std::size_t type,
                                      Values& values, std::vector<int> destinations);

template <class V, class Op = NoOperator>
Task<std::vector<V>> execute_values(MembershipPointer membership, Intent intent,
                                    std::vector<V> inputs, Op op = {}) {
  ValuesOf<V, Op> values(std::move(op));
  for (auto&& input : inputs) values.add(std::move(input));
  co_await execute(std::move(membership), intent, values, Bitwise<V> ? sizeof(V) : 0);
  std::vector<V> outputs;
  outputs.reserve(values.size() - inputs.size());
  for (std::size_t slot = inputs.size(); slot < values.size(); ++slot) {
    outputs.push_back(values.take(slot));
  }
  co_return outputs;
}

/// A broadcast or a reduction of one value. A member that is due no result gets an empty one.
template <class Result, class Steps, class V, class Op = NoOperator>
Task<Result> execute_value(MembershipPointer membership, Intent intent, bool due, V value,
                           Op op = {}) {
  if constexpr (Bitwise<V>) {
    const std::span bytes = std::as_writable_bytes(std::span(&value, 1));
    PlainBlocks blocks{bytes, bytes, sizeof(V)};
    if constexpr (!std::same_as<Op, NoOperator>) blocks.fold = fold_with<V>(op);
    co_await execute(membership, intent, blocks);
    co_return due ? Result(Steps::end(value)) : Result{};
  } else {
    ValuesOf<V, Op> values(std::move(op));
    values.add(std::move(value));
    co_await execute(std::move(membership), intent, values, 0);
    co_return due ? Result(Steps::end(values.take(1))) : Result{};
  }
}

template <class T, class Op>
Task<> execute_keeping_operator(MembershipPointer membership, Intent intent, PlainBlocks blocks,
                                Op op) {
  blocks.fold = fold_with<T>(op);
  co_await execute(membership, intent, blocks);
}

template <class T, class Op>
Task<> execute_folding(const MembershipPointer& membership, Intent intent, PlainBlocks blocks,
                       Op op) {
  if constexpr (std::is_empty_v<Op> && std::is_trivially_default_constructible_v<Op>) {
    static constexpr Op stateless{};
    blocks.fold = fold_with<T>(stateless);
    return execute(membership, intent, blocks);
  } else {
    return execute_keeping_operator<T>(membership, intent, blocks, std::move(op));
  }
}

/// Like `refuse_unsafe_temporaries`, for lambdas too.
template <class Function>
consteval void refuse_unsafe_function() {
  static_assert(!destroys_awaited_temporaries_twice || std::is_reference_v<Function> ||
                    std::is_trivially_destructible_v<Function>,
                "orrery: g++ 12 destroys the captures of a temporary lambda twice inside co_await. "
                "Capture by reference, or pass a named variable.");
}

}  // namespace orrery::detail
