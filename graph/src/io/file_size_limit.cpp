#include <orrery/io/detail/file_size_limit.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

namespace orrery::io::detail {

std::size_t file_size_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

// The signal goes to the thread that wrote, which takes it while it is blocked.
std::ptrdiff_t write_within_limit(int descriptor, std::span<const std::byte> bytes) {
  sigset_t signal;
  sigset_t before;
  sigemptyset(&signal);
  sigaddset(&signal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &signal, &before);
  const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
  const int error = errno;
  if (const timespec at_once{}; written < 0 && error == EFBIG) {
    sigtimedwait(&signal, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return written;
}

}  // namespace orrery::io::detail
