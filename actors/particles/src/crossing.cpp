#include "crossing.hpp"

#include <array>
#include <functional>

namespace orrery::detail::particles {
namespace {

std::vector<Point> offsets_along_cuts(const Plan& plan, const Subdomain& here) {
  std::vector<Point> offsets;
  if (plan.is_one_tile()) return offsets;
  for (const Neighbour& neighbour : here.neighbours()) {
    Point& offset = offsets.emplace_back(neighbour.offset);
    for (int axis = 0; axis < 3; ++axis) {
      if (neighbour.offset[axis] != 0 && !plan.is_cut(axis)) offset = {};
    }
  }
  return offsets;
}

/// These two give 0 or 1, and take no branch.
int is_outside(const Point& at, const Point& low, const Point& high) {
  const auto within = [&](int axis) {
    return static_cast<int>(at[axis] >= low[axis]) & static_cast<int>(at[axis] < high[axis]);
  };
  return 1 - (within(0) & within(1) & within(2));
}

int is_outside(const Position& at, const Position& low, const Position& high) {
  using Two [[gnu::vector_size(2 * sizeof(double))]] = double;
  const Two flat{at.x, at.y};
  const Two depth{at.z, at.z};
  const auto within = (flat >= Two{low.x, low.y}) & (flat < Two{high.x, high.y}) &
                      (depth >= low.z) & (depth < high.z);
  return 1 + static_cast<int>(within[0] & within[1]);
}

/// The rows of those that lie outside some bounds, which are few of a tile's.
std::vector<Row> rows_outside(const Bounds& bounds, const Plan& plan, Population& population) {
  const Places places = population.places();
  const auto collect = [&]<Place At>(At low, At high) {
    std::vector<Row> rows;
    // Every row is written, and only some are kept: a branch would be a guess.
    constexpr Row batch = 256;
    std::array<Row, batch> found;
    for (Row first = 0, count = population.size(); first < count; first += batch) {
      Row* out = found.data();
      for (Row row = first; row < std::min(count, first + batch); ++row) {
        *out = row;
        out += is_outside(places.as<At>(row), low, high);
      }
      rows.insert(rows.end(), found.data(), out);
    }
    return rows;
  };
  if (!plan.space.is_grid()) return collect(bounds.low, bounds.high);
  const auto first_cell = [](Position from) {
    Point cell;
    for (int axis = 0; axis < 3; ++axis) {
      cell[axis] =
          static_cast<int>(std::clamp<double>(std::ceil(from[axis]), INT32_MIN, INT32_MAX));
    }
    return cell;
  };
  return collect(first_cell(bounds.low), first_cell(bounds.high));
}

bool has_claims(Populations kinds) {
  return std::ranges::any_of(kinds,
                             [](const auto& kind) { return !kind->marked(claims_cell).empty(); });
}

}  // namespace

void unpack(Parcel parcel, Populations kinds) {
  for (std::size_t kind = 0; kind < parcel.size(); ++kind)
    kinds[kind]->add(std::move(parcel[kind]));
}

Crossing::Crossing(const Plan& plan, const Subdomain& here)
    : plan_(plan),
      here_(here),
      place_(plan.tiling.place_of(here.index())),
      territory_(plan.territory_of(here.index())),
      offsets_(offsets_along_cuts(plan, here)),
      borders_(here.bounds(), plan.border(), offsets_) {}

void Crossing::take(Populations kinds, std::size_t kind, std::span<const Move> moves,
                    std::vector<Parcel>& parcels) {
  if (moves.empty()) return;
  std::vector<std::vector<Row>> by_parcel(parcels.size());
  std::vector<Row> all;
  all.reserve(moves.size());
  for (const Move& move : moves) {
    by_parcel[move.parcel].push_back(move.row);
    all.push_back(move.row);
  }
  for (std::size_t i = 0; i < parcels.size(); ++i) {
    if (by_parcel[i].empty()) continue;
    parcels[i].resize(kinds.size());
    parcels[i][kind] = kinds[kind]->copy(by_parcel[i]);
  }
  kinds[kind]->erase(all);
}

Task<> Crossing::swap(std::vector<Parcel> parcels, Populations kinds) const {
  Task<std::vector<Parcel>> exchange = here_.exchange(std::move(parcels));
  std::vector<Parcel> arrived = co_await exchange;
  for (Parcel& parcel : arrived) unpack(std::move(parcel), kinds);
}

bool Crossing::take_leavers(Populations kinds, std::uint8_t marks_to_stay,
                            std::vector<Parcel>& parcels) const {
  const std::span<const Neighbour> neighbours = here_.neighbours();
  bool any_is_far = false;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    Population& population = *kinds[kind];
    const Places places = population.places();
    std::vector<Move> moves;
    for (const Row row : rows_outside(territory_, plan_, population)) {
      if ((population.marks[row] & marks_to_stay) != 0) continue;
      const auto owner =
          std::ranges::find(neighbours, plan_.owner_of(places[row]), &Neighbour::index);
      if (owner == neighbours.end()) {
        any_is_far = true;
      } else {
        moves.push_back({row, static_cast<std::size_t>(owner - neighbours.begin())});
      }
    }
    take(kinds, kind, moves, parcels);
  }
  return any_is_far;
}

