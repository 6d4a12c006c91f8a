#include "cli/nbody/read_bodies.hpp"
#include "cli/nbody/write_bodies.hpp"
#include "harness/python.hpp"
#include "peers.hpp"

namespace bench {

Ending rebound(std::span<const gravity::Body> bodies, const Command& job) {
  static const std::filesystem::path python =
      python_with("rebound", {"--no-binary", "rebound", "rebound==5.2.5", "numpy==2.2.6"});
  const std::filesystem::path file = beside_this_program("rebound_bodies.npy");
  nbody::write_bodies(file, bodies);
  Command command{python, beside_this_program("rebound_peer.py"), file, file};
  command.insert(command.end(), job.begin(), job.end());
  Ending ending{numbers_from(command).at(0), nbody::read_bodies(file, {.softened = true}).bodies};
  std::filesystem::remove(file);
  return ending;
}

}  // namespace bench
