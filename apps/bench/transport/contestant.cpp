#include "contestant.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>

namespace bench::transport {
namespace {

int make_pipe(const std::string& path) {
  const int pipe = mkfifo(path.c_str(), 0600) == 0 ? open(path.c_str(), O_RDWR | O_CLOEXEC) : -1;
  if (pipe < 0) throw std::system_error(errno, std::system_category(), path);
  return pipe;
}

}  // namespace

Contestant::Contestant(std::string name, Command command) : name_(std::move(name)) {
  std::string folder = std::filesystem::temp_directory_path() / "orrery-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    throw std::system_error(errno, std::system_category(), folder);
  }
  orders_ = {make_pipe(order_pipe(folder, 0)), make_pipe(order_pipe(folder, 1))};
  answers_ = make_pipe(answer_pipe(folder));
  command.push_back(folder);
  end_ = std::async(std::launch::async, output_of, std::move(command));
  // Once both ranks have answered, they have opened their pipes and finished starting.
  run({.count = 1});
  std::filesystem::remove_all(folder);
}

Contestant::~Contestant() {
  for (const int pipe : {orders_[0], orders_[1], answers_}) close(pipe);
}

double Contestant::run(const Order& order) {
  for (const int pipe : orders_) {
    if (write(pipe, &order, sizeof order) < 0) {
      throw std::system_error(errno, std::system_category(), name_);
    }
  }
  for (pollfd answer{.fd = answers_, .events = POLLIN}; poll(&answer, 1, 1000) <= 0;) {
    if (end_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      end_.get();
      throw std::runtime_error(name_ + " ended without an answer");
    }
  }
  double seconds = 0;
  if (read(answers_, &seconds, sizeof seconds) < 0) {
    throw std::system_error(errno, std::system_category(), name_);
  }
  return seconds;
}

}  // namespace bench::transport
