#include <orrery/graph/repertoire.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "schedule/goal.hpp"

namespace orrery::graph {
namespace {

/// The coordinates from `first` up to `first + count`.
struct Range {
  int first;
  int count;
};

/// The aligned range of `width`, a power of two, that `coordinate` lies in.
Range around(int coordinate, int width) { return {coordinate & -width, width}; }

/// The mesh is tiled with square cells. The members on a cell's two diagonals are leaders, each of
/// the half-row that it stands in. Leaders collect, sort by the leader of the destination, pass
/// blocks from cell to cell, and hand out. Each line of the mesh carries one leader's traffic a
/// cell, so no link is shared.
class CellRule {
 public:
  CellRule(Mesh mesh, int side)
      : mesh_(mesh),
        side_(side),
        bits_(levels(side)),
        laps_(std::max(mesh.rows, mesh.columns) / side - 1) {}

  int steps() const { return 3 * bits_ - 1 + 2 * laps_; }

  void operator()(int member, int step, Moves& moves) const {
    const Place place{member / mesh_.columns, member % mesh_.columns};
    const int swap = bits_ - 1;
    const int first_lap = 2 * bits_;
    if (step < swap) {
      along_half_row(place, 1 << step, true, moves);
    } else if (step >= first_lap + 2 * laps_) {
      along_half_row(place, 1 << (steps() - 1 - step), false, moves);
    } else if (place.column != leader_column(place)) {
      return;
    } else if (step == swap) {
      sort_by_diagonal(place, moves);
    } else if (step < first_lap) {
      sort_by_row(place, 1 << (step - bits_), moves);
    } else {
      pass_on(place, (step - first_lap) % laps_, step >= first_lap + laps_, moves);
    }
  }

 private:
  struct Place {
    int row;
    int column;
  };
  struct Area {
    Range rows;
    Range columns;
  };

  int member_at(Place place) const { return place.row * mesh_.columns + place.column; }
  Area everywhere() const { return {{0, mesh_.rows}, {0, mesh_.columns}}; }

  /// Whether the leader of the half-row that `place` stands in is on the main diagonal.
  bool on_main(Place place) const { return ((place.row ^ place.column) & (side_ / 2)) == 0; }
  int leader_column(Place place) const {
    const int inner = place.row % side_;
    return (place.column & -side_) + (on_main(place) ? inner : side_ - 1 - inner);
  }

  /// Sends the blocks from `origins` to those `targets` of all members that `is_target` accepts.
  void send(Moves& moves, Place to, Area origins, int targets, const auto& is_target) const {
    const int count = origins.rows.count * origins.columns.count * targets;
    moves.send(member_at(to), count, [&](std::vector<Block>& list) {
      std::vector<int> destinations;
      for_each(everywhere(), [&](Place place) {
        if (is_target(place)) destinations.push_back(member_at(place));
      });
      for_each(origins, [&](Place origin) {
        for (const int destination : destinations) list.push_back({member_at(origin), destination});
      });
    });
  }

  static void for_each(Area area, const auto& visit) {
    for (int row = 0; row < area.rows.count; ++row) {
      for (int column = 0; column < area.columns.count; ++column) {
        visit(Place{area.rows.first + row, area.columns.first + column});
      }
    }
  }

  /// One level of the binary tree between a half-row and its leader, up or down.
  void along_half_row(Place place, int bit, bool gathering, Moves& moves) const {
    const int difference = place.column ^ leader_column(place);
    if (difference % bit != 0) return;
    const Place peer{place.row, place.column ^ bit};
    const bool nearer_leader = (difference & bit) == 0;
    if (nearer_leader == gathering) {
      moves.receive(member_at(peer));
    } else if (gathering) {
      send(moves, peer, {{place.row, 1}, around(place.column, bit)}, mesh_.members(),
           [](Place) { return true; });
    } else {
      send(moves, peer, everywhere(), bit, [&](Place target) {
        return target.row == peer.row && (target.column ^ peer.column) < bit;
      });
    }
  }

  void sort_by_diagonal(Place place, Moves& moves) const {
    const Place peer{place.row, place.column ^ (side_ - 1)};
    send(moves, peer, {{place.row, 1}, around(place.column, side_ / 2)}, mesh_.members() / 2,
         [&](Place target) { return on_main(target) != on_main(place); });
    moves.receive(member_at(peer));
  }

  void sort_by_row(Place place, int bit, Moves& moves) const {
    const Place peer{place.row ^ bit, place.column ^ bit};
    send(moves, peer, {around(place.row, bit), around(place.column, side_)},
         mesh_.members() / (4 * bit), [&](Place target) {
           return on_main(target) == on_main(place) && (target.row ^ peer.row) % (2 * bit) == 0;
         });
    moves.receive(member_at(peer));
  }

  /// Passes on, by one cell, what has come `lap` cells and has further to go.
  void pass_on(Place place, int lap, bool second_axis, Moves& moves) const {
    const bool along_row = on_main(place) != second_axis;
    const auto along = [&](Place of) { return along_row ? of.column : of.row; };
    const auto across = [&](Place of) { return along_row ? of.row : of.column; };
    const int length = along_row ? mesh_.columns : mesh_.rows;
    const int breadth = along_row ? mesh_.rows : mesh_.columns;
    const int cells_ahead = length / side_ - 1 - lap;
    if (cells_ahead <= 0) return;

    const auto moved = [&](int cells) {
      const int coordinate = wrap(along(place) + cells * side_, length);
      return along_row ? Place{place.row, coordinate} : Place{coordinate, place.column};
    };
    const Range start = around(along(moved(-lap)), side_);
    const Range band = second_axis ? Range{0, breadth} : around(across(place), side_);
    const int targets = cells_ahead * (second_axis ? 1 : breadth / side_) * (side_ / 2);
    send(moves, moved(1), along_row ? Area{band, start} : Area{start, band}, targets,
         [&](Place target) {
           const int ahead = wrap(along(target) / side_ - along(place) / side_, length / side_);
           return on_main(target) == on_main(place) && (target.row ^ place.row) % side_ == 0 &&
                  ahead >= 1 && ahead <= cells_ahead &&
                  (!second_axis || (across(target) ^ across(place)) < side_);
         });
    moves.receive(member_at(moved(-1)));
  }

  Mesh mesh_;
  int side_;
  int bits_;
  int laps_;  ///< The steps along each axis.
};

}  // namespace

Schedule cell_exchange(Mesh mesh, int side) {
  if (side < 2 || !is_power_of_two(side) || std::min(mesh.rows, mesh.columns) < side ||
      mesh.rows % side != 0 || mesh.columns % side != 0) {
    throw std::invalid_argument(
        fmt::format("cells of side {} do not tile {}x{}: the side is a power of two, from 2 up, "
                    "that divides both rows and columns",
                    side, mesh.rows, mesh.columns));
  }
  const CellRule rule(mesh, side);
  return {fmt::format("cells-{}", side), Goal{Collective::complete_exchange, mesh.members()},
          rule.steps(), rule};
}

}  // namespace orrery::graph
