#include <orrery/member.hpp>

#include <algorithm>
#include <functional>

#include "membership.hpp"
#include "plain_blocks.hpp"

namespace orrery {
namespace {

struct Applicant {
  int colour = 0;
  int key = 0;
  int rank = 0;

  friend auto operator<=>(const Applicant&, const Applicant&) = default;
};

}  // namespace

int Member::rank() const { return membership_->rank(); }

Mesh Member::mesh() const { return membership_->roster().mesh(); }

graph::Schedule Member::pick(Collective collective, std::size_t bytes, int root) const {
  detail::Roster& roster = membership_->roster();
  return roster.candidate(collective, root, roster.pick(collective, bytes, false));
}

Task<Member> Member::split(int colour, int key) const {
  const detail::MembershipPointer parent = membership_;
  const std::uint64_t context = detail::stir(parent->next_operation(), colour);
  const Applicant own{colour, key, rank()};
  std::vector<Applicant> applicants(size());
  co_await all_gather(std::span(&own, 1), applicants);

  std::erase_if(applicants, [&](const Applicant& other) { return other.colour != colour; });
  std::ranges::sort(applicants);
  std::vector<AnyRef> members;
  members.reserve(applicants.size());
  for (const Applicant& other : applicants) members.push_back(parent->roster().member(other.rank));

  auto roster = std::make_shared<detail::Roster>(
      Mesh{1, static_cast<int>(members.size())}, [members](int rank) { return members[rank]; },
      parent->roster().speed());
  const auto new_rank = static_cast<int>(std::ranges::find(applicants, own) - applicants.begin());
  co_return Member(
      detail::Membership::make(std::move(roster), new_rank, context, parent->balance()));
}

std::uint64_t Member::next_operation() const { return membership_->next_operation(); }

Task<> Member::barrier() const {
  return detail::execute_barrier(*membership_, membership_->next_operation());
}

Task<double> Member::exact_sum(std::span<const double> terms) const {
  const ExactSum own(terms);
  const ExactSum total = co_await all_reduce(own, std::plus<>());
  co_return total.value();
}

}  // namespace orrery
