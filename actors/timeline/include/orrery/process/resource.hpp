#pragma once

#include <orrery/detail/process/facility.hpp>

#include <limits>
#include <map>

namespace orrery {

namespace detail {

/// One unit of a resource, in use.
struct Holding : Pooled, ListHook {
  Holding(Resource& held, ProcessState& process, double urgency, double since, double now)
      : resource(&held), holder(&process), priority(urgency), requested(since), granted(now) {}

  Resource* resource;  ///< Null once it has been lost.
  ProcessHandle holder;
  double priority;
  double requested;
  double granted;
};

/// A `double` that an integer can initialise between braces, as in `{.priority = urgency}`.
struct AnyNumber {
  template <class Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
  AnyNumber(Number number) : value(static_cast<double>(number)) {}

  double value;
};

}  // namespace detail

struct RequestOptions {
  /// The lowest is served first, and equal ones in the order of their arrival.
  detail::AnyNumber priority = 0;
  /// How long it waits at most.
  detail::AnyNumber patience = std::numeric_limits<double>::infinity();
  /// At the head of the queue, it takes the unit of the least urgent holder whose priority is
  /// above its own. That process is interrupted.
  bool preempt = false;
};

/// A unit of a resource, which is given back at the end of the scope.
class [[nodiscard("orrery: keep the claim in a variable, or it is given back at once")]] Claim {
 public:
  Claim() = default;
  explicit Claim(std::unique_ptr<detail::Holding> holding) : holding_(std::move(holding)) {}
  Claim(Claim&&) noexcept = default;
  Claim& operator=(Claim other) noexcept {
    std::swap(holding_, other.holding_);
    return *this;
  }
  ~Claim() {
    if (holding_) release();
  }

  /// False if patience ran out, and once the unit has been released or pre-empted.
  explicit operator bool() const { return holding_ && holding_->resource != nullptr; }
  /// Gives it back sooner.
  void release() noexcept;
  /// For a claim that has passed to another process, which a pre-emption then interrupts.
  void assign_to(const ProcessHandle& holder) const;

 private:
  friend Resource;

  std::unique_ptr<detail::Holding> holding_;
};

/// Servers, beds or machines: some units that processes queue for, use and give back.
class Resource final : public detail::Facility {
 public:
  /// Throws `std::invalid_argument` for a negative capacity.
  Resource(std::string name, std::int64_t capacity);
  ~Resource();

  /// Waits for a unit, behind all who are as urgent.
  Awaitable<Claim> acquire();
  Awaitable<Claim> acquire(const RequestOptions& options);

  std::int64_t capacity() const { return static_cast<std::int64_t>(capacity_.value()); }
  /// As at a change of shift. If it falls, those who hold a unit keep it to their end.
  void set_capacity(std::int64_t capacity);
  std::int64_t in_use() const { return static_cast<std::int64_t>(in_use_.value()); }

  /// The time that its units were in use, over the time that they were there.
  double utilisation() const { return in_use_.mean() / capacity_.mean(); }
  /// Requests that were given up while they waited.
  std::int64_t reneged() const { return reneged_.count(); }
  std::int64_t preempted() const { return preempted_.count(); }

 private:
  friend Claim;
  class Request;
  class PreemptingRequest;
  class ImpatientRequest;
  using Requests = std::map<double, detail::Visits>;

  struct Utilisation final : detail::Statistic {
    explicit Utilisation(const Resource& measured);
    void reset() override {}
    void report(Measures& measures) const override;

    const Resource& resource;
  };

  void review() override;
  bool has_free_unit() const { return in_use_.value() < capacity_.value(); }
  Request* first_request();
  void make_room_for(const Request& request);
  void grant(Request& request);
  void take_back(detail::Holding& holding);
  void forget_if_empty(Requests::iterator list);

  TimeWeighted capacity_{""};
  TimeWeighted in_use_{""};
  Utilisation utilisation_{*this};
  Counter reneged_{part("reneged")};
  Counter preempted_{part("preempted")};
  Requests requests_;  ///< By priority. Only a lone list may be empty.
  detail::List<detail::Holding> holdings_;
};

}  // namespace orrery