Task<> Crossing::send_far(Populations kinds) const {
  std::vector<Parcel> parcels(plan_.tiling.tile_count());
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    Population& population = *kinds[kind];
    const Places places = population.places();
    std::vector<Move> moves;
    for (const Row row : rows_outside(territory_, plan_, population)) {
      if ((population.marks[row] & claims_cell) != 0) continue;
      moves.push_back({row, plan_.owner_of(places[row])});
    }
    take(kinds, kind, moves, parcels);
  }
  std::map<int, Parcel> outgoing;
  for (std::size_t tile = 0; tile < parcels.size(); ++tile) {
    if (!parcels[tile].empty()) outgoing[static_cast<int>(tile)] = std::move(parcels[tile]);
  }
  Task<std::map<int, Parcel>> exchange = here_.member().sparse_exchange(std::move(outgoing));
  std::map<int, Parcel> arrived = co_await exchange;
  for (auto& [sender, parcel] : arrived) unpack(std::move(parcel), kinds);
}

Task<bool> Crossing::settle(Populations kinds) const {
  constexpr unsigned far = 1;
  constexpr unsigned claims = 2;
  unsigned news = plan_.space.is_grid() && has_claims(kinds) ? claims : 0;
  if (plan_.is_one_tile()) co_return news != 0;

  std::vector<Parcel> parcels(offsets_.size());
  if (take_leavers(kinds, claims_cell, parcels)) news |= far;
  Task<unsigned> telling = here_.member().all_reduce(news, std::bit_or<>());
  Task<> swapping = swap(std::move(parcels), kinds);
  co_await swapping;
  news = co_await telling;
  if ((news & far) != 0) co_await send_far(kinds);
  co_return (news & claims) != 0;
}

Task<> Crossing::fetch_ghosts(Populations kinds) const {
  if (plan_.is_one_tile()) return {};
  std::vector<Parcel> parcels(offsets_.size(), Parcel(kinds.size()));
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    const Places places = kinds[kind]->places();
    std::vector<std::vector<Row>> seen(offsets_.size());
    for (const Row row : rows_outside(borders_.inner(), plan_, *kinds[kind])) {
      for (const int neighbour : borders_.near(places[row])) seen[neighbour].push_back(row);
    }
    for (std::size_t i = 0; i < seen.size(); ++i) parcels[i][kind] = kinds[kind]->copy(seen[i]);
  }
  return swap(std::move(parcels), kinds);
}

/// Colours alternate, and an odd number of tiles in a ring needs a third.
Point Crossing::colour_at(Point place) const {
  Point colour;
  for (int axis = 0; axis < 3; ++axis) {
    const int count = plan_.counts[axis];
    const int along = (place[axis] + count) % count;
    const bool closes_ring = plan_.space.is_periodic(axis) && along > 0 && along + 1 == count;
    colour[axis] = closes_ring && count % 2 == 1 ? 2 : along % 2;
  }
  return colour;
}

std::vector<Point> Crossing::all_colours() const {
  const Point last = colour_at(plan_.counts - Point{1, 1, 1});
  Box palette;
  for (int axis = 0; axis < 3; ++axis) {
    palette.end[axis] = plan_.is_cut(axis) ? std::max(2, last[axis] + 1) : 1;
  }
  std::vector<Point> colours;
  for_each_point(palette, [&](Point colour) { colours.push_back(colour); });
  return colours;
}

Task<> Crossing::lend_to(Point colour, Populations kinds) const {
  if (plan_.is_one_tile()) return {};
  std::vector<std::uint8_t> borrows(offsets_.size());
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    borrows[i] = colour_at(place_ + offsets_[i]) == colour ? 1 : 0;
  }
  std::vector<Parcel> parcels(offsets_.size());
  for (std::size_t kind = 0; colour != this->colour() && kind < kinds.size(); ++kind) {
    const Places places = kinds[kind]->places();
    std::vector<Move> moves;
    for (const Row row : rows_outside(borders_.inner(), plan_, *kinds[kind])) {
      // A tile is wider than twice the reach, so at most one borrower is near.
      for (const std::size_t neighbour : borders_.near(places[row])) {
        if (borrows[neighbour] != 0) moves.push_back({row, neighbour});
      }
    }
    take(kinds, kind, moves, parcels);
  }
  return swap(std::move(parcels), kinds);
}

Task<> Crossing::give_back(Point colour, Populations kinds) const {
  if (plan_.is_one_tile()) return {};
  std::vector<Parcel> parcels(offsets_.size());
  if (colour == this->colour()) take_leavers(kinds, is_dead, parcels);
  return swap(std::move(parcels), kinds);
}

}  // namespace orrery::detail::particles
