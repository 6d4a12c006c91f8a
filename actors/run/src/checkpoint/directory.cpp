#include "checkpoint/directory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <random>
#include <system_error>
#include <vector>

namespace orrery::detail::checkpoint {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view folder_prefix = "orrery-checkpoint-";
constexpr std::string_view draft_prefix = ".orrery-checkpoint-draft-";

void check(const std::error_code& error, std::string_view action, const fs::path& path) {
  if (error) throw std::system_error(error, fmt::format("cannot {} {}", action, path.string()));
}

std::error_code last_error() { return {errno, std::generic_category()}; }

fs::path folder_in(const fs::path& directory, std::uint64_t number) {
  return directory / fmt::format("{}{}", folder_prefix, number);
}

/// 0 for anything but a checkpoint's folder.
std::uint64_t number_of(const fs::path& entry) {
  const std::string name = entry.filename();
  if (!name.starts_with(folder_prefix)) return 0;
  std::uint64_t number = 0;
  std::from_chars(name.data() + folder_prefix.size(), name.data() + name.size(), number);
  return folder_in({}, number) == name ? number : 0;
}

std::vector<fs::path> entries_of(const fs::path& directory) {
  std::error_code error;
  const fs::directory_iterator first(directory, error);
  if (error != std::errc::no_such_file_or_directory) check(error, "read", directory);
  return {first, fs::directory_iterator()};
}

std::uint64_t newest_number(const fs::path& directory) {
  std::uint64_t newest = 0;
  for (const fs::path& entry : entries_of(directory)) newest = std::max(newest, number_of(entry));
  return newest;
}

fs::path created(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  check(error, "create", folder);
  return folder;
}

}  // namespace

std::optional<fs::path> newest_folder(const fs::path& directory) {
  const std::uint64_t number = newest_number(directory);
  if (number == 0) return std::nullopt;
  return folder_in(directory, number);
}

bool is_checkpoint_folder(const fs::path& path) {
  return number_of(path.has_filename() ? path : path.parent_path()) != 0;
}

Draft::OpenFolder::OpenFolder(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0) check(last_error(), "open", path_);
}

Draft::OpenFolder::~OpenFolder() { close(descriptor_); }

void Draft::OpenFolder::sync() const {
  if (fsync(descriptor_) != 0 && errno != EINVAL) check(last_error(), "write", path_);
}

// The draft's name is new each time, since a node of a killed run may outlive it for a moment.
Draft::Draft(const fs::path& directory)
    : directory_(directory),
      open_directory_(directory),
      folder_(directory / fmt::format("{}{:08x}", draft_prefix, std::random_device()())) {
  remove_stale_folders();
  created(folder_);
}

Draft::~Draft() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Draft::commit() {
  OpenFolder(folder_).sync();
  const std::uint64_t number = newest_number(directory_) + 1;
  const fs::path parent = directory_ / "..";  // The directory itself may be new.
  if (number == 1 && access(parent.c_str(), R_OK) == 0) OpenFolder(parent).sync();

  std::error_code error;
  fs::rename(folder_, folder_in(directory_, number), error);
  check(error, "rename", folder_);
  open_directory_.sync();
  remove_stale_folders();
}

void Draft::remove_stale_folders() const {
  const std::uint64_t newest = newest_number(directory_);
  for (const fs::path& entry : entries_of(directory_)) {
    const std::uint64_t number = number_of(entry);
    if ((number != 0 && number < newest) || entry.filename().string().starts_with(draft_prefix)) {
      std::error_code ignored;  // What is left does no harm, and the next save tries again.
      fs::remove_all(entry, ignored);
    }
  }
}

}  // namespace orrery::detail::checkpoint
