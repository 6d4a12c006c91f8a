#include "cli/epidemic/network.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

#include <orrery/io/state_hash.hpp>
#include <orrery/io/table_syntax.hpp>
#include <orrery/random.hpp>

namespace epidemic {
namespace {

/// A random permutation of the numbers below a size: a Feistel network over their bits, applied
/// again until it lands below the size.
class Permutation {
 public:
  Permutation(Rank size, std::uint64_t key) : size_(size), key_(key) {
    const int bits = std::max(2, 32 - std::countl_zero(size - 1));
    const Rank low = (Rank{1} << (bits / 2)) - 1;
    halves_ = {low, static_cast<Rank>((std::uint64_t{1} << bits) - 1) & ~low};
  }

  Rank after(Rank x) const { return walk(x, {0, 1, 2, 3}); }
  Rank before(Rank x) const { return walk(x, {3, 2, 1, 0}); }

 private:
  Rank walk(Rank x, std::array<unsigned, 4> rounds) const {
    do {
      for (const unsigned round : rounds) {
        const Rank half = halves_[round % 2];
        std::uint64_t mixed =
            (key_ + (std::uint64_t{round} << 32U) + (x & ~half)) * 0x9e3779b97f4a7c15U;
        mixed = (mixed ^ mixed >> 32U) * 0xd6e8feb86659fd93U;
        x ^= static_cast<Rank>(mixed >> 32U) & half;
      }
    } while (x >= size_);
    return x;
  }

  Rank size_;
  std::uint64_t key_;
  std::array<Rank, 2> halves_{};
};

}  // namespace

void Network::find_contacts(Rank person, std::vector<Rank>& contacts) const {
  if (keys.empty()) {
    contacts.assign(listed.data() + starts[person], listed.data() + starts[person + 1]);
    return;
  }
  contacts.clear();
  for (const std::uint64_t key : keys) {
    const Permutation permutation(people, key);
    contacts.push_back(permutation.after(person));
    contacts.push_back(permutation.before(person));
  }
  std::ranges::sort(contacts);
  contacts.erase(std::ranges::unique(contacts).begin(), contacts.end());
  std::erase(contacts, person);
}

Network connect(Rank people, const Edges& edges) {
  std::vector<std::uint64_t> starts(std::size_t{people} + 1);
  for (const Edge& edge : edges) {
    ++starts[edge.one];
    ++starts[edge.other];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Rank> listed(starts.back());
  for (const Edge& edge : edges) {
    listed[--starts[edge.one]] = edge.other;
    listed[--starts[edge.other]] = edge.one;
  }

  std::uint64_t kept = 0;
  for (Rank person = 0; person < people; ++person) {
    const std::span contacts(listed.data() + starts[person], listed.data() + starts[person + 1]);
    std::ranges::sort(contacts);
    starts[person] = kept;
    for (const Rank contact : contacts) {
      const bool repeated = kept > starts[person] && listed[kept - 1] == contact;
      if (contact != person && !repeated) listed[kept++] = contact;
    }
  }
  starts.back() = kept;
  listed.resize(kept);
  listed.shrink_to_fit();
  return {.people = people, .starts = std::move(starts), .listed = std::move(listed)};
}

std::optional<Rank> Population::rank_of(std::uint64_t id) const {
  const std::uint64_t rank =
      ids.empty() ? id - first_id : std::ranges::lower_bound(ids, id) - ids.begin();
  if (rank >= network.people || id_of(static_cast<Rank>(rank)) != id) return std::nullopt;
  return static_cast<Rank>(rank);
}

std::string Population::label_of(Rank person) const {
  return names.empty() ? std::to_string(id_of(person)) : names[person];
}

std::optional<Rank> Population::find(std::string_view label) const {
  if (const auto name = std::ranges::find(names, label); name != names.end()) {
    return static_cast<Rank>(name - names.begin());
  }
  const std::optional<std::uint64_t> id = orrery::io::parse_id(label);
  return id && (names.empty() || first_id != 0) ? rank_of(*id) : std::nullopt;
}

std::string Population::ids_hash() const {
  orrery::io::StateHash hash;
  for (const std::string& name : names)
    hash.add(std::as_bytes(std::span(name.c_str(), name.size() + 1)));
  if (!names.empty()) return hash.text();
  // Ids without gaps have one hash, whether they are listed or not.
  const std::array ends{id_of(0), id_of(network.people - 1)};
  const bool has_gaps = ends[1] - ends[0] != network.people - 1;
  hash.add(std::as_bytes(has_gaps ? std::span<const std::uint64_t>(ids) : ends));
  return hash.text();
}

void Population::drop_unsound_names(Rank people) {
  std::vector<std::string_view> sorted(names.begin(), names.end());
  std::ranges::sort(sorted);
  if (sorted.size() != people || sorted.front().empty() ||
      std::ranges::adjacent_find(sorted) != sorted.end()) {
    names.clear();
  }
}

Population generate(Rank people, int contacts, std::uint64_t seed) {
  Population population{.network = {.people = people}};
  // No person has this index, so nobody else draws from this stream.
  orrery::Random random(seed, UINT64_MAX);
  for (int pair = 0; pair < contacts / 2; ++pair) population.network.keys.push_back(random());
  return population;
}

}  // namespace epidemic
