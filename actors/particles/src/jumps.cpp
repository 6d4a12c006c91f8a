#include "jumps.hpp"

namespace orrery::detail::particles {

Jumps::Jumps(const Plan& plan, Index tile, Population& actors)
    : space_(plan.space), actors_(actors), sight_(plan.territory_of(tile)) {
  for (int axis = 0; axis < 3; ++axis) {
    sight_.low[axis] -= plan.border();
    sight_.high[axis] += plan.border();
  }
}

void Jumps::note_starts(Row count) {
  places_ = actors_.places();
  starts_.resize(count);
  for (Row row = 0; row < count; ++row) starts_[row] = places_[row];
}

bool Jumps::put_off_unless_across_face(Row row, Position at) {
  Position image = at;
  for (int axis = 0; axis < 3; ++axis) {
    if (!space_.is_periodic(axis)) continue;
    if (at[axis] < sight_.low[axis]) image[axis] += space_.size()[axis];
    if (at[axis] >= sight_.high[axis]) image[axis] -= space_.size()[axis];
  }
  if (sight_.holds(image)) return false;
  goals_[actors_.ids[row]] = at;
  place(row, starts_[row]);
  return true;
}

void Jumps::put_off_all(Row but) {
  for (Row row = 0; row < starts_.size(); ++row) {
    if (row != but) put_off(row);
  }
}

void Jumps::land() {
  if (goals_.empty()) return;
  places_ = actors_.places();
  for (Row row = 0; row < actors_.size(); ++row) {
    const auto goal = goals_.find(actors_.ids[row]);
    if (goal != goals_.end()) place(row, goal->second);
  }
}

void Jumps::place(Row row, Position at) const {
  if (space_.is_grid()) {
    places_.as<Point>(row) = place_from<Point>(at);
  } else {
    places_.as<Position>(row) = at;
  }
}

}  // namespace orrery::detail::particles
