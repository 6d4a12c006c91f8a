#pragma once

#include <orrery/net/endpoint.hpp>

#include <cstddef>

#include "rings/channel.hpp"
#include "rings/pool.hpp"

namespace orrery::net {

/// Puts one sender's fragments together again, in the receiver's own memory if it names any.
class Assembly {
 public:
  /// For a sender whose outbox has no pool.
  Assembly() = default;
  explicit Assembly(Pool& pool) : pool_(&pool) {}

  /// Returns whether `fragment` was the last, and its message has gone to `receiver`. After an
  /// exception the rest of that message is skipped, so that none arrives with a hole in it.
  bool add(int source, const Arrival& fragment, Receiver& receiver);

 private:
  Pool* pool_ = nullptr;
  std::size_t filled_ = 0;
  RawBuffer storage_;
  std::byte* placed_body_ = nullptr;
  bool abandoned_ = false;
};

}  // namespace orrery::net
