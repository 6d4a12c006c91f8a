// Isomorphism of configurations, by colour refinement and, where that leaves a choice, by search.

#include "grammar/skeleton.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace orrery::graph {
namespace {

using Colours = std::vector<std::uint64_t>;

std::uint64_t mix(std::uint64_t colour, std::uint64_t more) {
  const std::uint64_t words[] = {colour, more};
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(words), sizeof(words)});
}

Colours sorted(Colours colours) {
  std::ranges::sort(colours);
  return colours;
}

std::size_t count_distinct(const Colours& colours) {
  Colours ordered = sorted(colours);
  return ordered.size() - std::ranges::unique(ordered).size();
}

// Splits the colours by those of each vertex's neighbours, until no more of them split.
void refine(const Skeleton& skeleton, Colours& colours) {
  for (std::size_t before = 0, now = count_distinct(colours); now > before;
       before = std::exchange(now, count_distinct(colours))) {
    Colours next(colours.size());
    for (std::size_t vertex = 0; vertex < colours.size(); ++vertex) {
      std::uint64_t outgoing = mix(colours[vertex], 0);
      for (const std::uint32_t target : skeleton.edges(vertex)) {
        outgoing = mix(outgoing, colours[target]);
        next[target] += mix(outgoing, 1);
      }
      next[vertex] += outgoing;
    }
    colours = std::move(next);
  }
}

// Starts from each vertex's kind and its depth below those that nothing points at. Without the
// depth, a chain of equal actors would take a round of refinement for each link.
Colours colour(const Skeleton& skeleton) {
  std::vector<std::uint32_t> depth(skeleton.kinds.size(), 1);
  for (const std::uint32_t target : skeleton.targets) depth[target] = 0;
  std::vector<std::uint32_t> queue;
  for (std::uint32_t vertex = 0; vertex < depth.size(); ++vertex) {
    if (depth[vertex] == 1) queue.push_back(vertex);
  }
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const std::uint32_t target : skeleton.edges(queue[next])) {
      if (depth[target] != 0) continue;
      depth[target] = depth[queue[next]] + 1;
      queue.push_back(target);
    }
  }
  Colours colours(depth.size());
  std::ranges::transform(skeleton.kinds, depth, colours.begin(), mix);
  refine(skeleton, colours);
  return colours;
}

Skeleton in_order_of(const Skeleton& skeleton, const Colours& colours) {
  std::vector<std::uint32_t> order(colours.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t vertex) { return colours[vertex]; });
  std::vector<std::uint32_t> position(order.size());
  for (std::uint32_t rank = 0; rank < order.size(); ++rank) position[order[rank]] = rank;

  Skeleton result;
  result.kinds.reserve(order.size());
  result.first_edge.reserve(order.size() + 1);
  result.targets.reserve(skeleton.targets.size());
  for (const std::uint32_t vertex : order) {
    result.kinds.push_back(skeleton.kinds[vertex]);
    for (const std::uint32_t target : skeleton.edges(vertex)) {
      result.targets.push_back(position[target]);
    }
    result.first_edge.push_back(static_cast<std::uint32_t>(result.targets.size()));
    result.fingerprint = mix(result.fingerprint, colours[vertex]);
  }
  return result;
}

// Whether some isomorphism keeps these colours.
bool match(const Skeleton& one, const Colours& ours, const Skeleton& other, const Colours& theirs) {
  const Colours ordered = sorted(ours);
  if (ordered != sorted(theirs)) return false;
  if (in_order_of(one, ours) == in_order_of(other, theirs)) return true;

  // Pin a vertex whose colour is shared, and try each vertex that could be its image. Those that
  // no edge leads to need no pinning: once their targets are told apart, equal ones are twins.
  const auto shared = std::ranges::find_if(one.targets, [&](std::uint32_t vertex) {
    return std::ranges::equal_range(ordered, ours[vertex]).size() > 1;
  });
  if (shared == one.targets.end()) return false;
  const auto pin = [](const Skeleton& skeleton, Colours colours, std::size_t vertex) {
    colours[vertex] = mix(colours[vertex], 2);
    refine(skeleton, colours);
    return colours;
  };
  const Colours pinned = pin(one, ours, *shared);
  for (std::size_t image = 0; image < theirs.size(); ++image) {
    if (theirs[image] != ours[*shared]) continue;
    if (match(one, pinned, other, pin(other, theirs, image))) return true;
  }
  return false;
}

}  // namespace

std::uint32_t SkeletonMaker::number(const std::vector<std::int64_t>& kind) {
  const auto [entry, is_new] = kinds_.try_emplace(kind, kinds_.size());
  if (is_new) bytes_ += 2 * sizeof(*entry) + sizeof(std::int64_t) * kind.size();
  return entry->second;
}

Skeleton SkeletonMaker::skeleton_of(const Configuration& configuration) {
  // What an actor has emitted is part of its kind, and outlives it as a vertex without edges.
  enum Role : std::uint8_t { actor, root, message, start_output, collected_output };
  std::map<ActorId, std::vector<std::int64_t>> outputs;
  for (const auto& [emitter, value] : configuration.emissions) outputs[emitter].push_back(value);

  Skeleton skeleton;
  std::vector<std::int64_t> kind;
  const auto point_at = [&](ActorId id) {
    skeleton.targets.push_back(static_cast<std::uint32_t>(configuration.find_actor(id)));
  };
  const auto add = [&](Role role, Label label, std::span<const std::int64_t> output) {
    grammar_.each_acquaintance(label, [&](std::size_t field, ActorId id) {
      point_at(id);
      label.fields[field] = 0;
    });
    kind.assign({role, label.symbol});
    kind.insert(kind.end(), label.fields.begin(), label.fields.end());
    kind.insert(kind.end(), output.begin(), output.end());
    skeleton.kinds.push_back(number(kind));
    skeleton.first_edge.push_back(static_cast<std::uint32_t>(skeleton.targets.size()));
  };
  for (const auto& [id, state, is_root] : configuration.actors) {
    const auto output = outputs.extract(id);
    add(is_root ? root : actor, state,
        output ? std::span(output.mapped()) : std::span<std::int64_t>());
  }
  for (const auto& pending : configuration.messages) {
    point_at(pending.destination);
    add(message, pending.label, {});
  }
  for (auto& [emitter, output] : outputs) {
    output.insert(output.begin(),
                  emitter == Configuration::start_actor ? start_output : collected_output);
    skeleton.kinds.push_back(number(output));
    skeleton.first_edge.push_back(skeleton.first_edge.back());
  }
  return in_order_of(skeleton, colour(skeleton));
}

bool isomorphic(const Skeleton& one, const Skeleton& other) {
  if (one.fingerprint != other.fingerprint) return false;
  return one == other || match(one, colour(one), other, colour(other));
}

bool isomorphic(const Grammar& grammar, const Configuration& one, const Configuration& other) {
  SkeletonMaker maker(grammar);
  return isomorphic(maker.skeleton_of(one), maker.skeleton_of(other));
}

}  // namespace orrery::graph
