#pragma once

#include <cstddef>
#include <span>

namespace orrery {

/// A block, or a piece of one, that passes a member during `Member::visit`. Its items are there
/// until the callback ends.
template <class Item>
struct Visitor {
  std::span<const Item> items;
  int origin = 0;         ///< The member whose block it is.
  std::size_t first = 0;  ///< The position of `items[0]` in that block.
};

/// Some of a member's items and some of another's, during `Member::symmetric_visit`. The callback
/// takes every own item with every visitor, and adds to the sums of both.
template <class Item, class Sum>
struct Meeting {
  std::span<const Item> own;
  std::span<Sum> own_sums;
  std::span<const Item> visitors;
  std::span<Sum> visitor_sums;
  int origin = 0;                  ///< The member whose items are visiting.
  std::size_t own_first = 0;       ///< The position of `own[0]` in this member's block.
  std::size_t visitors_first = 0;  ///< The position of `visitors[0]` in its block.
  /// Both sides are this member's whole block: take each pair within it once.
  bool at_home = false;
};

}  // namespace orrery
