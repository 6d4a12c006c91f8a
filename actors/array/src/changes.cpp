#include "changes.hpp"

#include <fmt/format.h>

namespace orrery::detail {

namespace {

struct Freeze {
  using Kind = Call;
  Task<> apply_to(ShardActor& head) const { return freeze(head.shard, array); }

  static Task<> freeze(ArrayShard& head, HostId array) {
    state_of_head(head)->frozen = true;
    ChangeTurn turn(array, nullptr);
    co_await turn;
  }

  HostId array = 0;
};

struct Thaw {
  using Kind = Call;
  void apply_to(ShardActor& head) const { state_of_head(head.shard)->frozen = false; }
};

}  // namespace

Ref<ShardActor> head_of(HostId array) {
  const auto* const own = static_cast<const ArrayShard*>(find_host(array));
  return shard_on(array, own != nullptr ? own->placement().first_node : this_node());
}

const std::shared_ptr<HeadState>& state_of_head(ArrayShard& head) {
  if (!head.head_state()) head.head_state() = std::make_shared<HeadState>();
  return head.head_state();
}

ChangeTurn::ChangeTurn(HostId array, const char* verb) : head_(state_of_head(shard_of(array))) {
  if (verb != nullptr && head_->frozen) {
    throw std::logic_error(fmt::format(
        "an array cannot {} while its timeline runs, as results would depend on the nodes: do it "
        "between runs",
        verb));
  }
  place_ = head_->turns.insert(head_->turns.end(), this);
  head_->turns.front()->wake();
}

ChangeTurn::~ChangeTurn() {
  head_->turns.erase(place_);
  if (!head_->turns.empty()) head_->turns.front()->wake();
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
