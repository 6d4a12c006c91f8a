#include <orrery/graph/detail/part.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>
#include <utility>

#include "schedule/goal.hpp"
#include "schedule/reuse.hpp"

namespace orrery::graph::detail {
namespace {

/// Follows one member's blocks through a schedule, and writes down what to do with its memory.
class PartWriter {
 public:
  PartWriter(const Schedule& schedule, int member)
      : schedule_(schedule),
        member_(member),
        inputs_(inputs(schedule.goal(), member)),
        outputs_(outputs(schedule.goal(), member)),
        source_moves_(Listing{member}) {
    part_.pieces = schedule.goal().pieces;
    part_.input_slots = inputs_.size();
    part_.output_slots = outputs_.size();
    for (int slot = 0; slot < inputs_.size(); ++slot) {
      held_.emplace(inputs_.at(slot), run_at(Area::input, slot, inputs_.at(slot)));
    }
  }

  Part write() && {
    for (step_ = 0; step_ < schedule_.steps(); ++step_) {
      schedule_.moves(member_, step_, own_moves_);
      write_sends();
      write_receives();
      if (own_moves_.messages().empty() && own_moves_.sources().empty()) continue;
      keep_own_blocks();
      part_.add(Action::Kind::wait, member_, step_, {});
      for (const int slot : std::exchange(leaving_, {})) vacant_.push(slot);
    }
    keep_own_blocks();
    for (int slot = 0; slot < outputs_.size(); ++slot) {
      if (!find_or_fold(outputs_.at(slot))) fail("lacks " + describe(outputs_.at(slot)));
    }
    fold_on_arrival(part_);
    part_.works_in_place = works_in_place(part_);
    part_.actions.shrink_to_fit();
    part_.runs.shrink_to_fit();
    return std::move(part_);
  }

 private:
  void write_sends() {
    for (const Moves::Message& message : own_moves_.messages()) {
      places_.clear();
      for (const Block block : own_moves_.blocks(message)) {
        const std::optional<Run> place = find_or_fold(block);
        if (!place) fail("sends " + describe(block) + ", which it does not hold");
        places_.push_back(*place);
        if (!blocks_leave(schedule_.goal())) continue;
        held_.erase(block);
        if (place->area == Area::scratch) leaving_.push_back(place->slot);
      }
      add_transfer(Action::Kind::send, message.destination);
    }
  }

  void write_receives() {
    for (const int source : own_moves_.sources()) {
      schedule_.moves(source, step_, source_moves_);
      const auto messages = source_moves_.messages();
      const auto message = std::ranges::find(messages, member_, &Moves::Message::destination);
      if (message == messages.end()) {
        fail(fmt::format("waits for a message that member {} does not send", source));
      }
      places_.clear();
      for (const Block block : source_moves_.blocks(*message)) places_.push_back(admit(block));
      add_transfer(Action::Kind::receive, source);
    }
  }

  /// Copies the inputs that are outputs too. It is done before the first wait, where it is free.
  void keep_own_blocks() {
    if (std::exchange(own_blocks_kept_, true)) return;
    for (int slot = 0; slot < inputs_.size(); ++slot) {
      const Block block = inputs_.at(slot);
      const std::optional<int> output = outputs_.slot_of(block);
      const auto place = held_.find(block);
      if (!output || place == held_.end() || place->second.area != Area::input) continue;
      add_elementwise(Action::Kind::copy, {run_at(Area::output, *output, block), place->second});
    }
  }

  std::optional<Run> find_or_fold(Block block) {
    if (const auto place = held_.find(block); place != held_.end()) return place->second;
    if (block.span == 1 || !exists(schedule_.goal(), block)) return std::nullopt;
    const auto [left_block, right_block] = parts_of(block);
    const std::optional<Run> left = find_or_fold(left_block);
    const std::optional<Run> right = left ? find_or_fold(right_block) : std::nullopt;
    if (!right) return std::nullopt;
    const Run place = admit(block);
    add_elementwise(Action::Kind::fold, {place, *left, *right});
    return place;
  }

  /// Gives a place to a block that arrives or is made.
  Run admit(Block block) {
    if (!exists(schedule_.goal(), block)) fail("is sent " + describe(block) + ", which nobody has");
    const std::optional<int> output = outputs_.slot_of(block);
    const Run place =
        output ? run_at(Area::output, *output, block) : run_at(Area::scratch, vacant_slot(), block);
    if (!held_.emplace(block, place).second) {
      fail("is sent " + describe(block) + ", which it has already");
    }
    return place;
  }

  int vacant_slot() {
    if (vacant_.empty()) return part_.scratch_slots++;
    const int slot = vacant_.top();
    vacant_.pop();
    return slot;
  }

  Run run_at(Area area, int slot, Block block) const {
    return {area, slot, 1, block.index % part_.pieces};
  }

  /// Whether `next` starts where `run` ends. A run never spans two blocks that are in pieces.
  bool continues(const Run& run, const Run& next) const {
    return next.area == run.area && next.slot == run.slot + run.count &&
           (part_.pieces == 1 || next.piece == run.piece + run.count);
  }

  void add_transfer(Action::Kind kind, int peer) {
    std::size_t runs = 0;
    for (const Run place : places_) {
      if (runs > 0 && continues(places_[runs - 1], place)) {
        ++places_[runs - 1].count;
      } else {
        places_[runs++] = place;
      }
    }
    part_.add(kind, peer, step_, std::span(places_).first(runs));
  }

  void add_elementwise(Action::Kind kind, std::initializer_list<Run> operands) {
    if (!part_.actions.empty() && part_.actions.back().kind == kind) {
      const std::span last = std::span(part_.runs).last(operands.size());
      if (std::ranges::equal(last, operands, std::bind_front(&PartWriter::continues, this))) {
        for (Run& run : last) ++run.count;
        return;
      }
    }
    part_.add(kind, member_, step_, operands);
  }

  [[noreturn]] void fail(const std::string& fault) const {
    reject(schedule_, step_, member_, fault);
  }

  const Schedule& schedule_;
  int member_;
  BlockGrid inputs_;
  BlockGrid outputs_;
  Part part_;
  int step_ = 0;
  bool own_blocks_kept_ = false;
  std::unordered_map<Block, Run, BlockHash> held_;
  /// Lowest first, so that blocks that arrive together lie together.
  std::priority_queue<int, std::vector<int>, std::greater<>> vacant_;
  std::vector<int> leaving_;  ///< Slots that are vacant once this step's messages have gone.
  Moves own_moves_;
  Moves source_moves_;
  std::vector<Run> places_;
};

}  // namespace

Part part_of(const Schedule& schedule, int member) { return PartWriter(schedule, member).write(); }

}  // namespace orrery::graph::detail
