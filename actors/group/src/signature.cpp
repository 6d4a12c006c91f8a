#include "signature.hpp"

#include <fmt/format.h>
#include <orrery/member.hpp>

namespace orrery::detail {

std::string_view name_of(Verb verb) {
  switch (verb) {
    case Verb::barrier:
      return "barrier";
    case Verb::visit:
      return "visit";
    case Verb::symmetric_visit:
      return "symmetric visit";
    case Verb::sparse_exchange:
      return "sparse exchange";
  }
  return graph::name_of(static_cast<graph::Collective>(verb));
}

void throw_mismatch(int rank, Signature own, int peer, Signature theirs) {
  const auto describe = [](Signature call) {
    return call.block_bytes() == 0 ? std::string(name_of(call.verb()))
                                   : fmt::format("{} with blocks of {} bytes", name_of(call.verb()),
                                                 call.block_bytes());
  };
  const std::string other = describe(own) == describe(theirs)
                                ? "it with another root, element type or schedule"
                                : describe(theirs);
  throw CollectiveMismatch(fmt::format(
      "member {} called {}, where member {} called {}; every member has to make the same calls in "
      "the same order",
      rank, describe(own), peer, other));
}

void throw_schedules_differ() {
  throw CollectiveMismatch("the members of a group run different schedules under one name");
}

}  // namespace orrery::detail
