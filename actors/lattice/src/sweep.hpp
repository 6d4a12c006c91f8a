#pragma once

#include <atomic>

#include "faces.hpp"
#include "rounds.hpp"
#include "tile.hpp"

namespace orrery::detail::lattice {

/// Carries out rounds on one tile: all their passes on one block after another, while the block is
/// in the cache.
class Sweep {
 public:
  explicit Sweep(TileState& tile);

  TileState& tile() const { return tile_; }
  /// After the terrain's halo has arrived.
  void reflect_terrain() const;
  /// Once the round's halos have arrived. The passes of `watched_step` look for NaNs.
  void advance(const Round& round, std::optional<std::uint64_t> watched_step = {});
  bool has_seen_nan() const { return seen_nan_; }

 private:
  /// The cells that may be computed along the last axis. Each lag draws both ends in by `slope`.
  struct Span {
    int begin = 0;
    int end = 0;
    int slope = 0;
  };

  void trade_planes(const StageForm& form);
  void choose_blocks();
  int strip_count() const;
  void sweep(Span span);
  void prefetch_after(const Box& block, std::size_t pass) const;
  void compute(const Box& box, std::size_t number);

  TileState& tile_;
  const Blueprint& plan_;
  Mirrors mirrors_;
  bool has_mirror_;
  ReadCheck reads_;
  int last_axis_;
  std::vector<Region> images_;

  // Of the round that is under way.
  std::span<const Pass> passes_;
  std::vector<Store> states_;  ///< Before each pass, and after the last.
  std::optional<std::uint64_t> watched_step_;
  Point block_;
  Point skew_;
  bool prefetches_ = false;
  std::atomic<bool> seen_nan_ = false;  ///< Workers set it.
};

}  // namespace orrery::detail::lattice
