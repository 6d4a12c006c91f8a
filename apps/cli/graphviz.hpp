#pragma once

#include <filesystem>
#include <string_view>

namespace cli {

/// Writes a graph as DOT, or laid out by the `dot` program if `path` ends in .svg.
void write_graph(const std::filesystem::path& path, std::string_view dot);

}  // namespace cli
