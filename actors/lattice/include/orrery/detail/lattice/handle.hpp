#pragma once

// A lattice without its types. Cells are packed bytes, in the order of `Extent::index_of`.

#include <orrery/detail/domain/packed_kernel.hpp>
#include <orrery/domain.hpp>
#include <orrery/lattice/options.hpp>
#include <orrery/lattice/views.hpp>

#include <filesystem>
#include <variant>

namespace orrery::detail::lattice {

class Tile;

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

using MessageKernel = void(const MessageWork&);
using FillKernel = void(const Box&, std::byte* cells);
/// Turns the mirror images of some cells beyond a face into their values at a step.
using FaceKernel = void(const Box&, std::uint64_t step, std::byte* cells);
/// Shows its argument the cells of a tile, in order.
using BandSource = std::function<void(const std::function<void(const Box&, Bytes cells)>&)>;
/// Gives the encoded result for one tile.
using FoldKernel = Packed(const Extent&, const BandSource&);

/// What a stage does, as far as the order of the work and the halos are concerned.
struct StageForm {
  FieldList written;  ///< Of each time level in turn, from the newest.
  FieldList around;   ///< Those that it may read of its neighbours.
  std::size_t levels = 1;
  int colours = 1;
  bool runs_backwards = false;
};

template <class Kernel>
struct StageWith {
  StageForm form;
  Kernel kernel;
};
using PackedStage = StageWith<PackedKernel<StencilKernel>>;
using OpenStage = StageWith<std::function<StencilKernel>>;

/// Some cells, and a quick way to those in a box.
class PointIndex {
 public:
  explicit PointIndex(std::span<const Point> points);

  /// Calls `visit(number, point)`. Of equal points, the first comes first.
  void for_each_in(const Box& box, const std::function<void(std::size_t, Point)>& visit) const;

 private:
  std::vector<std::pair<Point, std::size_t>> sorted_;
};

/// Throws `std::out_of_range` for a point that is not a cell. It is a `what`, such as "source".
void check_within(const Extent& extent, std::span<const Point> points, std::string_view what);

enum class Layer { cells, terrain };

/// What `spawn_lattice` is given.
struct Description {
  Extent extent;
  std::vector<Point> offsets;
  std::array<BoundaryKind, 6> faces{};
  std::array<Packed, 6> face_values;  ///< A cell, or an encoded `PackedKernel<FaceKernel>`.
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

using AnyRule = std::variant<std::vector<PackedStage>, PackedKernel<MessageKernel>>;

Task<> step(Handle lattice, AnyRule rule, std::uint64_t steps);
/// Gives for each probe its cell after each step.
Task<std::vector<Packed>> step(Handle lattice, AnyRule rule, std::uint64_t steps,
                               std::vector<Point> probes);
Task<Convergence> converge(Handle lattice, AnyRule rule, ConvergenceTest test);
Task<LatticeCounts> counts(Handle lattice);
void add_to(Checkpoint& checkpoint, const std::string& name, const Handle& lattice);

Task<> fill(Handle lattice, Layer layer, PackedKernel<FillKernel> function);
Task<std::vector<Packed>> fold(Handle lattice, PackedKernel<FoldKernel> function);
Task<Packed> read(Handle lattice, Layer layer, Box box);
Task<> write(Handle lattice, Layer layer, Box box, Packed cells);
/// Throws `std::out_of_range` if there is no such slice.
Box slice_of(const Handle& lattice, int axis, int place);

/// One node's tiles of a lattice, during a program.
class NodeTiles;

/// Gives its encoded result.
using ProgramKernel = Task<Packed>(NodeTiles&);

Task<Packed> run_program(Handle lattice, PackedKernel<ProgramKernel> program);
NodeTiles& tiles_beside(NodeTiles& tiles, const Handle& other);
Extent extent_of(const NodeTiles& tiles);
const Member& member_of(const NodeTiles& tiles);
Task<> step(NodeTiles& tiles, std::vector<OpenStage> stages, std::uint64_t steps);

enum class Combination { sum, minimum, maximum };

/// A stage that writes `count` doubles for each cell, and how those are reduced.
struct Measurement {
  OpenStage terms;
  std::size_t count = 1;
  Combination combination{};
};

/// Takes one step first, if there are any stages.
Task<std::vector<double>> reduce(NodeTiles& tiles, std::vector<OpenStage> stages,
                                 Measurement measurement);

/// Real fields of one lattice that are resampled to as many of another.
struct Transfer {
  FieldList to;
  FieldList from;
  bool adds = false;
};

Task<> transfer(NodeTiles& to, NodeTiles& from, Transfer fields);
Task<> transfer(Handle to, Handle from, Transfer fields);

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
