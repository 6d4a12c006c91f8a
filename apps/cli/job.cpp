#include "cli/job.hpp"

namespace cli {

Summary run_job(const Invocation& invocation,
                const std::function<Summary(orrery::Runtime&)>& work) {
  orrery::Runtime runtime(invocation.runtime);
  Summary summary;
  try {
    summary = work(runtime);
  } catch (const Stopped&) {
    throw;
  } catch (const orrery::JobFailed&) {
    throw;  // It names the flags already.
  } catch (...) {
    if (const auto network = runtime.switch_report()) {
      warn("to repeat this run: " + network->repeat_flags);
    }
    throw;
  }
  for (const std::string& warning : runtime.warnings()) warn(warning);
  const std::optional<orrery::net::SwitchReport> network = runtime.switch_report();
  if (!network) return summary;

  std::vector<Summary> links;
  for (const orrery::net::LinkLoad& load : network->busiest_links) {
    links.emplace_back()
        .add("link", load.link)
        .add("bytes", load.bytes)
        .add("utilisation", load.utilisation);
  }
  summary.add("virtual_seconds", network->virtual_seconds)
      .add("messages", network->messages)
      .add("bytes", network->bytes)
      .add("busiest_links", links);
  return summary;
}

}  // namespace cli
