#include <orrery/net/endpoint.hpp>

#include <algorithm>

namespace orrery::net {

void Endpoint::send(int destination, std::span<const std::byte> head,
                    std::span<const std::byte> body) {
  std::byte* const message = reserve(destination, head.size() + body.size());
  std::ranges::copy(body, std::ranges::copy(head, message).out);
  commit();
}

void Endpoint::lend(int destination, std::span<const std::byte> head,
                    std::span<const std::byte> body, const std::function<void()>& returned) {
  send(destination, head, body);
  returned();
}

RawBuffer Endpoint::allocate(std::size_t size) { return RawBuffer(size); }

bool Endpoint::can_hand_over(const RawBuffer& /*buffer*/, int /*destination*/) const {
  return false;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): overriders keep the buffer.
BufferTicket Endpoint::hand_over(RawBuffer /*buffer*/) {
  throw std::logic_error("this transport cannot hand buffers over: ask can_hand_over first");
}

RawBuffer Endpoint::take_over(BufferTicket /*ticket*/) {
  throw std::logic_error("this transport issues no buffer tickets");
}

std::byte* Endpoint::reach(int /*owner*/, BufferTicket /*ticket*/) const { return nullptr; }

}  // namespace orrery::net
