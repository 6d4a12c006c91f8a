#include "mpi/launcher.hpp"

#include <array>
#include <charconv>
#include <cstdlib>
#include <cstring>

namespace orrery::net::mpi {
namespace {

struct Launcher {
  const char* rank;
  const char* ranks;
  Family family;
};

/// Slurm is last, because an mpirun within an allocation starts its daemons as a step.
constexpr std::array launchers{
    Launcher{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", Family::open_mpi},
    Launcher{"PMI_RANK", "PMI_SIZE", Family::mpich},  // Hydra, and srun --mpi=pmi2.
    Launcher{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", Family::open_mpi}};

bool read_number(const char* variable, int& number) {
  const char* const text = std::getenv(variable);
  return text != nullptr &&
         std::from_chars(text, text + std::strlen(text), number).ec == std::errc();
}

}  // namespace

Launch read_launch() {
  for (const Launcher& launcher : launchers) {
    Launch launch{.family = launcher.family};
    if (read_number(launcher.rank, launch.rank) && read_number(launcher.ranks, launch.ranks)) {
      return launch;
    }
  }
  return {};
}

}  // namespace orrery::net::mpi
