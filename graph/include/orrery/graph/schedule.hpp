#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::graph {

/// The shape of a group. Member `row * columns + column` stands at (row, column).
struct Mesh {
  int rows = 1;
  int columns = 1;

  int members() const { return rows * columns; }
  friend auto operator<=>(const Mesh&, const Mesh&) = default;
};

enum class Collective {
  all_to_all_broadcast,
  complete_exchange,
  broadcast,
  gather,
  scatter,
  reduce,
  all_reduce,
  scan
};

/// In words, as in "complete exchange".
std::string_view name_of(Collective collective);

/// What a schedule sets out to do.
struct Goal {
  Collective collective = Collective::all_to_all_broadcast;
  int members = 1;
  int root = 0;  ///< Of a broadcast, gather, scatter or reduce.
  /// Into how many pieces each member's data is cut. An exchange, gather or scatter has one.
  int pieces = 1;
};

/// The unit of data that a schedule moves. A schedule names blocks, never memory.
///
/// The blocks of an exchange, gather or scatter leave their sender. All others are copied.
struct Block {
  int origin = 0;  ///< The member that has it at the start.
  int index = 0;   ///< Its destination in an exchange or scatter; otherwise which piece it is.
  /// In a reduction, a block may stand for the fold over this many members from `origin` on.
  /// Whoever holds its two parts can make it. The left part spans the largest power of two below
  /// `span`, so no schedule can change the order of a reduction.
  int span = 1;

  friend bool operator==(const Block&, const Block&) = default;
};

/// A schedule breaks a rule. `what()` names the schedule, the step, the member and the block.
class ScheduleError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

namespace detail {

/// The destination whose blocks are wanted. Those of other messages need only be counted.
struct Listing {
  static constexpr int all = -1;
  static constexpr int none = -2;

  int destination = all;

  bool includes(int member) const { return destination == all || destination == member; }
};

}  // namespace detail

/// What one member does in one step. It sends only what it held when the step began.
class Moves {
 public:
  /// One call of `send`. `blocks` gives what it carries.
  class Message {
   public:
    int destination = 0;
    int count = 0;

   private:
    friend Moves;

    std::size_t first_ = 0;
  };

  Moves() = default;
  explicit Moves(detail::Listing listing) : listing_(listing) {}

  void send(int destination, Block block) { send(destination, std::span(&block, 1)); }
  void send(int destination, std::span<const Block> blocks) {
    send(destination, static_cast<int>(blocks.size()),
         [&](std::vector<Block>& list) { list.insert(list.end(), blocks.begin(), blocks.end()); });
  }
  /// Sends the `count` blocks that `append` adds to a list. It is called only where the blocks
  /// themselves matter, which makes a large schedule quick to cost.
  void send(int destination, int count, std::invocable<std::vector<Block>&> auto&& append) {
    Message& message = messages_.emplace_back();
    message.destination = destination;
    message.count = count;
    message.first_ = blocks_.size();
    if (!listing_.includes(destination)) return;
    append(blocks_);
    miscounted_ |= blocks_.size() - messages_.back().first_ != static_cast<std::size_t>(count);
  }
  void receive(int source) { sources_.push_back(source); }

  std::span<const Message> messages() const { return messages_; }
  std::span<const int> sources() const { return sources_; }
  std::span<const Block> blocks(const Message& message) const {
    return std::span(blocks_).subspan(message.first_, message.count);
  }

 private:
  friend class Schedule;

  std::vector<Message> messages_;
  std::vector<Block> blocks_;
  std::vector<int> sources_;
  detail::Listing listing_;
  bool miscounted_ = false;
};

/// Who sends which blocks to whom, step by step.
///
/// A schedule for thousands of members is too large to write out, so it is kept as a rule from
/// which each member works out its own part. It is immutable and cheap to copy.
class Schedule {
 public:
  /// Must depend on nothing but `member` and `step`, and may be called from any thread.
  using Rule = std::function<void(int member, int step, Moves& moves)>;

  /// Throws `std::invalid_argument` for a goal that makes no sense.
  Schedule(std::string name, Goal goal, int steps, Rule rule);

  const std::string& name() const { return definition_->name; }
  const Goal& goal() const { return definition_->goal; }
  int steps() const { return definition_->steps; }

  /// Replaces `moves` with those of `member` in `step`. Throws `ScheduleError` if they name a peer
  /// that is not another member.
  void moves(int member, int step, Moves& moves) const;

  /// Whether one is a copy of the other.
  friend bool operator==(const Schedule&, const Schedule&) = default;

 private:
  struct Definition {
    std::string name;
    Goal goal;
    int steps;
    Rule rule;
  };
  std::shared_ptr<const Definition> definition_;
};

}  // namespace orrery::graph
