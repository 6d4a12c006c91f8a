#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

#include <orrery/io/output_file.hpp>

namespace orrery::io {

/// Calls `visit` with each row of `levels`, which are bound for `file`.
void for_each_row(const OutputFile& file, std::span<const std::uint8_t> levels, std::size_t width,
                  auto&& visit) {
  if (levels.size() % width != 0) {
    throw std::invalid_argument(fmt::format("{}: {} pixels do not make whole rows of {}",
                                            file.path().string(), levels.size(), width));
  }
  for (; !levels.empty(); levels = levels.subspan(width)) visit(levels.first(width));
}

}  // namespace orrery::io
