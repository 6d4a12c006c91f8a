#include "harness/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace bench {

std::string output_of(const Command& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::system_category());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);

  Command words = command;
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::string output;
  std::array<char, 4096> chunk{};
  for (ssize_t size = 0; (size = read(ends[0], chunk.data(), chunk.size())) > 0;) {
    output.append(chunk.data(), size);
  }
  close(ends[0]);
  if (error != 0) throw std::system_error(error, std::system_category(), command[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) throw std::runtime_error(fmt::format("`{}` failed", fmt::join(command, " ")));
  return output;
}

std::vector<double> numbers_from(const Command& command) {
  std::istringstream output(output_of(command));
  std::vector<double> numbers{std::istream_iterator<double>(output), {}};
  if (numbers.empty() || !output.eof()) {
    throw std::runtime_error(fmt::format("{} printed: {}", command[0], output.str()));
  }
  return numbers;
}

std::filesystem::path beside_this_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

Command under_mpi(Mpi mpi, int ranks, const std::string& program, const Command& arguments) {
  const bool crowded = ranks > static_cast<int>(std::thread::hardware_concurrency());
  const std::string binding = crowded ? "none" : "core";
  Command command = mpi == Mpi::open_mpi ? Command{"mpiexec.openmpi",
                                                   "--allow-run-as-root",
                                                   "--oversubscribe",
                                                   "--mca",
                                                   "pml",
                                                   "ob1",
                                                   "--mca",
                                                   "btl",
                                                   "self,vader",
                                                   "--bind-to"}
                                         : Command{"mpiexec.mpich", "-bind-to"};
  command.insert(command.end(), {binding, "-n", std::to_string(ranks)});
  command.push_back(beside_this_program(program + (mpi == Mpi::open_mpi ? "_openmpi" : "_mpich")));
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

}  // namespace bench
