// Collectives of values, whose sizes only their senders know.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>

#include "execution.hpp"
#include "plain_blocks.hpp"

namespace orrery::detail {
namespace {

using graph::Collective;

/// Slots that are values. In a message, each goes behind its size.
class ValueMemory final : public Memory {
 public:
  ValueMemory(Values& values, const Part& part)
      : values_(values),
        first_output_(static_cast<int>(values.size())),
        first_scratch_(first_output_ + part.output_slots) {
    values.resize(first_scratch_ + part.scratch_slots);
  }

  void drop_scratch() { values_.resize(first_scratch_); }

  std::size_t message_size(Runs runs) const override {
    std::size_t size = 0;
    for_each_slot(runs, [&](int slot) { size += sizeof size + values_.write(slot, nullptr); });
    return size;
  }

  void pack(Runs runs, std::size_t /*offset*/, std::span<std::byte> whole) const override {
    std::byte* message = whole.data();
    for_each_slot(runs, [&](int slot) {
      const std::size_t size = values_.write(slot, message + sizeof size);
      message += encode(size, message) + size;
    });
  }

  void unpack(Runs runs, std::size_t /*offset*/, Bytes message) override {
    for_each_slot(runs, [&](int slot) {
      if (message.empty()) throw_schedules_differ();
      const auto size = decode<std::size_t>(message);
      values_.read(slot, message.subspan(sizeof size, size));
      message = message.subspan(sizeof size + size);
    });
    if (!message.empty()) throw_schedules_differ();
  }

  void compute(Action::Kind kind, Runs operands) override {
    for (int i = 0; i < operands[0].count; ++i) {
      const auto slot = [&](std::size_t operand) { return first_slot(operands[operand]) + i; };
      if (kind == Action::Kind::fold) {
        values_.fold(slot(0), slot(1), slot(2));
      } else {
        values_.copy(slot(0), slot(1));
      }
    }
  }

 private:
  int first_slot(const Run& run) const {
    if (run.area == Area::input) return run.slot;
    return run.slot + (run.area == Area::output ? first_output_ : first_scratch_);
  }

  void for_each_slot(Runs runs, const auto& visit) const {
    for (const Run& run : runs) {
      for (int i = 0; i < run.count; ++i) visit(first_slot(run) + i);
    }
  }

