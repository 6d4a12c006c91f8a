#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

std::vector<fs::path> files_in(const std::string& folder, const std::string& extension) {
  std::vector<fs::path> files;
  for (const fs::path& path : fs::recursive_directory_iterator(test::in_source_tree(folder))) {
    if (path.extension() == extension) files.push_back(path);
  }
  return files;
}

std::vector<fs::path> pages() {
  std::vector<fs::path> all = files_in("docs", ".md");
  all.push_back(test::in_source_tree("README.md"));
  return all;
}

/// Without their indentation, and without blank ones.
Lines lines_of(const fs::path& file) {
  Lines lines;
  std::ifstream text(file);
  for (std::string line; std::getline(text >> std::ws, line);) lines.push_back(line);
  return lines;
}

/// Whether `source` has all of `snippet`'s lines, in order. A snippet may leave some out.
bool quotes(const Lines& snippet, const Lines& source) {
  auto next = source.begin();
  for (const std::string& line : snippet) {
    next = std::find(next, source.end(), line);
    if (next++ == source.end()) return false;
  }
  return true;
}

TEST_CASE("the manual's C++ comes from compiled programs") {
  std::vector<Lines> sources;
  for (const char* folder : {"apps", "tests"}) {
    for (const char* extension : {".cpp", ".hpp"}) {
      for (const fs::path& file : files_in(folder, extension)) sources.push_back(lines_of(file));
    }
  }
  int snippets = 0;
  for (const fs::path& page : pages()) {
    const Lines lines = lines_of(page);
    for (auto start = lines.begin();
         (start = std::find(start, lines.end(), "```cpp")) != lines.end();) {
      ++start;
      const Lines snippet(start, std::find(start, lines.end(), "```"));
      INFO(page.filename() << ": " << snippet.at(0));
      CHECK(std::ranges::any_of(sources,
                                [&](const Lines& source) { return quotes(snippet, source); }));
      ++snippets;
    }
  }
  CHECK(snippets > 0);
}

TEST_CASE("the manual's links lead to files") {
  int links = 0;
  for (const fs::path& page : pages()) {
    bool in_code = false;
    for (const std::string& line : lines_of(page)) {
      in_code = in_code != line.starts_with("```");
      if (in_code) continue;
      for (std::size_t at = 0; (at = line.find("](", at)) != std::string::npos; ++links) {
        at += 2;
        const std::string target = line.substr(at, line.find_first_of("#)", at) - at);
        INFO(page.filename() << ": " << target);
        CHECK((target.starts_with("https:") || fs::exists(page.parent_path() / target)));
      }
    }
  }
  CHECK(links > 0);
}

}  // namespace
