#include "nan_watch.hpp"

#include <cmath>

namespace orrery::detail::lattice {
namespace {

// This follows every last step, so it has to cost little beside one.
template <class Real, class Flag>
[[gnu::always_inline]] inline bool any_nan(std::span<const std::byte> numbers) {
  const std::size_t count = numbers.size() / sizeof(Real);
  const std::size_t half = (count + 1) / 2;
  Flag found = 0;
  for (std::size_t i = 0; i < half; ++i) {
    const bool either = std::isunordered(unpack<Real>(&numbers[i * sizeof(Real)]),
                                         unpack<Real>(&numbers[(count - half + i) * sizeof(Real)]));
    found |= either ? ~Flag{0} : 0;
  }
  return found != 0;
}

bool any_nan_plainly(std::span<const std::byte> numbers, std::size_t size) {
  return size == sizeof(double) ? any_nan<double, std::uint64_t>(numbers)
                                : any_nan<float, std::uint32_t>(numbers);
}

#ifdef __x86_64__
[[gnu::target("avx2"), gnu::flatten]] bool any_nan_in_256_bits(std::span<const std::byte> numbers,
                                                               std::size_t size) {
  return any_nan_plainly(numbers, size);
}
#endif

/// A quick look, which may say yes in vain.
bool may_hold_nan(std::span<const std::byte> cells, const Format& format) {
  const Field& first = format.fields.front();
  const auto is_first = [&](const Field& field) { return field == first; };
  if (std::ranges::all_of(format.fields, is_first))
    return first.kind == 'f' && holds_nan(cells, first);
  return std::ranges::count(format.fields, 'f', &Field::kind) != 0;
}

/// Calls `visit(cell, number, is_nan)` for each floating-point field, numbered within the tile.
void for_each_real(const Box& tile, const Box& part, const std::byte* cells, const Format& format,
                   auto visit) {
  const Extent extent(tile.size().x, tile.size().y, tile.size().z);
  for_each_point(part, [&](Point cell) {
    std::size_t number = extent.index_of(cell - tile.begin) * format.fields.size();
    for (const Field& field : format.fields) {
      if (field.kind == 'f') {
        visit(cell, number,
              field.size == sizeof(double) ? std::isnan(unpack<double>(cells))
                                           : std::isnan(unpack<float>(cells)));
      }
      cells += field.size;
      ++number;
    }
  });
}

}  // namespace

bool holds_nan(std::span<const std::byte> numbers, const Field& type) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return any_nan_in_256_bits(numbers, type.size);
#endif
  return any_nan_plainly(numbers, type.size);
}

void NanWatch::note_given(const Box& tile, const Box& part, std::span<const std::byte> cells,
                          const Format& format) {
  if (given.empty() && !may_hold_nan(cells, format)) return;
  for_each_real(tile, part, cells.data(), format, [&](Point, std::size_t number, bool is_nan) {
    if (is_nan && given.empty()) given.resize(tile.cells() * format.fields.size());
    if (!given.empty()) given[number] = is_nan;
    if (is_nan) ++given_count;
  });
}

void NanWatch::look_at(const Box& tile, const Box& part, std::span<const std::byte> cells,
                       const Format& format, NanTally& tally) const {
  if (!may_hold_nan(cells, format)) return;
  for_each_real(tile, part, cells.data(), format, [&](Point cell, std::size_t number, bool is_nan) {
    if (!is_nan) return;
    ++tally.present;
    if (!tally.first_new && (given.empty() || !given[number])) tally.first_new = cell;
  });
}

}  // namespace orrery::detail::lattice
