#include <orrery/domain/subdomain.hpp>

#include <orrery/array.hpp>

#include <fmt/format.h>

#include <stdexcept>

namespace orrery {

std::vector<Neighbour> detail::neighbours_of(const Tiling& tiling, Index tile) {
  std::vector<Neighbour> neighbours;
  const Point place = tiling.place_of(tile);
  Point reach;
  for (int axis = 0; axis < tiling.cells().dimensions(); ++axis) reach[axis] = 1;
  for (const Region& region : tiling.regions(tiling.box_of(tile).grown(reach))) {
    if (!region.inside() || region.place == place) continue;
    Neighbour neighbour{region.tile, region.place - place};
    for (int axis = 0; axis < 3; ++axis) {
      const int wraps = region.shift[axis] / tiling.cells().size()[axis];
      neighbour.shift[axis] = wraps * tiling.size()[axis];
    }
    neighbours.push_back(neighbour);
  }
  return neighbours;
}

std::span<const Neighbour> Subdomain::neighbours() const {
  if (!neighbours_.empty()) return neighbours_;
  neighbours_ = detail::neighbours_of(tiling_, index());
  const detail::ArrayShard& tiles = detail::shard_of(detail::current_context().actor.host);
  for (const Neighbour& one : neighbours_) {
    Route route{{one.index, one.offset, detail::Pace::batched},
                {one.index, one.offset, detail::Pace::now}};
    for (std::size_t later = routes_.size() + 1; later < neighbours_.size(); ++later) {
      route.later_to_its_node[later] =
          tiles.node_of(neighbours_[later].index) == tiles.node_of(one.index);
    }
    routes_.push_back(route);
  }
  return neighbours_;
}

Task<> Subdomain::exchange_values(detail::Values& values, std::size_t type,
                                  Silences silences) const {
  constexpr auto topic = detail::Link::Topic::first;
  const int count = static_cast<int>(neighbours().size());
  if (values.size() != neighbours().size()) {
    throw std::invalid_argument(
        fmt::format("exchange: there are {} values for {} neighbours", values.size(), count));
  }
  // Tiles that exchange different types wait for each other, and never misread each other's bytes.
  const std::uint64_t step = member_.next_operation() + type;
  std::vector<std::size_t> sent(count);
  for (int i = 0; i < count; ++i) {
    if (silences.not_told[i]) continue;
    sent[i] = values.write(i, nullptr);
    // The last message for each node sends its batch, which would else wait while tiles compute.
    const bool is_last = (routes_[i].later_to_its_node & ~silences.not_told).none();
    const detail::Link& link = is_last ? routes_[i].prompt : routes_[i].link;
    link.post(topic, step, sent[i], [&](std::span<std::byte> out) { values.write(i, out.data()); });
  }
  // Every tile of a node may be waiting here, so what has been sent is not kept.
  values.resize(0);
  values.resize(count);
  // A message that is awaited already is read where it lies, and any other has to be copied.
  std::vector<std::optional<Task<>>> arrivals(count);
  std::vector<std::size_t> received(count);
  for (int i = 0; i < count; ++i) {
    if (silences.not_heard[i]) continue;
    arrivals[i] = routes_[i].link.receive(topic, step, "an exchange", [&, i](detail::Bytes bytes) {
      received[i] = bytes.size();
      values.read(i, bytes);
    });
  }
  for (int i = 0; i < count; ++i) {
    if (std::optional<Task<>>& arrival = arrivals[i]) co_await *arrival;
    routes_[i].link.post_receipt(step, received[i]);
  }
  for (int i = 0; i < count; ++i) co_await routes_[i].link.await_receipt(step, sent[i]);
}

detail::Borders Subdomain::borders_within(double reach) const {
  // The last tile along each axis is the smallest.
  const Bounds last = tiling_.bounds_of(tiling_.index_at(tiling_.counts() - Point{1, 1, 1}));
  std::vector<Point> offsets;
  for (const Neighbour& neighbour : neighbours()) {
    offsets.push_back(neighbour.offset);
    for (int axis = 0; axis < 3; ++axis) {
      if (neighbour.offset[axis] == 0) continue;
      const double side = last.high[axis] - last.low[axis];
      if (std::isnan(reach) || reach < 0 || reach > side * (1 + 1e-12)) {
        throw std::invalid_argument(fmt::format(
            "ghosts: a reach is from 0 to the side of a tile, {}, and not {}", side, reach));
      }
    }
  }
  return {bounds(), reach, offsets};
}

std::size_t Subdomain::way_of(Position& position, const Bounds& own) const {
  if (own.holds(position)) return stays;

  const Position wrapped = tiling_.wrapped(position);
  const Index tile = tiling_.index_at(tiling_.place_at(wrapped));
  const auto way = std::ranges::find(neighbours(), tile, &Neighbour::index);
  if (tile != index() && way == neighbours().end()) {
    throw std::out_of_range(fmt::format(
        "an item at {} has passed the neighbours of its tile, which is from {} to {}: take shorter "
        "steps, or larger tiles",
        text_of(position), text_of(own.low), text_of(own.high)));
  }
  position = wrapped;
  return tile == index() ? stays : way - neighbours().begin();
}

}  // namespace orrery
