#include "store.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <numeric>

#include "nan_watch.hpp"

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

/// Rows of values. Strides are in bytes.
template <class Byte>
struct Sheet {
  Byte* first = nullptr;
  std::size_t stride = 0;
  std::size_t row_stride = 0;
};

template <std::size_t Size>
constexpr std::integral_constant<std::size_t, Size> constant;

template <class Byte>
void copy_sheet(Sheet<std::byte> to, Sheet<Byte> from, Point count, std::size_t size) {
  const auto copy = [=](std::size_t width, auto bytes) {
    for (int y = 0; y < count.y; ++y) {
      std::byte* const out = to.first + (y * to.row_stride);
      const std::byte* const in = from.first + (y * from.row_stride);
      for (std::size_t x = 0; x < width; ++x) {
        std::memcpy(out + (x * to.stride), in + (x * from.stride), bytes);
      }
    }
  };
  if (count.x > 4 && to.stride == size && from.stride == size) return copy(1, count.x * size);
  if (size == 8) return copy(count.x, constant<8>);
  if (size == 4) return copy(count.x, constant<4>);
  if (size == 1) return copy(count.x, constant<1>);
  copy(count.x, size);
}

/// One field of one slice of a packed box.
template <class Byte>
Sheet<Byte> packed_sheet(Byte* cells, Point count, std::size_t cell_size, int slice) {
  const std::size_t row = count.x * cell_size;
  return {cells + (row * count.y * slice), cell_size, row};
}

}  // namespace

Store::Store(const Box& box, std::span<const std::size_t> field_sizes, int aligned_x,
             std::size_t stagger, int margin)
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
    // Rows that are nearly a whole number of half pages apart would fall into the same cache sets
    // as each other, or as those of the staggered store.
    if (cells.y > 1 && pitch * size >= 2 * page && (pitch * size + 256) % (page / 2) <= 512) {
      pitch += round_up(std::min(pitch / 32, ((page / 4) + cache_line) / size), cache_line / size);
    }
    const std::size_t before = (aligned_x - box.begin.x) * size;
    lead = round_up(before, cache_line) - before;
  }
  const std::size_t row = pitch * cell_size_;
  const std::size_t bytes = row * cells.y * cells.z;
  if (bytes >= 16 * page) lead += stagger;
  // No stride leads along an axis of one cell, so the margin needs no room there.
  const std::size_t row_stride = cells.y > 1 ? row : 0;
  const std::size_t slice_stride = cells.z > 1 ? row * cells.y : 0;
  const std::size_t spare = round_up(margin * (slice_stride + row_stride + sizeof(double)),
                                     bytes >= 16 * page ? page : cache_line);
  memory_.reset(allocate(spare + lead + bytes + spare));
  size_ = bytes;
  rows_ = {memory_.get() + spare + lead, 0, static_cast<std::ptrdiff_t>(pitch),
           static_cast<std::ptrdiff_t>(row_stride), static_cast<std::ptrdiff_t>(slice_stride)};
}

template <class Visit>
void Store::for_each_sheet(const Box& part, Visit visit) const {
  if (part.empty()) return;
  for (int slice = 0; slice < part.size().z; ++slice) {
    const Rows rows = rows_at(part.begin + Point{0, 0, slice});
    std::size_t offset = 0;
    for (const std::size_t size : field_sizes_) {
      std::byte* const first = rows.row + (offset * rows.pitch) + (rows.column * size);
      visit(Sheet<std::byte>{first, size, static_cast<std::size_t>(rows.row_stride)}, offset,
            slice);
      offset += size;
    }
  }
}

void Store::read(const Box& part, std::byte* cells) const {
  const Point count = part.size();
  for_each_sheet(part, [&](Sheet<std::byte> own, std::size_t offset, int slice) {
    copy_sheet(packed_sheet(cells + offset, count, cell_size_, slice), own, count, own.stride);
  });
}

void Store::write(const Box& part, const std::byte* cells) {
  const Point count = part.size();
  for_each_sheet(part, [&](Sheet<std::byte> own, std::size_t offset, int slice) {
    copy_sheet(own, packed_sheet(cells + offset, count, cell_size_, slice), count, own.stride);
  });
}

void Store::fill(const Box& part, std::span<const std::byte> cell) {
  for_each_sheet(part, [&](Sheet<std::byte> own, std::size_t offset, int) {
    copy_sheet(own, Sheet<const std::byte>{&cell[offset]}, part.size(), own.stride);
  });
}

void Store::save(const Box& part, std::byte* out) const {
  const Point count = part.size();
  for_each_sheet(part, [&](Sheet<std::byte> own, std::size_t, int) {
    copy_sheet(packed_sheet(out, count, own.stride, 0), own, count, own.stride);
    out += own.stride * count.x * count.y;
  });
}

void Store::restore(const Box& part, const std::byte* in) {
  const Point count = part.size();
  for_each_sheet(part, [&](Sheet<std::byte> own, std::size_t, int) {
    copy_sheet(own, packed_sheet(in, count, own.stride, 0), count, own.stride);
    in += own.stride * count.x * count.y;
  });
}

void Store::copy(const Box& part, Point by) {
  const std::ptrdiff_t across = (by.y * rows_.row_stride) + (by.z * rows_.slice_stride);
  for_each_sheet(part, [&](Sheet<std::byte> own, std::size_t, int) {
    Sheet<std::byte> moved = own;
    moved.first += across + (by.x * static_cast<std::ptrdiff_t>(own.stride));
    copy_sheet(moved, own, part.size(), own.stride);
  });
}

bool Store::has_nan(const Box& part, std::span<const Field> fields) const {
  const Point count = part.size();
  bool found = false;
  std::size_t next = 0;
  for_each_sheet(part, [&](Sheet<std::byte> own, std::size_t, int) {
    const Field& field = fields[next++ % fields.size()];
    for (int y = 0; y < count.y && field.kind == 'f'; ++y) {
      found |= holds_nan({own.first + (y * own.row_stride), count.x * field.size}, field);
    }
  });
  return found;
}

void Store::prefetch(const Box& part) const {
  const Box held = part & box_;
  const Point count = held.size();
  for_each_sheet(held, [&](Sheet<std::byte> own, std::size_t, int) {
    for (int y = 0; y < count.y; ++y) {
      const std::byte* const row = own.first + (y * own.row_stride);
      for (std::size_t at = 0; at < count.x * own.stride; at += cache_line) {
        __builtin_prefetch(row + at, 0, 2);
        asm volatile("");  // Or g++ finds that the loop does nothing.
      }
    }
  });
}

void Store::copy_from(const Store& other) { std::ranges::copy(other.bytes(), rows_.row); }

}  // namespace orrery::detail::lattice
