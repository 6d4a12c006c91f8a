#pragma once

#include <orrery/detail/domain/typed.hpp>
#include <orrery/io/image.hpp>
#include <orrery/lattice/tiles.hpp>

namespace orrery {

/// Gives a `Proxel`'s message to one neighbour, from its `Inbox`.
template <class Rule, class Cell>
concept MessageRule =
    requires(const Rule& rule, const typename detail::lattice::ProxelTraits<Cell>::Seen& inbox) {
      {
        rule.message(inbox)
      } -> std::convertible_to<typename detail::lattice::ProxelTraits<Cell>::Message>;
    };

template <class Rule, class Cell, class Terrain>
concept LatticeRule =
    MessageRule<Rule, Cell> ||
    (detail::lattice::ProxelTraits<Cell>::message_count == 0 && CellRule<Rule, Cell, Terrain>);

/// Each cell beyond the face is `function(position, step)`. `function(position, step, mirrored)` is
/// also shown the cell that a reflecting face would put there. The function travels like a message.
template <class Function>
detail::lattice::Prescription<Function> prescribed(Function function) {
  return detail::lattice::Prescription<Function>(std::move(function));
}

/// The cells of a lattice, or its terrain: what can be filled, read and written.
template <LatticeCell T>
class LatticeLayer {
 public:
  LatticeLayer() = default;
  LatticeLayer(const detail::lattice::Handle& handle, detail::lattice::Layer layer)
      : handle_(handle), layer_(layer) {}

  Extent extent() const { return handle_.extent; }

  /// Sets each to `function(position)`, on its own node. The function travels like a message.
  template <std::invocable<Point> Function>
  Task<> fill(Function&& function) const {
    detail::refuse_unsafe_temporaries<Function>();
    using Loop = detail::lattice::FillLoop<T, std::decay_t<Function>>;
    return detail::lattice::fill(handle_, layer_, detail::pack_kernel<Loop>(function));
  }

  /// The values in a box, with x varying fastest. It need not name the axes that the lattice lacks.
  /// Throws `std::out_of_range` if it sticks out.
  Task<std::vector<T>> read(const Box& box) const {
    return detail::lattice::unpack_all<T>(detail::lattice::read(handle_, layer_, box));
  }
  Task<std::vector<T>> read() const { return read(handle_.whole()); }
  /// The values whose coordinate along `axis`, from 0 for x, is `place`. No others travel.
  Task<std::vector<T>> read_slice(int axis, int place) const {
    return read(detail::lattice::slice_of(handle_, axis, place));
  }
  Task<> write(const Box& box, std::span<const T> values) const {
    return detail::lattice::write(handle_, layer_, box, detail::lattice::pack_all(values));
  }

  /// Reads what `write_npy` writes, converting from any type of number.
  Task<> read_npy(const std::filesystem::path& path) const {
    return detail::lattice::read_npy(handle_, path, layer_, detail::lattice::format_of<T>());
  }
  /// Reads the fields from the arrays with these `names`, which spaces separate, or else from all
  /// the file's arrays of the lattice's size, in their order.
  Task<> read_vti(const std::filesystem::path& path, std::string_view names = {}) const {
    return detail::lattice::read_vti(handle_, path, std::string(names), layer_,
                                     detail::lattice::format_of<T>());
  }
  /// Sets each to `make(grey)` of its pixel, from 0 to 1. A PNG, GIF, PGM or PPM will do.
  template <std::invocable<double> Make>
  Task<> read_image(const std::filesystem::path& path, Make make) const {
    return detail::lattice::read_image(handle_, path, layer_, [make](double grey, std::byte* out) {
      detail::lattice::pack<T>(make(grey), out);
    });
  }

 protected:
  const detail::lattice::Handle& handle() const { return handle_; }

 private:
  detail::lattice::Handle handle_;
  detail::lattice::Layer layer_{};
};

/// A grid of cells that a rule updates in generations. Its tiles are actors, its halos messages.
///
/// Like an `Array`, this is a handle: trivially copyable, owning nothing, and free to travel. Await
/// each operation before the next. Files are streamed by the caller's node, a band at a time.
template <LatticeCell Cell, LatticeCell Terrain>
class Lattice : public LatticeLayer<Cell> {
 public:
  Lattice() = default;
  explicit Lattice(const detail::lattice::Handle& tiles)
      : LatticeLayer<Cell>(tiles, detail::lattice::Layer::cells) {}

