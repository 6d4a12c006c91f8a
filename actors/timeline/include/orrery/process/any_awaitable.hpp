#pragma once

// Waits whose kinds and number are known only at run time, as they are to an interpreter.

#include <orrery/process/combinations.hpp>

namespace orrery {

/// Anything that can be part of a combination, with its result turned into an `R`.
template <std::movable R>
class [[nodiscard("orrery: put co_await before this")]] AnyAwaitable
    : public detail::AwaitedByProcess {
  using Take = R (*)(detail::Wait&);

 public:
  using Result = R;

  /// `Convert` captures nothing. It takes the result, if there is one, and gives an `R`.
  template <detail::Combinable A, std::default_initializable Convert>
  AnyAwaitable(A&& awaited, Convert /*convert*/)
      : wait_(awaited.into_wait()), take_(converted<detail::ResultOf<A>, Convert>) {}

  /// As `orrery::first_of`, of at least one. It gives the winner's position and result.
  static auto first_of(std::vector<AnyAwaitable> parts) {
    using Winner = std::pair<std::size_t, R>;
    return Awaitable<Winner>(new Several<Winner>(std::move(parts)));
  }
  /// As `orrery::all_of`.
  static auto all_of(std::vector<AnyAwaitable> parts) {
    return Awaitable<std::vector<R>>(new Several<std::vector<R>>(std::move(parts)));
  }

  auto awaiter_in(detail::ProcessFrame& frame) const {
    frame.begin_wait(wait_.get());
    return Awaiter{{}, this};
  }

 private:
  struct Awaiter : detail::Suspension {
    bool await_ready() const { return awaited->wait_->stage == detail::Wait::Stage::done; }
    R await_resume() const { return awaited->take_(*awaited->wait_); }

    const AnyAwaitable* awaited;
  };

  template <class Gathered>
  class Several final : public detail::Combination {
    static constexpr bool needs_all = std::same_as<Gathered, std::vector<R>>;
    using Takes = std::vector<std::pair<Take, detail::Wait*>>;

   public:
    explicit Several(std::vector<AnyAwaitable> parts) : Several(parts, takes_of(parts)) {}

   private:
    Several(std::vector<AnyAwaitable>& parts, Takes takes)
        : Combination(needs_all ? Needs::all : Needs::first, waits_of(parts)),
          takes_(std::move(takes)) {}

    static Takes takes_of(const std::vector<AnyAwaitable>& parts) {
      Takes takes;
      takes.reserve(parts.size());
      for (const AnyAwaitable& part : parts) takes.emplace_back(part.take_, part.wait_.get());
      return takes;
    }

    static std::vector<detail::OwnedWait> waits_of(std::vector<AnyAwaitable>& parts) {
      std::vector<detail::OwnedWait> waits;
      waits.reserve(parts.size());
      for (AnyAwaitable& part : parts) waits.push_back(std::move(part.wait_));
      return waits;
    }

    void deliver(void* result) override {
      Combination::deliver(result);
      if constexpr (needs_all) {
        std::vector<R> all;
        all.reserve(takes_.size());
        for (const auto& [take, wait] : takes_) all.push_back(take(*wait));
        detail::set_result<Gathered>(result, std::move(all));
      } else {
        const auto& [take, wait] = takes_[winner()];
        detail::set_result<Gathered>(result, winner(), take(*wait));
      }
    }

    Takes takes_;
  };

  template <class Given, class Convert>
  static R converted(detail::Wait& wait) {
    if constexpr (std::is_void_v<Given>) {
      detail::result_of<void>(wait);
      return Convert{}();
    } else {
      return Convert{}(detail::result_of<Given>(wait));
    }
  }

  detail::OwnedWait wait_;
  Take take_;
};

}  // namespace orrery
