#include "harness/python.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace bench {

namespace fs = std::filesystem;

namespace {

fs::path cache_folder() {
  if (const char* const cache = std::getenv("XDG_CACHE_HOME")) return cache;
  const char* const home = std::getenv("HOME");
  return fs::path(home != nullptr ? home : "/tmp") / ".cache";
}

}  // namespace

fs::path python_with(const std::string& name, const Command& requirements) {
  const fs::path folder = cache_folder() / "orrery/peers" / name;
  fs::path python = folder / "bin/python";
  if (!fs::exists(python)) {
    fmt::print(stderr, "Installing {} in {}\n", name, folder.string());
    output_of({"python3", "-m", "venv", folder});
  }
  Command install{"env", "CFLAGS=-O3 -march=native", python, "-m", "pip", "install"};
  install.insert(install.end(), {"--quiet", "--disable-pip-version-check"});
  install.insert(install.end(), requirements.begin(), requirements.end());
  output_of(install);
  return python;
}

}  // namespace bench
