#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "rings/segment.hpp"

namespace orrery::net {

/// The threads or processes that run every node of a segment but node 0.
class Crew {
 public:
  /// Runs a node to its end, and does not throw.
  using Work = std::function<void(int node)>;

  virtual ~Crew() = default;

  /// Starts one more node. It marks itself as ended when its work returns.
  virtual void start(int node, const Work& work) = 0;
  /// Fails the job for each node that has died, and marks it as ended.
  virtual void find_dead() {}
  /// Ends every node by force, if that can be done.
  virtual void kill() {}
  /// Waits for every node that was started.
  virtual void join() = 0;
};

std::unique_ptr<Crew> make_thread_crew(const Segment& segment);
/// With no `command` it forks, and throws `std::runtime_error` if this process has other threads.
/// Otherwise each node executes that, and has to find its work by itself.
std::unique_ptr<Crew> make_process_crew(const Segment& segment, std::vector<std::string> command);

/// What an executed node is told.
struct Assignment {
  std::string segment;
  int node = 0;
};

/// Takes the words that were added to the command, and ties this process to its parent.
Assignment accept_assignment(std::span<const std::string> words);

inline void mark_ended(const Segment& segment, int node) {
  segment.node(node).ended = true;
  segment.announce_change();
}

}  // namespace orrery::net
