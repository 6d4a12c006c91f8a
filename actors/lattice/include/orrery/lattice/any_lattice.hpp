#pragma once

// A lattice whose fields are known only at run time, as they are to an interpreter.

#include <orrery/detail/lattice/handle.hpp>

#include <numeric>

namespace orrery {

/// A number's `kind`, as NumPy has it, and its `size`.
using FieldType = detail::lattice::Field;

/// A `Patch` without types.
class AnyPatch {
 public:
  /// The fields of the cells before a step, or after it, or of the terrain.
  class Planes {
   public:
    explicit Planes(const detail::lattice::Rows& rows) : rows_(rows) {}

    /// Of the box's first cell, in a field whose numbers have this size.
    std::byte* first(std::size_t field, std::size_t size) const {
      return rows_.planes[field] + (rows_.index * static_cast<std::ptrdiff_t>(size));
    }
    // These count numbers, not bytes.
    std::ptrdiff_t row_stride() const { return rows_.row_stride; }
    std::ptrdiff_t slice_stride() const { return rows_.slice_stride; }

   private:
    const detail::lattice::Rows& rows_;
  };

  explicit AnyPatch(const detail::lattice::StencilWork& work) : work_(work) {}

  const Box& box() const { return work_.box; }
  std::uint64_t step() const { return work_.step; }
  /// What a `CellRandom` of this step is made from.
  std::uint64_t random_key() const { return work_.random_key; }
  Planes in() const { return Planes(work_.in); }
  Planes out() const { return Planes(work_.out); }
  Planes terrain() const { return Planes(work_.terrain); }

 private:
  const detail::lattice::StencilWork& work_;
};

/// Like a `Lattice`, with cells that are bytes: their fields, one after another, without padding.
class AnyLattice {
 public:
  using Layer = detail::lattice::Layer;

  /// What lies beyond a face, which cannot be prescribed.
  struct Face {
    BoundaryKind kind = BoundaryKind::fixed;
    std::vector<std::byte> value;  ///< A cell. Zeroes are added to it.
  };

  /// As `spawn_lattice`. The faces are the low and the high one of x, y and z.
  static Task<AnyLattice> spawn(Extent extent, const Neighbourhood& neighbourhood,
                                const std::vector<FieldType>& cell,
                                const std::vector<FieldType>& terrain,
                                const std::array<Face, 6>& faces, const LatticeOptions& options) {
    detail::lattice::Description description{.extent = extent,
                                             .offsets = neighbourhood.offsets(extent.dimensions()),
                                             .cell = format_of(cell),
                                             .terrain = format_of(terrain),
                                             .options = options};
    for (std::size_t face = 0; face < faces.size(); ++face) {
      description.faces[face] = faces[face].kind;
      description.face_values[face] = faces[face].value;
      description.face_values[face].resize(description.cell.size());
    }
    return of(detail::lattice::spawn_tiles(std::move(description)), cell.size());
  }

  std::size_t bytes_of(Layer layer) const {
    return handle_.extent.cells() * handle_.size_of(layer);
  }

  /// The rule travels like a message, and sets every field.
  template <class Rule>
    requires requires(const Rule& rule, const AnyPatch& patch) { rule.update(patch); }
  Task<> step(const Rule& rule, std::uint64_t steps) const {
    std::vector<detail::lattice::PackedStage> stages(1);
    auto& [form, kernel] = stages.front();
    form.written.resize(field_count_);
    std::iota(form.written.begin(), form.written.end(), 0);
    form.around = form.written;
    kernel = detail::pack_kernel<Update<Rule>>(rule);
    return detail::lattice::step(handle_, std::move(stages), steps);
  }

  // These take `bytes_of` the layer, which have to stay until the task has ended.

  Task<> read(std::span<std::byte> cells) const {
    return detail::lattice::scan(handle_, handle_.whole(), [cells](detail::Bytes band) mutable {
      std::ranges::copy(band, cells.begin());
      cells = cells.subspan(band.size());
    });
  }
  Task<> write(Layer layer, std::span<const std::byte> cells) const {
    return detail::lattice::stream_in(handle_, layer, [cells](std::span<std::byte> band) mutable {
      std::ranges::copy(cells.first(band.size()), band.begin());
      cells = cells.subspan(band.size());
    });
  }

  Task<LatticeCounts> counts() const { return detail::lattice::counts(handle_); }
  Task<std::string> state_hash() const { return detail::lattice::state_hash(handle_); }
  void add_to(Checkpoint& checkpoint, const std::string& name) const {
    detail::lattice::add_to(checkpoint, name, handle_);
  }
  Task<> destroy() const { return detail::lattice::destroy_tiles(handle_); }

 private:
  template <class Rule>
  struct Update {
    using Signature = detail::lattice::StencilKernel;
    Rule rule;

    bool operator()(const detail::lattice::StencilWork& work) const {
      rule.update(AnyPatch(work));
      return true;
    }
  };

  AnyLattice(const detail::lattice::Handle& handle, std::size_t field_count)
      : handle_(handle), field_count_(field_count) {}

  static Task<AnyLattice> of(Task<detail::lattice::Handle> spawning, std::size_t field_count) {
    const detail::lattice::Handle handle = co_await spawning;
    co_return AnyLattice(handle, field_count);
  }

  static detail::lattice::Format format_of(const std::vector<FieldType>& fields) {
    std::size_t size = 0;
    for (const FieldType& field : fields) size += field.size;
    return {fields, std::vector<std::byte>(size)};
  }

  detail::lattice::Handle handle_;
  std::size_t field_count_;
};

}  // namespace orrery