  Values& values_;
  int first_output_;
  int first_scratch_;
};

Task<> run_part(Membership& membership, std::uint64_t operation, Signature signature,
                const Part& part, Values& values) {
  ScheduleExecution execution(membership, operation, signature);
  ValueMemory memory(values, part);
  co_await membership.roster().meet_peers_in(part);
  execution.begin(part, memory);
  while (Arrival* arrival = execution.advance()) co_await *arrival;
  memory.drop_scratch();
}

/// Over the whole group, so that all its members pick the same exchange.
Task<std::size_t> mean_size(MembershipPointer membership, std::uint64_t operation,
                            const Values& values) {
  std::size_t total = 0;
  for (int slot = 0; slot < static_cast<int>(values.size()); ++slot) {
    total += values.write(slot, nullptr);
  }
  static constexpr std::plus<> plus;
  const std::span bytes = std::as_writable_bytes(std::span(&total, 1));
  const PlainBlocks blocks{bytes, bytes, sizeof total, fold_with<std::size_t>(plus)};
  const Intent intent{Collective::all_reduce};
  co_await execute_phase(*membership, operation, verb_for(Collective::complete_exchange), intent,
                         blocks);
  co_return total / membership->size() / membership->size();
}

/// One step, in which input i goes to `destinations[i]` and output i comes from `senders[i]`.
Part sparse_part(int rank, int step, std::span<const int> destinations,
                 std::span<const int> senders) {
  Part part{.output_slots = static_cast<int>(senders.size())};
  Run own;
  for (int i = 0; i < std::ssize(destinations); ++i) {
    const Run input{Area::input, i};
    if (destinations[i] == rank) {
      own = input;
    } else {
      part.add(Action::Kind::send, destinations[i], step, {&input, 1});
    }
  }
  for (int i = 0; i < std::ssize(senders); ++i) {
    const std::array<Run, 2> operands{Run{Area::output, i}, own};
    if (senders[i] == rank) {
      part.add(Action::Kind::copy, rank, step, operands);
    } else {
      part.add(Action::Kind::receive, senders[i], step, std::span(operands).first(1));
    }
  }
  part.add(Action::Kind::wait, rank, step, {});
  return part;
}

/// That one member has a value for another.
struct SparseNotice {
  int sender = 0;
  int destination = 0;
};

/// Gives those that have this member among their `destinations`, in order. Each step takes a notice
/// on by one binary digit of the way that it has left.
Task<std::vector<int>> find_senders(Membership& membership, std::uint64_t operation,
                                    std::span<const int> destinations) {
  using Notices = std::vector<SparseNotice>;
  const int rank = membership.rank();
  const std::int64_t members = membership.size();
  Notices held;
  for (const int destination : destinations) held.push_back({rank, destination});
  for (int step = 0; std::int64_t{1} << step < members; ++step) {
    const std::int64_t stride = std::int64_t{1} << step;
    const auto leaving = std::ranges::partition(held, [&](SparseNotice notice) {
      return ((notice.destination - rank + members) % members & stride) == 0;
    });
    ValuesOf<Notices> notices;
    notices.add(Notices(leaving.begin(), leaving.end()));
    held.erase(leaving.begin(), leaving.end());
    const std::array ahead{static_cast<int>((rank + stride) % members)};
    const std::array behind{static_cast<int>((rank - stride + members) % members)};
    const Part part = sparse_part(rank, step, ahead, behind);
    co_await run_part(membership, operation, Signature(Verb::sparse_exchange, 0, 0), part, notices);
    std::ranges::copy(notices.take(1), std::back_inserter(held));
  }
  std::vector<int> senders(held.size());
  std::ranges::transform(held, senders.begin(), &SparseNotice::sender);
  std::ranges::sort(senders);
  co_return senders;
}

}  // namespace

Task<> execute(MembershipPointer membership, Intent intent, Values& values,
               std::size_t value_size) {
  const std::uint64_t operation = membership->next_operation();
  Task<> pause = pause_if_due(*membership, operation, intent.collective, value_size);
  if (intent.collective == Collective::complete_exchange && intent.schedule == nullptr &&
      value_size == 0 && membership->size() > 3) {
    value_size = co_await mean_size(membership, operation + 1, values);
  }
  const RolePointer role = membership->role_in(intent, value_size, true);
  const int inputs = role->part.input_slots;
  if (inputs != 0 && values.size() != static_cast<std::size_t>(inputs)) {
    throw std::invalid_argument(fmt::format("{}: there are {} values for {} members",
                                            name_of(intent.collective), values.size(), inputs));
  }
  const Signature signature(verb_for(intent.collective), 0, stir(role->tag, ~intent.type));
  co_await run_part(*membership, operation, signature, role->part, values);
  co_await pause;
}

Task<std::vector<int>> execute_sparse(MembershipPointer membership, std::size_t type,
                                      Values& values, std::vector<int> destinations) {
  const std::uint64_t operation = membership->next_operation();
  const int members = membership->size();
  for (const int destination : destinations) {
    if (destination < 0 || destination >= members) {
      throw std::invalid_argument(fmt::format(
          "sparse exchange: there is no member {} in a group of {}", destination, members));
    }
  }
  std::vector<int> senders = co_await find_senders(*membership, operation + 1, destinations);
  const Part part = sparse_part(membership->rank(), 0, destinations, senders);
  const Signature signature(Verb::sparse_exchange, 0, stir(0, type));
  co_await run_part(*membership, operation, signature, part, values);
  co_return senders;
}

}  // namespace orrery::detail
