#include "membership.hpp"

#include <fmt/format.h>
#include <orrery/detail/tracing.hpp>
#include <orrery/node.hpp>

#include <algorithm>
#include <bit>

#include "calibration.hpp"
#include "short_call.hpp"

namespace orrery::detail {
namespace {

constexpr std::size_t most_roles = 32;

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

LoanTrial& Membership::loan_trial(graph::Collective collective, std::size_t block_bytes) {
  const std::size_t rounded = std::bit_floor(block_bytes);
  const bool nodes_take_turns = node_local<HostTraits>().nodes_take_turns;
  return loan_trials_.try_emplace({collective, rounded}, rounded, nodes_take_turns).first->second;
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

}  // namespace orrery::detail
