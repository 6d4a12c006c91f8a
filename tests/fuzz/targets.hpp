#pragma once

// Each target shows one reader any bytes. It returns if the reader refuses them in its documented
// way (false), or makes something sound of them (true); all else is a fault.

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"

namespace fuzz {

bool atoms(std::string_view input);
bool checkpoint(std::string_view input);
bool columns(std::string_view input);
bool edge_list(std::string_view input);
bool fabric(std::string_view input);
bool grammar(std::string_view input);
bool image(std::string_view input);
bool journal(std::string_view input);
bool lattice(std::string_view input);
bool pattern(std::string_view input);
bool restore(std::string_view input);
bool snapshot(std::string_view input);
bool table(std::string_view input);
bool trace(std::string_view input);
bool verdicts(std::string_view input);

// What this build saves, as the input of `restore` and of `journal`.
const std::vector<std::string>& sound_checkpoints();
const std::vector<std::string>& sound_journals();

/// A sequence of a checkpoint's values, with one of them changed. It stays well formed.
std::string with_value_changed(std::string_view values, std::uint64_t seed);

struct Target {
  std::string_view name;  ///< Its kept inputs are in a folder of this name.
  bool (*read)(std::string_view input);
  /// Set if its input is a sequence of a checkpoint's values.
  const std::vector<std::string>& (*sound_inputs)() = nullptr;
};

inline constexpr std::array targets{Target{"atoms", atoms},
                                    Target{"checkpoint", checkpoint},
                                    Target{"columns", columns},
                                    Target{"edge_list", edge_list},
                                    Target{"fabric", fabric},
                                    Target{"grammar", grammar},
                                    Target{"image", image},
                                    Target{"journal", journal, sound_journals},
                                    Target{"lattice", lattice},
                                    Target{"pattern", pattern},
                                    Target{"restore", restore, sound_checkpoints},
                                    Target{"snapshot", snapshot},
                                    Target{"table", table},
                                    Target{"trace", trace},
                                    Target{"verdicts", verdicts}};

/// A file, after any first line that tells what its user says of it, such as `--format=metis`.
class FlaggedFile {
 public:
  explicit FlaggedFile(std::string_view input);

  std::optional<std::string> flag(std::string_view name) const;
  /// From `--header=yes` or `--header=no`.
  std::optional<bool> has_header() const;
  std::string_view content() const { return content_; }
  /// Into the scratch folder. With `--gzip` it is packed, and so has no size that a reader can see.
  std::filesystem::path write(const std::string& name) const;

 private:
  std::string flags_;
  std::string_view content_;
};

/// For readers that take a file.
inline const test::ScratchFolder& scratch() {
  static const test::ScratchFolder folder;
  return folder;
}

inline void expect(bool condition, const char* what) {
  if (!condition) throw std::logic_error(std::string("expected that ") + what);
}

/// What a target returns for a refusal, which has to name the file or start with a flag.
inline bool refused(const std::exception& error, std::string_view name) {
  const std::string_view text = error.what();
  if (text.find(name) != std::string_view::npos || text.starts_with("--")) return false;
  throw std::logic_error(std::string("a refusal does not name the file: ") + error.what());
}

}  // namespace fuzz
