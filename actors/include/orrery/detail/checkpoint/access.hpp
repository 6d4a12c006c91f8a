#pragma once

#include <orrery/lattice.hpp>
#include <orrery/random.hpp>
#include <orrery/timeline.hpp>

namespace orrery::detail {

/// What checkpoints, and nobody else, may see of other classes.
struct CheckpointAccess {
  template <class T>
  static const UntypedTimeline& untyped(const Timeline<T>& timeline) {
    return timeline.timeline_;
  }

  static auto& state(const UntypedTimeline& timeline) { return *timeline.state_; }

  template <LatticeCell T>
  static const lattice::Handle& handle(const LatticeLayer<T>& layer) {
    return layer.handle_;
  }

  template <class Archive>
  static void serialize(Archive& archive, Random& random) {
    archive(random.seed_, random.owner_, random.step_, random.drawn_);
    if constexpr (Archive::is_loading::value) random.refill();
  }
};

}  // namespace orrery::detail
