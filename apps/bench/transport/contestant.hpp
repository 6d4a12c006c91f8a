#pragma once

#include <array>
#include <future>
#include <string>

#include "harness/process.hpp"
#include "order.hpp"

namespace bench::transport {

/// A two-process program that stays for the whole benchmark, asleep between its rounds. Rounds can
/// so alternate every few milliseconds, where starting MPI takes hundreds.
class Contestant {
 public:
  /// Starts `command`, with the folder of its pipes as one more argument.
  Contestant(std::string name, Command command);
  Contestant(const Contestant&) = delete;
  Contestant& operator=(const Contestant&) = delete;
  ~Contestant();

  const std::string& name() const { return name_; }
  /// The seconds that one message took.
  double run(const Order& order);

 private:
  std::string name_;
  std::array<int, 2> orders_{};
  int answers_ = -1;
  std::future<std::string> end_;
};

}  // namespace bench::transport
