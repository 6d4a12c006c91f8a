#pragma once

// A lattice without its types. Cells are packed bytes, in the order of `Extent::index_of`.

#include <orrery/domain.hpp>
#include <orrery/lattice/options.hpp>
#include <orrery/lattice/views.hpp>

#include <filesystem>
#include <variant>

namespace orrery::detail::lattice {

class Tile;

using Packed = std::vector<std::byte>;

/// A function of any type, with its data, on its way to the tiles.
template <class Signature>
struct PackedKernel {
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

/// False if a read has strayed from the neighbourhood.
using StencilKernel = bool(const StencilWork&);
using MessageKernel = void(const MessageWork&);
using FillKernel = void(const Box&, std::byte* cells);
/// Shows its argument the cells of a tile, in order.
using BandSource = std::function<void(const std::function<void(const Box&, Bytes cells)>&)>;
/// Gives the encoded result for one tile.
using FoldKernel = Packed(const Extent&, const BandSource&);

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
  Domain<Tile> domain;
  Extent extent;
  std::size_t cell_size = 0;
  std::size_t terrain_size = 0;
  bool balances = false;
  bool refuses_nan = false;

  Box whole() const { return Box::at({}, extent); }
  std::size_t size_of(Layer layer) const {
    return layer == Layer::cells ? cell_size : terrain_size;
  }
};

Task<Handle> spawn_tiles(Description description);
Task<> destroy_tiles(Handle lattice);

using AnyRule = std::variant<PackedKernel<StencilKernel>, PackedKernel<MessageKernel>>;

Task<> step(Handle lattice, AnyRule rule, std::uint64_t steps);
Task<Convergence> converge(Handle lattice, AnyRule rule, ConvergenceTest test);
Task<LatticeCounts> counts(Handle lattice);
void add_to(Checkpoint& checkpoint, const std::string& name, const Handle& lattice);

Task<> fill(Handle lattice, Layer layer, PackedKernel<FillKernel> function);
Task<std::vector<Packed>> fold(Handle lattice, PackedKernel<FoldKernel> function);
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
