#pragma once

#include <optional>
#include <string>

#include <orrery/lattice.hpp>

#include "cli/command.hpp"

namespace heat {

/// The `.npy` or `.vti` that a run starts from, if any. Every failure is an `InputError`.
class FieldFile {
 public:
  /// Declares `--from` and `--array`.
  void add_options(cli::Command& command);
  bool is_given() const { return !path_.empty(); }

  /// What `--size` says, or else the file.
  orrery::Extent size(const std::optional<orrery::Extent>& stated) const;
  /// Gives the hash of the temperatures.
  orrery::Task<std::string> read_into(orrery::Lattice<double> field) const;

 private:
  bool is_npy() const;

  std::string path_;
  std::string array_;
};

}  // namespace heat
