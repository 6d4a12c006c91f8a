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
/// An odd number of cache lines, so that its multiples reach all of them.
constexpr std::size_t plane_stagger = 17 * cache_line;
constexpr std::size_t huge_page = std::size_t{2} << 20U;

std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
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

std::byte* Arena::allocate(std::size_t size) {
  const std::size_t alignment =
      size >= 4 * huge_page ? huge_page : (size >= 16 * page ? page : cache_line);
  void* const memory = std::aligned_alloc(alignment, round_up(size, alignment));
  if (memory == nullptr) throw std::bad_alloc();
  // Only a hint: a sweep down the rows would otherwise meet a new page in each.
  if (alignment == huge_page) madvise(memory, size / huge_page * huge_page, MADV_HUGEPAGE);
  return blocks_.emplace_back(static_cast<std::byte*>(memory)).get();
}

Store::Store(const Box& box, std::span<const std::size_t> field_sizes, int aligned_x, int margin)
    : box_(box),
      field_sizes_(field_sizes),
      cell_size_(std::reduce(field_sizes.begin(), field_sizes.end())),
      aligned_x_(aligned_x),
      margin_(margin),
      planes_(field_sizes.size()) {
  if (cell_size_ == 0) return;
  const std::size_t size = std::ranges::max(field_sizes);
  const Point cells = box.size();
  std::size_t pitch = cells.x;
  const bool is_long = cache_line % size == 0 && pitch * size >= 4 * cache_line;
  if (is_long) pitch = round_up(pitch, cache_line / size);
  // Rows that are nearly a whole number of half pages apart would fall into the same cache sets
  // as each other, or as those of the staggered store.
  if (is_long && cells.y > 1 && pitch * size >= 2 * page &&
      (pitch * size + 256) % (page / 2) <= 512) {
    pitch += round_up(std::min(pitch / 32, ((page / 4) + cache_line) / size), cache_line / size);
  }
  std::size_t slice = pitch * cells.y;
  if (is_long && cells.z > 1 && slice * size % (page / 4) == 0) slice += plane_stagger / size;
  values_ = slice * cells.z;
  // No stride leads along an axis of one cell, so the margin needs no room there.
  row_stride_ = cells.y > 1 ? static_cast<std::ptrdiff_t>(pitch) : 0;
  slice_stride_ = cells.z > 1 ? static_cast<std::ptrdiff_t>(slice) : 0;
}

void Store::allocate(Arena& arena, std::span<const std::size_t> fields, std::size_t stagger) {
  if (fields.empty()) return;
  const std::size_t widest = std::ranges::max(field_sizes_);
  const bool is_large = values_ * widest >= 4 * page;
  const std::size_t unit = is_large ? page : (values_ * widest >= 4 * cache_line ? cache_line : 8);
  const std::size_t margin = round_up(margin_ * (slice_stride_ + row_stride_ + 1) * widest, unit);
  std::vector<std::size_t> starts;
  starts.reserve(fields.size());
  std::size_t end = margin;
  for (const std::size_t field : fields) {
    const std::size_t size = field_sizes_[field];
    const std::size_t before = (aligned_x_ - box_.begin.x) * size;
    std::size_t lead =
        cache_line % size == 0 && unit != 8 ? round_up(before, cache_line) - before : 0;
    if (is_large) lead += (stagger + (field * plane_stagger)) % page;
    starts.push_back(end + lead);
    const std::size_t units = round_up(lead + (values_ * size), unit) / unit;
    end += (is_large ? units | 1U : units) * unit;  // Odd, so that planes share no cache sets.
  }
  std::byte* const memory = arena.allocate(end + margin);
  for (std::size_t i = 0; i < fields.size(); ++i) planes_[fields[i]] = memory + starts[i];
}

// A load that follows a store to the same place in another page has to wait for it. So the output
// lies half a page away, unless that is where the next row of the input is.
std::size_t Store::stagger_for_output() const {
  const std::size_t row = cell_size_ == 0 ? 0 : row_stride_ * std::ranges::max(field_sizes_);
  return (row + (page / 2) + 256) % page <= 512 ? 3 * page / 4 : page / 2;
}

Store Store::duplicate(Arena& arena) const {
  Store other = *this;
  other.allocate(arena, all_fields());
  for (const std::size_t field : all_fields()) std::ranges::copy(bytes(field), other.plane(field));
  return other;
}

