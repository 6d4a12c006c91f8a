// How one scheduler comes to hold the events of all nodes, and gives them back.

#include <orrery/node.hpp>

#include "scheduler.hpp"

namespace orrery::detail {

std::vector<Population*> Scheduler::take_over(const StoppedNodes& nodes) {
  std::vector<Population*> populations;
  std::vector<Pending> events;
  for (int node = 0; node < node_count(); ++node) {
    nodes.visit(node);
    Scheduler& other = of(population_.arrays().front().handle.id);
    other.population_.refresh();
    populations.push_back(&other.population_);
    if (&other == this) continue;
    other.purge();
    other.calendar_.take_all(events);
    for (const Pending& event : events) {
      keep(event, other.box_of(event));
      other.discard(event);
    }
    events.clear();
  }
  return populations;
}

void Scheduler::hand_back() {
  calendar_.take_before(end_, [this](const Pending& event) { next_round_.push_back(event); });
  for (const Pending* first = nullptr; (first = agenda_.first()) != nullptr;) {
    const Pending event = agenda_.take(first);
    if (event.is_cancellation()) cancellations_.push(event.time);
    calendar_.add(event);
  }
  purge();
  const bool is_window_over = calendar_.earliest() >= end_;
  if (is_window_over) {
    calendar_.add_all(std::exchange(next_round_, {}));
    announce_births_after_window();
  }

  std::vector<Pending> events;
  calendar_.take_all(events);
  for (const Pending& event : events) {
    if (population_.is_here(event.target)) {
      calendar_.add(event);
    } else {
      departures_.add(population_.node_of(event.target), event, box_of(event));
      discard(event);
    }
  }
}

}  // namespace orrery::detail
