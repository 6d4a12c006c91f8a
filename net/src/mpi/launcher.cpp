#include "mpi/launcher.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string_view>
#include <thread>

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

bool tell(int connection, std::string_view line) {
  return TEMP_FAILURE_RETRY(write(connection, line.data(), line.size())) > 0;
}

/// Also waits for the line that answers it.
void request(int connection, std::string_view line) {
  if (!tell(connection, line)) return;
  for (char letter = 0; letter != '\n';) {
    if (TEMP_FAILURE_RETRY(read(connection, &letter, 1)) != 1) return;
  }
}

}  // namespace

bool take_leave_of_launcher() {
  int connection = 0;
  if (!read_number("PMI_FD", connection)) return false;
  request(connection, "cmd=barrier_in\n");
  request(connection, "cmd=finalize\n");
  return true;
}

void abort_launcher() {
  if (int connection = 0; read_number("PMI_FD", connection)) {
    tell(connection, "cmd=abort exitcode=1\n");
    return;
  }
  // Open MPI's mpirun goes on waiting even after MPI_Abort. Only a repeated signal makes it stop.
  const pid_t parent = getppid();
  std::error_code error;
  const auto program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", parent), error);
  if (program.filename() != "orterun") return;
  for (int tries = 0; tries < 20 && getppid() == parent; ++tries) {
    kill(parent, SIGTERM);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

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
