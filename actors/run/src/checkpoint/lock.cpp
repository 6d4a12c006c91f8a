#include "checkpoint/lock.hpp"

#include <orrery/actor.hpp>
#include <orrery/node.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <list>
#include <system_error>

namespace orrery::detail::checkpoint {
namespace {

namespace fs = std::filesystem;

/// A program that saves each frame in a directory of its own must not run out of descriptors.
constexpr std::size_t most_locks = 64;

/// On a regular file that is open for writing, as NFS needs.
class FileLock {
 public:
  explicit FileLock(const fs::path& file)
      : descriptor_(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
    if (descriptor_ >= 0) return;
    throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { close(descriptor_); }

  /// False if another has it. Some cluster file systems have no locks, and there we do without.
  bool take() const {
    struct flock whole{};
    whole.l_type = F_WRLCK;
    return fcntl(descriptor_, F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
  }

  /// False too once the file has been removed.
  bool is_on(const fs::path& file) const {
    struct stat own{};
    struct stat named{};
    return fstat(descriptor_, &own) == 0 && stat(file.c_str(), &named) == 0 &&
           own.st_dev == named.st_dev && own.st_ino == named.st_ino;
  }

 private:
  int descriptor_;
};

void lock_here(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) throw std::system_error(error, "cannot create " + directory.string());

  const fs::path file = directory / ".orrery-lock";
  auto& held = node_local<std::list<FileLock>>();  // The latest first.
  const auto own = std::ranges::find_if(held, [&](const auto& lock) { return lock.is_on(file); });
  if (own != held.end()) return held.splice(held.begin(), held, own);
  if (!held.emplace_front(file).take()) {
    held.pop_front();
    throw std::runtime_error(
        fmt::format("another run is saving to {}; wait for its end, or name another directory",
                    directory.string()));
  }
  if (held.size() > most_locks) held.pop_back();
}

/// Node 0 holds the locks, whichever node saves.
struct Locker {
  std::optional<std::string> on(const std::string& directory) const try {
    lock_here(directory);
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
};

}  // namespace

Task<> lock_for_job(fs::path directory) {
  if (this_node() == 0) co_return lock_here(directory);
  const Ref<Locker> locker = spawn<Locker>(0);
  const std::string name = directory.string();
  const std::optional<std::string> refusal = co_await locker.ask(name);
  locker.stop();
  if (refusal) throw std::runtime_error(*refusal);
}

}  // namespace orrery::detail::checkpoint
