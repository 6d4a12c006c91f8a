#pragma once

#include <string>

namespace orrery::provider {

/// What the environment says of the job that this process is in.
struct Job {
  static Job from_environment();

  int rank = -1;  ///< -1 unless an MPI's launcher started the process.
  int size = 1;
  std::string fabric;  ///< The network at whose pace to deliver. Empty for full speed.
  bool wants_statistics = false;
};

}  // namespace orrery::provider
