#pragma once

#include <cstddef>
#include <string>

#include "host/remote_fence.hpp"

namespace orrery::net {

/// Zeroed memory that is paid for page by page. It has no name in any file system, so it takes
/// nothing from /dev/shm and is gone when its last user is.
class Mapping {
 public:
  Mapping(std::size_t size, Sharing sharing);
  /// Maps what another process has made, given its `path`. Only the same user may.
  explicit Mapping(const std::string& path);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }
  Sharing sharing() const {
    return file_ < 0 && segment_ < 0 ? Sharing::threads : Sharing::processes;
  }
  /// Valid while this object lives, for memory that processes share.
  std::string path() const;

 private:
  void map();
  void create_segment();
  void adopt(void* data, const std::string& action);
  [[noreturn]] void give_up(const std::string& action) const;

  int file_ = -1;
  int segment_ = -1;  ///< In place of a file.
  std::size_t size_ = 0;
  std::byte* data_ = nullptr;
};

/// What `ulimit -v` and `ulimit -d` let this process map.
std::size_t address_space_limit();

}  // namespace orrery::net
