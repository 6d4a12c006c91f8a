#pragma once

// Each of these shows one reader any bytes. It returns if the reader refuses them in its documented
// way (false), or makes something sound of them (true); all else is a fault.

#include <stdexcept>
#include <string>
#include <string_view>

#include "support/files.hpp"

namespace fuzz {

bool atoms(std::string_view input);
bool checkpoint(std::string_view input);
bool edge_list(std::string_view input);
bool fabric(std::string_view input);
bool grammar(std::string_view input);
bool image(std::string_view input);
bool lattice(std::string_view input);
bool pattern(std::string_view input);
bool table(std::string_view input);
bool trace(std::string_view input);

/// For readers that take a file.
inline const test::ScratchFolder& scratch() {
  static const test::ScratchFolder folder;
  return folder;
}

inline void expect(bool condition, const char* what) {
  if (!condition) throw std::logic_error(std::string("expected that ") + what);
}

/// What a target returns for a refusal, which has to name the file.
inline bool refused(const std::exception& error, std::string_view name) {
  expect(std::string_view(error.what()).find(name) != std::string_view::npos,
         "a refusal names the file");
  return false;
}

}  // namespace fuzz
