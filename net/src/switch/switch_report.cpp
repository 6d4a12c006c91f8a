#include <fmt/format.h>

#include <orrery/net/switch_report.hpp>

namespace orrery::net {

std::string to_string(const SwitchReport& report) {
  std::string text = fmt::format("switch: virtual_seconds {:.9f}, {} messages, {} bytes",
                                 report.virtual_seconds, report.messages, report.bytes);
  if (report.rejected_messages > 0) {
    text += fmt::format(", {} messages rejected at first", report.rejected_messages);
  }
  text += report.busiest_links.empty() ? "\n" : "; the busiest links:\n";
  for (const LinkLoad& load : report.busiest_links) {
    text += fmt::format("  {}: {} bytes, busy {:.1f}% of the time\n", load.link, load.bytes,
                        100 * load.utilisation);
  }
  return text;
}

}  // namespace orrery::net
