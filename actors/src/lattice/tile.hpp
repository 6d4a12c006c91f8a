#pragma once

#include <orrery/keyed.hpp>

#include "lattice/blueprint.hpp"
#include "lattice/store.hpp"

namespace orrery::detail::lattice {

/// What a tile holds between steps.
struct TileState {
  const Blueprint& plan;
  Index index;
  Box box;
  Store cells;
  Store previous;  ///< After a step, the cells as they were before it.
  Store terrain;
  LatticeCounts counts;
};

/// A tile's connection to a neighbour. On a short periodic axis there are several to the same.
class Link {
 public:
  Link(const TileState& tile, const Region& neighbour);

  /// Has `write` put `size` bytes straight into the transport.
  template <std::invocable<std::span<std::byte>> Write>
  void post(Layer layer, std::uint64_t step, std::size_t size, Write write) const {
    post_bytes(neighbour_, {operation(layer, hop_), own_index_, step}, size, write, pace_);
  }

  template <std::invocable<Bytes> Read>
  Task<> receive(Layer layer, std::uint64_t step, std::string_view what, Read read) const {
    return receive_bytes({operation(layer, -hop_), neighbour_index_, step}, what, read);
  }

 private:
  static std::uint64_t operation(Layer layer, Point hop);

  AnyRef neighbour_;
  Index own_index_;
  Index neighbour_index_;
  Point hop_;
  Pace pace_;
};

Task<> run_stencil(TileState& tile, Member member, std::function<StencilKernel> kernel,
                   std::uint64_t steps);
Task<> pass_messages(TileState& tile, Member member, std::function<MessageKernel> kernel,
                     std::uint64_t steps);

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
  void on(const Write& write);

  Task<> step_stencil(Member member, const Parcel<StencilKernel>& rule, std::uint64_t steps);
  Task<> step_messages(Member member, const Parcel<MessageKernel>& rule, std::uint64_t steps);

  void fill(Layer layer, const Parcel<FillKernel>& function);
  Packed fold(const Parcel<FoldKernel>& function, const Parcel<MergeKernel>& merge) const;
  /// The most by which the last call changed a field, if that call took one step.
  double change() const;

  LatticeCounts counts() const { return state_.counts; }
  void set_generation(std::uint64_t generation) { state_.counts.generation = generation; }

 private:
  Store& store_of(Layer layer) { return layer == Layer::cells ? state_.cells : state_.terrain; }
  std::size_t size_of(Layer layer) const;
  void begin_stepping();

  TileState state_;
  bool stepping_ = false;
};

}  // namespace orrery::detail::lattice
