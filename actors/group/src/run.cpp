#include <orrery/detail/group/run.hpp>

#include <fmt/format.h>

#include <limits>
#include <unordered_map>

#include "calibration.hpp"
#include "membership.hpp"

namespace orrery::detail {

struct GroupPlan {
  ArrayHandle members;
  Mesh mesh;
  graph::Speed speed;
  HostTraits host;
};

/// Asks the first node to end a run everywhere.
struct CallOff {
  Key run;
};

class GroupNodeState {
 public:
  explicit GroupNodeState(const GroupPlan& plan)
      : roster_(std::make_shared<Roster>(plan.mesh, plan.members,
                                         RankMap::of_array(plan.mesh.members()), plan.speed)) {
    if (plan.mesh.members() > 1) node_local<HostTraits>() = plan.host;
  }

  static GroupNodeState& here(const GroupNodes& nodes) {
    return *static_cast<GroupNodeState*>(shard_of(nodes.handle().id).at(0));
  }

  const MembershipPointer& membership_of(int rank, HostId group) {
    MembershipPointer& membership = memberships_[rank];
    if (!membership) {
      membership = Membership::make(roster_, rank, group, std::make_shared<std::uint64_t>());
    }
    return membership;
  }

  std::uint64_t number_next_run() { return runs_started_++ * node_count() + this_node(); }

  /// However many members throw, each hears of it once.
  void on(const CallOff& request) {
    if (std::exchange(called_off_, request.run) == request.run) return;
    for (int rank = 0; rank < roster_->mesh().members(); ++rank) {
      post_bytes(roster_->member(rank), request.run, Bytes{}, Pace::batched);
    }
  }

 private:
  std::shared_ptr<Roster> roster_;
  std::unordered_map<int, MembershipPointer> memberships_;
  std::uint64_t runs_started_ = 0;
  Key called_off_;
};

Index member_count(Mesh mesh) {
  if (mesh.rows < 1 || mesh.columns < 1 ||
      mesh.rows > std::numeric_limits<int>::max() / mesh.columns) {
    throw std::invalid_argument(
        fmt::format("there can be no group of {}x{} members: it takes from one to 2^31 - 1",
                    mesh.rows, mesh.columns));
  }
  return mesh.members();
}

Task<GroupNodes> spawn_group_nodes(ArrayHandle members, Mesh mesh) {
  if (member_count(mesh) != members.current_size()) {
    throw std::invalid_argument(fmt::format("an array of {} elements makes no group of {}x{}",
                                            members.current_size(), mesh.rows, mesh.columns));
  }
  GroupPlan plan{members, mesh};
  if (mesh.members() > 1) {
    plan.speed = co_await network_speed();
    plan.host = co_await host_traits();
  }
  co_return co_await spawn_array<GroupNodeState>(node_count(), plan);
}

std::uint64_t number_next_run(const GroupNodes& nodes) {
  return GroupNodeState::here(nodes).number_next_run();
}

GroupRun::Alarm::Alarm(const Key& key, Waiter& sleeper)
    : KeyedWaiter(key, keyed_handler<RawBytes>), sleeper_(sleeper) {}

GroupRun::GroupRun(const GroupNodes& nodes, std::uint64_t run)
    : nodes_(nodes),
      membership_(GroupNodeState::here(nodes).membership_of(static_cast<int>(this_index()),
                                                            nodes.handle().id)),
      key_{membership_->begin_run(run)},
      alarm_(key_, *this) {
  alarm_.start();
}

void GroupRun::watch(const Joined& task) {
  if (!task.running) return wake();
  expect();
  task.promise->join = this;
}

void GroupRun::call_off() const { nodes_[0].send(CallOff{key_}); }

std::uint64_t GroupRun::balance() const { return *membership_->balance(); }

void check_balance(std::uint64_t balance) {
  if (balance == 0) return;
  throw CollectiveMismatch(
      "the members of a group have all ended, but they did not make the same collective calls: one "
      "left a call out, or gave another root or size");
}

}  // namespace orrery::detail
