// Visits. Their parts are written a step at a time: a cube of 2,048 members has 45,000 messages
// for each, where the itinerary is three numbers.

#include <fmt/format.h>
#include <orrery/detail/group/visit.hpp>
#include <orrery/graph/detail/itinerary.hpp>
#include <orrery/net/detail/copy.hpp>

#include <algorithm>

#include "execution.hpp"

namespace orrery::detail {
namespace {

/// On a ring, nothing else keeps a member from running far ahead of a slow successor.
constexpr int steps_a_credit = 4;
constexpr int credit_delay = 2;

/// What may pass between two members in one step.
enum Stream { item_stream, sum_stream, credit_stream, stream_count };

/// A lane's blocks. The items of even and odd steps take turns in the first two.
enum LaneSlot { held_sums = 2, arrived_sums, slots_a_lane };

/// Slots that are blocks. A message is one block or, for a credit, none.
class TourMemory final : public Memory {
 public:
  explicit TourMemory(std::span<TourBlock> blocks) : blocks_(blocks) {}

  std::size_t message_size(Runs runs) const override {
    return runs.empty() ? 0 : sizeof(std::uint64_t) + blocks_[runs[0].slot].contents.size();
  }

  void pack(Runs runs, std::size_t /*offset*/, std::span<std::byte> message) const override {
    if (runs.empty()) return;
    const TourBlock& block = blocks_[runs[0].slot];
    net::detail::copy_shared(block.contents,
                             message.data() + encode(block.block_length, message.data()));
  }

  void unpack(Runs runs, std::size_t /*offset*/, Bytes message) override {
    if (runs.empty()) return;
    TourBlock& block = blocks_[runs[0].slot];
    block.block_length = decode<std::uint64_t>(message);
    const Bytes contents = message.subspan(sizeof block.block_length);
    net::detail::copy_shared(contents, block.storage.at_least(contents.size()));
    block.contents = {block.storage.data(), contents.size()};
  }

  void compute(Action::Kind /*kind*/, Runs /*operands*/) override {}

 private:
  std::span<TourBlock> blocks_;
};

/// The items from `first` up to `last`.
struct Stretch {
  std::size_t first = 0;
  std::size_t last = 0;

  std::size_t size() const { return last - first; }
};

Stretch half_of(std::size_t length, bool upper) {
  return upper ? Stretch{length / 2, length} : Stretch{0, length / 2};
}

/// One member's tour. The items of step t + 1 travel during the meetings of step t. Sums follow a
/// step behind their items: they arrive during the meeting, and are added after it.
class Visit {
 public:
  Visit(const Membership& membership, const Traveller& traveller, Reception& reception,
        Workspace& workspace)
      : way_(traveller.tour, membership.size()),
        rank_(membership.rank()),
        last_step_(traveller.sum_size != 0 ? way_.symmetric_steps() : membership.size() - 1),
        traveller_(traveller),
        own_length_(traveller.items.size() / traveller.item_size),
        reception_(reception),
        blocks_(workspace.blocks),
        part_(workspace.part) {
    blocks_.resize(std::max<std::size_t>(blocks_.size(), way_.lanes() * slots_a_lane));
    for (int lane = 0; lane < way_.lanes(); ++lane) {
      const Stretch piece = piece_of(own_length_, lane);
      TourBlock& own = block(lane, 0);
      own.block_length = own_length_;
      own.contents = traveller.items.subspan(piece.first * traveller.item_size,
                                             piece.size() * traveller.item_size);
    }
  }

  int last_step() const { return last_step_; }
  bool symmetric() const { return traveller_.sum_size != 0; }
  /// Each lane's piece may straddle the middle of its block, which makes two encounters.
  int encounters_a_step() const { return 2 * way_.lanes(); }

  /// What travels during the meetings of `step`.
  const Part& traffic_during(int step) {
    start_part();
    for (int lane = 0; lane < way_.lanes(); ++lane) {
      if (step < last_step_) {
        pass(item_stream, step + 1, lane, step % 2, (step + 1) % 2);
      }
      if (symmetric() && step >= 2) pass(sum_stream, step, lane, held_sums, arrived_sums);
    }
    if (way_.tour() == graph::Tour::ring) add_credits(step);
    return end_part();
  }

  const Part& homecoming() {
    start_part();
    const int step = last_step_ + 1;
    for (int lane = 0; lane < way_.lanes(); ++lane) {
      add(Action::Kind::send, way_.origin(rank_, last_step_, lane), sum_stream, step, lane,
          held_sums);
      add(Action::Kind::receive, way_.host(rank_, last_step_, lane), sum_stream, step, lane,
          arrived_sums);
    }
    return end_part();
  }

  Encounter at_home() const {
    return {.origin = rank_,
            .at_home = true,
            .own_count = own_length_,
            .visitor_count = own_length_,
            .visitors = traveller_.items.data(),
            .visitor_sums = traveller_.sums.data()};
  }

