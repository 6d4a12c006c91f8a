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

/// A member's place in the group that it has applied for.
struct Seat {
  int rank = 0;
  detail::RankMap ranks;
};

/// By the applicants' ranks in `parent`.
std::vector<Seat> allot_seats(std::vector<Applicant> applicants, const detail::RankMap& parent) {
  std::ranges::sort(applicants);
  std::vector<Seat> seats(applicants.size());
  for (auto first = applicants.begin(); first != applicants.end();) {
    const std::span group(first, std::ranges::upper_bound(first, applicants.end(), first->colour,
                                                          {}, &Applicant::colour));
    detail::RankMap ranks;
    for (const Applicant& one : group) ranks.add(parent.index_of(one.rank));
    for (int rank = 0; rank < ranks.size; ++rank) seats[group[rank].rank] = {rank, ranks};
    first += ranks.size;
  }
  return seats;
}

}  // namespace

int Member::rank() const { return membership_->rank(); }

Mesh Member::mesh() const { return membership_->roster().mesh(); }

graph::Schedule Member::pick(Collective collective, std::size_t bytes, int root) const {
  detail::Roster& roster = membership_->roster();
  return roster.candidate(collective, root, roster.pick(collective, bytes, false));
}

Task<Member> Member::split(int colour, int key) const {
  const detail::MembershipPointer parent = membership_;
  detail::Roster& whole = parent->roster();
  const std::uint64_t operation = parent->next_operation();
  const Applicant own{colour, key, rank()};
  std::vector<Applicant> applicants(rank() == 0 ? size() : 0);
  co_await gather(std::span(&own, 1), applicants, 0);

  // Other calls may have started meanwhile, so the answers go in a series of their own.
  const Member aside(detail::Membership::make(whole.shared_from_this(), parent->rank(), operation,
                                              parent->balance()));
  Task<Seat> answer = aside.scatter(allot_seats(std::move(applicants), whole.ranks()), 0);
  Seat seat = co_await answer;
  const Mesh row{1, seat.ranks.size};
  auto roster =
      std::make_shared<detail::Roster>(row, whole.array(), std::move(seat.ranks), whole.speed());
  // Operations are close together, so another's colour could else make up for the difference.
  const std::uint64_t context = detail::stir(detail::stir(1, operation), colour);
  co_return Member(
      detail::Membership::make(std::move(roster), seat.rank, context, parent->balance()));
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
