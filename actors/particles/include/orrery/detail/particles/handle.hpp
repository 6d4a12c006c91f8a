#pragma once

// A world without its types.

#include <orrery/domain.hpp>
#include <orrery/particles/phases.hpp>

#include <filesystem>

namespace orrery::detail::particles {

class OrderDesk;
class Tile;

struct Kind {
  CodePointer<std::unique_ptr<Population> (*)()> make;
  std::size_t size = 0;
  bool is_on_grid = false;
};

/// What a `World` holds.
struct Handle {
  Domain<Tile> domain;
  Array<OrderDesk> desks;
  Space space;
  WorldOptions options;
};

Task<Handle> spawn_tiles(Space space, WorldOptions options, std::vector<Kind> kinds);
Task<> destroy_tiles(Handle world);
void add_to(Checkpoint& checkpoint, const std::string& name, const Handle& world);

/// `size` is that of one agent. These two give the first id.
Task<std::uint64_t> add(Handle world, std::size_t kind, std::size_t size, Index count,
                        PackedKernel<MakeKernel> make);
Task<std::uint64_t> add(Handle world, std::size_t kind, std::unique_ptr<Population> agents);

Task<> step(Handle world, std::vector<AnyPhase> phases, std::int64_t steps);
Task<> apply(Handle world, std::vector<AnyPhase> phases);
Task<std::int64_t> steps_taken(Handle world);

/// What a timeline's event has asked for: that an agent acts, or that one is added.
struct Order {
  double time = 0;
  HostId array = 0;
  Index sender = 0;
  std::size_t kind = 0;
  std::uint64_t id = 0;
  std::variant<PackedKernel<ActKernel>, PackedKernel<MakeKernel>> work;
};

/// For an event's handler, during `follow`.
void place_order(const Handle& world, Order order);
/// Takes orders while `run` runs, and then carries them out.
Task<> follow(Handle world, std::function<Task<>()> run);

Task<std::size_t> count(Handle world, std::size_t kind);
Task<std::vector<Packed>> survey(Handle world, std::size_t kind,
                                 const PackedKernel<SurveyKernel>& look);
Task<PairTotals> pair_totals(Handle world, std::size_t kind, PairPhase law);
/// Adds all agents of a kind to `into`, in the order of their ids.
Task<> gather(Handle world, std::size_t kind, Population& into);
Task<std::string> state_hash(Handle world);

/// Something to record of each agent.
struct Measure {
  std::string name;
  std::size_t kind = 0;
  std::size_t width = 1;
  PackedKernel<ColumnKernel> numbers;
};

Task<std::vector<std::size_t>> histogram(Handle world, Measure measure, double low, double high,
                                         std::size_t bins);
Task<> write_frame(Handle world, std::size_t kind, std::filesystem::path path,
                   std::vector<Measure> measures);
Task<> draw(Handle world, Extent pixels, std::vector<Measure> shades,
            std::function<void(std::span<const std::uint8_t>)> write_rows);

}  // namespace orrery::detail::particles
