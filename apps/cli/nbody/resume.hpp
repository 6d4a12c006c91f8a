#pragma once

// What a run and the checkpoint that it resumes have to agree on.

#include <filesystem>

#include <orrery/gravity/simulation.hpp>

#include "cli/nbody/settings.hpp"

namespace nbody {

/// Everything but the end, which a run that resumes may move.
void require_same(const Job& job, orrery::Checkpoint& checkpoint);

/// Throws an `InputError` unless the restored state lies on the way to this run's end.
orrery::Task<> check_resumed(orrery::gravity::Simulation simulation, orrery::gravity::Model model,
                             std::filesystem::path directory);

}  // namespace nbody
