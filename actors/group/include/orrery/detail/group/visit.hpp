#pragma once

// Gives types back to the bytes that a tour brings.

#include <orrery/detail/group/collective.hpp>
#include <orrery/graph/tour.hpp>
#include <orrery/meeting.hpp>

#include <algorithm>
#include <functional>

namespace orrery::detail {

/// One member's block, as a tour sees it.
struct Traveller {
  graph::Tour tour{};
  Bytes items;
  std::size_t item_size = 1;
  std::span<std::byte> sums;
  std::size_t sum_size = 0;  ///< 0 for a visit that is not symmetric.
  std::size_t type = 0;
};

/// A `Meeting`, in bytes and positions.
struct Encounter {
  int origin = 0;
  bool at_home = false;
  std::size_t own_first = 0;
  std::size_t own_count = 0;
  std::size_t visitors_first = 0;
  std::size_t visitor_count = 0;
  const std::byte* visitors = nullptr;
  std::byte* visitor_sums = nullptr;
};

class Reception {
 public:
  virtual ~Reception() = default;

  virtual Task<> meet(const Encounter& encounter) = 0;
  virtual void clear_sums(std::byte* /*sums*/, std::size_t /*count*/) {}
  virtual void add_sums(std::byte* /*into*/, const std::byte* /*from*/, std::size_t /*count*/) {}
};

Task<> execute(MembershipPointer membership, Traveller traveller, Reception& reception);

/// Calls a function that may or may not be a coroutine, with no frame if it is not.
template <class Function, class Argument>
Task<> call_as_task(Function& function, const Argument& argument) {
  if constexpr (std::is_void_v<std::invoke_result_t<Function&, const Argument&>>) {
    function(argument);
    return {};
  } else {
    return function(argument);
  }
}

template <class Item, class See>
class VisitorReception final : public Reception {
 public:
  explicit VisitorReception(See& see) : see_(see) {}

  Task<> meet(const Encounter& encounter) override {
    visitor_ = {{reinterpret_cast<const Item*>(encounter.visitors), encounter.visitor_count},
                encounter.origin,
                encounter.visitors_first};
    return call_as_task(see_, visitor_);
  }

 private:
  See& see_;
  Visitor<Item> visitor_;  ///< Outlives a coroutine that takes it by reference.
};

template <class Item, class Sum, class Meet>
class MeetingReception final : public Reception {
 public:
  MeetingReception(std::span<const Item> items, std::span<Sum> sums, Meet& meet)
      : items_(items), sums_(sums), meet_(meet) {}

  Task<> meet(const Encounter& encounter) override {
    meeting_ = {
        .own = items_.subspan(encounter.own_first, encounter.own_count),
        .own_sums = sums_.subspan(encounter.own_first, encounter.own_count),
        .visitors = {reinterpret_cast<const Item*>(encounter.visitors), encounter.visitor_count},
        .visitor_sums = {reinterpret_cast<Sum*>(encounter.visitor_sums), encounter.visitor_count},
        .origin = encounter.origin,
        .own_first = encounter.own_first,
        .visitors_first = encounter.visitors_first,
        .at_home = encounter.at_home};
    return call_as_task(meet_, meeting_);
  }

  void clear_sums(std::byte* sums, std::size_t count) override {
    std::uninitialized_fill_n(reinterpret_cast<Sum*>(sums), count, Sum{});
  }

  void add_sums(std::byte* into, const std::byte* from, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i) {
      reinterpret_cast<Sum*>(into)[i] += reinterpret_cast<const Sum*>(from)[i];
    }
  }

 private:
  std::span<const Item> items_;
  std::span<Sum> sums_;
  Meet& meet_;
  Meeting<Item, Sum> meeting_;
};

template <class Item, class See>
Task<> execute_visit(MembershipPointer membership, graph::Tour tour, std::span<const Item> items,
                     See see) {
  VisitorReception<Item, See> reception(see);
  const Traveller traveller{.tour = tour,
                            .items = std::as_bytes(items),
                            .item_size = sizeof(Item),
                            .type = type_tag<Item>};
  co_await execute(std::move(membership), traveller, reception);
}

template <class Item, class Sum, class Meet>
Task<> execute_symmetric_visit(MembershipPointer membership, graph::Tour tour,
                               std::span<const Item> items, std::span<Sum> sums, Meet meet) {
  MeetingReception<Item, Sum, Meet> reception(items, sums, meet);
  const Traveller traveller{tour,         std::as_bytes(items),
                            sizeof(Item), std::as_writable_bytes(sums),
                            sizeof(Sum),  type_tag<Meeting<Item, Sum>>};
  co_await execute(std::move(membership), traveller, reception);
}

/// Shows each of a visitor's items to each own element, by indexing. Nothing moves.
template <class Item, class Present>
struct Presenter {
  /// Of own elements, so that their state stays in the first-level cache.
  static constexpr std::size_t tile = 512;

  void operator()(const Visitor<Item>& visitor) {
    for (std::size_t first = 0; first < own_count; first += tile) {
      const std::size_t last = std::min(first + tile, own_count);
      for (std::size_t j = 0; j < visitor.items.size(); ++j) {
        const Item other = visitor.items[j];
        const bool among_them = visitor.origin == rank && j >= first && j < last;
        const std::size_t itself = among_them ? j : last;
        for (std::size_t i = first; i < itself; ++i) present(i, other);
        for (std::size_t i = itself + 1; i < last; ++i) present(i, other);
      }
    }
  }

  Present present;
  std::size_t own_count;
  int rank;
};

}  // namespace orrery::detail
