#pragma once

#include <orrery/graph/detail/trace_format.hpp>
#include <orrery/graph/fabric.hpp>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace orrery::detail {

/// A recorded run, and how far a replay has got in it. All the nodes of a replay share it, which
/// they can because the switch runs them on one thread.
class Script {
 public:
  /// One node's part.
  struct Part {
    /// Null when there are no more.
    const graph::detail::EventRecord* next_event() const;
    const graph::detail::InputRecord* next_input() const;

    graph::detail::NodeLog log;
    std::vector<graph::EventId> ids;  ///< Its events' numbers, as `orrery trace` gives them.
    std::size_t events_done = 0;
    std::size_t inputs_done = 0;
    std::size_t readings_done = 0;
    std::function<std::string()> first_held;  ///< Tells of a message that waits for its turn.
  };

  /// Throws `std::invalid_argument`.
  explicit Script(const std::filesystem::path& file);

  int nodes() const { return static_cast<int>(parts_.size()); }
  Part& part(int node) { return parts_[node]; }
  /// The modelled network that it was recorded on. Empty, and null, for a real one.
  const std::string& fabric_text() const { return fabric_text_; }
  const graph::Fabric* fabric() const { return fabric_ ? &*fabric_ : nullptr; }
  /// If not, nodes go their own way once they have done their parts.
  bool is_complete() const { return is_complete_; }

  /// "Job from event 12, taken by Worker[3]". `names` are those that the record refers to.
  std::string describe(const graph::detail::EventRecord& event,
                       const std::vector<std::string>& names) const;
  std::string describe(const graph::detail::Origin& origin) const;
  /// The error for a node that does `instead` where its next event should be.
  std::string divergence(int node, const std::string& instead) const;
  /// The error for a replay in which no node can go on, or nothing if the recording fell silent
  /// here too.
  std::string divergence_at_silence(bool is_awaited) const;

 private:
  void drop_what_has_no_cause();
  graph::EventId next_id(int node) const;

  std::string file_;
  std::string fabric_text_;
  std::optional<graph::Fabric> fabric_;
  std::vector<Part> parts_;
  bool is_complete_ = true;
};

}  // namespace orrery::detail
