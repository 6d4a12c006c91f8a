#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace test {

Process::Process(std::vector<std::string> command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Input that never ends. MPICH's launcher passes an end on, and dies of SIGPIPE if the job has
  // been quicker.
  mkfifo((streams_ / "in").c_str(), 0600);
  // Under an emulator, the spawn may return before the program has opened these.
  for (const char* name : {"out", "err"}) streams_.write(name, "");
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, (streams_ / "in").c_str(), O_RDWR, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (streams_ / "out").c_str(), O_WRONLY,
                                   0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (streams_ / "err").c_str(), O_WRONLY,
                                   0);
  // A test that runs in the background inherits an ignored SIGINT, which the program must not.
  sigset_t defaults;
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGINT);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  const int error = posix_spawnp(&id_, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  const bool is_outside_tool = command[0].find('/') == std::string::npos;
  if (error == ENOENT && is_outside_tool) skip(command[0] + " is not installed");
  if (error != 0) throw std::system_error(error, std::system_category(), command[0]);
}

Process::~Process() {
  if (ended_) return;
  kill(-id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

Outcome Process::wait() {
  int status = 0;
  waitpid(id_, &status, 0);
  ended_ = true;
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = out(),
          .err = read_file(streams_ / "err")};
}

}  // namespace test