FieldList Store::all_fields() const {
  FieldList fields(planes_.size());
  std::iota(fields.begin(), fields.end(), 0);
  return fields;
}

auto Store::sheet_at(Point cell, std::size_t field) const {
  const std::size_t size = field_sizes_[field];
  return Sheet<std::byte>{planes_[field] + (rows_at(cell).index * size), size, row_stride_ * size};
}

template <class Fields, class Visit>
void Store::for_each_sheet(const Box& part, const Fields& fields, Visit visit) const {
  if (part.empty()) return;
  for (const std::size_t field : fields) {
    for (int slice = 0; slice < part.size().z; ++slice) {
      visit(sheet_at(part.begin + Point{0, 0, slice}, field), field, slice);
    }
  }
}

void Store::read(const Box& part, std::byte* cells) const {
  const Point count = part.size();
  for (std::size_t field = 0; field < planes_.size(); cells += field_sizes_[field++]) {
    for_each_sheet(part, std::array{field}, [&](Sheet<std::byte> own, std::size_t, int slice) {
      copy_sheet(packed_sheet(cells, count, cell_size_, slice), own, count, own.stride);
    });
  }
}

void Store::write(const Box& part, const std::byte* cells) const {
  const Point count = part.size();
  for (std::size_t field = 0; field < planes_.size(); cells += field_sizes_[field++]) {
    for_each_sheet(part, std::array{field}, [&](Sheet<std::byte> own, std::size_t, int slice) {
      copy_sheet(own, packed_sheet(cells, count, cell_size_, slice), count, own.stride);
    });
  }
}

void Store::fill(const Box& part, std::span<const std::size_t> fields,
                 std::span<const std::byte> cell) const {
  for_each_sheet(part, fields, [&](Sheet<std::byte> own, std::size_t field, int) {
    const std::size_t offset = std::reduce(field_sizes_.begin(), field_sizes_.begin() + field);
    copy_sheet(own, Sheet<const std::byte>{&cell[offset]}, part.size(), own.stride);
  });
}

std::byte* Store::save(const Box& part, std::span<const std::size_t> fields, std::byte* out) const {
  const Point count = part.size();
  for_each_sheet(part, fields, [&](Sheet<std::byte> own, std::size_t, int) {
    copy_sheet(packed_sheet(out, count, own.stride, 0), own, count, own.stride);
    out += own.stride * count.x * count.y;
  });
  return out;
}

const std::byte* Store::restore(const Box& part, std::span<const std::size_t> fields,
                                const std::byte* in) const {
  const Point count = part.size();
  for_each_sheet(part, fields, [&](Sheet<std::byte> own, std::size_t, int) {
    copy_sheet(own, packed_sheet(in, count, own.stride, 0), count, own.stride);
    in += own.stride * count.x * count.y;
  });
  return in;
}

std::size_t Store::size_of(std::span<const std::size_t> fields) const {
  std::size_t size = 0;
  for (const std::size_t field : fields) size += field_sizes_[field];
  return size;
}

void Store::copy(const Box& part, std::span<const std::size_t> fields, const Store& source,
                 Point from) const {
  for_each_sheet(part, fields, [&](Sheet<std::byte> own, std::size_t field, int slice) {
    const Point first = part.begin + from + Point{0, 0, slice};
    copy_sheet(own, source.sheet_at(first, field), part.size(), own.stride);
  });
}

bool Store::has_nan(const Box& part, std::span<const std::size_t> fields,
                    std::span<const Field> types) const {
  const Point count = part.size();
  bool found = false;
  for_each_sheet(part, fields, [&](Sheet<std::byte> own, std::size_t field, int) {
    for (int y = 0; y < count.y && types[field].kind == 'f'; ++y) {
      found |= holds_nan({own.first + (y * own.row_stride), count.x * own.stride}, types[field]);
    }
  });
  return found;
}

void Store::prefetch(const Box& part, std::span<const std::size_t> fields) const {
  const Box held = part & box_;
  const Point count = held.size();
  for_each_sheet(held, fields, [&](Sheet<std::byte> own, std::size_t, int) {
    for (int y = 0; y < count.y; ++y) {
      const std::byte* const row = own.first + (y * own.row_stride);
      for (std::size_t at = 0; at < count.x * own.stride; at += cache_line) {
        __builtin_prefetch(row + at, 0, 2);
        asm volatile("");  // Or g++ finds that the loop does nothing.
      }
    }
  });
}

}  // namespace orrery::detail::lattice
