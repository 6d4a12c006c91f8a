#pragma once

#include <orrery/detail/address.hpp>

#include <functional>
#include <optional>
#include <string>

namespace caf {
class actor;  // NOLINT(readability-identifier-naming): the name is CAF's.
}

namespace orrery::detail {

class Node;

/// An actor as CAF knows it: its identity, its exit reason, and who is to hear of that. Whether the
/// end comes from here or from a CAF actor's exit message, CAF has the directory bury the object.
///
/// Messages do not pass through it. CAF's mailbox makes a whole host busy where only one element
/// is, and its way around the mailbox costs several times a direct call.
class Life {
 public:
  using Failure = std::optional<std::string>;

  /// It owns itself, and is gone when it has ended.
  static Life& begin(Node& node, const Address& actor);

  virtual void end(const Failure& failure) = 0;
  virtual void watch(std::function<void(const Failure&)> monitor) = 0;
  virtual caf::actor handle() = 0;

 protected:
  ~Life() = default;
};

}  // namespace orrery::detail
