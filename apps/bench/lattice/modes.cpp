// Message passing on a mesh whose links are each up to ten times as slow as the best.

#include <fmt/format.h>

#include <orrery/lattice.hpp>
#include <orrery/runtime.hpp>

#include "parts.hpp"

namespace bench::lattice {
namespace {

using orrery::Sync;

constexpr int mesh_side = 8;
constexpr int generations = 200;

using Cell = orrery::Proxel<double, double, 4>;

struct Average {
  double message(const orrery::Inbox<double, double, 4>& inbox) const {
    double total = inbox.state();
    for (const double other : inbox.others()) total += other;
    return total / 4;
  }
};

std::string uneven_mesh() {
  orrery::Random random(1, 0);
  std::string fabric = fmt::format("mesh:{0}x{0},startup=1us,hop=10us", mesh_side);
  const auto join = [&](int one, int other) {
    fabric += fmt::format(",slow={0}-{1}:{2},slow={1}-{0}:{2}", one, other, 1 + random.below(10));
  };
  for (int node = 0; node < mesh_side * mesh_side; ++node) {
    if (node % mesh_side > 0) join(node - 1, node);
    if (node >= mesh_side) join(node - mesh_side, node);
  }
  return fabric;
}

struct Outcome {
  double seconds = 0;
  std::string hash;
};

orrery::Task<Outcome> pass(int tile, Sync sync) {
  const auto lattice = co_await orrery::spawn_lattice<Cell>(
      {mesh_side * tile, mesh_side * tile}, orrery::Neighbourhood::von_neumann(), {},
      {.sync = sync, .tile = orrery::Extent(tile, tile)});
  co_await lattice.fill(
      [](orrery::Point at) { return Cell{orrery::Random(1, at.x, at.y).uniform()}; });
  const orrery::Duration start = orrery::now();
  co_await lattice.step(Average{}, generations);
  Outcome outcome{(orrery::now() - start).count()};
  outcome.hash = co_await lattice.state_hash();
  co_return outcome;
}

}  // namespace

void measure_modes(Report& report) {
  for (const int tile : {1, 16}) {
    Row row{.name = fmt::format("modes on uneven links, tiles of {0}x{0}", tile)};
    if (!report.wants(row.name)) continue;
    std::string hash;
    for (const auto& mode :
         {std::pair("global", Sync::global), {"local", Sync::local}, {"async", Sync::async}}) {
      orrery::Runtime runtime(
          {.transport = orrery::Transport::emulated_switch, .fabric = uneven_mesh()});
      const Outcome outcome = runtime.run([&] { return pass(tile, mode.second); });
      if (!hash.empty() && outcome.hash != hash) throw std::runtime_error("the modes disagree");
      hash = outcome.hash;
      row.figures[fmt::format("{}_virtual_us", mode.first)] = 1e6 * outcome.seconds / generations;
    }
    report.add(row);
  }
}

}  // namespace bench::lattice
