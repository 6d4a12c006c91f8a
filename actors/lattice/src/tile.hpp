#pragma once

#include "blueprint.hpp"
#include "nan_watch.hpp"
#include "store.hpp"

namespace orrery::detail::lattice {

/// What a tile holds between steps.
struct TileState {
  const Blueprint& plan;
  Box box;
  Store cells;
  Store previous;  ///< After a step, the cells as they were before it.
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
Task<bool> run_stencil(TileState& tile, Member member, std::function<StencilKernel> kernel,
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

  /// With `watch`, looks for NaNs afterwards.
  Task<NanTally> step(const Subdomain& here, const AnyRule& rule, std::uint64_t steps, bool watch);

  void fill(Layer layer, const PackedKernel<FillKernel>& function);
  std::vector<Packed> fold(const PackedKernel<FoldKernel>& function) const;
  /// The most by which the last call changed a field, if that call took one step.
  double change() const;

  TileStatus status() const { return {state_.counts, steps_taken_, stepping_}; }
  void set_generation(std::uint64_t generation) { state_.counts.generation = generation; }

  /// For migration. Halos are fetched anew, and `previous` is not needed before the next step.
  template <class Archive>
  void serialize(Archive& archive) {
    archive(state_.counts, steps_taken_, stepping_, nan_watch_);
    for (const Store* store : {&state_.cells, &state_.terrain}) {
      archive(cereal::binary_data(store->bytes().data(), store->bytes().size()));
    }
  }

 private:
  Store& store_of(Layer layer) { return layer == Layer::cells ? state_.cells : state_.terrain; }
  std::size_t size_of(Layer layer) const;
  void write(Layer layer, const Box& box, Bytes cells);
  void for_each_band(const std::function<void(const Box&, Bytes)>& see) const;

  TileState state_;
  NanWatch nan_watch_;
  std::uint64_t steps_taken_ = 0;
  bool stepping_ = false;
};

}  // namespace orrery::detail::lattice
