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
    post_bytes(neighbour_, outgoing(topic_of(layer), step), size, write, pace_);
  }

  template <std::invocable<Bytes> Read>
  Task<> receive(Layer layer, std::uint64_t step, std::string_view what, Read read) const {
    return receive_bytes(incoming(topic_of(layer), step), what, read);
  }

  /// What does not fit in the transport moves on only while its sender polls. A tile that began to
  /// compute too soon would leave its neighbour idle, so a long message is answered by a receipt.
  /// Both do nothing for a short one.
  void post_receipt(std::uint64_t step, std::size_t size) const;
  Task<> await_receipt(std::uint64_t step, std::size_t size) const;

 private:
  /// The top ten bits of an operation. The others hold the hop.
  enum class Topic { receipt = 0x3fd, cells, terrain };

  static Topic topic_of(Layer layer) {
    return layer == Layer::cells ? Topic::cells : Topic::terrain;
  }
  static std::uint64_t operation(Topic topic, Point hop);
  Key outgoing(Topic topic, std::uint64_t step) const {
    return {operation(topic, hop_), own_index_, step};
  }
  Key incoming(Topic topic, std::uint64_t step) const {
    return {operation(topic, -hop_), neighbour_index_, step};
  }
  bool needs_receipt(std::size_t size) const;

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
