#include <orrery/gravity/model.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace orrery::gravity {

int default_blocks(std::size_t bodies) {
  const auto rough = static_cast<unsigned>(std::sqrt(static_cast<double>(bodies)) / 12);
  return static_cast<int>(std::bit_floor(std::max(rough, 1U)));
}

int most_blocks(int nodes) { return std::max(4096, nodes); }

}  // namespace orrery::gravity
