#pragma once

#include <orrery/detail/lattice/fields.hpp>

#include <cstdlib>
#include <memory>

namespace orrery::detail::lattice {

/// The cells of a box, laid out for vector instructions: each row holds its fields one after the
/// other. With a single field and no alignment, that is a packed box.
class Store {
 public:
  Store() = default;

  /// `field_sizes` has to outlive this. Where rows are long, the column `aligned_x` starts a cache
  /// line. The cells start `stagger` bytes into a page. Up to `margin` cells beyond the box,
  /// reading gives nonsense but does no harm.
  Store(const Box& box, std::span<const std::size_t> field_sizes, int aligned_x,
        std::size_t stagger, int margin = 0);

  const Box& box() const { return box_; }

  Rows rows_at(Point cell) const {
    const Point offset = cell - box_.begin;
    return rows_.moved(offset.x, offset.y, offset.z);
  }

  /// All of its memory, which has the same layout in any store of the same box and fields.
  std::span<std::byte> bytes() const { return {rows_.row, size_}; }

  /// To and from packed cells.
  void read(const Box& part, std::byte* cells) const;
  void write(const Box& part, const std::byte* cells);
  void fill(const Box& part, std::span<const std::byte> cell);

  /// The same in an order of its own, which is faster: for halos.
  void save(const Box& part, std::byte* out) const;
  void restore(const Box& part, const std::byte* in);

  /// Copies `part` to a place that it does not overlap.
  void copy(const Box& part, Point by);
  /// Copies all of a store of the same box and fields.
  void copy_from(const Store& other);

  /// Of a store with a piece for each of these fields.
  bool has_nan(const Box& part, std::span<const Field> fields) const;

  /// Has the processor start to fetch whatever of `part` is in the store.
  void prefetch(const Box& part) const;

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  /// Calls `visit(values, offset, slice)` for each field of each slice of `part`.
  template <class Visit>
  void for_each_sheet(const Box& part, Visit visit) const;

  Box box_;
  std::span<const std::size_t> field_sizes_;
  std::size_t cell_size_ = 0;
  std::size_t size_ = 0;
  Rows rows_;
  std::unique_ptr<std::byte, Free> memory_;
};

}  // namespace orrery::detail::lattice
