#include <orrery/supervisor.hpp>

#include <fmt/format.h>

namespace orrery::detail {

Supervision::~Supervision() {
  try {
    for (const Charge& child : children_) {
      if (child.spawn) child.current.stop();
    }
  } catch (const JobFailed&) {  // NOLINT(bugprone-empty-catch): the next poll throws it again.
  }
}

std::size_t Supervision::add(std::function<AnyRef()> spawn) {
  const AnyRef child = spawn();
  numbers_.emplace(child, children_.size());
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
  const std::size_t number = numbers_.extract(down.actor).mapped();
  Charge& child = children_[number];
  if (!down.failed) {
    child.spawn = nullptr;
    return;
  }
  if (child.restarts >= max_restarts_) {
    throw std::runtime_error(fmt::format("child {} failed again after {} restarts: {}", number,
                                         max_restarts_, down.reason));
  }
  ++child.restarts;
  child.current = child.spawn();
  numbers_.emplace(child.current, number);
}

}  // namespace orrery::detail
