#pragma once

#include "blueprint.hpp"
#include "nan_watch.hpp"
#include "store.hpp"

namespace orrery::detail::lattice {

/// What a tile holds between steps.
struct TileState {
  /// Makes sure that `spare` has a plane for each of these, with the values beyond the faces.
  void provide_spares(std::span<const std::size_t> fields);
  const Store& store_of(Layer layer) const { return layer == Layer::cells ? cells : terrain; }

  const Blueprint& plan;
  Box box;
  Arena arena;
  Store cells;
  /// Where a field is written while its old values are being read. After that it has those.
  Store spare;
  Store terrain;
  LatticeCounts counts;
};

/// The running tile's link to the one that holds a region.
Link link_to(const TileState& tile, const Region& neighbour);
inline Link::Topic topic_of(Layer layer) {
  return layer == Layer::cells ? Link::Topic::first : Link::Topic::second;
}

/// With `watch`, this looks at the last step's cells while they are in the cache, and says whether
/// any holds a NaN.
Task<bool> run_stencil(TileState& tile, Member member, std::vector<OpenStage> stages,
                       std::uint64_t steps, bool watch);
Task<> pass_messages(TileState& tile, Member member, std::function<MessageKernel> kernel,
                     std::uint64_t steps);

/// What all tiles of a lattice have in common, between steps.
struct TileStatus {
  LatticeCounts counts;
  std::uint64_t steps_taken = 0;  ///< Unlike the generation, it starts from 0 in a resumed run.
  bool broken = false;            ///< Whether a step has ended part of the way.
};

Task<TileStatus> status_of(const Handle& lattice);

/// Throws `std::range_error` if the tiles have more NaNs than they were given.
Task<> refuse_new_nan(Handle lattice, std::vector<NanTally> tallies);

struct StepOrder {
  AnyRule rule;
  std::uint64_t steps = 0;
  std::vector<Point> probes;
  bool watch = false;      ///< Whether to look for NaNs afterwards.
  bool remembers = false;  ///< Whether `Tile::change` will be asked for.
};

struct StepReport {
  NanTally tally;
  std::vector<std::pair<std::size_t, Packed>> traces;  ///< Of the tile's probes, by their numbers.
};

/// The actor that holds one box of a lattice.
class Tile {
 public:
  struct Read {
    Layer layer{};
    Box box;
  };
  struct Write {
    Layer layer{};
    Box box;
    Packed cells;
  };

  Tile(Index index, const Blueprint& plan);

  Packed on(const Read& read);
  void on(const Write& order);

  Task<StepReport> step(const Subdomain& here, const StepOrder& order);

  /// Until `end_steps`, the tile counts as broken. Throws if it is already.
  TileState& begin_steps();
  void end_steps() { stepping_ = false; }
  NanTally tally_nan() const;

  void fill(Layer layer, const PackedKernel<FillKernel>& function);
  std::vector<Packed> fold(const PackedKernel<FoldKernel>& function) const;
  /// The most by which the last call changed a field, if that call took one step.
  double change();

  TileStatus status() const { return {state_.counts, steps_taken_, stepping_}; }
  void set_generation(std::uint64_t generation) { state_.counts.generation = generation; }

  /// For migration. Halos are fetched anew, and `spare` is not needed before the next step.
  template <class Archive>
  void serialize(Archive& archive) {
    archive(state_.counts, steps_taken_, stepping_, nan_watch_);
    for (const Store* store : {&state_.cells, &state_.terrain}) {
      for (const std::size_t field : store->all_fields()) {
        archive(cereal::binary_data(store->bytes(field).data(), store->bytes(field).size()));
      }
    }
  }

 private:
  std::size_t size_of(Layer layer) const;
  void write(Layer layer, const Box& box, Bytes cells);
  void for_each_band(const std::function<void(const Box&, Bytes)>& see) const;

  TileState state_;
  NanWatch nan_watch_;
  /// The cells before the last step, if those are wanted and are not left in `spare`.
  std::optional<Store> before_;
  Arena before_arena_;
  std::uint64_t steps_taken_ = 0;
  bool stepping_ = false;
};

}  // namespace orrery::detail::lattice
