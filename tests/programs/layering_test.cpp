#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

namespace fs = std::filesystem;

struct Library {
  const char* folder;
  int layer;  ///< It may include the public headers of lower ones.
};

/// `io` stands low because it knows no actors. The last holds <orrery/orrery.hpp> alone.
constexpr std::array<Library, 14> libraries{{{"graph", 0},
                                             {"net", 1},
                                             {"libruntime", 2},
                                             {"actors/io", 1},
                                             {"actors/array", 3},
                                             {"actors/group", 4},
                                             {"actors/run", 5},
                                             {"actors/domain", 6},
                                             {"actors/timeline", 7},
                                             {"actors/lattice", 7},
                                             {"actors/particles", 7},
                                             {"actors/grammar", 7},
                                             {"actors/gravity", 7},
                                             {"actors", 8}}};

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

/// The library that has this public header.
const Library& owner_of(const std::string& name) {
  const auto* const owner = std::ranges::find_if(
      libraries, [&](const Library& one) { return fs::exists(public_header(one.folder, name)); });
  REQUIRE(owner != libraries.end());
  return *owner;
}

bool leaves_folder(const fs::path& file, const Include& include, const std::string& folder) {
  const fs::path target = (file.parent_path() / include.name).lexically_normal();
  return include.quoted && *target.lexically_relative(test::in_source_tree(folder)).begin() == "..";
}

TEST_CASE("a library includes only itself and the public headers of those below it") {
  for (const Library& own : std::span(libraries).first(libraries.size() - 1)) {
    const std::string library = own.folder;
    for (const fs::path& file : sources_in(library)) {
      for (const Include& include : includes_of(file)) {
        INFO(file << " includes " << include.name);
        CHECK_FALSE(leaves_folder(file, include, library));
        if (include.name.starts_with("orrery/")) {
          const Library& owner = owner_of(include.name);
          CHECK((&owner == &own || owner.layer < own.layer));
          CHECK(
              (library.starts_with("actors") || !std::string(owner.folder).starts_with("actors")));
        }
        if (include.name.starts_with("caf/") && !include.quoted) CHECK(library == "libruntime");
      }
    }
  }
}

TEST_CASE("every folder of actors is a library whose layer is known") {
  for (const fs::path& folder : fs::directory_iterator(test::in_source_tree("actors"))) {
    if (!fs::exists(folder / "src")) continue;
    const std::string name = "actors/" + folder.filename().string();
    CHECK(std::ranges::count(libraries, name, &Library::folder) == 1);
  }
}

TEST_CASE("the applications use only what users may rely on") {
  const auto occurrences = [](const char* word, const fs::path& file) {
    const std::string text = test::read_file(file);
    int count = 0;
    for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos; ++at) ++count;
    return count;
  };
  for (const fs::path& file : sources_in("apps")) {
    INFO(file);
    // Boost has its SHA-1 nowhere else.
    CHECK(occurrences("detail::", file) == occurrences("boost::uuids::detail::sha1", file));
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
    for (const Include& include : includes_of(public_header(owner_of(name).folder, name))) {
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
