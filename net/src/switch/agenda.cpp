#include "switch/agenda.hpp"

#include <cassert>
#include <utility>

namespace orrery::net::emulation {

void Agenda::schedule(Event& event, Time time, std::function<void()> action) {
  assert(time >= now_);
  event.action_ = std::move(action);
  if (!event.is_due()) {
    event.place_ = heap_.size();
    heap_.emplace_back();
  }
  fill(event.place_, {time, scheduled_++, &event});
}

bool Agenda::run_next() {
  if (heap_.empty()) return false;
  const Entry first = heap_.front();
  const Entry last = heap_.back();
  heap_.pop_back();
  if (!heap_.empty()) fill(0, last);

  now_ = first.time;
  first.event->place_ = Event::nowhere;
  // The action may schedule its own event again.
  const std::function<void()> action = std::move(first.event->action_);
  action();
  return true;
}

void Agenda::fill(std::size_t place, const Entry& entry) {
  const auto move_hole_to = [&](std::size_t next) {
    heap_[place] = heap_[next];
    heap_[place].event->place_ = place;
    place = next;
  };
  while (place > 0 && entry.precedes(heap_[(place - 1) / 2])) move_hole_to((place - 1) / 2);
  for (std::size_t child = 2 * place + 1; child < heap_.size(); child = 2 * place + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1].precedes(heap_[child])) ++child;
    if (!heap_[child].precedes(entry)) break;
    move_hole_to(child);
  }
  heap_[place] = entry;
  entry.event->place_ = place;
}

}  // namespace orrery::net::emulation
