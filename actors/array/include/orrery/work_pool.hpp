#pragma once

// Work whose shape is not known beforehand, shared among the nodes by stealing.

#include <orrery/detail/array/strand.hpp>
#include <orrery/error.hpp>
#include <orrery/operations.hpp>

#include <array>
#include <functional>
#include <tuple>

namespace orrery {

/// Takes the items that follow from one item of a search.
template <class Item>
class Children {
 public:
  explicit Children(std::vector<Item>& stack) : stack_(stack) {}
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;

  void add(Item item) { stack_.push_back(std::move(item)); }

 private:
  std::vector<Item>& stack_;
};

namespace detail {

/// What a `Recursion` awaits: a `std::array` of items, or a `std::vector`. It is no aggregate,
/// which g++ 12 would destroy twice.
template <class Items>
struct Subproblems {
  explicit Subproblems(Items all) : items(std::move(all)) {}

  Items items;
};

template <class Function, class Root, class... Arguments>
struct Recursing;

}  // namespace detail

/// The coroutine that `divide_and_conquer` calls, from an `Item` to its `Result`. It takes the item
/// by value, and can await nothing but `recurse` and `recurse_over`.
template <class Item, class Result>
class [[nodiscard]] Recursion {
 public:
  class promise_type {
    template <class Results>
    struct Answers {
      bool await_ready() const { return results.empty(); }
      void await_suspend(std::coroutine_handle<promise_type> /*coroutine*/) {
        promise.answers_ = &results;
        promise.taken_ = 0;
        promise.take_ = [](void* all, std::size_t place, Result&& result) {
          (*static_cast<Results*>(all))[place] = std::move(result);
        };
      }
      Results await_resume() { return std::move(results); }

      promise_type& promise;
      Results results{};
    };

   public:
    // NOLINTNEXTLINE(misc-new-delete-overloads): it is sized.
    static void* operator new(std::size_t size) { return detail::PromiseBase::operator new(size); }
    static void operator delete(void* frame, std::size_t size) noexcept {
      detail::PromiseBase::operator delete(frame, size);
    }

    Recursion get_return_object() { return Recursion(*this); }
    std::suspend_always initial_suspend() const noexcept { return {}; }
    std::suspend_always final_suspend() const noexcept { return {}; }
    void return_value(Result result) { result_ = std::move(result); }
    void unhandled_exception() noexcept { error_ = std::current_exception(); }

    template <std::convertible_to<Item> Given, std::size_t Count>
    auto await_transform(detail::Subproblems<std::array<Given, Count>>&& parts) {
      for (Given& item : parts.items) stack_->push_back(std::move(item));
      return Answers<std::array<Result, Count>>{*this};
    }
    template <std::convertible_to<Item> Given>
    auto await_transform(detail::Subproblems<std::vector<Given>>&& parts) {
      std::ranges::move(parts.items, std::back_inserter(*stack_));
      return Answers<std::vector<Result>>{*this, std::vector<Result>(parts.items.size())};
    }
    template <class Other>
    std::suspend_never await_transform(const Other& /*other*/) {
      static_assert(sizeof(Other) == 0,
                    "orrery: a Recursion<Item, Result> can only `co_await recurse(items...)` or "
                    "`co_await recurse_over(items)`, with items of its own type.");
      return {};
    }

   private:
    template <class, class, class...>
    friend struct detail::Recursing;

    std::vector<Item>* stack_ = nullptr;
    // Where the awaited results go. Not a pointer to them, which a vector of bool does not have.
    void* answers_ = nullptr;
    void (*take_)(void* answers, std::size_t place, Result&& result) = nullptr;
    std::size_t taken_ = 0;
    Result result_{};
    std::exception_ptr error_;
  };

  using ItemType = Item;
  using ResultType = Result;

  Recursion(Recursion&& other) noexcept : coroutine_(std::exchange(other.coroutine_, {})) {}
  Recursion& operator=(Recursion&&) = delete;
  ~Recursion() {
    if (coroutine_) coroutine_.destroy();
  }

 private:
  template <class, class, class...>
  friend struct detail::Recursing;

  explicit Recursion(promise_type& promise)
      : coroutine_(std::coroutine_handle<promise_type>::from_promise(promise)) {}

  std::coroutine_handle<promise_type> coroutine_;
};

/// In a `Recursion`: awaiting this gives the items' results, as a `std::array`.
template <class First, class... Rest>
[[nodiscard]] auto recurse(First&& first, Rest&&... rest) {
  detail::refuse_unsafe_temporaries<First, Rest...>();
  using Items = std::array<std::remove_cvref_t<First>, 1 + sizeof...(Rest)>;
  return detail::Subproblems<Items>(Items{std::forward<First>(first), std::forward<Rest>(rest)...});
}

/// The same for any number of items, with a `std::vector` of results.
template <class Item>
[[nodiscard]] auto recurse_over(std::vector<Item> items) {
  return detail::Subproblems<std::vector<Item>>(std::move(items));
}

namespace detail {

/// The `Method` of `explore`.
template <class Function, class ItemType, class Operation, class... Arguments>
struct Expanding {
  using Item = ItemType;
  using Value = std::remove_cvref_t<
      std::invoke_result_t<const Function&, Item&, Children<Item>&, const Arguments&...>>;
  using Steps = Reduction<Value, Operation>;
  using Result = typename Steps::Partial;
  using Progress = Result;

