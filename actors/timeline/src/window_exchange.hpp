#pragma once

#include <orrery/keyed.hpp>

#include <optional>
#include <vector>

#include "scheduler.hpp"

namespace orrery::detail {

/// Takes events to their nodes, and has all nodes agree on the next window.
///
/// After a window a node sends a notice to each near node, with the events for it. Among a few
/// nodes that is all. Among many, further rounds reach ever further, by powers of the radix, until
/// each has heard of all. Events for a far node go straight there in batches, and the notices carry
/// the number of those, so that it knows how many to wait for.
class WindowExchange {
 public:
  explicit WindowExchange(Scheduler& scheduler) : scheduler_(scheduler) {}

  /// During a window: sends the batches that are large already, and takes in those that have come.
  void pass_early_batches();
  /// Every node calls this between windows. It gives the earliest event on any node, or minus
  /// infinity if one has failed.
  Task<double> synchronise(bool failed);

  /// This node's part of it before a synchronisation, and the whole afterwards.
  Bulletin& bulletin() { return bulletin_; }

  /// The latest time of an event that any node had handled by then.
  double latest() const { return times_.latest; }

 private:
  struct Times {
    double earliest = never;
    double latest = 0;
  };

  /// So many batches have been posted to a node since the last synchronisation.
  struct BatchCount {
    int node = 0;
    std::uint32_t batches = 0;
  };

  /// A notice, or a batch, which has only the events.
  struct Parcel {
    Times times;
    std::vector<BatchCount> counts;
    std::optional<Bulletin> bulletin;
    EventBatch batch;
  };

  /// Fills a parcel, whose memory is used again.
  class Arrival final : public KeyedWaiter {
   public:
    Arrival(const Key& key, Parcel& parcel);

   private:
    void accept(Bytes bytes) override;

    Parcel& parcel_;
  };

  Key key_of_batches() const;
  void post(int node, const Key& key, const std::vector<BatchCount>& counts,
            const EventBatch& batch);
  void post_batches(std::size_t least_near, std::size_t least_far);
  void post_notices(int stride);
  void take(const Parcel& parcel);

  Scheduler& scheduler_;
  HostId members_ = current_context().actor.host;  ///< The array that has one element a node.
  int node_ = this_node();
  int nodes_ = node_count();
  std::uint64_t synchronisations_ = 0;
  Times times_;
  Bulletin bulletin_;
  std::vector<BatchCount> counts_;  ///< Those that are on their way through this node.
  std::int64_t batches_due_ = 0;    ///< Negative while early ones are ahead of their count.
  std::vector<std::byte> head_;
  Parcel notice_;
  Parcel batch_;
  std::optional<Arrival> next_batch_;
};

}  // namespace orrery::detail
