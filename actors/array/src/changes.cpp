#include "changes.hpp"

#include <fmt/core.h>

namespace orrery::detail {

struct ChangeQueue {
  std::list<ChangeTurn*> turns;
  bool frozen = false;
};

namespace {

const std::shared_ptr<ChangeQueue>& queue_of(ArrayShard& head) {
  if (!head.changes()) head.changes() = std::make_shared<ChangeQueue>();
  return head.changes();
}

struct Freeze {
  using Kind = Call;
  Task<> apply_to(ShardActor& head) const { return freeze(head.shard, array); }

  static Task<> freeze(ArrayShard& head, HostId array) {
    queue_of(head)->frozen = true;
    ChangeTurn turn(array, nullptr);
    co_await turn;
  }

  HostId array = 0;
};

struct Thaw {
  using Kind = Call;
  void apply_to(ShardActor& head) const { queue_of(head.shard)->frozen = false; }
};

}  // namespace

Ref<ShardActor> head_of(HostId array) {
  const auto* const own = static_cast<const ArrayShard*>(find_host(array));
  return shard_on(array, own != nullptr ? own->placement().first_node : this_node());
}

ChangeTurn::ChangeTurn(HostId array, const char* verb) : queue_(queue_of(shard_of(array))) {
  if (verb != nullptr && queue_->frozen) {
    throw std::logic_error(fmt::format(
        "an array cannot {} while its timeline runs, as results would depend on the nodes: do it "
        "between runs",
        verb));
  }
  place_ = queue_->turns.insert(queue_->turns.end(), this);
  queue_->turns.front()->wake();
}

ChangeTurn::~ChangeTurn() {
  queue_->turns.erase(place_);
  if (!queue_->turns.empty()) queue_->turns.front()->wake();
}

FrozenArray::~FrozenArray() {
  if (frozen_ && find_host(array_) != nullptr) head_of(array_).send(Thaw{});
}

Task<> FrozenArray::begin() {
  frozen_ = true;
  return head_of(array_).ask(Freeze{array_});
}

Task<> FrozenArray::end() {
  frozen_ = false;
  return head_of(array_).ask(Thaw{});
}

}  // namespace orrery::detail
