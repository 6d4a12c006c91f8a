#pragma once

#include <orrery/array.hpp>
#include <orrery/graph/cost.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "rank_directory.hpp"
#include "rank_map.hpp"
#include "survey.hpp"

namespace orrery::detail {

inline constexpr std::size_t collective_count =
    static_cast<std::size_t>(graph::Collective::scan) + 1;

/// Who is in a group, where they are, and what each schedule costs among them. The members on one
/// node may share it.
class Roster : public std::enable_shared_from_this<Roster> {
 public:
  /// With a `directory`, the `ranks` are not used.
  Roster(graph::Mesh mesh, const ArrayHandle& array, RankMap ranks, const graph::Speed& speed,
         std::unique_ptr<RankDirectory> directory = nullptr);

  graph::Mesh mesh() const { return mesh_; }

  /// Has to have ended before `member` is asked for the peers of a part.
  Task<> meet_peers_in(const graph::detail::Part& part) {
    return directory_ ? directory_->learn(directory_->strangers_in(part)) : Task<>();
  }
  bool knows_peers_in(const graph::detail::Part& part) const {
    return !directory_ || directory_->strangers_in(part).empty();
  }
  int index_of(int rank) const {
    return directory_ ? directory_->index_of(rank) : ranks_.index_of(rank);
  }
  AnyRef member(int rank) {
    Known& known = recent_[static_cast<std::size_t>(rank) % recent_.size()];
    if (known.rank != rank) known = {rank, look_up(rank)};
    return known.member;
  }
  const ArrayHandle& array() const { return array_; }
  const graph::Speed& speed() const { return speed_; }

  /// The cheapest schedule for blocks of `bytes`, as a position among the candidates. Every
  /// member comes to the same. With `whole`, blocks cannot be cut into pieces.
  std::size_t pick(graph::Collective collective, std::size_t bytes, bool whole);
  graph::Schedule candidate(graph::Collective collective, int root, std::size_t position) const;

 private:
  /// The position of the schedule with a single step, which is none of the usual candidates.
  static constexpr std::size_t at_once = SIZE_MAX;

  struct Known {
    int rank = -1;
    AnyRef member;
  };

  AnyRef look_up(int rank) const;
  Survey::Counter counter() const;
  std::shared_ptr<Survey> shared_survey(graph::Collective collective) const;
  bool can_go_at_once(graph::Collective collective) const;

  graph::Mesh mesh_;
  graph::Mesh planned_mesh_;  ///< The fabric's, for a group that fills it and has no shape itself.
  ArrayHandle array_;
  RankMap ranks_;
  std::unique_ptr<RankDirectory> directory_;
  std::array<Known, 8> recent_;  ///< Saves a small group the divisions of `look_up`.
  graph::Speed speed_;
  std::array<std::shared_ptr<Survey>, collective_count> surveys_;
  std::array<std::optional<graph::Counts>, collective_count> counts_at_once_;
};

}  // namespace orrery::detail
