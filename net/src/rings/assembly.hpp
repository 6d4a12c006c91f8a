#pragma once

#include <orrery/net/endpoint.hpp>

#include <cstddef>

#include "rings/channel.hpp"

namespace orrery::net {

/// Puts one sender's fragments together again, in the receiver's own memory if it names any.
class Assembly {
 public:
  /// Returns whether `fragment` was the last, and its message has gone to `receiver`.
  bool add(int source, const Arrival& fragment, Receiver& receiver);

 private:
  std::size_t filled_ = 0;
  RawBuffer storage_;
  std::byte* placed_body_ = nullptr;
};

}  // namespace orrery::net
