#include <orrery/io/output_file.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

namespace orrery::io {

namespace fs = std::filesystem;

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
  if (fs::exists(status)) fs::permissions(draft_, status.permissions(), absent);
}

void OutputFile::open_draft() {
  if (!path_.has_filename()) fail(path_.empty() ? ENOENT : EISDIR);
  std::error_code error;
  target_ = fs::weakly_canonical(path_, error);
  if (error) fail(error.value());
  draft_ = target_.parent_path() / fmt::format(".orrery-{:08x}.draft", std::random_device()());
  stream_ = std::fopen(draft_.c_str(), "wbxe");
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
  if (!draft_.empty() && fsync(fileno(stream_)) != 0) fail(errno);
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