  Result begin(Item item, std::vector<Item>& stack) const {
    Children<Item> children(stack);
    return Steps::begin(std::apply(
        [&](const Arguments&... each) {
          return std::invoke(function.get(), item, children, each...);
        },
        arguments));
  }
  void take(Result& total, Result&& result) const {
    total = std::invoke(operation.get(), std::move(total), std::move(result));
  }
  void go_on(Result& /*total*/) const {}
  Result end(Result& total) const { return std::move(total); }

  static Task<typename Steps::Result> result_of(Task<std::vector<std::byte>> pool) {
    const std::vector<std::byte> results = co_await pool;
    co_return Steps::end(std::move(decode<std::vector<Result>>(results).front()));
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(function, operation, arguments);
  }

  Portable<Function> function;
  Portable<Operation> operation;
  std::tuple<Arguments...> arguments;
};

/// The `Method` of `divide_and_conquer`.
template <class Function, class Root, class... Arguments>
struct Recursing {
  using Progress = std::invoke_result_t<const Function&, Root, const Arguments&...>;
  using Item = typename Progress::ItemType;
  using Result = typename Progress::ResultType;

  Progress begin(Item item, std::vector<Item>& stack) const {
    Progress call = std::apply(
        [&](const Arguments&... each) {
          return std::invoke(function.get(), std::move(item), each...);
        },
        arguments);
    call.coroutine_.promise().stack_ = &stack;
    go_on(call);
    return call;
  }
  void take(Progress& call, Result&& result) const {
    auto& promise = call.coroutine_.promise();
    promise.take_(promise.answers_, promise.taken_++, std::move(result));
  }
  void go_on(Progress& call) const { call.coroutine_.resume(); }
  Result end(Progress& call) const {
    auto& promise = call.coroutine_.promise();
    if (promise.error_) std::rethrow_exception(promise.error_);
    return std::move(promise.result_);
  }

  static Task<Result> result_of(Task<std::vector<std::byte>> pool) {
    const std::vector<std::byte> results = co_await pool;
    co_return std::move(decode<std::vector<Result>>(results).front());
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(function, arguments);
  }

  Portable<Function> function;
  std::tuple<Arguments...> arguments;
};

}  // namespace detail

/// Searches a tree on all nodes. `expand(item, children, arguments...)` adds an item's children, if
/// it has any, and gives the item's own value. The result is that of a plain recursion, bit for
/// bit: the item's value, combined by `operation` with the result of each child in turn.
///
/// The functions capture nothing, and each node gets one copy of the arguments. If one throws, so
/// does this, with an `ActorError` for the exception that the plain recursion would meet first.
template <class Root, class Function, class Operation, class... Arguments>
[[nodiscard]] auto explore(Root&& root, Function expand, Operation operation,
                           Arguments&&... arguments) {
  using Item = detail::Carried<Root>;
  detail::refuse_unsafe_temporaries<Root, Arguments...>();
  constexpr bool fits =
      requires(Item& item, Children<Item>& children, const detail::Carried<Arguments>&... each) {
        requires !std::is_void_v<decltype(std::invoke(expand, item, children, each...))>;
      };
  static_assert(
      fits,
      "orrery: explore calls `expand(item, children, arguments...)`, which takes the "
      "root's type and an orrery::Children of that type, by reference, and gives a value.");
  if constexpr (fits && detail::must_be_portable<Function>() &&
                detail::must_be_portable<Operation>() && detail::must_travel<Item>() &&
                (detail::must_travel<detail::Carried<Arguments>>() && ...)) {
    using Method = detail::Expanding<Function, Item, Operation, detail::Carried<Arguments>...>;
    static_assert(detail::must_travel<typename Method::Result>());
    const Method method{detail::Portable<Function>(std::move(expand)),
                        detail::Portable<Operation>(std::move(operation)),
                        {std::forward<Arguments>(arguments)...}};
    return Method::result_of(detail::start_pool(method, std::forward<Root>(root)));
  } else {
    return Task<int>();
  }
}

/// Gives the result of the `Recursion` `solve(root, arguments...)`, whose subproblems are shared
/// among all nodes. What `explore` says of functions, arguments and exceptions holds here too.
template <class Root, class Function, class... Arguments>
[[nodiscard]] auto divide_and_conquer(Root&& root, Function solve, Arguments&&... arguments) {
  using Given = detail::Carried<Root>;
  detail::refuse_unsafe_temporaries<Root, Arguments...>();
  constexpr bool fits = requires {
    typename std::invoke_result_t<const Function&, Given,
                                  const detail::Carried<Arguments>&...>::ItemType;
  };
  static_assert(
      fits,
      "orrery: divide_and_conquer calls `solve(item, arguments...)`, which has to give an "
      "orrery::Recursion<Item, Result>.");
  if constexpr (fits && detail::must_be_portable<Function>() &&
                (detail::must_travel<detail::Carried<Arguments>>() && ...)) {
    using Method = detail::Recursing<Function, Given, detail::Carried<Arguments>...>;
    static_assert(detail::must_travel<typename Method::Item>() &&
                  detail::must_travel<typename Method::Result>());
    const Method method{detail::Portable<Function>(std::move(solve)),
                        {std::forward<Arguments>(arguments)...}};
    return Method::result_of(detail::start_pool(method, std::forward<Root>(root)));
  } else {
    return Task<int>();
  }
}

}  // namespace orrery

template <class Item, class Result, class... Parameters>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): Recursion is a type of ours.
struct std::coroutine_traits<orrery::Recursion<Item, Result>, Parameters...> {
  static_assert(
      (std::same_as<std::remove_cv_t<Parameters>, Item> || ...),
      "orrery: a Recursion<Item, Result> must take its Item by value, because a reference "
      "would dangle after the first co_await.");
  using promise_type = typename orrery::Recursion<Item, Result>::promise_type;
};
