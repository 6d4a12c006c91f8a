#pragma once

// A directory holds its checkpoint in a numbered folder. A new one is written as a draft, and takes
// the next number by one rename, so the highest number is always whole.

#include <filesystem>
#include <optional>

namespace orrery::detail::checkpoint {

std::optional<std::filesystem::path> newest_folder(const std::filesystem::path& directory);
/// Whether it is named as those folders are.
bool is_checkpoint_folder(const std::filesystem::path& path);

/// A checkpoint that is being written. It is removed unless it has been committed. Every failure is
/// a `std::runtime_error` that names a path.
class Draft {
 public:
  /// In a directory that this job has locked. Clears away what killed runs have left there.
  explicit Draft(const std::filesystem::path& directory);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const std::filesystem::path& folder() const { return folder_; }

  /// Once the folder's files are on disk: makes it the checkpoint, and removes the one before.
  void commit();

 private:
  class OpenFolder {
   public:
    explicit OpenFolder(std::filesystem::path path);
    OpenFolder(const OpenFolder&) = delete;
    OpenFolder& operator=(const OpenFolder&) = delete;
    ~OpenFolder();

    /// Puts its entries on disk.
    void sync() const;

   private:
    std::filesystem::path path_;
    int descriptor_;
  };

  void remove_stale_folders() const;

  std::filesystem::path directory_;
  OpenFolder open_directory_;
  std::filesystem::path folder_;
};

}  // namespace orrery::detail::checkpoint
