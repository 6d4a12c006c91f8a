#pragma once

#include <orrery/particles/phases.hpp>

#include "crossing.hpp"
#include "pair_list.hpp"

namespace orrery::detail::particles {

/// A `PairPhase`, ready to call.
struct OpenLaw {
  explicit OpenLaw(const PairPhase& phase);

  bool sees_agents;
  std::function<PairKernel> kernel;
  std::function<Places(Population&)> forces;
};

/// Keeps the list of pairs of one kind in one tile.
///
/// The list follows from the population's anchors alone, which are saved and moved with it. So a
/// tile that has moved or resumed lists the same pairs in the same order, and gets the same bits.
class PairForces {
 public:
  /// What the lists need before they are used, the worst last.
  enum class Need : std::uint8_t { nothing, listing, anchoring };

  /// That of the neediest tile.
  Task<Need> need(const Plan& plan, const Subdomain& here, Population& population) const;
  /// Sorts particles that are all in their own tile, and anchors them where they are.
  static void anchor(const Plan& plan, const Subdomain& here, Population& population);
  Task<> list(const Plan& plan, const Subdomain& here, Population& population);

  Task<PairTotals> evaluate(const Plan& plan, const Subdomain& here, Population& population,
                            const OpenLaw& law) const;

 private:
  Task<> fetch_agents(const Subdomain& here, Population& population) const;

  bool is_listed_ = false;
  std::vector<std::vector<Row>> shown_;  // To each neighbour, as its ghosts.
  Silences silences_;
  PairList list_;
};

}  // namespace orrery::detail::particles
