#pragma once

#include <orrery/net/detail/cores.hpp>

#include <sched.h>
#include <sys/types.h>

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace orrery::net::mpi {

/// What each rank tells all the others at the start.
struct Identity {
  static Identity of_this_process(bool allows_threads);

  std::array<char, 72> host_name{};
  std::array<char, 128> program_name{};
  std::size_t kernel = 0;   ///< Equal for processes that compete for cores.
  std::size_t host = 0;     ///< Equal for those that can also share memory, and have one host name.
  std::size_t program = 0;  ///< Equal for those whose messages mean the same.
  pid_t process = 0;
  bool allows_threads = false;
  cpu_set_t cores{};
};

/// Where the ranks are, as one of them sees it. The first rank of each host is its leader.
class RankMap {
 public:
  /// Throws `std::invalid_argument` if they run different programs.
  RankMap(std::vector<Identity> everyone, int rank);

  int rank() const { return rank_; }
  int size() const { return static_cast<int>(everyone_.size()); }
  const Identity& operator[](int rank) const { return everyone_[rank]; }

  /// The ranks of this host, in order. A rank's place among them is its node in the host's segment.
  const std::vector<int>& neighbours() const { return neighbours_; }
  /// -1 for a rank of another host.
  int place_of(int rank) const { return places_[rank]; }
  int leader() const { return neighbours_.front(); }
  const std::vector<int>& leaders() const { return leaders_; }

  /// The ranks that compete with this one for cores and memory, itself included.
  int ranks_on_this_machine() const;
  /// The cores that the ranks of this machine have between them.
  detail::Cores cores() const;
  /// Whether each has one of its own.
  bool may_spin() const;
  bool all_allow_threads() const;

 private:
  std::vector<Identity> everyone_;
  int rank_;
  std::vector<int> neighbours_;
  std::vector<int> places_;
  std::vector<int> leaders_;
};

}  // namespace orrery::net::mpi
