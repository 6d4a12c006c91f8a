#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace orrery::detail {

/// The combined values of the indices from `first` to just below `first + 2^level`.
template <class R>
struct Subtree {
  std::uint64_t first = 0;
  std::uint64_t level = 0;
  R value{};
};

/// The first index of a subtree, and its place in a list.
using SubtreePlace = std::pair<std::uint64_t, std::size_t>;

/// Not inline, since a sort is much to compile for each type of value.
void sort_places(std::span<SubtreePlace> places);

/// Combines values along one binary tree over their indices, which is the same wherever they are:
/// so floating-point results have the same bits on any node count. Nodes combine what subtrees they
/// hold whole, and the caller does the rest. With `AnyOrder`, any two are combined.
template <class R, class Operation, bool AnyOrder>
class TreeFold {
 public:
  using Trees = std::vector<Subtree<R>>;

  explicit TreeFold(const Operation& operation) : operation_(operation) {}

  /// Subtrees come in the order of their indices.
  void add(Subtree<R> right) {
    while (!trees_.empty() && can_join(trees_.back(), right)) {
      Subtree<R>& left = trees_.back();
      right = {left.first, left.level + 1, combine(left.value, right.value)};
      trees_.pop_back();
    }
    trees_.push_back(std::move(right));
  }

  /// Like `add` for `next()` at each of so many indices, but faster.
  template <std::invocable Next>
  void add_run(std::uint64_t first, std::uint64_t length, Next next) {
    for (const std::uint64_t end = first + length; first < end;) {
      const bool whole = first % 8 == 0 && end - first >= 8;
      add(whole ? Subtree<R>{first, 3, tree_of<3>(next)} : Subtree<R>{first, 0, next()});
      first += whole ? 8 : 1;
    }
  }

  Trees take() { return std::move(trees_); }

  /// The total of all subtrees, which may be in any order. None give `R{}`.
  R finish(Trees trees) {
    std::vector<SubtreePlace> places(trees.size());
    for (std::size_t i = 0; i < trees.size(); ++i) places[i] = {trees[i].first, i};
    sort_places(places);
    for (const SubtreePlace& place : places) add(std::move(trees[place.second]));
    if (trees_.empty()) return R{};
    R total = std::move(trees_.front().value);
    for (std::size_t i = 1; i < trees_.size(); ++i) total = combine(total, trees_[i].value);
    return total;
  }

 private:
  static bool can_join(const Subtree<R>& left, const Subtree<R>& right) {
    return AnyOrder || (left.level == right.level &&
                        (left.first ^ right.first) == std::uint64_t{1} << left.level);
  }

  template <int Level, class Next>
  R tree_of(Next& next) const {
    if constexpr (Level == 0) {
      return next();
    } else {
      R left = tree_of<Level - 1>(next);
      R right = tree_of<Level - 1>(next);
      return combine(left, right);
    }
  }

  R combine(R& left, R& right) const {
    return std::invoke(operation_, std::move(left), std::move(right));
  }

  const Operation& operation_;
  Trees trees_;
};

}  // namespace orrery::detail
