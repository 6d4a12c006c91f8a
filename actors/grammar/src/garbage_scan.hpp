#pragma once

#include <orrery/graph/detail/grammar_program.hpp>
#include <orrery/net/buffer.hpp>

#include <bit>
#include <span>
#include <vector>

namespace orrery::detail::grammar {

/// Labels, one after another: for each a `Heading`, and then as many fields as its symbol has. That
/// is a fraction of what a `Configuration` takes, and most of a collection's time goes on memory.
using Roll = net::Buffer<std::int64_t>;

struct Heading {
  std::uint32_t actor = 0;  ///< Whose state this is, or where this message waits.
  std::uint32_t symbol = 0;
};

/// Returns where the next label goes.
inline std::int64_t* enrol(Heading heading, std::span<const std::int64_t> fields,
                           std::int64_t* out) {
  *out++ = std::bit_cast<std::int64_t>(heading);
  for (const std::int64_t field : fields) *out++ = field;
  return out;
}

/// One node's part of a configuration in which no message is in flight.
struct Holdings {
  Roll actors;
  Roll messages;
};

/// The holdings of all nodes, with the garbage told from the rest.
class GarbageScan {
 public:
  GarbageScan(const graph::detail::Program& program, std::vector<Holdings> holdings);

  /// Both rise.
  const std::vector<graph::ActorId>& live() const { return live_; }
  const std::vector<graph::ActorId>& garbage() const { return garbage_; }
  bool is_garbage(graph::ActorId id) const { return !reached_[id]; }
  std::size_t messages() const { return messages_.size(); }
  /// One more than the highest id of any actor.
  graph::ActorId id_limit() const { return std::ssize(states_); }

  /// Gives `configuration` the live actors and the messages.
  void fill(graph::Configuration& configuration) const;

 private:
  using Entry = const std::int64_t*;

  std::vector<bool> reachable() const;
  std::span<const std::int64_t> fields_of(Entry entry) const;
  graph::Label label_of(Entry entry) const;
  graph::ActorId roots() const { return std::ssize(program_.start.creations); }

  const graph::detail::Program& program_;
  std::vector<Holdings> holdings_;
  std::vector<Entry> states_;  ///< By id; null for one that is not in use.
  std::vector<Entry> messages_;
  std::vector<bool> reached_;
  std::vector<graph::ActorId> live_;
  std::vector<graph::ActorId> garbage_;
};

}  // namespace orrery::detail::grammar
