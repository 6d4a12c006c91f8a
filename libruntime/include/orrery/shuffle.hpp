#pragma once

#include <orrery/options.hpp>
#include <orrery/task.hpp>

#include <cstdint>
#include <functional>

namespace orrery {

/// Runs `test` in a new runtime on the emulated switch, once for each `shuffle` seed below `seeds`,
/// or only for the seed that `options` gives. The first run that fails or throws ends it with a
/// `JobFailed` that names the cause and the flags that repeat that run.
void run_shuffled(Options options, std::uint64_t seeds, const std::function<Task<>()>& test);

}  // namespace orrery
