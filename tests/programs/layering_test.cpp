#include <catch2/catch.hpp>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace {

namespace fs = std::filesystem;

/// From the bottom up. Each may include the public headers of those before it.
constexpr std::array libraries{"graph", "net", "libruntime", "actors"};

struct Include {
  std::string name;
  bool quoted = false;
};

std::vector<Include> includes_of(const fs::path& file) {
  const std::string directive = "#include ";
  std::vector<Include> includes;
  std::ifstream text(file);
  for (std::string line; std::getline(text, line);) {
    if (!line.starts_with(directive)) continue;
    const std::size_t start = directive.size() + 1;
    includes.push_back({line.substr(start, line.find_first_of("\">", start) - start),
                        line[directive.size()] == '"'});
  }
  return includes;
}

std::vector<fs::path> sources_in(const std::string& folder) {
  std::vector<fs::path> sources;
  for (const fs::path& path : fs::recursive_directory_iterator(test::in_source_tree(folder))) {
    if (path.extension() == ".cpp" || path.extension() == ".hpp") sources.push_back(path);
  }
  REQUIRE_FALSE(sources.empty());
  return sources;
}

fs::path public_header(const std::string& library, const std::string& name) {
  return test::in_source_tree(library) / "include" / name;
}

/// The position in `libraries` of the one that has this public header.
std::size_t owner_of(const std::string& name) {
  const auto* const owner = std::ranges::find_if(
      libraries, [&](const char* library) { return fs::exists(public_header(library, name)); });
  REQUIRE(owner != libraries.end());
  return owner - libraries.begin();
}

bool leaves_folder(const fs::path& file, const Include& include, const std::string& folder) {
  const fs::path target = (file.parent_path() / include.name).lexically_normal();
  return include.quoted && *target.lexically_relative(test::in_source_tree(folder)).begin() == "..";
}

TEST_CASE("a library includes only itself and the public headers of those below it") {
  for (std::size_t layer = 0; layer < libraries.size(); ++layer) {
    const std::string library = libraries.at(layer);
    for (const fs::path& file : sources_in(library)) {
      for (const Include& include : includes_of(file)) {
        INFO(file << " includes " << include.name);
        CHECK_FALSE(leaves_folder(file, include, library));
        if (include.name.starts_with("orrery/")) CHECK(owner_of(include.name) <= layer);
        if (include.name.starts_with("caf/") && !include.quoted) CHECK(library == "libruntime");
      }
    }
  }
}

TEST_CASE("the applications use only what users may rely on") {
  for (const fs::path& file : sources_in("apps")) {
    INFO(file);
    CHECK(test::read_file(file).find("detail::") == std::string::npos);
    for (const Include& include : includes_of(file)) {
      INFO("includes " << include.name);
      CHECK_FALSE(leaves_folder(file, include, "apps"));
      CHECK_FALSE((include.name.starts_with("orrery/") &&
                   include.name.find("/detail/") != std::string::npos));
    }
  }
}

TEST_CASE("no header of CAF, MPI or the operating system comes with orrery.hpp") {
  std::set<std::string> seen;
  std::vector<std::string> unread{"orrery/orrery.hpp"};
  while (!unread.empty()) {
    const std::string name = unread.back();
    unread.pop_back();
    for (const Include& include : includes_of(public_header(libraries.at(owner_of(name)), name))) {
      if (!seen.insert(include.name).second) continue;
      INFO(name << " includes " << include.name);
      if (include.name.starts_with("orrery/")) {
        unread.push_back(include.name);
      } else {
        const bool standard = include.name.find('.') == std::string::npos;
        CHECK((standard || include.name.starts_with("boost/") ||
               include.name.starts_with("cereal/")));
      }
    }
  }
  CHECK(seen.contains("orrery/net/endpoint.hpp"));
}

}  // namespace
