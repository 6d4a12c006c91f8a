#pragma once

#include <orrery/detail/request.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace orrery::detail {

/// Whether this message sets up a monitor or a link.
bool is_watch(const Envelope& envelope);

/// Whether this is a stop, which a dead actor has no need of.
bool is_stop(const Envelope& envelope);

/// Each says whether a failure has reached, one way or another, somebody who was listening for it.
using Receipts = std::vector<Task<bool>>;

/// The monitors and links of this node's actors. Those of an element stay on its home.
///
/// Each is listed at both of its ends, and the end that goes first has the other struck out. A
/// failure counts as heard only when a monitor takes its `Down`, and otherwise fails the job.
class WatchTable {
 public:
  enum class Role : std::uint32_t {
    linked,    ///< To `other`.
    watched,   ///< By `other`, whose handler for the `Down` is `token`.
    watching,  ///< The far end of that.
    awaited,   ///< By a task, whose request is `token`.
  };

  /// One end of a monitor or a link.
  struct Entry {
    Address actor;
    Role role{};
    Address other;
    std::uint64_t token = 0;

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  /// The news that the far end has gone may come first, so a count can be negative for a while.
  void add(const Entry& entry, std::int64_t count);

  /// Tells all whom it concerns. A failure spreads along the links, and each answers whether it was
  /// heard. That answer goes on to `killer`; where the failure began there is none.
  void announce_end(const Address& actor, const std::optional<std::string>& failure,
                    Receipts receipts = {}, Request killer = Request::none);

 private:
  std::map<Entry, std::int64_t> counts_;
};

}  // namespace orrery::detail
