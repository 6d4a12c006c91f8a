#pragma once

// How a member of a group takes part in a `run`.

#include <orrery/array.hpp>
#include <orrery/keyed.hpp>
#include <orrery/member.hpp>

namespace orrery::detail {

/// Keeps the memberships of one group on one node.
class GroupNodeState;
using GroupNodes = Array<GroupNodeState>;

Task<GroupNodes> spawn_group_nodes(ArrayHandle members, Mesh mesh);

/// Throws `std::invalid_argument` unless there is a row and a column.
Index member_count(Mesh mesh);

/// No two runs of a group get the same, whichever nodes start them.
std::uint64_t number_next_run(const GroupNodes& nodes);

/// The running member's part in one run. It ends early if another member throws.
class GroupRun final : public Join {
 public:
  GroupRun(const GroupNodes& nodes, std::uint64_t run);

  Member member() const { return Member(membership_); }

  /// Has a wait for this end when `task` does, or when the run is called off.
  void watch(const Joined& task);

  /// Calls the run off for all members.
  void call_off() const;

  /// What the member's calls have added to the group's balance.
  std::uint64_t balance() const;

 private:
  class Alarm final : public KeyedWaiter {
   public:
    Alarm(const Key& key, Waiter& sleeper);

   private:
    void accept(Bytes /*nothing*/) override { sleeper_.wake(); }

    Waiter& sleeper_;
  };

  GroupNodes nodes_;
  MembershipPointer membership_;
  Key key_;
  Alarm alarm_;
};

/// What some members have to show for a run.
template <class R>
struct Outcome {
  std::uint64_t balance = 0;
  std::vector<NonVoid<R>> results;
};

struct MergeOutcomes {
  template <class R>
  Outcome<R> operator()(Outcome<R> left, Outcome<R> right) const {
    left.balance += right.balance;
    for (auto&& result : right.results) left.results.push_back(std::move(result));
    return left;
  }
};

template <class Function, class R>
struct RunMember {
  Portable<Function> function;
  GroupNodes nodes;
  std::uint64_t run = 0;

  template <class T, class... Arguments>
  Task<Outcome<R>> operator()(T& element, const Arguments&... arguments) const {
    GroupRun group_run(nodes, run);
    Outcome<R> outcome;
    try {
      Task<R> task = std::invoke(function.get(), element, group_run.member(), arguments...);
      group_run.watch(joined(task));
      co_await group_run;
      // A member that is cut short says nothing, so that the caller hears the first cause.
      if (!task.done()) co_return outcome;
      if constexpr (std::is_void_v<R>) {
        TaskAccess::take(task);
      } else {
        outcome.results.push_back(TaskAccess::take(task));
      }
    } catch (...) {
      group_run.call_off();
      throw;
    }
    outcome.balance = group_run.balance();
    co_return outcome;
  }
};

/// Throws `CollectiveMismatch` unless it is zero.
void check_balance(std::uint64_t balance);

template <class R>
auto conclude_run(Task<Outcome<R>> run)
    -> Task<std::conditional_t<std::is_void_v<R>, void, std::vector<NonVoid<R>>>> {
  Outcome<R> outcome = co_await run;
  check_balance(outcome.balance);
  if constexpr (!std::is_void_v<R>) co_return std::move(outcome.results);
}

}  // namespace orrery::detail
