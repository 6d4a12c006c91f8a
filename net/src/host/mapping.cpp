#include "host/mapping.hpp"

#include <orrery/io/detail/file_size_limit.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <system_error>

#include "host/peer_access.hpp"

namespace orrery::net {
namespace {

constexpr std::string_view segment_scheme = "sysv:";

}  // namespace

std::size_t address_space_limit() {
  rlimit all{};
  rlimit data{};
  getrlimit(RLIMIT_AS, &all);
  getrlimit(RLIMIT_DATA, &data);
  return std::min(all.rlim_cur, data.rlim_cur);
}

Mapping::Mapping(std::size_t size, Sharing sharing) : size_(size) {
  if (sharing == Sharing::threads) {
    map();
  } else if (size > io::detail::file_size_limit()) {
    create_segment();
  } else {
    file_ = memfd_create("orrery", MFD_CLOEXEC);
    if (file_ < 0 || fchmod(file_, S_IRUSR | S_IWUSR) != 0 ||
        ftruncate(file_, static_cast<off_t>(size)) != 0) {
      give_up("create shared memory");
    }
    map();
  }
}

Mapping::Mapping(const std::string& path) {
  const std::string action = "open the shared memory at " + path;
  if (path.starts_with(segment_scheme)) {
    segment_ = std::stoi(path.substr(segment_scheme.size()));
    shmid_ds status{};
    if (shmctl(segment_, IPC_STAT, &status) != 0) give_up(action);
    size_ = status.shm_segsz;
    adopt(shmat(segment_, nullptr, 0), action);
    return;
  }
  file_ = open(path.c_str(), O_RDWR | O_CLOEXEC);
  struct stat status{};
  if (file_ < 0 || fstat(file_, &status) != 0) give_up(action);
  size_ = status.st_size;
  map();
}

Mapping::~Mapping() {
  munmap(data_, size_);
  if (file_ >= 0) close(file_);
}

std::string Mapping::path() const {
  if (segment_ >= 0) return fmt::format("{}{}", segment_scheme, segment_);
  allow_peer_access();
  return fmt::format("/proc/{}/fd/{}", getpid(), file_);
}

void Mapping::map() {
  const int kind = file_ < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  adopt(mmap(nullptr, size_, PROT_READ | PROT_WRITE, kind | MAP_NORESERVE, file_, 0),
        fmt::format("map {} MiB for rings and buffers", size_ >> 20));
}

// `ulimit -f` counts a file in memory, but not a segment of System V. Linux keeps one that has been
// removed until its last user is gone, and lets others attach it meanwhile.
void Mapping::create_segment() {
  const std::string action =
      fmt::format("share {} MiB for rings and buffers, which is more than ulimit -f allows a file",
                  size_ >> 20);
  segment_ = shmget(IPC_PRIVATE, size_, S_IRUSR | S_IWUSR | SHM_NORESERVE);
  if (segment_ < 0) give_up(action);
  void* const data = shmat(segment_, nullptr, 0);
  shmctl(segment_, IPC_RMID, nullptr);
  adopt(data, action);
}

void Mapping::adopt(void* data, const std::string& action) {
  if (data == MAP_FAILED) give_up(action);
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
