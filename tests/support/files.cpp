#include "support/files.hpp"

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <stdexcept>

namespace test {

namespace fs = std::filesystem;

namespace {

constexpr int skipped = 77;

[[noreturn]] void leave(std::string_view reason, int status) {
  std::cerr << "skipped: " << reason << '\n';
  std::exit(status);
}

}  // namespace

void skip(std::string_view reason) { leave(reason, std::getenv("CI") != nullptr ? 1 : skipped); }

fs::path shared_data(const std::string& name) {
  fs::path path = in_source_tree("../shared/data") / name;
  if (!fs::exists(path)) leave(path.string() + " is absent", skipped);
  return path;
}

fs::path in_source_tree(const std::string& name) { return fs::path(ORRERY_SOURCE_DIR) / name; }
fs::path in_build_tree(const std::string& name) { return fs::path(ORRERY_BINARY_DIR) / name; }

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  return {std::istreambuf_iterator<char>(file), {}};
}

ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "orrery-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(const std::string& name, std::string_view content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

}  // namespace test
