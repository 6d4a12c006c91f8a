#pragma once

// What a run and the checkpoint that it resumes have to agree on.

#include <filesystem>

#include <orrery/gravity/simulation.hpp>

#include "cli/nbody/settings.hpp"

namespace nbody {

/// Takes the job's `plain_model` if the checkpoint has its method and integrator. Earlier releases
/// chose neither, and their runs resume under the command line that started them.
orrery::Task<> follow_checkpoint(Job& job, std::filesystem::path directory);

/// Everything but the end, which a run that resumes may move.
void require_same(const Job& job, orrery::Checkpoint& checkpoint);

/// Throws an `InputError` unless the restored state lies on the way to this run's end.
orrery::Task<> check_resumed(orrery::gravity::Simulation simulation, orrery::gravity::Model model,
                             std::filesystem::path directory);

}  // namespace nbody
