#include "ground_window.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace orrery::detail::particles {

void GroundWindow::check(const Plan& plan, Extent lattice) {
  const Space& space = plan.space;
  bool covers = lattice.dimensions() == space.dimensions();
  for (int axis = 0; covers && axis < space.dimensions(); ++axis) {
    const double cell = space.size()[axis] / lattice.size()[axis];
    covers = !space.is_grid() || cell == 1;
    const double side = space.size()[axis] / plan.counts[axis];
    if (covers && plan.is_cut(axis) && side <= 2 * plan.border() + cell) {
      throw std::invalid_argument(fmt::format(
          "a tile has to be wider than twice the reach and a cell of the lattice, {} along {}, but "
          "is {}: ask for fewer tiles",
          (2 * plan.reach) + cell, "xyz"[axis], side));
    }
  }
  if (covers) return;
  throw std::invalid_argument(
      fmt::format("a lattice of {} does not cover {}", lattice.text(), space.text()));
}

GroundWindow::GroundWindow(const Plan& plan, const Bounds& tile, const Ground& ground)
    : ground_(ground),
      tag_(ground.tag.get()()),
      dimensions_(plan.space.dimensions()),
      periodicity_(plan.space.is_periodic(0), plan.space.is_periodic(1), plan.space.is_periodic(2)),
      box_(Box::at({}, ground.extent)) {
  for (int axis = 0; axis < dimensions_; ++axis) {
    const int cells = ground.extent.size()[axis];
    last_[axis] = plan.space.size()[axis] - (plan.space.is_grid() ? 1 : 0);
    scale_[axis] = cells / plan.space.size()[axis];
    if (!plan.is_cut(axis)) continue;
    const auto cell_at = [&](double at) { return static_cast<int>(std::floor(at * scale_[axis])); };
    box_.begin[axis] = cell_at(tile.low[axis] - plan.border());
    box_.end[axis] = cell_at(tile.high[axis] + plan.border()) + 1;
    if (periodicity_[axis]) continue;
    box_.begin[axis] = std::max(box_.begin[axis], 0);
    box_.end[axis] = std::min(box_.end[axis], cells);
  }
  extent_ = Extent(box_.size().x, box_.size().y, box_.size().z);
}

std::vector<Region> GroundWindow::pieces() const {
  return Tiling::of_cells(ground_.extent, ground_.extent, periodicity_).regions(box_);
}

/// Gives `copy` where each line starts in the window and in the piece, and its length, in bytes.
template <std::invocable<std::size_t, std::size_t, std::size_t> Copy>
void GroundWindow::for_each_line(const Box& piece, Copy copy) const {
  const std::size_t length = ground_.cell_size * piece.size().x;
  std::size_t done = 0;
  for_each_point({piece.begin, {piece.begin.x + 1, piece.end.y, piece.end.z}}, [&](Point first) {
    copy(ground_.cell_size * extent_.index_of(first - box_.begin), done, length);
    done += length;
  });
}

Task<> GroundWindow::fetch() {
  const std::vector<Region> regions = pieces();
  std::vector<Task<Packed>> reads;
  reads.reserve(regions.size());
  for (const Region& piece : regions) {
    reads.push_back(ground_.read.get()(ground_.field, piece.box.moved(-piece.shift)));
  }
  if (regions.size() == 1) {
    cells_ = co_await reads[0];
    co_return;
  }
  cells_.resize(ground_.cell_size * box_.cells());
  for (std::size_t i = 0; i < regions.size(); ++i) {
    const Packed piece = co_await reads[i];
    for_each_line(regions[i].box, [&](std::size_t here, std::size_t there, std::size_t length) {
      std::memcpy(&cells_[here], &piece[there], length);
    });
  }
}

Task<> GroundWindow::store() {
  if (!is_changed_) co_return;
  const std::vector<Region> regions = pieces();
  std::vector<Packed> contents(regions.size());
  std::vector<Task<>> writes;
  writes.reserve(regions.size());
  for (std::size_t i = 0; i < regions.size(); ++i) {
    const Box& box = regions[i].box;
    if (regions.size() == 1) {
      contents[i] = std::move(cells_);
    } else {
      contents[i].resize(ground_.cell_size * box.cells());
      for_each_line(box, [&](std::size_t here, std::size_t there, std::size_t length) {
        std::memcpy(&contents[i][there], &cells_[here], length);
      });
    }
    writes.push_back(ground_.write.get()(ground_.field, box.moved(-regions[i].shift), contents[i]));
  }
  for (Task<>& write : writes) co_await write;
}

}  // namespace orrery::detail::particles
