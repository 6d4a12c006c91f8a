#pragma once

// A lattice without its types. Cells are packed bytes, in the order of `Extent::index_of`.

#include <orrery/group.hpp>
#include <orrery/lattice/options.hpp>
#include <orrery/lattice/views.hpp>

#include <filesystem>

namespace orrery::detail::lattice {

class Tile;

using Packed = std::vector<std::byte>;

/// A function of any type, with its data, on its way to the tiles.
template <class Signature>
struct Parcel {
  CodePointer<std::function<Signature> (*)(Bytes)> opener;
  Packed bytes;

  std::function<Signature> open() const { return opener.get()(bytes); }
};

/// The messages of a box of proxels to their neighbour `to`. Strides are in bytes, by axis.
struct MessageWork {
  Box box;
  const std::byte* proxels = nullptr;
  std::array<std::size_t, 3> proxel_strides{};
  std::byte* messages = nullptr;
  std::array<std::size_t, 3> message_strides{};
  const World* world = nullptr;
  std::size_t to = 0;
  std::uint64_t step = 0;
};

using StencilKernel = void(const StencilWork&);
using MessageKernel = void(const MessageWork&);
using FillKernel = void(const Box&, std::byte* cells);
/// Gives the encoded result for a box that is not empty.
using FoldKernel = Packed(const Box&, Bytes cells);
using MergeKernel = Packed(Bytes left, Bytes right);

enum class Layer { cells, terrain };

/// What `spawn_lattice` is given.
struct Description {
  Extent extent;
  std::vector<Point> offsets;
  std::array<BoundaryKind, 6> faces{};
  std::array<Packed, 6> face_values;
  Format cell;
  Format terrain;
  std::size_t message_size = 0;  ///< Of a proxel. 0 for any other cell.
  std::size_t message_count = 0;
  LatticeOptions options;
};

/// What a `Lattice` holds.
struct Handle {
  Group<Tile> tiles;
  Extent extent;
  Point tile;
  std::size_t cell_size = 0;
  std::size_t terrain_size = 0;

  Box whole() const { return Box::at({}, extent); }
  std::size_t size_of(Layer layer) const {
    return layer == Layer::cells ? cell_size : terrain_size;
  }
};

Task<Handle> spawn_tiles(Description description);
Task<> destroy_tiles(Handle lattice);

Task<> step(Handle lattice, Parcel<StencilKernel> rule, std::uint64_t steps);
Task<> step(Handle lattice, Parcel<MessageKernel> rule, std::uint64_t steps);
Task<Convergence> converge(Handle lattice, std::function<Task<>(std::uint64_t)> advance,
                           ConvergenceTest test);
Task<LatticeCounts> counts(Handle lattice);
Task<> set_generation(Handle lattice, std::uint64_t generation);

Task<> fill(Handle lattice, Layer layer, Parcel<FillKernel> function);
Task<Packed> fold(Handle lattice, Parcel<FoldKernel> function, Parcel<MergeKernel> merge);
Task<Packed> read(Handle lattice, Layer layer, Box box);
Task<> write(Handle lattice, Layer layer, Box box, Packed cells);

/// Shows `see` the cells of a box in order, about a megabyte at a time.
Task<> scan(Handle lattice, Box box, std::function<void(Bytes)> see);
/// Has `produce` give a whole layer in order, likewise.
Task<> stream_in(Handle lattice, Layer layer, std::function<void(std::span<std::byte>)> produce);

/// What is written to a file for each cell.
struct Projection {
  Format format;
  std::function<Packed(Bytes cells)> apply;
};

Task<std::string> state_hash(Handle lattice);
Task<> write_npy(Handle lattice, std::filesystem::path path, Projection projection);
Task<> read_npy(Handle lattice, std::filesystem::path path, Layer layer, Format format);
Task<> write_vti(Handle lattice, std::filesystem::path path, std::string names,
                 Projection projection);
Task<> read_vti(Handle lattice, std::filesystem::path path, std::string names, Layer layer,
                Format format);
/// `shade` gives a double. `write_rows` gets the middle slice, a byte a pixel.
Task<> draw(Handle lattice, Projection shade,
            std::function<void(std::span<const std::uint8_t>)> write_rows);
Task<> read_image(Handle lattice, std::filesystem::path path, Layer layer,
                  std::function<void(double grey, std::byte* cell)> make);

}  // namespace orrery::detail::lattice
