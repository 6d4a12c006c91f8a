#pragma once

// A grammar's actors are the elements of one cyclic array, and an actor's id is its index. A run is
// a series of rounds. In each, every node has some unused elements and an allowance of rewrites and
// growth; the first to run out pauses them all, and the root collects garbage and starts the next.
// An element is constructed when it, or a later one on its node, is first sent something.

#include <orrery/array.hpp>
#include <orrery/graph/detail/grammar_machine.hpp>
#include <orrery/graph/detail/trace_format.hpp>

#include <list>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <vector>

#include "garbage_scan.hpp"

namespace orrery::detail::grammar {

using graph::ActorId;

/// A logical time, which grows along every chain of rewrites, and so orders the output.
using Clock = std::uint64_t;

/// A message, or an actor's first state, with at most `Fields` fields.
template <std::size_t Fields>
struct Letter {
  Clock clock = 0;
  std::uint32_t symbol = 0;
  bool is_birth = false;
  std::array<std::int64_t, Fields> fields{};
};

/// Any letter, and where it comes from if history is being recorded.
struct TracedLetter {
  Letter<graph::max_fields> letter;
  graph::detail::Origin origin;
  std::int64_t sent = 0;
};

/// Has an actor try its waiting messages again.
struct Retry {};

// The rest are for a node as a whole. Element i takes those for node i.

struct Pause {};

struct Bury {
  std::vector<ActorId> garbage;
};

/// Consecutive ids.
struct Stretch {
  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

struct Round {
  bool is_first = false;
  std::vector<Stretch> unused;  ///< Taken from the back.
  std::size_t unused_count = 0;
  std::uint64_t rewrites = 0;
  std::int64_t growth = 0;  ///< In messages and values emitted.
};

struct Emission {
  Clock clock = 0;
  graph::Configuration::Emission emitted;
};

/// What a node has done in a round.
struct Diary {
  std::vector<Emission> emissions;
  std::vector<graph::detail::EventRecord> events;
  std::uint64_t rewrites = 0;
  bool ran_out = false;
  bool heard_pause = false;
  std::string fault;
};

/// A node's report at the end of a round.
struct Survey {
  struct Request {};

  Diary diary;
  Holdings holdings;
};

class Actor;

/// What the actors of one node share.
struct Stage {
  void serialize(auto& archive) { archive(program, recording); }

  graph::detail::Program program;
  bool recording = false;

  std::optional<graph::detail::Machine> machine;
  /// Whether every message and birth travels as a `TracedLetter`. They do under --trace too, so
  /// that a replay has the same events whether or not it records a history.
  bool traces_letters = false;
  HostId array = 0;
  ArrayShard* share = nullptr;
  int node = 0;
  std::uint32_t nodes = 1;
  std::size_t state_width = 0;  ///< The most fields that any state can have.
  std::shared_ptr<std::pmr::monotonic_buffer_resource> state_memory;
  std::vector<Actor*> residents;
  Round left;  ///< Of the round's allowance.
  Diary diary;
  bool paused = true;
  std::vector<ActorId> put_off;  ///< Actors that have been kept from a rewrite.
  std::uint32_t events_recorded = 0;
};

/// A history's names are those of the program's symbols, and then these.
inline constexpr std::array history_names = {"start", "new"};

class Actor {
 public:
  Actor(Index index, Stage& stage);

  void on(const Letter<2>& letter);
  void on(const Letter<4>& letter);
  void on(const TracedLetter& traced);
  void on(Retry retry);

  void on(Pause pause);
  void on(const Bury& bury);
  void on(Round round);
  Survey on(Survey::Request request);

 private:
  class Sending;

  /// These take a `Letter` or a `TracedLetter`.
  void take(const auto& mail);
  void be_born(const auto& mail);
  /// Returns the rule that has taken the message, if any has.
  const graph::detail::Rule* rewrite(const auto& mail);
  void begin_life(Clock clock, std::uint32_t state);
  void wait(const TracedLetter& message);
  std::span<std::int64_t> fields() const { return {fields_, stage_.state_width}; }
  void take_waiting();
  void put_off();
  void end_round();
  void start();
  void record(const TracedLetter& cause, std::uint32_t message_name, std::int64_t start) const;

  Stage& stage_;
  std::uint32_t id_;
  std::uint32_t lives_ = 0;  ///< An element is used again once its actor has been collected.
  bool alive_ = false;       ///< A message may overtake the birth, by way of a third node.
  bool put_off_ = false;
  std::uint32_t state_ = 0;
  Clock clock_ = 0;
  std::int64_t* fields_ = nullptr;                    ///< The stage's `state_width` of them.
  std::unique_ptr<std::list<TracedLetter>> waiting_;  ///< Null if none does.
};

}  // namespace orrery::detail::grammar