  /// Where both ends meet, the lower rank takes the halves that are alike, and the other the rest.
  Encounter encounter(int step, int number) {
    const int lane = number / 2;
    const bool upper = number % 2 != 0;
    const int origin = way_.origin(rank_, step, lane);
    const TourBlock& items = block(lane, step % 2);
    const Stretch piece = piece_of(items.block_length, lane);
    Stretch visitors = piece;
    Stretch own{0, own_length_};
    if (symmetric() && way_.meets_twice(step)) {
      const Stretch half = half_of(items.block_length, upper);
      visitors = {std::clamp(half.first, piece.first, piece.last),
                  std::clamp(half.last, piece.first, piece.last)};
      own = half_of(own_length_, upper == (rank_ < origin));
    } else if (upper) {
      return {};
    }
    if (symmetric() && own.size() == 0) return {};
    const std::size_t skipped = visitors.first - piece.first;
    return {.origin = origin,
            .own_first = own.first,
            .own_count = own.size(),
            .visitors_first = visitors.first,
            .visitor_count = visitors.size(),
            .visitors = items.contents.data() + skipped * traveller_.item_size,
            .visitor_sums = block(lane, held_sums).storage.data() + skipped * traveller_.sum_size};
  }

  void clear_held_sums(int step) {
    for (int lane = 0; lane < way_.lanes(); ++lane) {
      const std::size_t count = block(lane, step % 2).contents.size() / traveller_.item_size;
      TourBlock& sums = block(lane, held_sums);
      reception_.clear_sums(sums.storage.at_least(count * traveller_.sum_size), count);
      sums.contents = {sums.storage.data(), count * traveller_.sum_size};
    }
  }

  /// To those that are held, or to the caller's.
  void add_arrived_sums(bool home) {
    for (int lane = 0; lane < way_.lanes(); ++lane) {
      std::byte* const into =
          home ? traveller_.sums.data() + piece_of(own_length_, lane).first * traveller_.sum_size
               : block(lane, held_sums).storage.data();
      const Bytes arrived = block(lane, arrived_sums).contents;
      reception_.add_sums(into, arrived.data(), arrived.size() / traveller_.sum_size);
    }
  }

 private:
  TourBlock& block(int lane, int slot) { return blocks_[lane * slots_a_lane + slot]; }

  Stretch piece_of(std::size_t length, int lane) const {
    return {length * lane / way_.lanes(), length * (lane + 1) / way_.lanes()};
  }

  void start_part() {
    part_.actions.clear();
    part_.runs.clear();
  }

  const Part& end_part() {
    part_.add(Action::Kind::wait, rank_, 0, {});
    return part_;
  }

  void add(Action::Kind kind, int peer, Stream stream, int step, int lane, int slot) {
    const Run run{Area::scratch, lane * slots_a_lane + slot};
    part_.add(kind, peer, step * stream_count + stream, {&run, 1});
  }

  void pass(Stream stream, int step, int lane, int from_slot, int to_slot) {
    add(Action::Kind::send, way_.next(rank_, step, lane), stream, step, lane, from_slot);
    add(Action::Kind::receive, way_.previous(rank_, step, lane), stream, step, lane, to_slot);
  }

  /// A credit says that its sender has reached a step. It is awaited a little later.
  void add_credits(int step) {
    const auto add_credit = [&](Action::Kind kind, int peer, int reached) {
      if (reached <= 0 || reached % steps_a_credit != 0) return;
      if (reached + credit_delay >= last_step_) return;
      part_.add(kind, peer, reached * stream_count + credit_stream, {});
    };
    add_credit(Action::Kind::send, way_.previous(rank_, step, 0), step);
    add_credit(Action::Kind::receive, way_.next(rank_, step, 0), step - credit_delay);
  }

  graph::detail::Itinerary way_;
  int rank_;
  int last_step_;
  const Traveller& traveller_;
  std::size_t own_length_;
  Reception& reception_;
  std::vector<TourBlock>& blocks_;
  Part& part_;
};

Signature signature_of(const Traveller& traveller) {
  const std::size_t items = traveller.items.size() / traveller.item_size;
  if (traveller.sums.size() != items * traveller.sum_size) {
    throw std::invalid_argument(fmt::format("symmetric visit: there are {} sums for {} items",
                                            traveller.sums.size() / traveller.sum_size, items));
  }
  return {traveller.sum_size != 0 ? Verb::symmetric_visit : Verb::visit, 0,
          stir(traveller.type, static_cast<std::uint64_t>(traveller.tour))};
}

}  // namespace

Task<> execute(MembershipPointer membership, Traveller traveller, Reception& reception) {
  ScheduleExecution execution(*membership, membership->next_operation(), signature_of(traveller));
  Visit visit(*membership, traveller, reception, execution.workspace());
  TourMemory memory(execution.workspace().blocks);

  for (int step = 0; step <= visit.last_step(); ++step) {
    const Part& traffic = visit.traffic_during(step);
    co_await membership->roster().meet_peers_in(traffic);
    execution.begin(traffic, memory);
    Arrival* arrival = execution.advance();

    if (visit.symmetric() && step > 0) visit.clear_held_sums(step);
    for (int number = 0; number < (step == 0 ? 1 : visit.encounters_a_step()); ++number) {
      const Encounter encounter = step == 0 ? visit.at_home() : visit.encounter(step, number);
      if (encounter.visitor_count > 0) co_await reception.meet(encounter);
    }

    for (; arrival != nullptr; arrival = execution.advance()) co_await *arrival;
    if (visit.symmetric() && step >= 2) visit.add_arrived_sums(false);
  }

  if (!visit.symmetric() || visit.last_step() == 0) co_return;
  const Part& homecoming = visit.homecoming();
  co_await membership->roster().meet_peers_in(homecoming);
  execution.begin(homecoming, memory);
  while (Arrival* arrival = execution.advance()) co_await *arrival;
  visit.add_arrived_sums(true);
}

}  // namespace orrery::detail
