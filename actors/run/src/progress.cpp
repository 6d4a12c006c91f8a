#include <orrery/embedding.hpp>
#include <orrery/progress.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

namespace orrery {
namespace {

std::string clock_time(double seconds) {
  const long whole = std::lround(std::min(seconds, 1e9));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

bool is_shown_elsewhere(const std::string& bar) {
  return embedding().show_progress && embedding().show_progress(bar);
}

}  // namespace

Progress::Progress(std::string label, double done)
    : label_(std::move(label)),
      done_before_(done),
      terminal_(isatty(STDERR_FILENO) != 0 || is_shown_elsewhere({})) {}

Progress::~Progress() {
  if (terminal_ && drawn_ >= 0 && !is_shown_elsewhere({})) std::fputc('\n', stderr);
}

void Progress::show(double done) {
  using namespace std::chrono_literals;
  done = std::clamp(done, 0.0, 1.0);
  const Clock::time_point now = Clock::now();
  const bool due = terminal_ ? now - drawn_at_ >= 100ms
                             : now - drawn_at_ >= 1s && std::floor(done * 10) > drawn_ * 10;
  const bool finishing = done == 1 && drawn_ >= 0 && drawn_ < 1;
  if (!due && !finishing) return;
  drawn_at_ = now;
  drawn_ = done;

  constexpr int width = 30;
  const double elapsed = std::chrono::duration<double>(now - start_).count();
  std::string line = fmt::format("{} [{:-<{}}] {:3.0f}%  {}", label_,
                                 std::string(static_cast<std::size_t>(done * width), '#'), width,
                                 std::floor(done * 100), clock_time(elapsed));
  if (done > done_before_ && done < 1) {
    line += fmt::format(", {} left", clock_time(elapsed * (1 - done) / (done - done_before_)));
  }
  if (is_shown_elsewhere(line)) return;
  std::fputs((terminal_ ? '\r' + line + "\033[K" : line + '\n').c_str(), stderr);
}

}  // namespace orrery
