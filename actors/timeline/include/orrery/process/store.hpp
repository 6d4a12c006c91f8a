#pragma once

#include <orrery/detail/process/facility.hpp>

#include <algorithm>
#include <deque>
#include <limits>

namespace orrery {

namespace detail {

/// Something that processes put into and get from, each in the order of their arrival.
class Stock : public Facility {
 public:
  /// How many wait to put something.
  const TimeWeighted& blocked() const { return blocked_; }

 protected:
  class Transfer : public Visit {
   public:
    enum class Way : std::uint8_t { put, get };

    Transfer(Stock& stock, Way way) : Visit(stock), way_(way) {}

   protected:
    template <std::derived_from<Stock> S>
    S& owner() const {
      return static_cast<S&>(*facility);
    }

   private:
    friend Stock;

    void arrive() final;
    void leave() noexcept final;
    std::string wanted() const final;
    void take() final;

    /// Moves what it is to move, if it can.
    virtual bool attempt() = 0;
    /// Whether the next in line is tried in the same step, after an attempt.
    virtual bool yields_to_next(bool /*succeeded*/) const { return false; }
    /// For a `get` whose process has not come for what it got.
    virtual void give_back() {}

    Way way_;
  };

  Stock(std::string name, const char* kind) : Facility(std::move(name)), kind_(kind) {}
  ~Stock() = default;

  /// For a change by other means than a `Transfer`, before it is made.
  void expect_change();
  bool has_blocked() const { return !putters_.empty(); }

 private:
  void review() final;
  void serve(Transfer::Way way);

  const char* kind_;
  TimeWeighted blocked_{part("blocked")};
  Visits putters_;
  Visits getters_;
};

}  // namespace detail

/// A buffer of items, the oldest of which is taken first.
template <std::movable T>
class Store final : public detail::Stock {
 public:
  /// With a capacity of 0 it throws `std::invalid_argument`.
  explicit Store(std::string name = {}, std::int64_t capacity = INT64_MAX)
      : Stock(std::move(name), "store"), capacity_(capacity) {
    if (capacity < 1) throw std::invalid_argument("a store needs room for at least one item");
  }

  /// Waits for room.
  Awaitable<> put(T item) { return Awaitable<>(new Put(*this, std::move(item))); }
  /// Puts it at once, or gives false. It needs no process.
  bool try_put(T item) {
    expect_change();
    return !has_blocked() && add(item);
  }

  /// Waits for an item.
  Awaitable<T> get() { return Awaitable<T>(new Get<AnyItem>(*this, {})); }
  /// Waits for one that `filter` accepts, and meanwhile lets others pass.
  template <std::predicate<const T&> Filter>
  Awaitable<T> get(Filter filter) {
    return Awaitable<T>(new Get<Filter>(*this, std::move(filter)));
  }

  const std::deque<T>& items() const { return items_; }
  /// The number of items.
  const TimeWeighted& contents() const { return contents_; }

 private:
  struct AnyItem {
    bool operator()(const T& /*item*/) const { return true; }
  };

  class Put final : public Transfer {
   public:
    Put(Store& store, T item) : Transfer(store, Way::put), item_(std::move(item)) {}

   private:
    bool attempt() override { return owner<Store>().add(item_); }

    T item_;
  };

  template <class Filter>
  class Get final : public Transfer {
   public:
    Get(Store& store, Filter filter) : Transfer(store, Way::get), filter_(std::move(filter)) {}

   private:
    bool attempt() override {
      std::deque<T>& items = owner<Store>().items_;
      const auto found = std::ranges::find_if(items, std::ref(filter_));
      if (found == items.end()) return false;
      item_.emplace(std::move(*found));
      items.erase(found);
      owner<Store>().contents_.add(-1);
      return true;
    }
    bool yields_to_next(bool /*succeeded*/) const override {
      return !std::same_as<Filter, AnyItem> && !owner<Store>().items_.empty();
    }
    void give_back() override {
      owner<Store>().items_.push_front(std::move(*item_));
      owner<Store>().contents_.add(1);
    }
    void deliver(void* result) override { detail::set_result<T>(result, std::move(*item_)); }

    Filter filter_;
    std::optional<T> item_;
  };

  bool add(T& item) {
    if (std::ssize(items_) >= capacity_) return false;
    items_.push_back(std::move(item));
    contents_.add(1);
    return true;
  }

  std::int64_t capacity_;
  std::deque<T> items_;
  TimeWeighted contents_{part("contents")};
};

struct LevelOptions {
  double capacity = std::numeric_limits<double>::infinity();
  double initial = 0;
};

/// An amount of something that has no items, such as fuel or money.
///
/// An amount that is negative, or beyond the capacity, throws `std::invalid_argument`.
class Level final : public detail::Stock {
 public:
  explicit Level(std::string name = {}, LevelOptions options = {});

  /// Waits until there is room for all of it.
  Awaitable<> put(double amount);
  /// Puts it at once, or gives false. It needs no process.
  bool try_put(double amount);
  /// Waits until all of it is there. Those who came later wait too, however little they want.
  Awaitable<> get(double amount);

  double capacity() const { return capacity_; }
  double amount() const { return contents_.value(); }
  const TimeWeighted& contents() const { return contents_; }

 private:
  class Pour;

  void check(double amount) const;
  bool change_by(double change);

  double capacity_;
  TimeWeighted contents_{part("contents")};
};

}  // namespace orrery
