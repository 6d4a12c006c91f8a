#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <set>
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

/// Outside its blocks of code.
Lines prose_of(const fs::path& page) {
  Lines prose;
  bool in_code = false;
  for (const std::string& line : lines_of(page)) {
    in_code = in_code != line.starts_with("```");
    if (!in_code) prose.push_back(line);
  }
  return prose;
}

Lines links_in(const fs::path& page) {
  Lines links;
  for (const std::string& line : prose_of(page)) {
    for (std::size_t at = 0; (at = line.find("](", at)) != std::string::npos;) {
      at += 2;
      links.push_back(line.substr(at, line.find(')', at) - at));
    }
  }
  return links;
}

/// What GitHub makes of the headings.
std::set<std::string> anchors_of(const fs::path& page) {
  std::set<std::string> anchors;
  for (const std::string& line : prose_of(page)) {
    if (!line.starts_with('#')) continue;
    std::string anchor;
    for (const unsigned char letter : line.substr(line.find(' ') + 1)) {
      if (letter == ' ' || letter == '-') anchor += '-';
      if (std::isalnum(letter) != 0 || letter == '_')
        anchor += static_cast<char>(std::tolower(letter));
    }
    anchors.insert(anchor);
  }
  return anchors;
}

std::ptrdiff_t lines_of_code(const Lines& lines) {
  return std::ranges::count_if(lines, [](const auto& line) { return !line.starts_with("//"); });
}

/// Whether `source` has all of `snippet`'s lines, in order. A snippet may leave some out, unless it
/// is a whole program.
bool quotes(const Lines& snippet, const Lines& source) {
  const auto is_main = [](const std::string& line) { return line.starts_with("int main("); };
  if (std::ranges::any_of(snippet, is_main) && lines_of_code(snippet) != lines_of_code(source)) {
    return false;
  }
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

TEST_CASE("the manual's links lead to files, and to headings in them") {
  int links = 0;
  std::vector<fs::path> all = pages();
  all.push_back(test::in_source_tree("CHANGELOG.md"));
  for (const fs::path& page : all) {
    for (const std::string& link : links_in(page)) {
      if (link.starts_with("https:")) continue;
      INFO(page.filename() << ": " << link);
      const std::size_t mark = link.find('#');
      const fs::path target = mark == 0 ? page : page.parent_path() / link.substr(0, mark);
      CHECK(fs::exists(target));
      if (mark != std::string::npos) CHECK(anchors_of(target).contains(link.substr(mark + 1)));
      ++links;
    }
  }
  CHECK(links > 0);
}

TEST_CASE("the README lists every page, and the gallery every example") {
  const auto check_listed = [](const fs::path& list, const std::vector<fs::path>& files) {
    const Lines links = links_in(list);
    for (const fs::path& file : files) {
      INFO(file);
      CHECK(std::ranges::count(links, fs::relative(file, list.parent_path()).string()) > 0);
    }
  };
  check_listed(test::in_source_tree("README.md"), files_in("docs", ".md"));
  for (const char* extension : {".cpp", ".grammar"}) {
    check_listed(test::in_source_tree("docs/gallery.md"), files_in("apps/examples", extension));
  }
}

}  // namespace
