#pragma once

#include <orrery/graph/schedule.hpp>

#include <bit>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

namespace orrery::graph {

/// Some origins' blocks of some indices, numbered origin by origin.
struct BlockGrid {
  int first_origin = 0;
  int origins = 0;
  int first_index = 0;
  int indices = 0;
  int span = 1;

  int size() const { return origins * indices; }
  Block at(int slot) const {
    return {first_origin + slot / indices, first_index + slot % indices, span};
  }
  std::optional<int> slot_of(Block block) const {
    const int row = block.origin - first_origin;
    const int column = block.index - first_index;
    if (block.span != span || row < 0 || row >= origins || column < 0 || column >= indices) {
      return std::nullopt;
    }
    return row * indices + column;
  }
};

inline void send(Moves& moves, int destination, const BlockGrid& grid) {
  moves.send(destination, grid.size(), [&](std::vector<Block>& list) {
    for (int slot = 0; slot < grid.size(); ++slot) list.push_back(grid.at(slot));
  });
}

/// What `member` starts with, and what it has to end with.
BlockGrid inputs(const Goal& goal, int member);
BlockGrid outputs(const Goal& goal, int member);

/// Whether a block that is sent leaves its sender.
bool blocks_leave(const Goal& goal);
/// Whether `block` is one that the goal starts with, or can make.
bool exists(const Goal& goal, Block block);

/// The two blocks of which a fold is made.
inline std::pair<Block, Block> parts_of(Block fold) {
  const auto left = static_cast<int>(std::bit_floor(static_cast<unsigned>(fold.span - 1)));
  return {{fold.origin, fold.index, left}, {fold.origin + left, fold.index, fold.span - left}};
}

struct BlockHash {
  std::size_t operator()(Block block) const noexcept {
    constexpr std::size_t prime = 1'000'003;
    return (static_cast<std::size_t>(block.span) * prime + block.origin) * prime + block.index;
  }
};

std::string describe(Block block);

/// Throws `ScheduleError`. A `step` past the last stands for the end.
[[noreturn]] void reject(const Schedule& schedule, int step, int member, const std::string& fault);

/// The steps of a binary tree over `members`.
inline int levels(int members) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(members - 1)));
}

inline bool is_power_of_two(int value) {
  return value > 0 && std::has_single_bit(static_cast<unsigned>(value));
}

/// `value` modulo `size`, for a value that is at most one turn out.
inline int wrap(int value, int size) {
  if (value < 0) return value + size;
  return value >= size ? value - size : value;
}

}  // namespace orrery::graph
