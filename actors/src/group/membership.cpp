#include "group/membership.hpp"

#include <fmt/core.h>
#include <orrery/detail/tracing.hpp>
#include <orrery/node.hpp>

#include <algorithm>

#include "group/performance.hpp"

namespace orrery::detail {
namespace {

constexpr std::size_t most_roles = 32;
constexpr std::size_t most_bytes_ahead = std::size_t{8} << 20U;
/// What a call counts as at least, which also has to do for values of unknown size.
constexpr std::size_t least_bytes_a_call = std::size_t{32} << 10U;

std::uint64_t scramble(std::uint64_t value) { return stir(stir(1, value), value); }

/// The top bit marks Orrery's own operations, and the next leaves room to count.
std::uint64_t first_operation(std::uint64_t context) {
  return scramble(context) >> 2U | std::uint64_t{1} << 63U;
}

}  // namespace

Role::Role(graph::Schedule its_schedule, int rank, std::optional<std::size_t> its_candidate)
    : schedule(std::move(its_schedule)),
      part(graph::detail::part_of(schedule, rank)),
      tag(stir(std::hash<std::string>{}(schedule.name()), schedule.goal().root)),
      candidate(its_candidate) {}

MembershipPointer Membership::make(std::shared_ptr<Roster> roster, int rank, std::uint64_t context,
                                   std::shared_ptr<std::uint64_t> balance) {
  boost::intrusive_ptr share(new Membership(std::move(roster), rank, context, std::move(balance)));
  return {share.detach(), [](const Membership* counted) { intrusive_ptr_release(counted); }};
}

Membership::Membership(std::shared_ptr<Roster> roster, int rank, std::uint64_t context,
                       std::shared_ptr<std::uint64_t> balance)
    : roster_(std::move(roster)),
      rank_(rank),
      emulated_(planned_fabric() != nullptr),
      context_(scramble(context)),
      operation_(first_operation(context_)),
      weight_(scramble(rank) - scramble((rank + 1) % size())),
      balance_(std::move(balance)) {}

Membership::~Membership() = default;

std::uint64_t Membership::begin_run(std::uint64_t run) {
  *balance_ = 0;
  bytes_since_pause_ = 0;
  return operation_ = first_operation(context_ + run);
}

bool Membership::is_due_to_pause(graph::Collective collective, std::size_t block_bytes) {
  using enum graph::Collective;
  const bool everyone_waits = collective == all_to_all_broadcast ||
                              collective == complete_exchange || collective == all_reduce;
  const bool due = !everyone_waits && bytes_since_pause_ >= most_bytes_ahead;
  bytes_since_pause_ =
      everyone_waits || due ? 0 : bytes_since_pause_ + std::max(block_bytes, least_bytes_a_call);
  return due;
}

RolePointer Membership::role_in(const Intent& intent, std::size_t block_bytes, bool whole) {
  if (intent.schedule != nullptr) return given_role(intent, whole);
  LastPick& last = last_picks_[static_cast<std::size_t>(intent.collective)];
  if (!last.role || last.block_bytes != block_bytes || last.whole != whole ||
      last.root != intent.root) {
    last = {block_bytes, intent.root, whole,
            picked_role(intent, roster_->pick(intent.collective, block_bytes, whole))};
  }
  return last.role;
}

RolePointer Membership::given_role(const Intent& intent, bool whole) {
  const graph::Schedule& schedule = *intent.schedule;
  const graph::Goal& goal = schedule.goal();
  if (goal.collective != intent.collective || goal.members != size() || goal.root != intent.root) {
    throw std::invalid_argument(fmt::format(
        "schedule '{}' is for {} among {} members with root {}, not for {} among {} with root {}",
        schedule.name(), name_of(goal.collective), goal.members, goal.root,
        name_of(intent.collective), size(), intent.root));
  }
  if (whole && goal.pieces > 1) {
    throw std::invalid_argument(fmt::format(
        "schedule '{}' cuts blocks into pieces, which only works on ranges of plain elements",
        schedule.name()));
  }
  const auto known =
      std::ranges::find_if(roles_, [&](const auto& role) { return role->schedule == schedule; });
  return known != roles_.end() ? *known : learn(schedule, std::nullopt);
}

RolePointer Membership::picked_role(const Intent& intent, std::size_t candidate) {
  const auto known = std::ranges::find_if(roles_, [&](const auto& role) {
    const graph::Goal& goal = role->schedule.goal();
    return role->candidate == candidate && goal.collective == intent.collective &&
           goal.root == intent.root;
  });
  if (known != roles_.end()) return *known;
  return learn(roster_->candidate(intent.collective, intent.root, candidate), candidate);
}

RolePointer Membership::learn(const graph::Schedule& schedule,
                              std::optional<std::size_t> candidate) {
  if (roles_.size() == most_roles) roles_.erase(roles_.begin());
  return roles_.emplace_back(new Role(schedule, rank_, candidate));
}

std::unique_ptr<Workspace> Membership::borrow_workspace() {
  if (!spare_workspaces_) return std::make_unique<Workspace>();
  std::unique_ptr<Workspace> workspace = std::move(spare_workspaces_);
  spare_workspaces_ = std::move(workspace->next_spare);
  return workspace;
}

void Membership::give_back(std::unique_ptr<Workspace> workspace) noexcept {
  workspace->next_spare = std::move(spare_workspaces_);
  spare_workspaces_ = std::move(workspace);
}

}  // namespace orrery::detail
