#pragma once

// Growth and migration are led by one shard, the array's head, where they take turns. So a caller
// who gives up leaves none of them half done.

#include <orrery/detail/array/shard.hpp>

#include <list>
#include <unordered_map>
#include <vector>

namespace orrery::detail {

class ChangeTurn;

struct HeadState {
  std::list<ChangeTurn*> turns;
  bool frozen = false;
  Neighbourhood neighbourhood;
  /// The nodes that have been told where an element is, as it is the neighbour of one of theirs.
  std::unordered_map<Index, std::vector<int>> onlookers;
};

Ref<ShardActor> head_of(HostId array);
const std::shared_ptr<HeadState>& state_of_head(ArrayShard& head);

/// On the head: to be awaited, and then the turn of one change until the end of the scope.
class ChangeTurn final : public Waiter {
 public:
  /// `verb` names the change, which is refused while the array is frozen. Null is not refused.
  ChangeTurn(HostId array, const char* verb);
  ~ChangeTurn() override;

  std::string awaited() const override { return "the end of an array's growth or migration"; }

 private:
  std::shared_ptr<HeadState> head_;  ///< It may outlive the shard.
  std::list<ChangeTurn*>::iterator place_;
};

}  // namespace orrery::detail
