#include <orrery/array.hpp>
#include <orrery/detail/domain/link.hpp>

namespace orrery::detail {

Link::Link(Index neighbour, Point hop, Pace pace)
    : own_index_(this_index()), neighbour_index_(neighbour), hop_(hop), pace_(pace) {
  const HostId tiles = current_context().actor.host;
  neighbour_ = RefAccess::make<AnyRef>(
      {tiles, static_cast<std::uint32_t>(neighbour), shard_of(tiles).node_of(neighbour)});
}

bool Link::needs_receipt(std::size_t size) const {
  constexpr std::size_t longest_without = std::size_t{16} << 10U;
  return size > longest_without && neighbour_.node() != this_node();
}

void Link::post_receipt(std::uint64_t step, std::size_t size) const {
  if (needs_receipt(size)) post_bytes(neighbour_, outgoing(Topic::receipt, step), {});
}

Task<> Link::await_receipt(std::uint64_t step, std::size_t size) const {
  if (!needs_receipt(size)) return {};
  return receive_bytes(incoming(Topic::receipt, step), "the receipt", [](Bytes) {});
}

std::uint64_t Link::operation(Topic topic, Point hop) {
  constexpr unsigned hop_bits = 18;
  auto operation = static_cast<std::uint64_t>(topic);
  for (int axis = 0; axis < 3; ++axis) {
    operation = (operation << hop_bits) | (static_cast<unsigned>(hop[axis]) % (1U << hop_bits));
  }
  return operation;
}

}  // namespace orrery::detail
