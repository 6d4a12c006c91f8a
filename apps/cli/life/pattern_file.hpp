#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "cli/life/pattern.hpp"
#include "cli/life/rule.hpp"

namespace life {

struct PatternFile {
  World world;
  Pattern pattern;  ///< Centred on the origin.
  /// The move that puts it where the file says: at its coordinates, or else within its picture.
  orrery::Point to_position;
};

/// Reads RLE, plaintext, Life 1.05 or Life 1.06, whatever the file is called. Throws an
/// `InputError` that names the line.
PatternFile read_pattern(const std::filesystem::path& path);
PatternFile read_pattern(const std::string& name, std::string_view text);

/// With the pattern's position and its world, so that a run can go on from the file.
void write_rle(const std::filesystem::path& path, const Pattern& pattern, const World& world);

}  // namespace life
