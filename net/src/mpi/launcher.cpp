#include "mpi/launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <span>
#include <string_view>
#include <thread>

namespace orrery::net::mpi {
namespace {

/// The variables by which a launcher is known.
struct Launcher {
  const char* mark;
  const char* rank;
  const char* ranks;  ///< Null if it does not say.
  Family family;
};

/// These may run within a step of Slurm's, whose variables their ranks then inherit.
constexpr std::array mpi_launchers{
    Launcher{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
             Family::open_mpi},
    Launcher{"PRTE_LAUNCHED", "PMIX_RANK", nullptr, Family::open_mpi},    // prterun and prun.
    Launcher{"PMI_PORT", "PMI_ID", nullptr, Family::mpich},               // Hydra's -pmi-port.
    Launcher{"MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", Family::mpich}};  // Hydra.

/// Slurm, with --mpi=pmi2 and without, and whatever else speaks PMI or PMIx.
constexpr std::array schedulers{
    Launcher{"PMI_SIZE", "PMI_RANK", "PMI_SIZE", Family::mpich},
    Launcher{"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", Family::open_mpi},
    Launcher{"PMIX_NAMESPACE", "PMIX_RANK", nullptr, Family::open_mpi}};

bool read_number(const char* variable, int& number) {
  const char* const text = std::getenv(variable);
  return text != nullptr &&
         std::from_chars(text, text + std::strlen(text), number).ec == std::errc();
}

std::optional<Launch> launch_by(std::span<const Launcher> launchers) {
  for (const Launcher& launcher : launchers) {
    Launch launch{.ranks = std::nullopt, .family = launcher.family};
    if (std::getenv(launcher.mark) != nullptr && read_number(launcher.rank, launch.rank) &&
        (launcher.ranks == nullptr || read_number(launcher.ranks, launch.ranks.emplace()))) {
      return launch;
    }
  }
  return std::nullopt;
}

/// The shell of `srun --pty` is task 0 of a step, and a command that is typed there has the step's
/// variables without being one of its tasks. An `srun` that is typed there passes SLURM_PTY_PORT
/// on to tasks that are real, but those have no terminal.
bool is_typed_in_slurm_shell() {
  int rank = 0;
  int task = 0;
  read_number("SLURM_PROCID", rank);
  read_number("SLURM_TASK_PID", task);
  if (std::getenv("SLURM_PTY_PORT") == nullptr || rank != 0 || task == getpid()) return false;
  std::error_code unknown;
  const auto input = std::filesystem::read_symlink(fmt::format("/proc/{}/fd/0", task), unknown);
  return unknown || input.parent_path() == "/dev/pts";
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
  // Open MPI's mpirun goes on waiting even after MPI_Abort. Only a repeated signal stops that of
  // version 4, and only SIGKILL that of version 5, whose daemons then end by themselves.
  const pid_t parent = getppid();
  std::error_code error;
  const auto program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", parent), error);
  if (program.filename() == "prte") {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));  // It has the cause to print.
    kill(parent, SIGKILL);
  }
  if (program.filename() != "orterun") return;
  for (int tries = 0; tries < 20 && getppid() == parent; ++tries) {
    kill(parent, SIGTERM);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

Launch read_launch() {
  if (const std::optional<Launch> launch = launch_by(mpi_launchers)) return *launch;
  return is_typed_in_slurm_shell() ? Launch() : launch_by(schedulers).value_or(Launch());
}

}  // namespace orrery::net::mpi
