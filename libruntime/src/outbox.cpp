#include "outbox.hpp"

#include <orrery/detail/location.hpp>

#include "node.hpp"
#include "trace/tracer.hpp"

namespace orrery::detail {

namespace {

constexpr std::size_t batch_bytes = 4096;
/// How much may be sent between two looks at the memory cap.
constexpr std::size_t check_interval = std::size_t{64} << 10U;
/// From here on a payload that exists already is streamed by the transport, not reserved for.
constexpr std::size_t streamed_bytes = std::size_t{16} << 10U;
/// With more streams than this, their batches do not keep memory while empty.
constexpr std::size_t few_streams = 64;

}  // namespace

Outbox::Outbox(Node& node) : node_(node), own_{.node = node.id} { recent_.fill(&own_); }

void Outbox::close() {
  closed_ = true;
  recent_.fill(&own_);
}

Outbox::Stream& Outbox::stream_to(int node) {
  Stream*& stream = recent(node);
  if (stream->node == node) return *stream;
  if (node == own_.node) return *(stream = &own_);
  return *(stream =
               &streams_.try_emplace(node, Stream{.node = node, .remote = true}).first->second);
}

void Outbox::check_cap(const Address& to, HandlerId handler, std::size_t bytes_set_aside) {
  if (bytes_unchecked_ >= check_interval && !closed_ && !handlers[handler].is_part) {
    bytes_unchecked_ = 0;
    node_.flow.check_cap({to, handler, node_.running.handler, node_.id});
  }
  bytes_unchecked_ += bytes_set_aside;
}

Outbox::Stream* Outbox::admit(const Address& to, HandlerId handler, std::size_t bytes, Pace pace) {
  if (to.node < 0) throw std::logic_error("a message was sent to an empty Ref");
  if (closed_) return &own_;
  check_cap(to, handler);
  node_.charge_measured_time();

  Stream& stream = stream_to(to.node);
  stream.bytes_sent += bytes;
  const bool queued = !stream.remote || (pace == Pace::batched && bytes <= batch_bytes / 4);
  if (stream.remote) {
    if (!stream.queue.empty() && (!queued || stream.queue.size() + bytes > batch_bytes)) {
      send_batch(stream);
    }
    if (queued && !std::exchange(stream.listed, true)) unflushed_.push_back(&stream);
  }
  if (queued) stream.allowance = batch_bytes - (stream.remote ? stream.queue.size() + bytes : 0);
  bytes_unchecked_ += bytes + stream.allowance;
  return queued ? &stream : nullptr;
}

[[gnu::always_inline]] inline bool Outbox::is_clear(const Stream& stream) const {
  return stream.remote && stream.queue.empty() && bytes_unchecked_ < check_interval &&
         !node_.options.measure_time;
}

[[gnu::always_inline]] inline std::byte* Outbox::open(Stream* stream, int node, std::size_t bytes) {
  open_stream_ = stream;
  open_size_ = bytes;
  return stream != nullptr ? stream->queue.reserve(bytes) : node_.endpoint.reserve(node, bytes);
}

[[gnu::always_inline]] inline std::byte* Outbox::begin(const Address& to, HandlerId handler,
                                                       std::size_t size, Pace pace) {
  const std::size_t bytes = record_size(size);
  // Messages for an array go here and elsewhere at random, so no branch asks which.
  Stream* const stream = recent(to.node);
  if (stream->node != to.node || size > batch_bytes || bytes > stream->allowance ||
      (pace != Pace::batched && stream->remote) || !stream->queue.has_room(bytes)) [[unlikely]] {
    return begin_otherwise(to, handler, size, pace);
  }
  stream->allowance -= bytes;
  stream->bytes_sent += bytes;
  return write_header(open(stream, to.node, bytes), to, handler, node_.running.handler, size);
}

// It is apart so that `begin` calls nothing else, and has no registers to save.
[[gnu::noinline]] std::byte* Outbox::begin_otherwise(const Address& to, HandlerId handler,
                                                     std::size_t size, Pace pace) {
  const std::size_t bytes = record_size(size);
  Stream* stream = recent(to.node);
  if (stream->node == to.node && pace == Pace::now && is_clear(*stream)) {
    stream->bytes_sent += bytes;
    bytes_unchecked_ += bytes;
    stream = nullptr;
  } else {
    stream = admit(to, handler, bytes, pace);
  }
  return write_header(open(stream, to.node, bytes), to, handler, node_.running.handler, size);
}

std::byte* Outbox::begin_with_buffers(const Address& to, HandlerId handler, std::size_t size,
                                      Pace pace, std::size_t buffer_bytes) {
  const std::size_t bytes = record_size(size, buffer_bytes);
  Stream* const stream = admit(to, handler, bytes, buffer_bytes < long_vector ? pace : Pace::now);
  if (stream != nullptr) stream->queue.count_buffers(buffer_bytes);
  (stream != nullptr ? *stream : stream_to(to.node)).bytes_sent += buffer_bytes;
  bytes_unchecked_ += buffer_bytes;
  return write_header(open(stream, to.node, bytes), to, handler, node_.running.handler, size,
                      buffer_bytes);
}

[[gnu::always_inline]] inline void Outbox::end() {
  if (open_stream_ != nullptr) {
    messages_sent_ += static_cast<int>(open_stream_->remote);
    open_stream_->queue.commit(open_size_);
  } else {
    ++messages_sent_;
    node_.endpoint.commit();
  }
}

void Outbox::send(const Address& to, HandlerId handler, Pace pace, Bytes head, Bytes body) {
  const std::size_t size = head.size() + body.size();
  if (body.size() < streamed_bytes || to.node == node_.id || closed_) {
    std::ranges::copy(body, std::ranges::copy(head, begin(to, handler, size, pace)).out);
    end();
    return;
  }
  admit(to, handler, record_size(size), Pace::now);
  std::vector<std::byte> front(header_size(size) + head.size());
  std::ranges::copy(head, write_header(front.data(), to, handler, node_.running.handler, size));
  ++messages_sent_;
  node_.endpoint.send(to.node, front, body);
}

void Outbox::send_out_of_band(const Address& to, HandlerId handler, Bytes payload) {
  RecordQueue record;
  record.push({.to = to, .handler = handler, .payload = payload});
  node_.endpoint.send_out_of_band(to.node, record.bytes());
}

void Outbox::send_batch(Stream& stream) {
  node_.endpoint.send(stream.node, stream.queue.bytes());
  stream.queue.clear(streams_.size() <= few_streams ? 2 * batch_bytes : 0);
  stream.allowance = 0;
}

void Outbox::flush_all() {
  for (Stream* stream : unflushed_) {
    stream->listed = false;
    stream->allowance = 0;
    if (!stream->queue.empty()) send_batch(*stream);
  }
  unflushed_.clear();
}

std::byte* begin_message(const Address& to, HandlerId handler, std::size_t size, Pace pace) {
  Node& node = Node::current();
  if (node.tracer && handler != stamped_handler) [[unlikely]] {
    return node.tracer->begin_message(to, handler, size, pace);
  }
  return node.outbox.begin(to, handler, size, pace);
}

// A traced job copies its buffers into the payload, and so does not come here.
std::byte* begin_message(const Address& to, HandlerId handler, std::size_t size, Pace pace,
                         std::size_t buffer_bytes) {
  return Node::current().outbox.begin_with_buffers(to, handler, size, pace, buffer_bytes);
}

void end_message() { Node::current().outbox.end(); }

std::vector<int> nodes_sent_to() {
  if (const auto& tracer = Node::current().tracer) {
    return {tracer->destinations().begin(), tracer->destinations().end()};
  }
  const Outbox& outbox = Node::current().outbox;
  std::vector<int> nodes{outbox.own_.node};
  nodes.reserve(1 + outbox.streams_.size());
  for (const auto& stream : outbox.streams_) nodes.push_back(stream.first);
  std::ranges::sort(nodes);
  return nodes;
}

void post_encoded(const Address& to, HandlerId handler, Pace pace, Bytes head, Bytes body) {
  Node& node = Node::current();
  if (node.tracer && handler != stamped_handler) [[unlikely]] {
    return node.tracer->post_encoded(to, handler, pace, head, body);
  }
  node.outbox.send(to, handler, pace, head, body);
}

}  // namespace orrery::detail
