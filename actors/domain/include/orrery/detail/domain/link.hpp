#pragma once

#include <orrery/domain/tiling.hpp>
#include <orrery/keyed.hpp>

namespace orrery::detail {

/// The running tile's connection to a neighbour, straight to the node on which that lives. On a
/// short periodic axis there are several to the same.
class Link {
 public:
  /// Keeps apart the messages of one step.
  enum class Topic { receipt = 0x3fd, first, second };

  /// `hop` is from this tile's place to the neighbour's.
  Link(Index neighbour, Point hop, Pace pace);

  /// Has `write` put `size` bytes straight into the transport.
  template <std::invocable<std::span<std::byte>> Write>
  void post(Topic topic, std::uint64_t step, std::size_t size, Write write) const {
    post_bytes(neighbour_, outgoing(topic, step), size, write, pace_);
  }

  template <std::invocable<Bytes> Read>
  Task<> receive(Topic topic, std::uint64_t step, std::string_view what, Read read) const {
    return receive_bytes(incoming(topic, step), what, read);
  }

  /// What does not fit in the transport moves on only while its sender polls. A tile that began to
  /// compute too soon would leave its neighbour idle, so a long message is answered by a receipt.
  /// Both do nothing for a short one.
  void post_receipt(std::uint64_t step, std::size_t size) const;
  Task<> await_receipt(std::uint64_t step, std::size_t size) const;

 private:
  /// The topic is its top ten bits. The others hold the hop.
  static std::uint64_t operation(Topic topic, Point hop);
  Key outgoing(Topic topic, std::uint64_t step) const {
    return {operation(topic, hop_), own_index_, step};
  }
  Key incoming(Topic topic, std::uint64_t step) const {
    return {operation(topic, -hop_), neighbour_index_, step};
  }
  bool needs_receipt(std::size_t size) const;

  AnyRef neighbour_;
  Index own_index_;
  Index neighbour_index_;
  Point hop_;
  Pace pace_;
};

}  // namespace orrery::detail
