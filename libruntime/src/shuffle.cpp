#include <orrery/runtime.hpp>
#include <orrery/shuffle.hpp>

#include "handlers.hpp"

namespace orrery {

void run_shuffled(Options options, std::uint64_t seeds, const std::function<Task<>()>& test) {
  const auto run_once = [&] {
    Runtime runtime(options);
    try {
      runtime.run(test);
    } catch (const JobFailed&) {
      throw;
    } catch (...) {
      throw JobFailed(detail::caught_text() +
                      "\nTo repeat this run: " + runtime.switch_report()->repeat_flags);
    }
  };
  options.transport = Transport::emulated_switch;
  if (options.shuffle) return run_once();
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    options.shuffle = seed;
    run_once();
  }
}

}  // namespace orrery
