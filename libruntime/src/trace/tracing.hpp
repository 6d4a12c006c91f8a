#pragma once

#include <orrery/options.hpp>

#include <filesystem>
#include <memory>
#include <string>

namespace orrery::detail {

class Node;
class Script;

/// What the nodes of a job share under --trace and --replay.
class Tracing {
 public:
  /// A replay changes `options` to the switch and the recorded node count. Throws `UsageError`.
  explicit Tracing(Options& options);
  ~Tracing();

  /// Before any node starts, but after the options have been accepted. Throws `UsageError`.
  void create_file() const;

  /// Gives a new node its tracer, if it is to have one.
  void attach(Node& node) const;

  /// Why the hosts of node 0's job cannot share the file. Empty if they can.
  std::string objection_to_hosts(const Node& first) const;

 private:
  std::filesystem::path file_;
  std::string fabric_;  ///< Empty for a real network.
  std::unique_ptr<Script> script_;
};

}  // namespace orrery::detail
