#include "claims.hpp"

#include <orrery/detail/array/streams.hpp>

#include <fmt/format.h>

#include <bit>
#include <stdexcept>

namespace orrery::detail::particles {
namespace {

/// A random permutation of the numbers below `size`: a Feistel network on the next power of four,
/// applied until its result is small enough.
std::uint64_t permuted(std::uint64_t number, std::uint64_t size, std::uint64_t key) {
  const unsigned half = std::max(3U, (static_cast<unsigned>(std::bit_width(size - 1)) + 1) / 2);
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  do {
    std::uint64_t left = number >> half;
    std::uint64_t right = number & mask;
    for (std::uint64_t round = 0; round < 6; ++round) {
      left = std::exchange(right, left ^ (scrambled(key + (round << 32U) + right) & mask));
    }
    number = left << half | right;
  } while (number >= size);
  return number;
}

/// The cells of a tile in which nobody stays.
class EmptyCells {
 public:
  EmptyCells(const Space& space, const Bounds& tile, Populations kinds) {
    for (int axis = 0; axis < space.dimensions(); ++axis) {
      box_.begin[axis] = static_cast<int>(std::ceil(tile.low[axis]));
      box_.end[axis] = static_cast<int>(std::ceil(tile.high[axis]));
    }
    const Extent extent(box_.size().x, box_.size().y, box_.size().z);
    if (1.0 * extent.width() * extent.height() * extent.depth() > UINT32_MAX) {
      throw std::length_error("to find empty cells, a tile may have 2^32: ask for more tiles");
    }
    words_.assign((box_.cells() / 64) + 1, UINT64_MAX);
    words_.back() = (std::uint64_t{1} << box_.cells() % 64) - 1;
    for (const auto& kind : kinds) {
      const Places places = kind->places();
      for (Row row = 0; row < kind->size(); ++row) {
        if ((kind->marks[row] & claims_cell) != 0 || !tile.holds(places[row])) continue;
        const std::size_t cell = extent.index_of(places.as<Point>(row) - box_.begin);
        words_[cell / 64] &= ~(std::uint64_t{1} << cell % 64);
      }
    }
    before_.reserve(words_.size());
    for (const std::uint64_t word : words_) {
      before_.push_back(count_);
      count_ += std::popcount(word);
    }
  }

  std::uint32_t count() const { return count_; }

  Point operator[](std::uint32_t number) const {
    const auto place = std::ranges::upper_bound(before_, number) - before_.begin() - 1;
    std::uint64_t word = words_[place];
    for (std::uint32_t passed = before_[place]; passed < number; ++passed) word &= word - 1;
    const std::int64_t cell = (64 * place) + std::countr_zero(word);
    const Point size = box_.size();
    return box_.begin + Point{static_cast<int>(cell % size.x),
                              static_cast<int>(cell / size.x % size.y),
                              static_cast<int>(cell / size.x / size.y)};
  }

 private:
  Box box_{{}, {1, 1, 1}};
  std::vector<std::uint64_t> words_;  // A bit for each cell.
  std::vector<std::uint32_t> before_;
  std::uint32_t count_ = 0;
};

struct Tally {
  std::uint32_t claims = 0;
  std::uint32_t empty_cells = 0;
};

struct Arrivals {
  Parcel agents;
  std::vector<std::uint32_t> cells;  ///< For each, which of the tile's empty ones it gets.
};

/// Takes out a tile's claimants, by the tiles that they go to.
std::map<int, Arrivals> depart(Populations kinds, std::span<const std::vector<Row>> claimants,
                               std::span<const Tally> tallies, Index own, std::uint64_t key) {
  std::uint64_t claims = 0;
  std::uint64_t next_claim = 0;
  std::vector<std::uint64_t> first_cells(tallies.size() + 1);
  for (std::size_t tile = 0; tile < tallies.size(); ++tile) {
    if (tile == own) next_claim = claims;
    claims += tallies[tile].claims;
    first_cells[tile + 1] = first_cells[tile] + tallies[tile].empty_cells;
  }
  if (claims > first_cells.back()) {
    throw std::runtime_error(fmt::format("{} agents ask for an empty cell, but there are {}",
                                         claims, first_cells.back()));
  }

  std::map<int, Arrivals> outgoing;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    std::map<int, std::vector<Row>> rows;
    for (const Row row : claimants[kind]) {
      const std::uint64_t cell = permuted(next_claim++, first_cells.back(), key);
      const auto tile =
          static_cast<int>(std::ranges::upper_bound(first_cells, cell) - first_cells.begin() - 1);
      kinds[kind]->marks[row] = 0;
      rows[tile].push_back(row);
      outgoing[tile].cells.push_back(static_cast<std::uint32_t>(cell - first_cells[tile]));
    }
    for (const auto& [tile, some] : rows) {
      outgoing[tile].agents.resize(kinds.size());
      outgoing[tile].agents[kind] = kinds[kind]->copy(some);
    }
    kinds[kind]->erase(claimants[kind]);
  }
  return outgoing;
}

}  // namespace

Task<> settle_claims(const Plan& plan, const Subdomain& here, Populations kinds,
                     std::uint64_t key) {
  const EmptyCells empty(plan.space, here.bounds(), kinds);
  Tally own{.empty_cells = empty.count()};
  std::vector<std::vector<Row>> claimants;
  for (const auto& kind : kinds) {
    own.claims +=
        static_cast<std::uint32_t>(claimants.emplace_back(kind->marked(claims_cell)).size());
  }
  std::vector<Tally> tallies(plan.tiling.tile_count());
  co_await here.member().all_gather(std::span(&own, 1), tallies);

  Task<std::map<int, Arrivals>> exchange =
      here.member().sparse_exchange(depart(kinds, claimants, tallies, here.index(), key));
  std::map<int, Arrivals> incoming = co_await exchange;
  for (auto& [sender, arrivals] : incoming) {
    auto cell = arrivals.cells.begin();
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
      const Row first = kinds[kind]->size();
      kinds[kind]->add(std::move(arrivals.agents[kind]));
      const Places places = kinds[kind]->places();
      for (Row row = first; row < kinds[kind]->size(); ++row)
        places.as<Point>(row) = empty[*cell++];
    }
  }
}

}  // namespace orrery::detail::particles
