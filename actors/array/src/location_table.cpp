#include <orrery/detail/array/location_table.hpp>

namespace orrery::detail {

void LocationTable::set(std::uint32_t index, int node) {
  const int before = of(index);
  if (node == before) return;
  if (before == at_home) ++away_;
  if (node == at_home) --away_;

  if (!is_complete_) {
    if (node == at_home) {
      scattered_.erase(index);
    } else {
      scattered_[index] = node;
    }
    return;
  }
  if (nodes_.empty()) {
    add_page();
    pages_.assign(first_pages_, shared_page);
  }
  const std::uint32_t page = index / page_size;
  if (page >= pages_.size()) pages_.resize(page + 1, shared_page);
  if (pages_[page] == shared_page) pages_[page] = add_page();
  nodes_[place_of(index)] = node;
}

std::uint32_t LocationTable::add_page() {
  nodes_.resize(nodes_.size() + page_size, at_home);
  return static_cast<std::uint32_t>((nodes_.size() / page_size) - 1);
}

int LocationTable::among_scattered(std::uint32_t index) const {
  const auto found = scattered_.find(index);
  return found != scattered_.end() ? found->second : at_home;
}

}  // namespace orrery::detail
