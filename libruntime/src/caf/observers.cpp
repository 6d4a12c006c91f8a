#include "caf/observers.hpp"

#include <caf/actor_cast.hpp>
#include <caf/default_attachable.hpp>

namespace orrery::detail {

// CAF keeps to itself whose a monitor is, but an explicit instantiation may name a private member.
const caf::actor_addr& observer_of(const caf::default_attachable& attached);

template <auto Member>
struct ObserverAccess {
  friend const caf::actor_addr& observer_of(const caf::default_attachable& attached) {
    return attached.*Member;
  }
};
template struct ObserverAccess<&caf::default_attachable::observer_>;

namespace {

struct Observers : caf::monitorable_actor {
  static caf::attachable_ptr& first(caf::monitorable_actor& actor) {
    return actor.*&Observers::attachables_head_;
  }
};

bool has_ended(const caf::attachable& attached) {
  const auto* const of_actor = dynamic_cast<const caf::default_attachable*>(&attached);
  if (of_actor == nullptr) return false;
  const auto observer = caf::actor_cast<caf::strong_actor_ptr>(observer_of(*of_actor));
  return !observer || observer->get()->getf(caf::abstract_actor::is_terminated_flag);
}

}  // namespace

std::vector<const caf::attachable*> prune_observers(caf::monitorable_actor& actor) {
  std::vector<const caf::attachable*> left;
  for (caf::attachable_ptr* place = &Observers::first(actor); *place;) {
    if (has_ended(**place)) {
      *place = std::move((*place)->next);
    } else {
      left.push_back(place->get());
      place = &(*place)->next;
    }
  }
  return left;
}

}  // namespace orrery::detail
