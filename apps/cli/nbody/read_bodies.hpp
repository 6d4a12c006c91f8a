#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "cli/nbody/body.hpp"

namespace nbody {

struct Reading {
  std::string_view columns;  ///< The user's names for the columns, between commas, if any.
  bool softened = false;     ///< Whether two bodies may be at one place.
};

/// Throws an `InputError` that names file, line and cause.
std::vector<Body> read_bodies(const std::filesystem::path& path, Reading reading = {});

}  // namespace nbody