  /// The fields that stencils read but do not change.
  LatticeLayer<Terrain> terrain() const
    requires(!std::is_empty_v<Terrain>)
  {
    return {handle(), detail::lattice::Layer::terrain};
  }

  /// Advances every cell. The rule travels like a message, and may be called more than once for a
  /// cell and step. If it throws, so does this, and the lattice cannot be stepped or saved again.
  /// So does a read outside the neighbourhood. Throws `std::range_error`, and leaves the lattice
  /// whole, where a field has become NaN.
  template <class Rule>
    requires LatticeRule<std::decay_t<Rule>, Cell, Terrain>
  Task<> step(Rule&& rule, std::uint64_t steps = 1) const {
    detail::refuse_unsafe_temporaries<Rule>();
    return detail::lattice::step(handle(), kernel_of(rule), steps);
  }

  /// The same, and gives for each of `probes` the cell there after each step.
  template <class Rule>
    requires CellRule<std::decay_t<Rule>, Cell, Terrain>
  Task<std::vector<std::vector<Cell>>> step(Rule&& rule, std::uint64_t steps,
                                            const std::vector<Point>& probes) const {
    detail::refuse_unsafe_temporaries<Rule>();
    return detail::lattice::unpack_each<Cell>(
        detail::lattice::step(handle(), kernel_of(rule), steps, probes));
  }

  /// Runs the coroutine `program(tiles, arguments...)` on every node, with its `Tiles` of this
  /// lattice, and gives the first node's result. The program and its arguments travel like a
  /// message. If it throws, so does this, and no lattice that it has used can be stepped again.
  template <class Program, class... Arguments>
    requires detail::IsTask<
        std::invoke_result_t<Program, Tiles<Cell, Terrain>, const detail::Carried<Arguments>&...>>
  [[nodiscard]] auto run(Program program, Arguments&&... arguments) const {
    detail::refuse_unsafe_temporaries<Arguments...>();
    using Call =
        detail::lattice::ProgramCall<Tiles<Cell, Terrain>, Program, detail::Carried<Arguments>...>;
    return Call::finish(detail::lattice::run_program(
        handle(),
        detail::pack_kernel<Call>(std::move(program), std::tuple<detail::Carried<Arguments>...>(
                                                          std::forward<Arguments>(arguments)...))));
  }

  /// As for `Tiles`.
  template <auto... Members, class Other, class OtherTerrain>
  Task<> fill_from(const Lattice<Other, OtherTerrain>& source) const {
    return detail::lattice::transfer(handle(), source.handle(),
                                     detail::lattice::transfer_of<Cell, Other, Members...>(false));
  }
  template <auto... Members, class Other, class OtherTerrain>
  Task<> add_from(const Lattice<Other, OtherTerrain>& source) const {
    return detail::lattice::transfer(handle(), source.handle(),
                                     detail::lattice::transfer_of<Cell, Other, Members...>(true));
  }

  /// Steps until the cells no longer change.
  template <class Rule>
    requires LatticeRule<std::decay_t<Rule>, Cell, Terrain>
  Task<Convergence> converge(Rule&& rule, const ConvergenceTest& test) const {
    detail::refuse_unsafe_temporaries<Rule>();
    return detail::lattice::converge(handle(), kernel_of(rule), test);
  }

  /// Combines `function(cell)` or `function(cell, position)` over all cells, in the order of their
  /// indices and grouped in a way that does not depend on the tiles. `sum` gives a `SumOf` the
  /// values, and rounds floating-point numbers only once.
  template <CellFunction<Cell> Function, std::copyable Operation>
  [[nodiscard]] auto reduce(Function&& function, Operation operation) const {
    detail::refuse_unsafe_temporaries<Function>();
    using Loop = detail::lattice::FoldLoop<Cell, std::decay_t<Function>, Operation>;
    return Loop::finish(
        detail::lattice::fold(handle(), detail::pack_kernel<Loop>(function, operation)), operation);
  }

  /// For how many cells `predicate(cell)` or `predicate(cell, position)` holds.
  template <CellFunction<Cell> Predicate>
  Task<std::size_t> count(Predicate&& predicate) const {
    return reduce(std::forward<Predicate>(predicate), detail::CountTrue{});
  }

  /// Writes `project(cell)`, whose fields have to be of one type, in the shape
  /// (depth, height, width, fields), less the axes that there are not.
  template <std::invocable<const Cell&> Project = std::identity>
  Task<> write_npy(const std::filesystem::path& path, Project project = {}) const {
    return detail::lattice::write_npy(handle(), path, detail::lattice::projection<Cell>(project));
  }

