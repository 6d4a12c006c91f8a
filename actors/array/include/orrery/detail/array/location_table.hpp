#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace orrery::detail {

/// Up to this many nodes are each told of every move and every birth, which saves messages a leg
/// and costs next to nothing. Among more, it would cost the square of their number.
inline constexpr int few_nodes = 64;

/// Which elements are away from home, and where, as far as one node has been told.
///
/// Every event is looked up here, so this takes neither a hash nor a branch that could go either
/// way. Indices are grouped in pages, and all pages from which nothing has moved share one. Only a
/// node that is told of a few scattered moves does without pages.
class LocationTable {
 public:
  static constexpr int at_home = -1;

  LocationTable(std::size_t elements, bool is_complete)
      : first_pages_((elements / page_size) + 1), is_complete_(is_complete) {}

  /// Whether it is told of every move.
  bool is_complete() const { return is_complete_; }
  bool are_all_at_home() const { return away_ == 0; }

  /// A node, or `at_home`.
  int of(std::uint32_t index) const {
    if (index / page_size < pages_.size()) return nodes_[place_of(index)];
    return scattered_.empty() ? at_home : among_scattered(index);
  }

  void set(std::uint32_t index, int node);

 private:
  static constexpr std::uint32_t page_size = 1024;
  static constexpr std::uint32_t shared_page = 0;

  std::size_t place_of(std::uint32_t index) const {
    return (std::size_t{pages_[index / page_size]} * page_size) + (index % page_size);
  }

  std::uint32_t add_page();
  [[gnu::pure]] int among_scattered(std::uint32_t index) const;

  std::size_t first_pages_;
  bool is_complete_;
  std::vector<std::uint32_t> pages_;  ///< Empty until something moves.
  std::vector<int> nodes_;
  std::unordered_map<std::uint32_t, int> scattered_;
  std::size_t away_ = 0;
};

}  // namespace orrery::detail
