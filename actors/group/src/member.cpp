#include <orrery/actor.hpp>
#include <orrery/member.hpp>

#include <algorithm>
#include <functional>

#include "membership.hpp"
#include "plain_blocks.hpp"

namespace orrery {
namespace {

/// A longer `RankMap` stays with a keeper.
constexpr std::size_t most_progressions = 32;

struct Applicant {
  int colour = 0;
  int key = 0;
  int rank = 0;
  int index = 0;

  friend auto operator<=>(const Applicant&, const Applicant&) = default;
};

/// A member's place in the group that it has applied for.
struct Seat {
  int rank = 0;
  detail::RankMap ranks;  ///< Only their number, if there is a keeper.
  std::optional<Ref<detail::RankKeeper>> keeper;
};

/// By the applicants' ranks.
std::vector<Seat> allot_seats(std::vector<Applicant> applicants, detail::HostId array) {
  std::ranges::sort(applicants);
  std::vector<Seat> seats(applicants.size());
  for (auto first = applicants.begin(); first != applicants.end();) {
    const std::span group(first, std::ranges::upper_bound(first, applicants.end(), first->colour,
                                                          {}, &Applicant::colour));
    detail::RankMap ranks;
    for (const Applicant& one : group) ranks.add(one.index);
    std::optional<Ref<detail::RankKeeper>> keeper;
    if (ranks.progressions.size() > most_progressions) {
      keeper = spawn<detail::RankKeeper>(this_node(), ranks);
      monitor(*keeper, detail::shard_on(array, this_node()));
      ranks.progressions.clear();
    }
    for (int rank = 0; rank < ranks.size; ++rank) seats[group[rank].rank] = {rank, ranks, keeper};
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
  const Applicant own{colour, key, rank(), whole.index_of(rank())};
  std::vector<Applicant> applicants(rank() == 0 ? size() : 0);
  co_await gather(std::span(&own, 1), applicants, 0);

  // Other calls may have started meanwhile, so the answers go in a series of their own.
  const Member aside(detail::Membership::make(whole.shared_from_this(), parent->rank(), operation,
                                              parent->balance()));
  Task<Seat> answer = aside.scatter(allot_seats(std::move(applicants), whole.array().id), 0);
  Seat seat = co_await answer;
  const Mesh row{1, seat.ranks.size};
  std::unique_ptr<detail::RankDirectory> directory;
  if (seat.keeper) {
    directory = std::make_unique<detail::RankDirectory>(*seat.keeper, whole.array().id, seat.rank,
                                                        own.index);
  }
  auto roster = std::make_shared<detail::Roster>(row, whole.array(), std::move(seat.ranks),
                                                 whole.speed(), std::move(directory));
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
