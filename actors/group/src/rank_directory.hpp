#pragma once

#include <orrery/actor.hpp>
#include <orrery/graph/detail/part.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <vector>

#include "rank_map.hpp"

namespace orrery::detail {

/// Holds the ranks of a group that follow no pattern, which in every member's hands would take the
/// square of its size. It ends when all members have left, or with their array: a split that is cut
/// short has members that never come.
class RankKeeper {
 public:
  struct LookUp {
    std::vector<int> ranks;
  };
  struct Leave {};

  explicit RankKeeper(RankMap ranks) : ranks_(std::move(ranks)), members_(ranks_.size) {}

  /// Gives their indices.
  std::vector<int> on(const LookUp& question) const;
  void on(Leave /*leave*/);
  void on(const Down& /*array*/) const { stop(); }

 private:
  RankMap ranks_;
  int members_;
};

/// What one member has learnt from a `RankKeeper`: the indices of those that it has dealt with.
class RankDirectory {
 public:
  RankDirectory(Ref<RankKeeper> keeper, HostId array, int own_rank, int own_index)
      : keeper_(keeper), array_(array), indices_{{own_rank, own_index}} {}
  RankDirectory(const RankDirectory&) = delete;
  RankDirectory& operator=(const RankDirectory&) = delete;
  ~RankDirectory();

  int index_of(int rank) const { return indices_.at(rank); }
  /// The peers whose indices it has yet to learn.
  std::vector<int> strangers_in(const graph::detail::Part& part) const;
  Task<> learn(std::vector<int> ranks);

 private:
  Ref<RankKeeper> keeper_;
  HostId array_;
  boost::unordered_flat_map<int, int> indices_;
};

}  // namespace orrery::detail
