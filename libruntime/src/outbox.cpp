#include "outbox.hpp"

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

inline RecordQueue* Outbox::admit(const Address& to, HandlerId handler, std::size_t bytes,
                                  Pace pace) {
  if (to.node < 0) [[unlikely]] {
    throw std::logic_error("a message was sent to an empty Ref");
  }
  if (closed_) [[unlikely]] {
    return &local_;
  }
  if (bytes_unchecked_ >= check_interval) [[unlikely]] {
    bytes_unchecked_ = 0;
    node_.flow.check_cap({to, handler, node_.running.handler, node_.id});
  }
  bytes_unchecked_ += bytes;
  node_.charge_measured_time();

  Stream& stream = stream_to(to.node);
  stream.bytes_sent += bytes;
  if (to.node == node_.id) return &local_;
  const bool batched = pace == Pace::batched && bytes <= batch_bytes / 4;
  if (!stream.batch.empty() && (!batched || stream.batch.size() + bytes > batch_bytes)) {
    send_batch(to.node, stream);
  }
  if (!batched) return nullptr;
  if (!stream.listed) {
    stream.listed = true;
    unflushed_.push_back(to.node);
  }
  return &stream.batch;
}

inline std::byte* Outbox::begin(const Address& to, HandlerId handler, std::size_t size, Pace pace) {
  open_size_ = record_size(size);
  open_queue_ = admit(to, handler, open_size_, pace);
  std::byte* const record = open_queue_ != nullptr ? open_queue_->reserve(open_size_)
                                                   : node_.endpoint.reserve(to.node, open_size_);
  return write_header(record, to, handler, node_.running.handler, size);
}

inline void Outbox::end() {
  if (open_queue_ != &local_) ++messages_sent_;
  if (open_queue_ != nullptr) {
    open_queue_->commit(open_size_);
  } else {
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

void Outbox::send_batch(int node, Stream& stream) {
  node_.endpoint.send(node, stream.batch.bytes());
  stream.batch.clear(streams_.size() <= few_streams ? 2 * batch_bytes : 0);
}

void Outbox::flush_all() {
  for (const int node : unflushed_) {
    Stream& stream = stream_to(node);
    stream.listed = false;
    if (!stream.batch.empty()) send_batch(node, stream);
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

void end_message() { Node::current().outbox.end(); }

void post_encoded(const Address& to, HandlerId handler, Pace pace, Bytes head, Bytes body) {
  Node& node = Node::current();
  if (node.tracer && handler != stamped_handler) [[unlikely]] {
    return node.tracer->post_encoded(to, handler, pace, head, body);
  }
  node.outbox.send(to, handler, pace, head, body);
}

}  // namespace orrery::detail
