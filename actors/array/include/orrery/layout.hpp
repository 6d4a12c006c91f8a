#pragma once

#include <orrery/detail/portable.hpp>

#include <cstddef>
#include <cstdint>

namespace orrery {

/// An element's position in its array.
using Index = std::size_t;

namespace detail {

/// Which node holds which element, for an array that may grow.
struct Placement {
  using Function = int (*)(Index index, int node_count);

  /// Each `period` elements in a row are cut into one even block a node.
  std::uint64_t period = 1;
  /// If there is one, this decides instead.
  CodePointer<Function> function;
  int nodes = 1;
  int first_node = 0;  ///< Of the `nodes` that get a block.

  int node_of(Index index) const {
    if (function.get() != nullptr) return ask_function(index);
    return first_node +
           static_cast<int>((index < period ? index : index % period) * nodes / period);
  }

 private:
  int ask_function(Index index) const;
};

}  // namespace detail

/// An array's size, and where its elements live. A plain number is a `block` layout.
class Layout {
 public:
  /// The most elements that an array can hold.
  static constexpr Index max_size = detail::whole_host;

  Layout(Index size) : size_(size), period_(size) {}

  /// Neighbouring elements share a node, and the nodes' shares differ by at most one. With fewer
  /// elements than nodes, element i is on node i. An array that grows repeats the pattern.
  static Layout block(Index size) { return size; }

  /// Element i is on node i modulo the node count.
  static Layout cyclic(Index size) { return {size, 0, nullptr}; }

  /// `node_of(index, node_count)` decides, and must give the same answer on every node. Each node
  /// keeps 4 bytes for each element of its own.
  static Layout by(Index size, detail::Placement::Function node_of) { return {size, 0, node_of}; }

  /// Every element is on one node, as suits one of many independent runs.
  static Layout on(int node, Index size);

  Index size() const { return size_; }
  detail::Placement placement(int nodes) const;

 private:
  Layout(Index size, Index period, detail::Placement::Function function)
      : size_(size), period_(period), function_(function) {}

  Index size_;
  Index period_;
  detail::Placement::Function function_ = nullptr;
  int only_node_ = -1;
};

}  // namespace orrery
