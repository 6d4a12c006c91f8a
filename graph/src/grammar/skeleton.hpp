#pragma once

#include <orrery/graph/grammar.hpp>

#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace orrery::graph {

/// A configuration without its ids: vertices of some kind, each with a list of edges.
struct Skeleton {
  std::vector<std::uint32_t> kinds;
  std::vector<std::uint32_t> first_edge{0};  ///< For each vertex, and one more at the end.
  std::vector<std::uint32_t> targets;
  std::uint64_t fingerprint = 0;  ///< The same for isomorphic skeletons, and seldom otherwise.

  std::span<const std::uint32_t> edges(std::size_t vertex) const {
    return std::span(targets).subspan(first_edge[vertex],
                                      first_edge[vertex + 1] - first_edge[vertex]);
  }
  std::size_t bytes() const {
    return sizeof(Skeleton) + sizeof(std::uint32_t) * (2 * kinds.size() + targets.size());
  }
  bool operator==(const Skeleton&) const = default;
};

/// Makes skeletons that can be compared with each other, by numbering the kinds of vertex in them.
class SkeletonMaker {
 public:
  explicit SkeletonMaker(const Grammar& grammar) : grammar_(grammar) {}

  Skeleton skeleton_of(const Configuration& configuration);
  /// Roughly what the table of kinds takes.
  std::size_t bytes() const { return bytes_; }

 private:
  std::uint32_t number(const std::vector<std::int64_t>& kind);

  const Grammar& grammar_;
  std::map<std::vector<std::int64_t>, std::uint32_t> kinds_;
  std::size_t bytes_ = 0;
};

/// Exact: fingerprints only shorten the search.
bool isomorphic(const Skeleton& one, const Skeleton& other);

}  // namespace orrery::graph
