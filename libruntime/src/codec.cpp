#include <orrery/detail/codec.hpp>

#include "node.hpp"

namespace orrery::detail {

namespace {

enum class BufferForm : std::uint8_t {
  bytes,    ///< Its size, and a copy.
  ticket,   ///< For another node of this host.
  pointer,  ///< For this very node: the address of a `RawBuffer` on the heap.
};

/// A smaller buffer is not worth a cache line's trip between cores, and a ring holds only so many.
constexpr std::size_t counted_in_handover = std::size_t{64} << 10U;

BufferForm form_for(const net::RawBuffer& buffer, int destination) {
  if (destination == copy_buffers || buffer.size() == 0) return BufferForm::bytes;
  // A trace gives true sizes; and back-pressure, which counts bytes, must be the same in a replay.
  if (Node::current().tracer) return BufferForm::bytes;
  const net::Endpoint& endpoint = Node::current().endpoint;
  if (destination == endpoint.node()) return BufferForm::pointer;
  return endpoint.can_hand_over(buffer, destination) ? BufferForm::ticket : BufferForm::bytes;
}

}  // namespace

Writer::Writer(std::byte* out, int buffers_go_to, Heading heading)
    : OutputArchive(this), out_(out), buffers_go_to_(buffers_go_to), heading_(heading) {}

Writer::~Writer() = default;

Reader::Reader(Bytes bytes) : InputArchive(this), rest_(bytes) {}

Reader::~Reader() = default;

void Writer::write(const net::RawBuffer& buffer) {
  // A destination is named only for a message that its sender has given up.
  const auto take = [&] { return std::move(const_cast<net::RawBuffer&>(buffer)); };
  const BufferForm form = form_for(buffer, buffers_go_to_);
  write(&form, sizeof form);
  const std::size_t size = buffer.size();
  if (form != BufferForm::bytes) buffer_bytes_ += size;
  if (form == BufferForm::bytes) {
    write(&size, sizeof size);
    write(buffer.data(), size);
  } else if (form == BufferForm::ticket) {
    net::BufferTicket ticket;
    if (out_ != nullptr) ticket = Node::current().endpoint.hand_over(take());
    write(&ticket, sizeof ticket);
    if (size >= counted_in_handover) {
      const HandoverCounter& counter = Node::current().flow.handover_counter();
      if (out_ != nullptr) counter.add(Node::current(), static_cast<std::int64_t>(size));
      write(&counter, sizeof counter);
    }
  } else {
    const void* const pointer = out_ != nullptr ? new net::RawBuffer(take()) : nullptr;
    write(static_cast<const void*>(&pointer), sizeof pointer);
  }
}

void Reader::read(net::RawBuffer& buffer) {
  net::Endpoint& endpoint = Node::current().endpoint;
  BufferForm form{};
  read(&form, sizeof form);
  if (form == BufferForm::bytes) {
    std::size_t size = 0;
    read(&size, sizeof size);
    if (size > rest_.size()) overrun();
    buffer = size == 0 ? net::RawBuffer() : endpoint.allocate(size);
    read(buffer.data(), size);
  } else if (form == BufferForm::ticket) {
    net::BufferTicket ticket;
    read(&ticket, sizeof ticket);
    buffer = endpoint.take_over(ticket);
    if (buffer.size() >= counted_in_handover) {
      HandoverCounter counter;
      read(&counter, sizeof counter);
      counter.add(Node::current(), -static_cast<std::int64_t>(buffer.size()));
    }
  } else {
    void* pointer = nullptr;
    read(static_cast<void*>(&pointer), sizeof pointer);
    buffer = std::move(*std::unique_ptr<net::RawBuffer>(static_cast<net::RawBuffer*>(pointer)));
  }
}

void Reader::overrun() { throw std::runtime_error("a serialize member read more than it wrote"); }

}  // namespace orrery::detail