  /// Writes ParaView's image data, with an array for each field of `project(cell)`. `names` are
  /// theirs, separated by spaces.
  template <std::invocable<const Cell&> Project = std::identity>
  Task<> write_vti(const std::filesystem::path& path, std::string_view names = {},
                   Project project = {}) const {
    return detail::lattice::write_vti(handle(), path, std::string(names),
                                      detail::lattice::projection<Cell>(project));
  }

  /// Gives an `io::PngWriter` its picture or an `io::GifWriter` a frame: `shade(cell)`, from 0 to
  /// 1, for each cell of the middle slice.
  template <class Writer, std::invocable<const Cell&> Shade>
    requires requires(Writer& writer, std::span<const std::uint8_t> rows) {
      writer.write_rows(rows);
    }
  Task<> draw(Writer& writer, Shade shade) const {
    return detail::lattice::draw(
        handle(), detail::lattice::projection<Cell>([shade](const Cell& cell) {
          return static_cast<double>(std::invoke(shade, cell));
        }),
        [&writer](std::span<const std::uint8_t> rows) { writer.write_rows(rows); });
  }
  /// The same as a PNG file, with a pixel for each cell, in the default palette.
  template <std::invocable<const Cell&> Shade>
  Task<> draw(std::filesystem::path png, Shade shade) const {
    const Extent cells = handle().extent;
    io::PngWriter picture(png, cells.width(), cells.height(), io::default_palette());
    co_await draw(picture, shade);
    picture.commit();
  }

  /// The `io::StateHash` of all fields of all cells, in order.
  Task<std::string> state_hash() const { return detail::lattice::state_hash(handle()); }

  Task<LatticeCounts> counts() const { return detail::lattice::counts(handle()); }

  /// What `checkpoint.add(name, lattice)` calls. It adds the cells, the terrain and the generation,
  /// and requires the neighbourhood, boundaries and seed. The tiles may differ from run to run.
  void add_to(Checkpoint& checkpoint, const std::string& name) const {
    detail::lattice::add_to(checkpoint, name, handle());
  }

  Task<> destroy() const { return detail::lattice::destroy_tiles(handle()); }

 private:
  template <LatticeCell, LatticeCell>
  friend class Lattice;
  template <LatticeCell, LatticeCell>
  friend class Tiles;

  using LatticeLayer<Cell>::handle;

  template <class Rule>
  detail::lattice::AnyRule kernel_of(Rule rule) const {
    using namespace detail::lattice;
    if constexpr (MessageRule<Rule, Cell>) {
      return detail::pack_kernel<MessageLoop<Cell, Rule>>(std::move(rule));
    } else {
      return StageList<Cell, Terrain, PackedStage>::of(this->extent(), std::move(rule));
    }
  }
};

/// Creates a lattice of `Cell{}` on `Terrain{}`. Throws `std::invalid_argument` for one that makes
/// no sense or does not fit in memory.
template <LatticeCell Cell, LatticeCell Terrain = NoTerrain>
Task<Lattice<Cell, Terrain>> spawn_lattice(Extent extent, const Neighbourhood& neighbourhood,
                                           const Boundaries<Cell>& boundaries = {},
                                           const LatticeOptions& options = {}) {
  using Traits = detail::lattice::ProxelTraits<Cell>;
  static_assert(Traits::message_count == 0 || std::is_empty_v<Terrain>,
                "orrery: a proxel has no terrain. Its state is read-only already.");
  detail::lattice::Description description{.extent = extent,
                                           .offsets = neighbourhood.offsets(extent.dimensions()),
                                           .cell = detail::lattice::format_of<Cell>(),
                                           .terrain = detail::lattice::format_of<Terrain>(),
                                           .message_size = Traits::message_size,
                                           .message_count = Traits::message_count,
                                           .options = options};
  std::size_t face = 0;
  for (const Boundary<Cell>* boundary : {&boundaries.left, &boundaries.right, &boundaries.top,
                                         &boundaries.bottom, &boundaries.front, &boundaries.back}) {
    description.faces[face] = boundary->kind;
    const auto& [size, bytes] = boundary->function;
    description.face_values[face++] =
        boundary->kind == BoundaryKind::prescribed
            ? detail::Packed(bytes.begin(), bytes.begin() + size)
            : detail::lattice::pack_all(std::span(&boundary->value, 1));
  }
  return detail::typed<Lattice<Cell, Terrain>>(
      detail::lattice::spawn_tiles(std::move(description)));
}

}  // namespace orrery
