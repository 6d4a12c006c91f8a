#pragma once

// Waiting for several things at once. Each may be a hold, a request, a process's handle, another
// combination, or a new process, which is started, and cancelled if it is no longer waited for.

#include <orrery/process/coroutine.hpp>
#include <orrery/when_all.hpp>

#include <tuple>
#include <variant>
#include <vector>

namespace orrery {

namespace detail {

template <class A>
concept Combinable = requires(A part) { part.into_wait(); };

template <class A>
using ResultOf = typename std::remove_cvref_t<A>::Result;

class Combination : public Wait {
 public:
  enum class Needs : std::uint8_t { first, all };

  Combination(Needs needs, std::vector<OwnedWait> parts);

  void part_decided(Wait& part);
  void part_done(Wait& part);
  std::string awaited() const override;
  bool has_failed() const override { return winner_ != nullptr && winner_->has_failed(); }

 protected:
  /// The part that came first, or that has failed.
  std::size_t winner() const;
  /// Throws what a part has thrown.
  void deliver(void* result) override;

  template <class R>
  NonVoid<R> result_at(std::size_t part) {
    if constexpr (std::is_void_v<R>) {
      result_of<void>(*parts_[part]);
      return {};
    } else {
      return result_of<R>(*parts_[part]);
    }
  }

 private:
  void begin() override;
  void withdraw() noexcept override;
  void choose(Wait& part);

  Needs needs_;
  std::vector<OwnedWait> parts_;
  std::size_t left_;
  Wait* winner_ = nullptr;
};

/// A combination whose result is made by `Gather::from(*this)`.
template <class R, class Gather>
class CombinationOf final : public Combination {
 public:
  using Combination::Combination;
  using Combination::result_at;
  using Combination::winner;

 private:
  void deliver(void* result) override {
    Combination::deliver(result);
    set_result<R>(result, Gather::from(*this));
  }
};

template <class R, class Gather, class... Parts>
Awaitable<R> combine(Combination::Needs needs, Parts&&... parts) {
  std::vector<OwnedWait> waits;
  waits.reserve(sizeof...(parts));
  (waits.push_back(parts.into_wait()), ...);
  return Awaitable<R>(new CombinationOf<R, Gather>(needs, std::move(waits)));
}

template <class... R>
struct GatherFirst {
  using Result = std::variant<NonVoid<R>...>;

  template <std::size_t I = 0>
  static Result from(auto& parts) {
    if constexpr (I + 1 < sizeof...(R)) {
      if (parts.winner() != I) return from<I + 1>(parts);
    }
    using Own = std::tuple_element_t<I, std::tuple<std::type_identity<R>...>>;
    return Result(std::in_place_index<I>, parts.template result_at<typename Own::type>(I));
  }
};

template <class... R>
struct GatherAll {
  using Result = std::tuple<NonVoid<R>...>;

  static Result from(auto& parts) {
    return [&]<std::size_t... I>(std::index_sequence<I...> /*places*/) {
      return Result{parts.template result_at<R>(I)...};
    }(std::index_sequence_for<R...>());
  }
};

template <class R>
struct GatherInTime {
  using Result = std::conditional_t<std::is_void_v<R>, bool, std::optional<NonVoid<R>>>;

  static Result from(auto& parts) {
    if (parts.winner() != 0) return {};
    [[maybe_unused]] auto result = parts.template result_at<R>(0);
    if constexpr (std::is_void_v<R>) {
      return true;
    } else {
      return result;
    }
  }
};

}  // namespace detail

/// Waits for whichever comes first, and gives its result in a `std::variant` whose `index()` says
/// which. The others are given up at that moment, so no request or item is left behind.
template <detail::Combinable First, detail::Combinable... Others>
auto first_of(First&& first, Others&&... others) {
  using Gather = detail::GatherFirst<detail::ResultOf<First>, detail::ResultOf<Others>...>;
  return detail::combine<typename Gather::Result, Gather>(detail::Combination::Needs::first, first,
                                                          others...);
}

/// Waits for all, and gives their results in a `std::tuple`. Each keeps what it gets meanwhile.
template <detail::Combinable First, detail::Combinable... Others>
auto all_of(First&& first, Others&&... others) {
  using Gather = detail::GatherAll<detail::ResultOf<First>, detail::ResultOf<Others>...>;
  return detail::combine<typename Gather::Result, Gather>(detail::Combination::Needs::all, first,
                                                          others...);
}

/// Gives the position of the first to end. Throws `std::invalid_argument` if there is none.
Awaitable<std::size_t> first_of(const std::vector<ProcessHandle>& processes);
Awaitable<> all_of(const std::vector<ProcessHandle>& processes);

/// Waits no longer than `patience`. Gives a `std::optional` of the result, or if there is none to
/// give, whether it came in time.
template <detail::Combinable A>
auto within(double patience, A&& awaited) {
  using Gather = detail::GatherInTime<detail::ResultOf<A>>;
  return detail::combine<typename Gather::Result, Gather>(detail::Combination::Needs::first,
                                                          awaited, hold(patience));
}

/// What `interruptible` gives.
class [[nodiscard("orrery: put co_await before this")]] Interruptible
    : public detail::AwaitedByProcess {
 public:
  struct Awaiter : detail::WaitAwaiter<void> {
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it gives another type.
    std::optional<Interrupted> await_resume() const;
  };

  explicit Interruptible(detail::OwnedWait wait) : wait_(std::move(wait)) {}

  Awaiter awaiter_in(detail::ProcessFrame& frame) const {
    frame.begin_wait(wait_.get());
    return {{{}, wait_.get()}};
  }

 private:
  detail::OwnedWait wait_;
};

/// For a wait that has no result. It gives an interrupt in a `std::optional`, in place of throwing
/// it. That is many times cheaper, and C++ allows no `co_await` in a `catch`.
template <detail::Combinable A>
  requires std::is_void_v<detail::ResultOf<A>>
Interruptible interruptible(A&& awaited) {
  return Interruptible(awaited.into_wait());
}

}  // namespace orrery
