#include "garbage_scan.hpp"

#include <algorithm>

namespace orrery::detail::grammar {
namespace {

using graph::ActorId;

Heading heading_of(const std::int64_t* entry) { return std::bit_cast<Heading>(*entry); }

}  // namespace

inline std::span<const std::int64_t> GarbageScan::fields_of(Entry entry) const {
  return {entry + 1, program_.symbols[heading_of(entry).symbol].fields.size()};
}

GarbageScan::GarbageScan(const graph::detail::Program& program, std::vector<Holdings> holdings)
    : program_(program), holdings_(std::move(holdings)) {
  const auto each_entry = [&](const Roll& roll, const auto& visit) {
    for (Entry entry = roll.begin(); entry != roll.end(); entry += 1 + fields_of(entry).size()) {
      visit(entry);
    }
  };
  std::size_t actors = 0;
  std::size_t limit = 0;
  for (const Holdings& node : holdings_) {
    each_entry(node.messages, [&](Entry entry) { messages_.push_back(entry); });
    each_entry(node.actors, [&](Entry entry) {
      ++actors;
      limit = std::max<std::size_t>(limit, heading_of(entry).actor + 1);
    });
  }
  states_.resize(limit);
  for (const Holdings& node : holdings_) {
    each_entry(node.actors, [&](Entry entry) { states_[heading_of(entry).actor] = entry; });
  }

  reached_ = reachable();
  live_.reserve(actors);
  garbage_.reserve(actors);
  for (ActorId id = 0; id < id_limit(); ++id) {
    if (states_[id] != nullptr) (reached_[id] ? live_ : garbage_).push_back(id);
  }
}

std::vector<bool> GarbageScan::reachable() const {
  std::vector<bool> reached(states_.size());
  std::vector<Entry> unexpanded;
  const auto reach = [&](ActorId id) {
    if (!reached[id]) unexpanded.push_back(states_[id]);
    reached[id] = true;
  };
  const auto expand = [&](Entry entry) {
    const std::uint32_t acquaintances = program_.symbols[heading_of(entry).symbol].acquaintances;
    for (std::uint32_t left = acquaintances; left != 0; left &= left - 1) {
      reach(fields_of(entry)[std::countr_zero(left)]);
    }
  };
  for (ActorId root = 0; root < roots(); ++root) reach(root);
  for (const Entry message : messages_) {
    reach(heading_of(message).actor);
    expand(message);
  }
  while (!unexpanded.empty()) {
    const Entry state = unexpanded.back();
    unexpanded.pop_back();
    expand(state);
  }
  return reached;
}

graph::Label GarbageScan::label_of(Entry entry) const {
  graph::Label label{heading_of(entry).symbol};
  std::ranges::copy(fields_of(entry), label.fields.begin());
  return label;
}

void GarbageScan::fill(graph::Configuration& configuration) const {
  configuration.actors.reserve(live_.size());
  for (const ActorId id : live_) {
    configuration.actors.push_back({id, label_of(states_[id]), id < roots()});
  }
  for (const Entry message : messages_) {
    configuration.messages.push_back(
        {configuration.next_message++, heading_of(message).actor, label_of(message)});
  }
}

}  // namespace orrery::detail::grammar
