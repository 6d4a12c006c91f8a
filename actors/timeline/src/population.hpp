#pragma once

#include <optional>
#include <span>
#include <vector>

#include "residents.hpp"

namespace orrery::detail {

/// The node that holds every element, and will hold any that is born, if that is known.
std::optional<int> only_node_of(std::span<const DrivenArray> arrays);
/// Which of them it is. Throws `std::invalid_argument` for none.
std::size_t number_of(HostId array, std::span<const DrivenArray> arrays);
/// Throws unless the event is for one of their elements, as that of another timeline may not be.
void check_cancelled(const EventId& event, std::span<const DrivenArray> arrays);

/// What has been brought to this node.
enum class Gathered : std::uint8_t {
  none,
  living,  ///< Elements that have ended stay where they were.
  all,
  events,  ///< Those of all elements, which stay on their nodes.
};

/// The `Residents` of all of a timeline's arrays, by the elements' ids.
class Population {
 public:
  explicit Population(std::span<const DrivenArray> arrays);

  /// To be called after every wait. Throws if an array has been destroyed, or is too large.
  void refresh();

  const ElementIds& ids() const { return ids_; }
  std::span<const DrivenArray> arrays() const { return arrays_; }
  /// Throws `std::invalid_argument` if there is none.
  std::size_t array_of_kind(ElementKind kind) const;
  /// Of the largest array.
  Index largest_size() const { return largest_size_; }

  Residents& in_array(std::size_t array) { return array == 0 ? first_ : others_[array - 1]; }
  Residents& around(std::uint32_t id) {
    if (ids_.is_of_first_array(id)) [[likely]] {
      return first_;
    }
    return others_[ids_.array_of(id) - 1];
  }

  Address address_of(std::uint32_t id) { return around(id).address_of(ids_.index_of(id)); }
  int node_of(std::uint32_t id) { return around(id).node_of(ids_.index_of(id)); }
  bool is_here(std::uint32_t id) { return around(id).is_here(ids_.index_of(id)); }
  /// Whether every event stays on this node.
  bool are_all_here() const { return are_all_here_; }
  /// As far as this node has been told.
  bool are_all_at_home();
  /// Until the next call, no element comes or is born.
  void declare(Gathered gathered);

 private:
  ElementIds ids_;
  Residents first_;
  std::vector<Residents> others_;
  std::vector<DrivenArray> arrays_;
  Index largest_size_ = 0;
  bool are_all_here_ = false;
  Gathered gathered_ = Gathered::none;
};

}  // namespace orrery::detail
