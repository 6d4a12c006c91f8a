#include "lattice/store.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <numeric>

namespace orrery::detail::lattice {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t page = 4096;
constexpr std::size_t huge_page = std::size_t{2} << 20U;

std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

std::byte* allocate(std::size_t size) {
  const std::size_t alignment =
      size >= 4 * huge_page ? huge_page : (size >= 16 * page ? page : cache_line);
  void* const memory = std::aligned_alloc(alignment, round_up(size, alignment));
  if (memory == nullptr) throw std::bad_alloc();
  // Only a hint: a sweep down the rows would otherwise meet a new page in each.
  if (alignment == huge_page) madvise(memory, size / huge_page * huge_page, MADV_HUGEPAGE);
  return static_cast<std::byte*>(memory);
}

template <std::size_t Size>
void copy_values(std::byte* to, std::size_t to_stride, const std::byte* from,
                 std::size_t from_stride, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(to + (i * to_stride), from + (i * from_stride), Size);
  }
}

void copy_values(std::byte* to, std::size_t to_stride, const std::byte* from,
                 std::size_t from_stride, std::size_t count, std::size_t size) {
  if (count > 4 && to_stride == size && from_stride == size) {
    std::memcpy(to, from, count * size);
  } else if (size == 8) {
    copy_values<8>(to, to_stride, from, from_stride, count);
  } else if (size == 4) {
    copy_values<4>(to, to_stride, from, from_stride, count);
  } else if (size == 1) {
    copy_values<1>(to, to_stride, from, from_stride, count);
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(to + (i * to_stride), from + (i * from_stride), size);
    }
  }
}

}  // namespace

Store::Store(const Box& box, std::span<const std::size_t> field_sizes, int aligned_x,
             std::size_t stagger)
    : box_(box),
      field_sizes_(field_sizes),
      cell_size_(std::reduce(field_sizes.begin(), field_sizes.end())) {
  if (cell_size_ == 0) return;
  const std::size_t size = field_sizes.front();
  const Point cells = box.size();
  std::size_t pitch = cells.x;
  std::size_t lead = 0;
  if (std::ranges::any_of(field_sizes, [&](std::size_t other) { return other != size; })) {
    pitch = round_up(pitch, 8);  // Which aligns each field for its type.
  } else if (cache_line % size == 0 && pitch * size >= 4 * cache_line) {
    pitch = round_up(pitch, cache_line / size);
    // Rows that are nearly a whole number of pages apart would fall into the same cache sets.
    if (cells.y > 1 && pitch * size >= 2 * page && (pitch * size + 256) % page <= 512) {
      pitch += round_up(pitch / 32, cache_line / size);
    }
    const std::size_t before = (aligned_x - box.begin.x) * size;
    lead = round_up(before, cache_line) - before;
  }
  const std::size_t row = pitch * cell_size_;
  const std::size_t bytes = row * cells.y * cells.z;
  if (bytes >= 16 * page) lead += stagger;
  memory_.reset(allocate(lead + bytes));
  rows_ = {memory_.get() + lead, 0, static_cast<std::ptrdiff_t>(pitch),
           static_cast<std::ptrdiff_t>(row), static_cast<std::ptrdiff_t>(row * cells.y)};
}

template <class Visit>
void Store::for_each_run(const Box& part, Visit visit) const {
  if (part.empty()) return;
  std::size_t row = 0;
  for (int z = part.begin.z; z < part.end.z; ++z) {
    for (int y = part.begin.y; y < part.end.y; ++y, ++row) {
      const Rows rows = rows_at({part.begin.x, y, z});
      std::size_t offset = 0;
      for (const std::size_t size : field_sizes_) {
        visit(rows.row + (offset * rows.pitch) + (rows.column * size), size, offset, row);
        offset += size;
      }
    }
  }
}

void Store::read(const Box& part, std::byte* cells) const {
  const std::size_t width = part.size().x;
  for_each_run(part, [&](std::byte* values, std::size_t size, std::size_t offset, std::size_t row) {
    copy_values(cells + (row * width * cell_size_) + offset, cell_size_, values, size, width, size);
  });
}

void Store::write(const Box& part, const std::byte* cells) {
  const std::size_t width = part.size().x;
  for_each_run(part, [&](std::byte* values, std::size_t size, std::size_t offset, std::size_t row) {
    copy_values(values, size, cells + (row * width * cell_size_) + offset, cell_size_, width, size);
  });
}

void Store::fill(const Box& part, std::span<const std::byte> cell) {
  for_each_run(part, [&](std::byte* values, std::size_t size, std::size_t offset, std::size_t) {
    copy_values(values, size, &cell[offset], 0, part.size().x, size);
  });
}

void Store::save(const Box& part, std::byte* out) const {
  const std::size_t width = part.size().x;
  for_each_run(part, [&](std::byte* values, std::size_t size, std::size_t, std::size_t) {
    copy_values(out, size, values, size, width, size);
    out += width * size;
  });
}

void Store::restore(const Box& part, const std::byte* in) {
  const std::size_t width = part.size().x;
  for_each_run(part, [&](std::byte* values, std::size_t size, std::size_t, std::size_t) {
    copy_values(values, size, in, size, width, size);
    in += width * size;
  });
}

void Store::copy(const Box& part, Point by) {
  const std::ptrdiff_t across = (by.y * rows_.row_stride) + (by.z * rows_.slice_stride);
  for_each_run(part, [&](std::byte* values, std::size_t size, std::size_t, std::size_t) {
    copy_values(values + across + (by.x * static_cast<std::ptrdiff_t>(size)), size, values, size,
                part.size().x, size);
  });
}

}  // namespace orrery::detail::lattice
