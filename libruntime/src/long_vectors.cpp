// A long vector goes ahead of its message, in parts. The receiver copies each into the vector that
// its handler will get while the sender copies the next, so the two copies take the time of one.

#include <orrery/net/detail/copy.hpp>
#include <orrery/node.hpp>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "node.hpp"

namespace orrery::detail {

namespace {

constexpr std::size_t vector_part_bytes = std::size_t{32} << 10U;

struct LongVectors {
  std::uint64_t sent = 0;
  std::uint64_t sent_before_message = 0;
  std::map<std::uint64_t, AnyVector> arrived;  ///< By their numbers, which no two nodes share.
};

/// What precedes the elements of a part.
struct VectorPart {
  /// The most bytes up to `limit` that are whole elements, but one element at least.
  std::size_t whole(std::size_t limit) const {
    return std::max(limit - (limit % element_size), element_size);
  }

  std::uint64_t number = 0;
  std::size_t element_size = 1;
  std::size_t total = 0;
  std::uint64_t append = 0;  ///< Its place in `appends`.
};

std::vector<Append>& appends() {
  static std::vector<Append> all;
  return all;
}

Bytes take_up_to(std::size_t size, Bytes& bytes) {
  const Bytes front = bytes.first(std::min(size, bytes.size()));
  bytes = bytes.subspan(front.size());
  return front;
}

void receive_vector_part(void* /*object*/, const Envelope& envelope) {
  const auto part = decode<VectorPart>(envelope.payload);
  const Append append = appends().at(part.append);
  AnyVector& vector =
      node_local<LongVectors>().arrived.try_emplace(part.number, nullptr, nullptr).first->second;
  const std::size_t step = part.whole(net::detail::longest_vector_copy);
  for (Bytes rest = envelope.payload.subspan(sizeof part); !rest.empty();) {
    append(vector, take_up_to(step, rest), part.total);
  }
}

const HandlerId vector_part_handler = register_handler({.run = receive_vector_part,
                                                        .message = &typeid(VectorPart),
                                                        .route = Route::node,
                                                        .is_part = true});

bool takes_vectors_ahead(const Node& node, Heading heading) {
  // The message has to be decoded exactly once on that node, even if it is dropped or passed on.
  const Handler& handler = handlers[heading.handler];
  const bool can_own =
      handler.route == Route::actor ? handler.copy_out != nullptr : handler.discard != nullptr;
  // A trace and the switch have to see the program's own messages. Between hosts, MPI cuts them up.
  return can_own && heading.node != node.id && !node.outbox.is_closed() && !node.tracer &&
         node.endpoint.shares_memory_with(heading.node);
}

void send_in_parts(int node, const VectorPart& part, Bytes elements) {
  while (!elements.empty()) {
    const Bytes bytes = take_up_to(part.whole(vector_part_bytes), elements);
    std::byte* const out =
        begin_message({.node = node}, vector_part_handler, sizeof part + bytes.size(), Pace::now);
    net::detail::copy_shared(bytes, out + encode(part, out));
    end_message();
  }
}

}  // namespace

std::uint32_t register_append(Append append) {
  appends().push_back(append);
  return static_cast<std::uint32_t>(appends().size() - 1);
}

bool Writer::send_ahead(Bytes elements, std::size_t element_size, std::uint32_t append) {
  if (heading_.node < 0 || !takes_vectors_ahead(Node::current(), heading_)) return false;
  auto& vectors = node_local<LongVectors>();
  const bool measures = out_ == nullptr;
  if (measures && vectors_ahead_ == 0) vectors.sent_before_message = vectors.sent;
  const std::uint64_t number =
      ((vectors.sent_before_message + vectors_ahead_++) * node_count()) + this_node();
  if (measures) {
    ++vectors.sent;
    send_in_parts(heading_.node, {number, element_size, elements.size(), append}, elements);
  }
  (*this)(gone_ahead | number);
  buffer_bytes_ += elements.size();
  return true;
}

AnyVector take_vector(std::uint64_t number) {
  auto found = node_local<LongVectors>().arrived.extract(number);
  if (!found) throw std::runtime_error("a vector's size is damaged");
  return std::move(found.mapped());
}

}  // namespace orrery::detail
