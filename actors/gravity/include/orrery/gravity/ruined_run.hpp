#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#include <orrery/gravity/model.hpp>

namespace orrery::gravity {

/// The bodies have left their true paths. The text says which, when, and what would mend it.
class RuinedRun : public std::runtime_error {
 public:
  enum class Cause {
    long_step,   ///< The step was too long for an encounter.
    collision,   ///< Two bodies came too close for any step.
    close_pass,  ///< Two orbits came too close for the Wisdom-Holman map.
    no_force,    ///< Nothing sets an adaptive step.
  };

  RuinedRun(Cause why, std::size_t which, Clock when, std::string text);

  Cause cause;
  std::size_t body;  ///< Its index. Texts count bodies from 1.
  Clock clock;
  std::string finding;  ///< The text without its advice.
};

}  // namespace orrery::gravity
