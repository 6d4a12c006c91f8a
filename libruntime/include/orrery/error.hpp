#pragma once

#include <orrery/net/endpoint.hpp>

#include <stdexcept>
#include <string>

namespace orrery {

/// The whole job has ended in failure. `what()` is the first cause.
using net::JobFailed;

/// Thrown out of a root task, this ends the run in good order, which no other exception does.
/// `Runtime::run` passes it on, and `orrery::run` prints its text and returns its status.
class Exit : public std::runtime_error {
 public:
  Exit(int status, const std::string& text) : runtime_error(text), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

/// Why an `ask` has no answer. It is the same type on every transport, whatever the handler threw.
class ActorError : public std::runtime_error {
 public:
  enum class Kind {
    threw,       ///< The handler threw. The actor lives on.
    dead,        ///< The actor had ended, or ended before it answered.
    timed_out,   ///< No answer came in time.
    asked_self,  ///< An actor asked itself, which could never be answered.
  };

  ActorError(Kind kind, int node, std::string actor, std::string text);

  Kind kind() const { return kind_; }
  int node() const { return node_; }
  /// The actor's C++ type, and its index if it is an element: `Person[17]`.
  const std::string& actor() const { return actor_; }
  /// The cause alone, such as the `what()` of the handler's exception.
  const std::string& text() const { return text_; }

 private:
  Kind kind_;
  int node_;
  std::string actor_;
  std::string text_;
};

}  // namespace orrery
