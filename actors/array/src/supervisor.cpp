#include <orrery/supervisor.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace orrery::detail {

Supervision::~Supervision() {
  for (const Charge& child : children_) child.current.stop();
}

std::size_t Supervision::add(std::function<AnyRef()> spawn) {
  const AnyRef child = spawn();
  children_.push_back({std::move(spawn), child});
  return children_.size() - 1;
}

AnyRef Supervision::on(Find find) const {
  if (find.child >= children_.size()) {
    throw std::out_of_range(
        fmt::format("there is no child {}: {} have been started", find.child, children_.size()));
  }
  return children_[find.child].current;
}

void Supervision::on(const Down& down) {
  if (!down.failed) return;
  const auto child = std::ranges::find(children_, down.actor, &Charge::current);
  if (child->restarts >= max_restarts_) {
    throw std::runtime_error(fmt::format("child {} failed again after {} restarts: {}",
                                         child - children_.begin(), max_restarts_, down.reason));
  }
  ++child->restarts;
  child->current = child->spawn();
}

}  // namespace orrery::detail
