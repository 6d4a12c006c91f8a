#pragma once

#include <algorithm>
#include <filesystem>
#include <vector>

#include <orrery/lattice/geometry.hpp>

namespace stereo {

/// What one camera saw, in grey levels from 0 to 255.
struct View {
  orrery::Extent size;
  std::vector<float> greys;

  /// Beyond an edge, the nearest pixel.
  float operator()(int x, int y) const {
    return greys[size.index_of(
        {std::clamp(x, 0, size.width() - 1), std::clamp(y, 0, size.height() - 1)})];
  }
};

/// Throws an `InputError`.
View read_view(const std::filesystem::path& path);

/// Evens out noise, and edges that fall between pixels.
View blurred(const View& view);

}  // namespace stereo
