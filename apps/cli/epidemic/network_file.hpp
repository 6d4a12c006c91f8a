#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/epidemic/network.hpp"

namespace epidemic {

enum class Format { edge_list, adjacency_list, matrix, matrix_market, metis, pajek, dimacs };

/// As `--format` and the summary spell them.
const std::vector<std::pair<std::string, Format>>& format_names();

/// What the user has said about the file.
struct Reading {
  std::optional<Format> format;
  std::string columns;  ///< An edge list's, between commas.
  std::optional<bool> has_header;
  bool has_names = false;  ///< Whether ids are text, even where they look like numbers.
};

struct NetworkFile {
  Population population;
  std::string format;
  std::string columns;  ///< Those taken from an edge list, as `--columns` would name them.
};

/// Throws an `InputError` that names file, line and cause.
NetworkFile read_network(const std::filesystem::path& path, const Reading& reading = {});

}  // namespace epidemic
