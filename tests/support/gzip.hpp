#pragma once

#include <string>
#include <string_view>

#include "support/files.hpp"
#include "support/process.hpp"

namespace test {

/// What the `gzip` program makes of these bytes.
inline std::string gzipped(std::string_view content) {
  const ScratchFolder folder;
  return run({"gzip", "--stdout", folder.write("content", content)}).out;
}

}  // namespace test
