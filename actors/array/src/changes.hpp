#pragma once

// Growth and migration are led by one shard, the array's head, where they take turns. So a caller
// who gives up leaves none of them half done.

#include <orrery/detail/array/shard.hpp>

#include <list>

namespace orrery::detail {

Ref<ShardActor> head_of(HostId array);

/// On the head: to be awaited, and then the turn of one change until the end of the scope.
class ChangeTurn final : public Waiter {
 public:
  /// `verb` names the change, which is refused while the array is frozen. Null is not refused.
  ChangeTurn(HostId array, const char* verb);
  ~ChangeTurn() override;

  std::string awaited() const override { return "the end of an array's growth or migration"; }

 private:
  std::shared_ptr<ChangeQueue> queue_;  ///< It may outlive the shard.
  std::list<ChangeTurn*>::iterator place_;
};

}  // namespace orrery::detail
