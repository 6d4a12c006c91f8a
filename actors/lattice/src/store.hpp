#pragma once

#include <orrery/detail/lattice/fields.hpp>

#include <cstdlib>
#include <memory>

namespace orrery::detail::lattice {

/// The memory of some stores.
class Arena {
 public:
  std::byte* allocate(std::size_t size);

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  std::vector<std::unique_ptr<std::byte, Free>> blocks_;
};

/// Where the cells of a box lie: each field in a plane of its own, laid out for vector
/// instructions. It owns nothing, so a copy is another view of the same cells. Stores of the same
/// box and fields can trade planes, which is how a field gets its new values without being copied.
class Store {
 public:
  Store() = default;

  /// It has no planes yet. `field_sizes` has to outlive it. Where rows are long, the column
  /// `aligned_x` starts a cache line. Up to `margin` cells beyond the box, reading gives nonsense
  /// but does no harm.
  Store(const Box& box, std::span<const std::size_t> field_sizes, int aligned_x, int margin = 0);

  /// Gives these fields new planes. The first starts `stagger` bytes into a page.
  void allocate(Arena& arena, std::span<const std::size_t> fields, std::size_t stagger = 0);
  /// The `stagger` of planes that are written while those without any are read.
  std::size_t stagger_for_output() const;
  /// A store with the same cells, in memory of its own.
  Store duplicate(Arena& arena) const;

  const Box& box() const { return box_; }
  FieldList all_fields() const;
  std::byte*& plane(std::size_t field) { return planes_[field]; }
  /// All of a plane, which has the same layout in any store of the same box and fields.
  std::span<std::byte> bytes(std::size_t field) const {
    return {planes_[field], values_ * field_sizes_[field]};
  }

  /// They refer to this object.
  Rows rows_at(Point cell) const {
    return Rows{planes_.data(), 0, row_stride_, slice_stride_}.moved(cell - box_.begin);
  }

  /// To and from packed cells.
  void read(const Box& part, std::byte* cells) const;
  void write(const Box& part, const std::byte* cells) const;
  void fill(const Box& part, std::span<const std::size_t> fields,
            std::span<const std::byte> cell) const;

  /// Some fields, in an order of its own, which is faster: for halos. Both give where they ended.
  std::byte* save(const Box& part, std::span<const std::size_t> fields, std::byte* out) const;
  const std::byte* restore(const Box& part, std::span<const std::size_t> fields,
                           const std::byte* in) const;
  std::size_t size_of(std::span<const std::size_t> fields) const;

  /// Sets `part` to the cells of `source` that lie `from` it. The two do not overlap.
  void copy(const Box& part, std::span<const std::size_t> fields, const Store& source,
            Point from) const;

  /// Of a store with a plane for each of `types`.
  bool has_nan(const Box& part, std::span<const std::size_t> fields,
               std::span<const Field> types) const;

  /// Has the processor start to fetch whatever of `part` is in the store.
  void prefetch(const Box& part, std::span<const std::size_t> fields) const;

 private:
  /// Calls `visit(values, field, slice)` for each of these fields of each slice of `part`.
  template <class Fields, class Visit>
  void for_each_sheet(const Box& part, const Fields& fields, Visit visit) const;
  auto sheet_at(Point cell, std::size_t field) const;

  Box box_;
  std::span<const std::size_t> field_sizes_;
  std::size_t cell_size_ = 0;
  std::size_t values_ = 0;  ///< In a plane.
  std::ptrdiff_t row_stride_ = 0;
  std::ptrdiff_t slice_stride_ = 0;
  int aligned_x_ = 0;
  int margin_ = 0;
  std::vector<std::byte*> planes_;
};

}  // namespace orrery::detail::lattice
