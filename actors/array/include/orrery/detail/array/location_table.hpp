#pragma once

#include <cstdint>
#include <vector>

namespace orrery::detail {

/// Which elements are away from home, and where.
///
/// Every event is looked up here, so this takes neither a hash nor a branch that could go either
/// way. Indices are grouped in pages, and all pages from which nothing has moved share one.
class LocationTable {
 public:
  static constexpr int at_home = -1;

  explicit LocationTable(std::size_t elements) : first_pages_((elements / page_size) + 1) {}

  bool are_all_at_home() const { return away_ == 0; }

  /// A node, or `at_home`.
  int of(std::uint32_t index) const {
    return index / page_size < pages_.size() ? nodes_[place_of(index)] : at_home;
  }

  void set(std::uint32_t index, int node) {
    const int before = of(index);
    if (node == before) return;
    if (before == at_home) ++away_;
    if (node == at_home) --away_;

    if (nodes_.empty()) {
      add_page();
      pages_.assign(first_pages_, shared_page);
    }
    const std::uint32_t page = index / page_size;
    if (page >= pages_.size()) pages_.resize(page + 1, shared_page);
    if (pages_[page] == shared_page) pages_[page] = add_page();
    nodes_[place_of(index)] = node;
  }

 private:
  static constexpr std::uint32_t page_size = 1024;
  static constexpr std::uint32_t shared_page = 0;

  std::size_t place_of(std::uint32_t index) const {
    return (std::size_t{pages_[index / page_size]} * page_size) + (index % page_size);
  }

  std::uint32_t add_page() {
    nodes_.resize(nodes_.size() + page_size, at_home);
    return static_cast<std::uint32_t>((nodes_.size() / page_size) - 1);
  }

  std::size_t first_pages_;
  std::vector<std::uint32_t> pages_;  ///< Empty until something moves.
  std::vector<int> nodes_;
  std::size_t away_ = 0;
};

}  // namespace orrery::detail
