#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "mpi/communicator.hpp"
#include "mpi/rank_map.hpp"
#include "rings/segment.hpp"

namespace orrery::net::mpi {

/// A thread in each rank that carries a failure from host to host, and ends the process when a rank
/// or a host is lost, since MPI can then neither go on nor be finalised.
///
/// Each leader and its neighbours look for one another's processes. Rank 0 and the other leaders
/// listen for one another's heartbeats, which do not depend on what the nodes are doing.
class FailureDetector {
 public:
  using OnStuck = std::function<void(const std::string& cause)>;

  FailureDetector(Communicator& communicator, const RankMap& rank_map);

  /// Leaves it to rank 0 what SIGTERM and SIGINT mean. A scheduler sends them to every rank, and a
  /// program that catches them there needs the others for its last checkpoint.
  static void defer_signals();

  /// A network starts, or ends. Every rank must have begun one before any node runs on it.
  void begin(std::shared_ptr<const Segment> segment, const Options& options);
  void end();
  bool has_network();

  /// The node's thread must call this while it uses MPI, since it may keep our own thread out.
  void converse_if_due() {
    if (due_.load(std::memory_order_relaxed)) converse();  // A hint: `converse` takes the locks.
  }
  void converse();

  /// Ends the job, with `cause` on rank 0's standard error.
  void abandon(const std::string& cause);

  /// Stops sending, and stops minding that processes end. False until all it sent has been taken.
  bool retire();
  bool is_receiving();

 private:
  enum class Kind : std::int32_t { heartbeat, failed, signalled, lost };

  struct Head {
    Kind kind = Kind::heartbeat;
    std::int32_t subject = -1;  ///< The network that failed, the signal, or the rank that is lost.
  };

  struct Letter {
    int peer;
    std::string bytes;
    Request request;
  };

  /// A rank that this one watches.
  struct Ward {
    int rank;
    bool is_remote;
    std::chrono::milliseconds silence{};
  };

  struct Ending {
    std::string cause;
    int lost_rank = -1;
    int patrols_left = 0;
    OnStuck last_act;
    bool told = false;
    bool aborts_launcher = false;
  };

  void keep(const std::stop_token& stop);
  void patrol();
  void inspect(Ward& ward);
  void lose(int rank, const std::string& cause);
  void begin_ending(int lost_rank, const std::string& cause, OnStuck last_act = {});
  std::optional<std::string> failure() const;
  std::string name_of(int rank) const;

  void listen();
  void read(const Letter& letter);
  void speak();
  void post(int rank, Head head, const std::string& text = {});

  Communicator& communicator_;
  const RankMap& rank_map_;
  const bool has_voice_;  ///< The thread may call MPI, on every rank.

  /// Guards what follows. It is taken after `library_mutex`.
  std::mutex mutex_;
  std::vector<Ward> wards_;
  std::chrono::seconds timeout_ = Options().host_timeout;
  std::list<Letter> sending_;
  std::list<Letter> receiving_;
  int patrols_since_heartbeat_ = 0;
  bool retired_ = false;
  std::optional<Ending> ending_;

  std::int32_t network_ = 0;  ///< Counts them.
  std::shared_ptr<const Segment> segment_;
  OnStuck on_stuck_;
  bool failure_told_ = false;
  int patrols_since_failure_ = 0;

  std::atomic<bool> due_ = false;
  std::jthread thread_;
};

}  // namespace orrery::net::mpi
