#pragma once

#include <algorithm>
#include <bit>

#include <orrery/io/input_file.hpp>
#include "lattice/numbers.hpp"

namespace orrery::detail::lattice {

/// Reads a file's binary numbers of one type into fields of any.
struct NumberReader {
  io::InputFile file;
  Field type;
  std::endian order = std::endian::native;

  /// Fills `fields` in each of `cells`, where they start at `offset`.
  void read(std::span<std::byte> cells, std::size_t cell_size, std::size_t offset,
            std::span<const Field> fields) {
    std::vector<std::byte> numbers(cells.size() / cell_size * fields.size() * type.size);
    file.read(numbers.data(), numbers.size());
    std::byte* number = numbers.data();
    for (std::size_t cell = 0; cell < cells.size(); cell += cell_size) {
      std::byte* out = &cells[cell + offset];
      for (const Field& field : fields) {
        convert(number, field, out);
        number += type.size;
        out += field.size;
      }
    }
  }

 private:
  void convert(std::byte* number, const Field& field, std::byte* out) const {
    if (order != std::endian::native) std::reverse(number, number + type.size);
    if (field == type && type.kind != 'b') {
      std::memcpy(out, number, type.size);
    } else if (!assign(field, out, value_of(type, number))) {
      file.refuse(fmt::format("{} does not fit a field of type {}{}", value_of(type, number),
                              field.kind, field.size));
    }
  }
};

}  // namespace orrery::detail::lattice
