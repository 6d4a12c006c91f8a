#pragma once

#include <filesystem>
#include <span>

#include "cli/life/pattern.hpp"

namespace life {

/// Draws the cells of `view` in each frame. A small view is magnified, and a large one shows how
/// dense the cells are.
void draw(const std::filesystem::path& path, std::span<const Pattern> frames,
          const orrery::Box& view);

}  // namespace life
