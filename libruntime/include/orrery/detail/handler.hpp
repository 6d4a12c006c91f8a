#pragma once

// The table of everything that a node can be told to do, and the way to tell it.

#include <orrery/detail/address.hpp>
#include <orrery/detail/codec.hpp>

#include <string>
#include <typeinfo>

namespace orrery::detail {

/// A message that has arrived. The payload is valid only while it is being delivered.
struct Envelope {
  Address to;
  HandlerId handler = 0;
  HandlerId sender = 0;  ///< What the sender was running, which names it in errors.
  int source = 0;        ///< The node that it came from, unless it has been in a mailbox since.
  Bytes payload;
  std::size_t buffer_bytes = 0;  ///< Of the buffers that the payload owns and does not contain.
};

/// What a message waits for before its handler runs.
enum class Route : std::uint8_t {
  actor,        ///< Its actor's spawn, and its turn in the mailbox.
  urgent,       ///< Only the spawn. It runs for a dead actor too, with a null object.
  spawn,        ///< Nothing: it creates a host.
  node,         ///< Nothing: it is for the node itself.
  out_of_band,  ///< The same, and it does not count as being in flight.
};

struct Handler {
  void (*run)(void* object, const Envelope& envelope) = nullptr;
  /// Frees what an undelivered message owns, if it can own anything.
  void (*discard)(Bytes payload) = nullptr;
  /// Uses up such a payload, and gives one that any node can read.
  std::vector<std::byte> (*copy_out)(Bytes payload) = nullptr;
  const std::type_info* actor = nullptr;
  const std::type_info* message = nullptr;
  Route route = Route::actor;
  bool asks = false;        ///< The payload starts with a `Request`.
  bool concurrent = false;  ///< The actor is one of the runtime's, and is never busy.
  bool is_part = false;     ///< It goes ahead of a message, which answers for it to the memory cap.
};

/// Called during static initialisation, whose order is the same in every process of one program.
HandlerId register_handler(const Handler& handler);

/// All that have been registered, by their ids.
const Handler* handler_table();

std::string name_of(const std::type_info& type);

/// `Handler::discard` for a payload of `HeadSize` bytes and an `M`.
template <class M, std::size_t HeadSize = 0>
void discard(Bytes payload) {
  if constexpr (!Bitwise<M>) decode<M>(payload.subspan(HeadSize));
}

/// `Handler::copy_out`, likewise.
template <class M, std::size_t HeadSize = 0>
std::vector<std::byte> copy_out(Bytes payload) {
  std::vector<std::byte> copy = encoded(decode<M>(payload.subspan(HeadSize)));
  copy.insert(copy.begin(), payload.begin(), payload.begin() + HeadSize);
  return copy;
}

/// Null for a message whose bytes are all there is to it.
template <class M, std::size_t HeadSize>
consteval decltype(Handler::copy_out) copy_out_for() {
  if constexpr (Bitwise<M>) {
    return nullptr;
  } else {
    return copy_out<M, HeadSize>;
  }
}

enum class Pace : std::uint8_t {
  now,
  batched,  ///< With others for the same node, when the batch is full or this node idles.
};

/// Elements are many and their messages small, so those share a trip.
inline Pace pace_for(const Address& actor) {
  return actor.is_element() ? Pace::batched : Pace::now;
}

/// Room for a payload, in the transport's slot if that can be. `end_message` sends it.
std::byte* begin_message(const Address& to, HandlerId handler, std::size_t size, Pace pace);
/// The same, if the payload is to own buffers that it does not contain.
std::byte* begin_message(const Address& to, HandlerId handler, std::size_t size, Pace pace,
                         std::size_t buffer_bytes);
void end_message();

/// Sends a payload that is encoded already.
void post_encoded(const Address& to, HandlerId handler, Pace pace, Bytes head, Bytes body = {});

struct NoHead {};

/// Sends `head` and then `message`, whose buffers go with it if it is an rvalue.
template <Bitwise Head, class M>
void post(const Address& to, HandlerId handler, Pace pace, const Head& head, M&& message) {
  constexpr bool owned = !std::is_reference_v<M> && !std::is_const_v<M>;
  const int buffers_go_to = owned ? to.node : copy_buffers;
  const std::size_t head_size = encode(head, nullptr);
  constexpr bool may_send_ahead = CodedByUs::holds<std::remove_cvref_t<M>>();
  const Heading heading = may_send_ahead ? Heading{to.node, handler} : Heading{};
  const auto [size, buffer_bytes] = encode_for(buffers_go_to, message, nullptr, heading);
  std::byte* const out = buffer_bytes == 0
                             ? begin_message(to, handler, head_size + size, pace)
                             : begin_message(to, handler, head_size + size, pace, buffer_bytes);
  encode(head, out);
  encode_for(buffers_go_to, message, out + head_size, heading);
  end_message();
}

}  // namespace orrery::detail
