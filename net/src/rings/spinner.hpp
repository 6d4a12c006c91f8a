#pragma once

#include <orrery/net/detail/cores.hpp>

#include <concepts>

#include "host/processor.hpp"
#include "rings/core_sharing.hpp"

namespace orrery::net {

/// Keeps a node that waits awake for as long as that is cheaper than to sleep and be woken.
///
/// It spins, and now and then offers its core to whatever else can run there. While such
/// offers are taken, it only yields, and moves if another core has room. It gives up at once where
/// the nodes that are awake would overdraw the quota or are too many to take turns. All this only
/// chooses when to sleep, and so can lose no wake-up.
class Spinner {
 public:
  /// With no cores, it never keeps its node awake.
  Spinner(const Segment& segment, int node, detail::Cores cores)
      : sharing_(segment, node), cores_(cores) {}

  /// True as soon as `has_news` is, and false when it is time to sleep or `deadline` has come.
  bool spin_until(std::predicate auto has_news, HostClock::time_point deadline) {
    sharing_.note_core();
    Spin spin{.deadline = deadline};
    do {
      for (int look = shares_core_ ? 1 : looks_between_yields; look > 0; --look) {
        relax();
        if (has_news()) {
          vain_spins_ = 0;
          return true;
        }
      }
    } while (carry_on(spin));
    return false;
  }

 private:
  static constexpr int looks_between_yields = 128;

  struct Spin {
    HostClock::time_point deadline;
    HostClock::time_point start;
    int yields = 0;
  };

  bool is_in_vain(const Spin& spin, HostClock::time_point now) const;
  bool carry_on(Spin& spin);
  void account_for_yield(Time length, HostClock::time_point now);

  CoreSharing sharing_;
  detail::Cores cores_;
  bool shares_core_ = cores_.usable() == 0;
  unsigned vain_spins_ = 0;
  unsigned yields_ = 0;
  long switches_ = 0;  ///< How often the kernel had taken the core away, when last asked.
  Time saved_{};       ///< By yielding in place of sleeping, since the last long yield.
  Time ban_{};
  HostClock::time_point no_yields_until_;
};

}  // namespace orrery::net
