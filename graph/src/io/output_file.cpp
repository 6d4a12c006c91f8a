#include <orrery/io/output_file.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

namespace orrery::io {

namespace fs = std::filesystem;

namespace {

// A draft has no name until it is whole, and so vanishes with its process, however that ends.

constexpr std::string_view open_files = "/proc/self/fd/";

/// Null where there are no such files, as on NFS.
std::FILE* open_unnamed(const fs::path& folder) {
  std::error_code absent;
  if (!fs::exists(open_files, absent)) return nullptr;
  const int descriptor = open((folder / ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  return descriptor < 0 ? nullptr : fdopen(descriptor, "wb");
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
  std::error_code absent;
  const fs::file_status status = fs::status(path_, absent);
  // Standard output may have been sent to a file, which is then not ours to replace or rewind.
  const bool standard_output = path_ == "/dev/stdout";
  if (standard_output || (fs::exists(status) && !fs::is_regular_file(status))) {
    stream_ = standard_output ? fdopen(dup(STDOUT_FILENO), "wb") : std::fopen(path_.c_str(), "wbe");
    if (stream_ == nullptr) fail(errno);
    return;
  }
  // Renaming would replace a file that its owner has protected.
  if (fs::exists(status) && access(path_.c_str(), W_OK) != 0) fail(errno);
  open_draft();
  if (fs::exists(status)) fchmod(fileno(stream_), static_cast<mode_t>(status.permissions()));
}

void OutputFile::open_draft() {
  if (!path_.has_filename()) fail(path_.empty() ? ENOENT : EISDIR);
  std::error_code error;
  target_ = fs::weakly_canonical(path_, error);
  if (error) fail(error.value());
  draft_ = target_.parent_path() / fmt::format(".orrery-{:08x}.draft", std::random_device()());
  stream_ = open_unnamed(target_.parent_path());
  if (stream_ == nullptr) stream_ = std::fopen(draft_.c_str(), "wbxe");
  if (stream_ == nullptr) fail(errno);
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (stream_ == nullptr) fail(EBADF);
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail(errno);
}

void OutputFile::commit() {
  if (stream_ == nullptr) fail(EBADF);
  if (std::fflush(stream_) != 0) fail(errno);
  if (std::ferror(stream_) != 0) fail(EIO);
  const int descriptor = fileno(stream_);
  if (!draft_.empty() && (fsync(descriptor) != 0 || !give_name(descriptor, draft_))) fail(errno);
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) fail(errno);
  if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) fail(errno);
  draft_.clear();
}

void OutputFile::fail(int error) const {
  throw std::system_error(error, std::generic_category(), "cannot write " + path_.string());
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
