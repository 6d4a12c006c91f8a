#pragma once

// The trees of the Unbalanced Tree Search benchmark (Olivier and others, 2006). A vertex is a SHA-1
// hash, from which its number of children and their hashes follow, so nothing tells the size of a
// subtree but to search it.

#include <orrery/work_pool.hpp>

#include <boost/endian/conversion.hpp>
#include <boost/uuid/detail/sha1.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

namespace uts {

using Hash = std::array<unsigned char, 20>;

/// Of some bytes and a number.
inline Hash hash_of(std::span<const unsigned char> bytes, std::uint32_t number) {
  using Sha1 = boost::uuids::detail::sha1;
  Sha1 sha1;
  sha1.process_bytes(bytes.data(), bytes.size());
  boost::endian::native_to_big_inplace(number);
  sha1.process_bytes(&number, sizeof number);
  Sha1::digest_type digest;
  sha1.get_digest(digest);
  for (auto& word : digest) boost::endian::native_to_big_inplace(word);
  return std::bit_cast<Hash>(digest);
}

struct Vertex {
  Hash hash{};
  int depth = 0;

  Vertex child(int number) const { return {hash_of(hash, number), depth + 1}; }
  double uniform() const {
    return (boost::endian::load_big_u32(&hash[16]) & 0x7fffffffU) * 0x1p-31;
  }
};

struct Tree {
  enum class Law { geometric, binomial };

  Law law{};
  std::uint32_t seed = 0;
  int branching = 0;  ///< Geometric: the mean number of children. Binomial: the root's.
  int depth = 0;      ///< Geometric: that of the last vertices.
  double chance = 0;  ///< Binomial: that any other vertex has children, and then their number.
  int litter = 0;

  Vertex root() const { return {hash_of(std::array<unsigned char, 16>{}, seed)}; }

  int children_of(const Vertex& vertex) const {
    if (law == Law::binomial) {
      if (vertex.depth == 0) return branching;
      return vertex.uniform() < chance ? litter : 0;
    }
    if (vertex.depth >= depth) return 0;
    const double count = std::log(1 - vertex.uniform()) / std::log(1 - (1.0 / (1 + branching)));
    return std::min(100, static_cast<int>(count));
  }
};

struct Count {
  std::int64_t vertices = 0;
  std::int64_t leaves = 0;
  int depth = 0;

  Count operator+(const Count& other) const {
    return {vertices + other.vertices, leaves + other.leaves, std::max(depth, other.depth)};
  }
  bool operator==(const Count&) const = default;
};

inline Count visit(const Vertex& vertex, orrery::Children<Vertex>& children, const Tree& tree) {
  const int count = tree.children_of(vertex);
  for (int i = 0; i < count; ++i) children.add(vertex.child(i));
  return {.vertices = 1, .leaves = count == 0 ? 1 : 0, .depth = vertex.depth};
}

/// One of the benchmark's own samples, with the count that it publishes.
struct Sample {
  const char* name;
  Tree tree;
  Count published;
};

constexpr std::array<Sample, 2> samples{
    {{"T1",
      {.law = Tree::Law::geometric, .seed = 19, .branching = 4, .depth = 10},
      {4'130'071, 3'305'118, 10}},
     {"T3",
      {.law = Tree::Law::binomial, .seed = 42, .branching = 2000, .chance = 0.124875, .litter = 8},
      {4'112'897, 3'599'034, 1572}}}};

}  // namespace uts
