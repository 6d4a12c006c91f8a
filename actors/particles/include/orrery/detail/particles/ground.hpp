#pragma once

// A lattice under a world, known only by its `extent`, `read` and `write`.

#include <orrery/detail/particles/population.hpp>

namespace orrery {

namespace detail::particles {

template <class Field>
using CellOf = typename Awaited<decltype(std::declval<const Field&>().read(Box{}))>::value_type;

}  // namespace detail::particles

/// Cells that can be read and written a box at a time from any node, as a `Lattice`'s can.
template <class Field>
concept CellField =
    std::is_trivially_copyable_v<detail::particles::CellOf<Field>> &&
    requires(const Field& field, std::span<const detail::particles::CellOf<Field>> cells) {
      { field.extent() } -> std::same_as<Extent>;
      { field.write(Box{}, cells) } -> std::same_as<Task<>>;
    };

namespace detail::particles {

/// The same without its types.
struct Ground {
  template <CellField Field>
  static Ground of(const Field& field) {
    return {field.extent(),
            sizeof(CellOf<Field>),
            encoded(field),
            CodePointer(+[]() -> const void* { return &tag_of<CellOf<Field>>; }),
            CodePointer(&read_from<Field>),
            CodePointer(&write_to<Field>)};
  }

  Extent extent;
  std::size_t cell_size = 0;
  Packed field;
  CodePointer<const void* (*)()> tag;
  CodePointer<Task<Packed> (*)(Bytes field, Box box)> read;
  CodePointer<Task<> (*)(Bytes field, Box box, Bytes cells)> write;

 private:
  template <class Field>
  static Task<Packed> read_from(Bytes field, Box box) {
    using Cell = CellOf<Field>;
    const auto handle = decode<Field>(field);
    const std::vector<Cell> cells = co_await handle.read(box);
    Packed bytes(cells.size() * sizeof(Cell));
    std::ranges::copy(cells, reinterpret_cast<Cell*>(bytes.data()));
    co_return bytes;
  }

  template <class Field>
  static Task<> write_to(Bytes field, Box box, Bytes cells) {
    using Cell = CellOf<Field>;
    const auto handle = decode<Field>(field);
    co_await handle.write(box, std::span(reinterpret_cast<const Cell*>(cells.data()), box.cells()));
  }
};

}  // namespace detail::particles
}  // namespace orrery
