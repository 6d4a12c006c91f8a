#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "pending.hpp"

namespace orrery::detail {

/// Holds unordered piles of events, in chunks that pass from one pile to another. So events can be
/// moved between piles without ever taking twice their size.
class EventChunkPool {
  struct Chunk;

 public:
  struct Pile {
    bool empty() const { return chunk == nullptr; }

    Chunk* chunk = nullptr;  ///< The newest. Those after it are full.
    std::size_t room = 0;
  };

  void add(Pile& pile, const Pending& event) {
    if (pile.room == 0) [[unlikely]] {
      extend(pile);
    }
    pile.chunk->events[chunk_events - pile.room--] = event;
  }

  /// Gives an empty pile room for its first events.
  void prepare(Pile& pile) {
    if (pile.empty()) extend(pile);
  }

  /// Shows `take` each event of a pile that is no longer wanted. It may add to other piles.
  void drain(Pile pile, std::invocable<const Pending&> auto take) {
    while (!pile.empty()) {
      Chunk* const chunk = std::exchange(pile.chunk, pile.chunk->next);
      const std::size_t count = chunk_events - std::exchange(pile.room, 0);
      for (const Pending& event : std::span(chunk->events).first(count)) take(event);
      chunk->next = std::exchange(spare_, chunk);
    }
  }

 private:
  /// A chunk is a cache line short of a page, so that the starts of many do not share a cache set.
  static constexpr std::size_t chunk_events = 125;

  struct Chunk {
    std::array<Pending, chunk_events> events;
    Chunk* next = nullptr;
  };

  void extend(Pile& pile) {
    if (spare_ == nullptr) [[unlikely]] {
      add_chunk();
    }
    Chunk* const chunk = std::exchange(spare_, spare_->next);
    chunk->next = std::exchange(pile.chunk, chunk);
    pile.room = chunk_events;
  }

  [[gnu::noinline]] void add_chunk() {
    spare_ = chunks_.emplace_back(std::make_unique<Chunk>()).get();
  }

  std::vector<std::unique_ptr<Chunk>> chunks_;
  Chunk* spare_ = nullptr;
};

}  // namespace orrery::detail
