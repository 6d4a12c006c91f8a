#pragma once

#include <orrery/detail/group/collective.hpp>
#include <orrery/graph/detail/part.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "loans.hpp"
#include "roster.hpp"
#include "signature.hpp"

namespace orrery::detail {

class ShortCall;
struct Workspace;

/// For what every call takes a share in. An atomic count would wait until the message just sent has
/// left the core, and nothing here leaves its node.
template <class T>
using Counted = boost::intrusive_ref_counter<T, boost::thread_unsafe_counter>;

/// A schedule, with one member's part in it.
struct Role : Counted<Role> {
  Role(graph::Schedule its_schedule, int rank, std::optional<std::size_t> its_candidate);

  graph::Schedule schedule;
  graph::detail::Part part;
  std::uint64_t tag = 0;                 ///< A hash of the schedule's name and root.
  std::optional<std::size_t> candidate;  ///< Which one it is, if it was picked.
};

using RolePointer = boost::intrusive_ptr<const Role>;

/// All that one member of one group keeps from call to call.
class Membership : public Counted<Membership> {
 public:
  /// Members of a group that is split off add to their parent's `balance`.
  static MembershipPointer make(std::shared_ptr<Roster> roster, int rank, std::uint64_t context,
                                std::shared_ptr<std::uint64_t> balance);
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;
  ~Membership();

  Roster& roster() const { return *roster_; }
  int rank() const { return rank_; }
  /// Whether the network is the switch, which charges every message a start-up.
  bool is_emulated() const { return emulated_; }
  int size() const { return roster_->mesh().members(); }

  /// Starts a series of calls that no message of an earlier one can reach, even if that was cut
  /// short. Returns an operation that stands for the series itself.
  std::uint64_t begin_run(std::uint64_t run);

  /// The operation of the next call. The one after it is the same call's too, for a second phase.
  std::uint64_t next_operation() { return operation_ += 2; }

  /// Enters a call in the balance. Summed over a group, balances are zero if all its members have
  /// made the same calls, which shows a mismatch even where no message does.
  void account_for(std::uint64_t operation, Signature signature) {
    *balance_ += weight_ * stir(operation, signature.word());
  }
  const std::shared_ptr<std::uint64_t>& balance() const { return balance_; }

  /// Whether to add a barrier to this call. Without one now and then, those who only send in a
  /// series of collectives could run ahead without limit.
  bool is_due_to_pause(graph::Collective collective, std::size_t block_bytes) {
    using enum graph::Collective;
    const bool everyone_waits = collective == all_to_all_broadcast ||
                                collective == complete_exchange || collective == all_reduce;
    const bool due = !everyone_waits && bytes_since_pause_ >= most_bytes_ahead;
    bytes_since_pause_ =
        everyone_waits || due ? 0 : bytes_since_pause_ + std::max(block_bytes, least_bytes_a_call);
    return due;
  }

  /// With `whole`, blocks cannot be cut into pieces. Throws for a schedule with another goal.
  RolePointer role_in(const Intent& intent, std::size_t block_bytes, bool whole) {
    if (intent.schedule != nullptr) return given_role(intent, whole);
    LastPick& last = last_picks_[static_cast<std::size_t>(intent.collective)];
    if (!last.role || last.block_bytes != block_bytes || last.whole != whole ||
        last.root != intent.root) [[unlikely]] {
      last = {block_bytes, intent.root, whole,
              picked_role(intent, roster_->pick(intent.collective, block_bytes, whole))};
    }
    return last.role;
  }

  LoanTrial& loan_trial(graph::Collective collective, std::size_t block_bytes);

  /// The oldest first.
  std::vector<boost::intrusive_ptr<ShortCall>>& short_calls() { return short_calls_; }

  /// The head of a linked list.
  std::unique_ptr<Workspace>& spare_workspaces() { return spare_workspaces_; }

 private:
  static constexpr std::size_t most_bytes_ahead = std::size_t{8} << 20U;
  /// What a call counts as at least, which also has to do for values of unknown size.
  static constexpr std::size_t least_bytes_a_call = std::size_t{32} << 10U;

  struct LastPick {
    std::size_t block_bytes = 0;
    int root = 0;
    bool whole = false;
    RolePointer role;
  };

  Membership(std::shared_ptr<Roster> roster, int rank, std::uint64_t context,
             std::shared_ptr<std::uint64_t> balance);

  RolePointer given_role(const Intent& intent, bool whole);
  RolePointer picked_role(const Intent& intent, std::size_t candidate);
  RolePointer learn(const graph::Schedule& schedule, std::optional<std::size_t> candidate);

  std::shared_ptr<Roster> roster_;
  int rank_;
  bool emulated_;
  std::uint64_t context_;
  std::uint64_t operation_;
  std::uint64_t weight_;
  std::shared_ptr<std::uint64_t> balance_;
  std::size_t bytes_since_pause_ = 0;
  std::vector<RolePointer> roles_;  ///< The oldest first.
  std::array<LastPick, collective_count> last_picks_;
  std::vector<boost::intrusive_ptr<ShortCall>> short_calls_;
  std::map<std::pair<graph::Collective, std::size_t>, LoanTrial> loan_trials_;
  std::unique_ptr<Workspace> spare_workspaces_;
};

}  // namespace orrery::detail
