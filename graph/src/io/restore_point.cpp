#include <orrery/io/detail/file_size_limit.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/io/restore_point.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>
#include <vector>

namespace orrery::io {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void fail(int error, const std::string& action) {
  throw std::system_error(error, std::generic_category(), "cannot " + action);
}

}  // namespace

RestorePoint::RestorePoint(fs::path path) {
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  if (path.empty() || (fs::exists(status) && !fs::is_regular_file(status))) return;
  const std::string action =
      "keep the earlier " + path.string() + " in case the run is refused, so remove it first";
  path = target_of(path);
  path_ = std::move(path);
  if (!fs::exists(status)) return;

  const std::uintmax_t size = fs::file_size(path_);
  if (size > detail::file_size_limit()) fail(EFBIG, action);
  if (size > fs::space(path_).available) fail(ENOSPC, action);
  earlier_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (earlier_ < 0) fail(errno, action);
}

RestorePoint::~RestorePoint() {
  if (had_file()) close(earlier_);
}

void RestorePoint::restore() const {
  struct stat now{};
  const bool exists = stat(path_.c_str(), &now) == 0;
  struct stat then{};
  if (had_file()) fstat(earlier_, &then);
  if (exists && now.st_dev == then.st_dev && now.st_ino == then.st_ino) return;
  if (!had_file()) {
    if (exists) fs::remove(path_);
    return;
  }

  OutputFile file(path_);
  std::vector<std::byte> block(std::size_t{1} << 20U);
  for (off_t done = 0; done < then.st_size;) {
    const ssize_t size = pread(earlier_, block.data(), block.size(), done);
    if (size <= 0) fail(size < 0 ? errno : EIO, "read the earlier " + path_.string());
    file.write(std::span(block).first(size));
    done += size;
  }
  file.commit();
  const std::array times{then.st_atim, then.st_mtim};
  utimensat(AT_FDCWD, path_.c_str(), times.data(), 0);
}

}  // namespace orrery::io
