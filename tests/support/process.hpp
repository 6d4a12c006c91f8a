#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "support/files.hpp"

namespace test {

struct Outcome {
  int status = 0;  ///< The exit status, or 128 plus the signal that ended the program.
  std::string out;
  std::string err;
};

/// A program running in a process group of its own, killed at the end of the scope if need be.
class Process {
 public:
  explicit Process(std::vector<std::string> command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  /// What it has written to standard output so far.
  std::string out() const { return read_file(streams_ / "out"); }
  Outcome wait();

 private:
  ScratchFolder streams_;
  pid_t id_ = 0;
  bool ended_ = false;
};

inline Outcome run(std::vector<std::string> command) { return Process(std::move(command)).wait(); }

}  // namespace test
