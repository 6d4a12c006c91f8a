#include <fmt/format.h>

#include <cstdlib>
#include <exception>

#include "cli/nbody/write_bodies.hpp"
#include "harness/process.hpp"
#include "peers.hpp"

namespace bench {

namespace fs = std::filesystem;

std::optional<fs::path> install_rebound() {
  const char* const cache = std::getenv("XDG_CACHE_HOME");
  const char* const home = std::getenv("HOME");
  const fs::path folder =
      (cache != nullptr ? fs::path(cache) : fs::path(home != nullptr ? home : "/tmp") / ".cache") /
      "orrery/rebound";
  fs::path python = folder / "bin/python";
  try {
    if (!fs::exists(python)) {
      fmt::print(stderr, "Installing conda-forge's rebound in {}\n", folder.string());
      output_of({"micromamba", "create", "--yes", "--quiet", "--prefix", folder,
                 "--override-channels", "--channel", "conda-forge", "rebound"});
    }
    return python;
  } catch (const std::exception& error) {
    fmt::print(stderr, "Skipping REBOUND, which needs micromamba ({})\n", error.what());
    return std::nullopt;
  }
}

Solution rebound(const fs::path& python, std::span<const gravity::Body> bodies) {
  const fs::path input = beside_this_program("rebound_bodies.csv");
  nbody::write_bodies(input, bodies);
  const std::vector<double> numbers =
      numbers_from({python, beside_this_program("rebound_peer.py"), input,
                    fmt::to_string(softening), fmt::to_string(instant)});
  Solution solution{.seconds = numbers[0]};
  for (std::size_t i = 1; i + 2 < numbers.size(); i += 3) {
    solution.accelerations.push_back(gravity::Vector{numbers[i], numbers[i + 1], numbers[i + 2]} *
                                     (1 / instant));
  }
  return solution;
}

}  // namespace bench
