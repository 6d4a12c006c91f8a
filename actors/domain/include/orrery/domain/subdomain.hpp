#pragma once

#include <orrery/detail/domain/borders.hpp>
#include <orrery/detail/domain/link.hpp>
#include <orrery/domain/tiling.hpp>
#include <orrery/member.hpp>

#include <bitset>
#include <functional>
#include <span>
#include <vector>

namespace orrery {

/// A tile that touches another, at a face, an edge or a corner.
struct Neighbour {
  Index index = 0;
  Point offset;    ///< -1, 0 or 1 along each axis.
  Position shift;  ///< Added to its positions, gives them as they lie seen from here.
};

namespace detail {
std::vector<Neighbour> neighbours_of(const Tiling& tiling, Index tile);
}  // namespace detail

/// Which of a tile's neighbours are left out of an exchange, by their places among them all.
struct Silences {
  std::bitset<26> not_told;
  std::bitset<26> not_heard;  ///< Each of these has this tile among those that it does not tell.
};

/// Gives an item's position, as `&Ant::at` does.
template <class Where, class Item>
concept PositionOf = std::same_as<std::invoke_result_t<Where, Item&>, Position&>;

/// One tile's place in a `Domain` during a run, and its way to the others.
///
/// Every tile has to make the same exchanges and collective calls, in the same order.
class Subdomain {
 public:
  Subdomain(Member member, const Tiling& tiling) : member_(std::move(member)), tiling_(tiling) {}

  const Tiling& tiling() const { return tiling_; }
  Index index() const { return member_.rank(); }
  Box box() const { return tiling_.box_of(index()); }
  Bounds bounds() const { return tiling_.bounds_of(index()); }
  /// For collectives among all tiles.
  const Member& member() const { return member_; }

  /// By z, then y, then x. On a periodic axis of one or two tiles, several are the same tile.
  std::span<const Neighbour> neighbours() const;

  /// Sends each neighbour its value, of any size, and gives what each has sent here. For one that
  /// is not heard, that is a `V{}`.
  template <std::copyable V>
  Task<std::vector<V>> exchange(std::vector<V> outgoing, Silences silences = {}) const {
    static_assert(detail::must_travel<V>());
    detail::ValuesOf<V> values;
    for (auto&& value : outgoing) values.add(std::move(value));
    co_await exchange_values(values, detail::type_tag<V>, silences);
    for (std::size_t i = 0; i < outgoing.size(); ++i) outgoing[i] = values.take(i);
    co_return outgoing;
  }

  /// Gives copies of the neighbours' items that lie within `reach` of this tile along every axis,
  /// with their positions as seen from here. Throws if `reach` is more than the side of a tile.
  template <std::copyable Item, PositionOf<Item> Where>
  Task<std::vector<Item>> ghosts(const std::vector<Item>& items, Where position,
                                 double reach) const {
    const detail::Borders borders = borders_within(reach);
    std::vector<std::vector<Item>> outgoing(neighbours().size());
    for (Item item : items) {
      for (const int near : borders.near(std::invoke(position, item)))
        outgoing[near].push_back(item);
    }
    Task<std::vector<std::vector<Item>>> crossing = exchange(std::move(outgoing));
    std::vector<std::vector<Item>> incoming = co_await crossing;
    std::vector<Item> all;
    for (std::size_t i = 0; i < incoming.size(); ++i) {
      for (Item& item : incoming[i]) std::invoke(position, item) += neighbours()[i].shift;
      std::ranges::move(incoming[i], std::back_inserter(all));
    }
    co_return all;
  }

  /// Passes each item whose position has left the tile to the neighbour that it has entered, and
  /// appends those that arrive, in the order of the neighbours. Positions are wrapped on periodic
  /// axes. If one is outside the domain, or beyond the neighbours,
  /// this throws `std::out_of_range` and passes on nothing.
  template <std::copyable Item, PositionOf<Item> Where>
  Task<> hand_over(std::vector<Item>& items, Where position) const {
    const Bounds own = bounds();
    std::vector<std::size_t> ways;
    ways.reserve(items.size());
    for (Item& item : items) ways.push_back(way_of(std::invoke(position, item), own));

    std::vector<std::vector<Item>> outgoing(neighbours().size());
    std::size_t kept = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (ways[i] != stays) {
        outgoing[ways[i]].push_back(std::move(items[i]));
      } else if (kept++ != i) {
        items[kept - 1] = std::move(items[i]);
      }
    }
    items.erase(items.begin() + kept, items.end());
    Task<std::vector<std::vector<Item>>> crossing = exchange(std::move(outgoing));
    std::vector<std::vector<Item>> incoming = co_await crossing;
    for (std::vector<Item>& some : incoming) std::ranges::move(some, std::back_inserter(items));
  }

 private:
  /// To one neighbour.
  struct Route {
    detail::Link link;
    detail::Link prompt;  ///< The same, but its messages do not wait for a batch to fill.
    std::bitset<26> later_to_its_node;
  };

  static constexpr std::size_t stays = SIZE_MAX;

  /// Replaces each of `values` by its neighbour's.
  Task<> exchange_values(detail::Values& values, std::size_t type, Silences silences) const;
  detail::Borders borders_within(double reach) const;
  /// Wraps a position, and gives the neighbour that holds it, or `stays`.
  std::size_t way_of(Position& position, const Bounds& own) const;

  Member member_;
  Tiling tiling_;
  // Found when first needed.
  mutable std::vector<Neighbour> neighbours_;
  mutable std::vector<Route> routes_;
};

}  // namespace orrery
