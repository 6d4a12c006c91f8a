#include "host/mapping.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace orrery::net {

std::size_t address_space_limit() {
  rlimit all{};
  rlimit data{};
  getrlimit(RLIMIT_AS, &all);
  getrlimit(RLIMIT_DATA, &data);
  return std::min(all.rlim_cur, data.rlim_cur);
}

Mapping::Mapping(std::size_t size, Sharing sharing) : size_(size) {
  if (sharing == Sharing::processes) {
    file_ = memfd_create("orrery", MFD_CLOEXEC);
    if (file_ < 0 || fchmod(file_, S_IRUSR | S_IWUSR) != 0 ||
        ftruncate(file_, static_cast<off_t>(size)) != 0) {
      give_up("create shared memory");
    }
  }
  map();
}

Mapping::Mapping(const std::string& path) : file_(open(path.c_str(), O_RDWR | O_CLOEXEC)) {
  struct stat status{};
  if (file_ < 0 || fstat(file_, &status) != 0) give_up("open the shared memory at " + path);
  size_ = status.st_size;
  map();
}

Mapping::~Mapping() {
  munmap(data_, size_);
  if (file_ >= 0) close(file_);
}

std::string Mapping::path() const { return fmt::format("/proc/{}/fd/{}", getpid(), file_); }

void Mapping::map() {
  const int kind = file_ < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  void* const data = mmap(nullptr, size_, PROT_READ | PROT_WRITE, kind | MAP_NORESERVE, file_, 0);
  if (data == MAP_FAILED) give_up(fmt::format("map {} MiB for rings and buffers", size_ >> 20));
  // A core dump would fill in every page that was never used.
  madvise(data, size_, MADV_DONTDUMP);
  data_ = static_cast<std::byte*>(data);
}

void Mapping::give_up(const std::string& action) const {
  const int error = errno;
  if (file_ >= 0) close(file_);
  throw std::system_error(error, std::system_category(), "cannot " + action);
}

}  // namespace orrery::net
