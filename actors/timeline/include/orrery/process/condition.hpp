#pragma once

#include <orrery/detail/process/facility.hpp>

#include <functional>

namespace orrery {

/// Lets processes wait until they are told that something has changed.
class Condition final : public detail::Facility {
 public:
  explicit Condition(std::string name = {}) : Facility(std::move(name)) {}

  /// Waits for the next `notify`.
  Awaitable<> wait();
  /// Waits until `holds()`, which is asked now and after each `notify`. It is still true when the
  /// process goes on, unless this is one part of a combination.
  Awaitable<> until(std::function<bool()> holds);
  /// For all who wait, in the order of their arrival. It needs no process.
  void notify();

 private:
  class Watch;

  detail::Visits watches_;
};

}  // namespace orrery
