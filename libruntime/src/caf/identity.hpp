#pragma once

#include <orrery/detail/address.hpp>

#include <optional>
#include <string>

namespace caf {
class actor;  // NOLINT(readability-identifier-naming): the name is CAF's.
}

namespace orrery::detail {

class Node;

/// An actor as CAF knows it, which is made when `caf_handle` first asks for it. It holds the exit
/// reason, and the CAF actors that are to hear of that. Whether the end comes from here or from a
/// CAF actor's exit message, CAF then has the directory bury the object.
///
/// Messages do not pass through it. CAF's mailbox makes a whole host busy where only one element
/// is, and its way around the mailbox costs several times a direct call.
class CafIdentity {
 public:
  virtual void end(const std::optional<std::string>& failure) = 0;
  virtual caf::actor handle() = 0;

 protected:
  ~CafIdentity() = default;  // It owns itself, and is gone when it has ended.
};

}  // namespace orrery::detail
