#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace epidemic {

/// A person's position among all, in the order of their ids.
using Rank = std::uint32_t;

/// Who meets whom. Contacts are mutual, and nobody is their own.
struct Network {
  Rank people = 0;

  // A network from a file lists the contacts of person i from `starts[i]` to `starts[i + 1]`.
  std::vector<std::uint64_t> starts;
  std::vector<Rank> listed;

  /// A generated one takes no memory. Each key names a random permutation of the people, and a
  /// person meets those before and after them in each.
  std::vector<std::uint64_t> keys;

  /// Replaces `contacts` by those of `person`, in rising order.
  void find_contacts(Rank person, std::vector<Rank>& contacts) const;
};

struct Edge {
  Rank one = 0;
  Rank other = 0;
};

/// It grows without ever holding its content twice.
using Edges = std::deque<Edge>;

/// Direction, repeats and loops are dropped.
Network connect(Rank people, const Edges& edges);

/// A network, and what the user calls its people: numbers or names.
struct Population {
  Network network;
  std::vector<std::uint64_t> ids;  ///< By rank. If empty, they count up from `first_id`.
  std::uint64_t first_id = 0;
  /// By rank, or empty. Where `first_id` is not 0, the file has numbered the people as well.
  std::vector<std::string> names;

  std::uint64_t id_of(Rank person) const { return ids.empty() ? first_id + person : ids[person]; }
  std::optional<Rank> rank_of(std::uint64_t id) const;

  /// The person's name, or else their number.
  std::string label_of(Rank person) const;
  std::optional<Rank> find(std::string_view label) const;
  /// Of all the labels, in order.
  std::string ids_hash() const;

  /// Leaves the people their numbers, unless each has a name of their own.
  void drop_unsound_names(Rank people);
};

/// People 0 to `people - 1`, each with `contacts` others (an even number), or seldom fewer.
Population generate(Rank people, int contacts, std::uint64_t seed);

}  // namespace epidemic
