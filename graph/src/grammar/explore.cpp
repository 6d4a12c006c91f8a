#include <orrery/graph/explore.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "grammar/skeleton.hpp"

namespace orrery::graph {
namespace {

using Index = std::uint32_t;
using Edges = std::vector<std::vector<Index>>;

void mark_from(Index first, const Edges& edges, std::vector<bool>& marked) {
  std::vector<Index> unexpanded{first};
  marked[first] = true;
  while (!unexpanded.empty()) {
    const Index vertex = unexpanded.back();
    unexpanded.pop_back();
    for (const Index next : edges[vertex]) {
      if (!marked[next]) unexpanded.push_back(next);
      marked[next] = true;
    }
  }
}

// Drops each vertex that one before it in the list leads to.
void drop_reached(std::vector<Index>& vertices, const Edges& edges) {
  std::vector<bool> marked(edges.size());
  std::erase_if(vertices, [&](Index vertex) {
    if (marked[vertex]) return true;
    mark_from(vertex, edges, marked);
    return false;
  });
}

// Keeps one of each group of vertices that lead to each other and that no other one leads to.
std::vector<Index> sources_among(std::vector<Index> vertices, const Edges& edges) {
  drop_reached(vertices, edges);
  std::ranges::reverse(vertices);
  drop_reached(vertices, edges);
  return vertices;
}

// Narrows the possible rewrites to a persistent set: those of a group of actors that no other
// active actor has a path to. Nobody else can send to the group before it moves, so the rewrites
// that are put off commute with the ones that are kept.
void keep_persistent(const Grammar& grammar, const Configuration& configuration,
                     std::vector<const Configuration::Message*>& possible) {
  Edges knows(configuration.actors.size());
  Edges known_by(configuration.actors.size());
  const auto position = [&](ActorId id) {
    return static_cast<Index>(configuration.find_actor(id));
  };
  const auto learn = [&](Index actor, const Label& label) {
    grammar.each_acquaintance(label, [&](std::size_t /*field*/, ActorId id) {
      knows[actor].push_back(position(id));
      known_by[position(id)].push_back(actor);
    });
  };
  for (const auto& actor : configuration.actors) learn(position(actor.id), actor.state);
  for (const auto& message : configuration.messages) {
    learn(position(message.destination), message.label);
  }

  std::vector<Index> active(possible.size());
  std::ranges::transform(possible, active.begin(), position, &Configuration::Message::destination);
  std::vector<bool> in_group(knows.size());
  mark_from(sources_among(std::move(active), knows).front(), known_by, in_group);
  std::erase_if(possible,
                [&](const auto* message) { return !in_group[position(message->destination)]; });
}

std::size_t bytes_of(const Configuration& configuration) {
  return sizeof(Configuration::Message) * configuration.size() +
         sizeof(Configuration::Emission) * configuration.emissions.size();
}

// A breadth-first search, so that derivations are short.
class Explorer {
 public:
  Explorer(const Grammar& grammar, const ExploreOptions& options)
      : grammar_(grammar), options_(options), rewriter_(grammar), maker_(grammar) {}

  Exploration run() {
    visit(rewriter_.start(), 0, 0);
    for (Index state = 0; state < states_.size(); ++state) {
      expand(state, frontier_.front());
      bytes_ -= bytes_of(frontier_.front());
      frontier_.pop_front();
    }
    std::vector<Index> all(states_.size());
    for (Index state = 0; state < all.size(); ++state) all[state] = state;
    std::vector<Index> ends = sources_among(std::move(all), predecessors_);
    std::ranges::sort(ends);

    Exploration result{.configurations = states_.size()};
    for (const Index state : ends) result.fates.push_back(fate_of(state));
    return result;
  }

 private:
  struct State {
    Skeleton skeleton;
    Index parent = 0;
    MessageId message = 0;  // The rewrite that leads here from the parent.
    bool is_terminal = false;
  };

  void expand(Index state, const Configuration& configuration) {
    std::vector<const Configuration::Message*> possible;
    for (const auto& message : configuration.messages) {
      if (rewriter_.can_rewrite(configuration, message)) possible.push_back(&message);
    }
    states_[state].is_terminal = possible.empty();
    if (options_.reduce && possible.size() > 1) keep_persistent(grammar_, configuration, possible);

    const auto handle = [](const Configuration::Message* message) {
      return std::tie(message->destination, message->label.symbol, message->label.fields);
    };
    std::ranges::stable_sort(possible, {}, handle);
    possible.erase(std::ranges::unique(possible, {}, handle).begin(), possible.end());
    for (const Configuration::Message* message : possible) {
      Configuration next = configuration;
      rewriter_.rewrite(next, message->id);
      const Index successor = visit(std::move(next), state, message->id);
      predecessors_[successor].push_back(state);
      bytes_ += sizeof(Index);
    }
  }

  Index visit(Configuration configuration, Index parent, MessageId message) {
    collect_garbage(grammar_, configuration);
    detail::check_size(options_.max_size, configuration);
    Skeleton skeleton = maker_.skeleton_of(configuration);
    for (auto [seen, end] = seen_.equal_range(skeleton.fingerprint); seen != end; ++seen) {
      if (isomorphic(states_[seen->second].skeleton, skeleton)) return seen->second;
    }
    bytes_ += sizeof(State) + skeleton.bytes() + bytes_of(configuration);
    check_limits();
    const auto state = static_cast<Index>(states_.size());
    seen_.emplace(skeleton.fingerprint, state);
    states_.push_back({std::move(skeleton), parent, message});
    predecessors_.emplace_back();
    frontier_.push_back(std::move(configuration));
    return state;
  }

  void check_limits() const {
    if (states_.size() >= options_.max_configurations) {
      throw RewriteError(fmt::format(
          "there are more configurations than the limit of {}; explore a smaller case, or raise "
          "--max-configurations",
          options_.max_configurations));
    }
    if (bytes_ + maker_.bytes() > options_.max_bytes) {
      throw RewriteError(fmt::format(
          "{} configurations take more memory than the limit of {} bytes; explore a smaller case, "
          "or raise --max-memory",
          states_.size(), options_.max_bytes));
    }
  }

  Fate fate_of(Index end) {
    Fate fate;
    for (Index state = end; state != 0; state = states_[state].parent) {
      fate.derivation.push_back(states_[state].message);
    }
    std::ranges::reverse(fate.derivation);
    fate.configuration = rewriter_.follow(fate.derivation);
    if (!states_[end].is_terminal) {
      fate.kind = Fate::Kind::endless;
    } else if (!fate.configuration.messages.empty()) {
      fate.kind = Fate::Kind::stuck;
    }
    return fate;
  }

  const Grammar& grammar_;
  ExploreOptions options_;
  Rewriter rewriter_;
  SkeletonMaker maker_;
  std::vector<State> states_;
  Edges predecessors_;
  std::unordered_multimap<std::uint64_t, Index> seen_;
  std::deque<Configuration> frontier_;
  std::size_t bytes_ = 0;
};

}  // namespace

std::size_t Exploration::count(Fate::Kind kind) const {
  return std::ranges::count(fates, kind, &Fate::kind);
}

Exploration explore(const Grammar& grammar, const ExploreOptions& options) {
  Exploration result = Explorer(grammar, options).run();
  if (!options.reduce || result.count(Fate::Kind::endless) == 0) return result;
  // A cycle can put a rewrite off for ever, which hides what comes after it.
  ExploreOptions in_full = options;
  in_full.reduce = false;
  return Explorer(grammar, in_full).run();
}

}  // namespace orrery::graph
