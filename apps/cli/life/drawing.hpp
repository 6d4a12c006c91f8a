#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "cli/lattice_job.hpp"
#include "cli/life/pattern.hpp"
#include "cli/life/rule.hpp"

namespace life {

/// A picture or a film of patterns. A small view is magnified, and a large one shows how dense the
/// cells are.
class Drawing {
 public:
  Drawing(std::filesystem::path path, const World& world);

  void add(Pattern frame);
  void commit();

 private:
  void open(const orrery::Box& view);
  void draw(const Pattern& frame);

  std::filesystem::path path_;
  std::optional<cli::Picture> picture_;
  /// On the plane, frames wait for the last: the view has to hold them all.
  std::vector<Pattern> waiting_;
  orrery::Point corner_;
  orrery::Point squares_;
  int square_cells_ = 1;   ///< Along a side.
  int square_pixels_ = 1;  ///< Likewise. One of the two is 1.
};

}  // namespace life
