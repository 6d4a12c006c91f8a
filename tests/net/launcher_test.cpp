// How a process tells from its environment whether it is a rank of a job.

#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "mpi/launcher.hpp"
#include "support/catch.hpp"

namespace {

using namespace orrery::net::mpi;

/// Such as "MPICH 2/4", given words of the form NAME=VALUE.
std::string launch_under(const std::string& environment) {
  std::istringstream words(environment);
  std::vector<std::string> names;
  for (std::string name, value; std::getline(words >> std::ws, name, '=') && words >> value;) {
    setenv(names.emplace_back(name).c_str(), value.c_str(), 1);
  }
  const Launch launch = read_launch();
  for (const std::string& name : names) unsetenv(name.c_str());
  if (!launch.may_have_peers()) return "alone";
  return (launch.family == Family::mpich ? "MPICH " : "Open MPI ") + std::to_string(launch.rank) +
         '/' + (launch.ranks ? std::to_string(*launch.ranks) : "?");
}

/// Stands for the process that Slurm has started, which reads a terminal or a pipe.
class SlurmTask {
 public:
  explicit SlurmTask(bool has_terminal) {
    std::array<int, 2> ends{};
    REQUIRE((has_terminal ? openpty(&ends[1], ends.data(), nullptr, nullptr, nullptr)
                          : pipe(ends.data())) == 0);
    const int own_input = dup(STDIN_FILENO);
    dup2(ends[0], STDIN_FILENO);
    id_ = fork();
    if (id_ == 0) _exit(pause());
    dup2(own_input, STDIN_FILENO);
    for (const int descriptor : {own_input, ends[0], ends[1]}) close(descriptor);
  }
  SlurmTask(const SlurmTask&) = delete;
  SlurmTask& operator=(const SlurmTask&) = delete;
  ~SlurmTask() {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  pid_t id() const { return id_; }

 private:
  pid_t id_ = 0;
};

std::string under_pty(pid_t task, int rank = 0) {
  return "SLURM_PTY_PORT=40000 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=" + std::to_string(rank) +
         " SLURM_TASK_PID=" + std::to_string(task) + ' ';
}

TEST_CASE("each launcher is known by its variables") {
  CHECK(launch_under("") == "alone");
  CHECK(launch_under("SLURM_PROCID=0 SLURM_NTASKS=8") == "alone");  // A batch script.
  CHECK(launch_under("OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 PRTE_LAUNCHED=1 PMIX_RANK=0") ==
        "alone");
  CHECK(launch_under("PRTE_LAUNCHED=1 PMIX_NAMESPACE=a PMIX_RANK=2") == "Open MPI 2/?");
  CHECK(launch_under("PMIX_NAMESPACE=a PMIX_RANK=2") == "Open MPI 2/?");
  CHECK(launch_under("PMI_PORT=here:1 PMI_ID=1 MPI_LOCALNRANKS=1") == "MPICH 1/?");
  CHECK(launch_under("PMI_RANK=1 PMI_SIZE=3") == "MPICH 1/3");
  CHECK(launch_under("SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=3 PMIX_NAMESPACE=a PMIX_RANK=1") ==
        "Open MPI 1/3");
  CHECK(launch_under("SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 PRTE_LAUNCHED=1 PMIX_RANK=5") ==
        "Open MPI 5/?");
}

TEST_CASE("a command that is typed in the shell of srun --pty is no rank, unless it is launched") {
  const SlurmTask shell(true);
  const std::string typed = under_pty(shell.id());
  CHECK(launch_under(typed) == "alone");
  CHECK(launch_under(typed + "PMI_RANK=0 PMI_SIZE=4") == "alone");
  CHECK(launch_under(typed + "PMIX_NAMESPACE=a PMIX_RANK=0") == "alone");
  CHECK(launch_under("SLURM_PTY_PORT=40000 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0") == "alone");

  CHECK(launch_under(typed + "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2") == "Open MPI 0/2");
  CHECK(launch_under(typed + "MPI_LOCALNRANKS=2 PMI_RANK=0 PMI_SIZE=2") == "MPICH 0/2");
  CHECK(launch_under(under_pty(getpid())) == "Open MPI 0/4");
  const SlurmTask wrapper(false);
  CHECK(launch_under(under_pty(wrapper.id())) == "Open MPI 0/4");
  CHECK(launch_under(under_pty(wrapper.id(), 3)) == "Open MPI 3/4");
}

}  // namespace
