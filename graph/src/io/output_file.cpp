#include <orrery/io/detail/file_size_limit.hpp>
#include <orrery/io/output_file.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

namespace orrery::io {

namespace fs = std::filesystem;

namespace {

// A draft has no name until it is whole, and so vanishes with its process, however that ends.

constexpr std::string_view open_files = "/proc/self/fd/";

constexpr std::size_t buffer_size = 64 << 10;

/// -1 where there are no such files, as on NFS.
int open_unnamed(const fs::path& folder) {
  std::error_code absent;
  if (!fs::exists(open_files, absent)) return -1;
  return open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
}

/// The open descriptor that a path such as /dev/stdout stands for, or -1.
int descriptor_named(const fs::path& path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  int descriptor = -1;
  if (path.parent_path() == "/dev/fd" || path.parent_path() == "/proc/self/fd") {
    const std::string number = path.filename();
    std::from_chars(number.data(), number.data() + number.size(), descriptor);
  }
  return descriptor;
}

/// Does nothing to a file that has a name.
bool give_name(int descriptor, const fs::path& name) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return false;
  const std::string file = fmt::format("{}{}", open_files, descriptor);
  return status.st_nlink > 0 ||
         linkat(AT_FDCWD, file.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (!fs::status_known(status)) fail(error.value());
  if (const int stream = descriptor_named(path_); stream >= 0) {
    // It may have been sent to a file, which is then not ours to replace or rewind.
    descriptor_ = fcntl(stream, F_DUPFD_CLOEXEC, 0);
  } else if (!fs::exists(status)) {
    open_draft();
  } else if (!fs::is_regular_file(status)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    // Renaming would replace a file that its owner has protected.
    if (access(path_.c_str(), W_OK) != 0) fail(errno);
    open_draft();
    fchmod(descriptor_, static_cast<mode_t>(status.permissions()));
  }
  if (descriptor_ < 0) fail(errno);
  // Somebody may be reading what is written directly, and at a terminal expects it at once.
  if (isatty(descriptor_) == 0) buffer_.reserve(draft_.empty() ? PIPE_BUF : buffer_size);
}

void OutputFile::open_draft() {
  if (!path_.has_filename()) fail(path_.empty() ? ENOENT : EISDIR);
  target_ = target_of(path_);
  draft_ = target_.parent_path() / fmt::format(".orrery-{:08x}.draft", std::random_device()());
  descriptor_ = open_unnamed(target_.parent_path());
  if (descriptor_ < 0) {
    descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) fail(errno);
}

OutputFile::~OutputFile() {
  // A stream cannot be taken back, so it gets all that a failed run had to say.
  if (descriptor_ >= 0 && draft_.empty() && error_ == 0 && !buffer_.empty()) {
    detail::write_within_limit(descriptor_, buffer_);
  }
  if (descriptor_ >= 0) close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (descriptor_ < 0) fail(EBADF);
  if (buffer_.size() + bytes.size() > buffer_.capacity()) {
    write_out(buffer_);
    buffer_.clear();
  }
  if (bytes.size() > buffer_.capacity()) return write_out(bytes);
  buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
}

void OutputFile::write_out(std::span<const std::byte> bytes) {
  while (error_ == 0 && !bytes.empty()) {
    const std::ptrdiff_t written = detail::write_within_limit(descriptor_, bytes);
    if (written < 0) {
      error_ = errno;
    } else {
      bytes = bytes.subspan(written);
    }
  }
  if (error_ != 0) fail(error_);
}

void OutputFile::commit() {
  if (descriptor_ < 0) fail(EBADF);
  write_out(std::exchange(buffer_, {}));
  if (!draft_.empty() && (fsync(descriptor_) != 0 || !give_name(descriptor_, draft_))) fail(errno);
  if (close(std::exchange(descriptor_, -1)) != 0) fail(errno);
  if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) fail(errno);
  draft_.clear();
}

void OutputFile::fail(int error) const {
  throw std::system_error(error, std::generic_category(), "cannot write " + path_.string());
}

fs::path target_of(const fs::path& path) {
  std::error_code unreachable;  // Whoever opens the file reports that.
  fs::path target = fs::absolute(path, unreachable);
  // `weakly_canonical` stops at a link to a file that has yet to be made. Linux follows 40 links.
  for (int links = 0; links < 40 && fs::is_symlink(target, unreachable); ++links) {
    target = target.parent_path() / fs::read_symlink(target, unreachable);
  }
  const fs::path canonical = fs::weakly_canonical(target, unreachable);
  return unreachable ? target : canonical;
}

bool same_file(const fs::path& first, const fs::path& second) {
  std::error_code absent;
  if (first.empty() || second.empty()) return false;
  if (!fs::exists(first, absent)) return target_of(first) == target_of(second);
  return fs::is_regular_file(first, absent) && fs::equivalent(first, second, absent);
}

void check_writable(const fs::path& path) {
  // To open and close a pipe would tell its reader that the output has ended.
  std::error_code absent;
  if (!fs::is_fifo(path, absent)) const OutputFile trial(path);
}

void write_file(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

}  // namespace orrery::io
