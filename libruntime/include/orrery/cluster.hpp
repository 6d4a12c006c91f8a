#pragma once

#include <orrery/options.hpp>

namespace orrery {

/// Like `parse_options`, but under `mpirun` or `srun` it returns, or throws, on the first rank
/// alone. The others serve the runtimes that this rank goes on to make, and exit when it does.
///
/// `orrery::run` begins with it. So should a `main` that prints or reads anything before it makes
/// its `Runtime`.
Options enter_job(int argc, const char* const* argv);

}  // namespace orrery
