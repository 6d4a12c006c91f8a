#pragma once

#include <orrery/net/endpoint.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <vector>

#include "records.hpp"

namespace orrery::detail {

class Node;

/// Takes a node's messages on their way: into the transport's slot, into a batch, or into the
/// node's own queue. All that goes to one node goes through one stream, so it stays in order.
class Outbox {
 public:
  explicit Outbox(Node& node) : node_(node) {}

  void send(const Address& to, HandlerId handler, Pace pace, Bytes head, Bytes body);
  void send_out_of_band(const Address& to, HandlerId handler, Bytes payload);

  /// Sends the batches that are not yet full.
  void flush() {
    if (!unflushed_.empty()) flush_all();
  }

  /// What the node has sent itself.
  RecordQueue& local() { return local_; }

  /// From now on nothing leaves the node.
  void close() { closed_ = true; }

  /// Messages for other nodes, counted before they are batched.
  std::uint64_t messages_sent() const { return messages_sent_; }
  std::uint64_t bytes_sent_to(int node) { return stream_to(node).bytes_sent; }

 private:
  friend std::byte* begin_message(const Address&, HandlerId, std::size_t, Pace);
  friend void end_message();

  struct Stream {
    RecordQueue batch;
    std::uint64_t bytes_sent = 0;
    bool listed = false;  ///< In `unflushed_`.
  };

  std::byte* begin(const Address& to, HandlerId handler, std::size_t size, Pace pace);
  void end();
  Stream& stream_to(int node) { return streams_[node]; }
  /// Accounts for a message, and returns the queue that it joins, or null for the transport.
  RecordQueue* admit(const Address& to, HandlerId handler, std::size_t bytes, Pace pace);
  void send_batch(int node, Stream& stream);
  void flush_all();

  Node& node_;
  RecordQueue local_;
  /// A map, since a node among thousands talks to few.
  boost::unordered_flat_map<int, Stream> streams_;
  std::vector<int> unflushed_;
  std::uint64_t messages_sent_ = 0;
  std::size_t bytes_unchecked_ = 0;
  bool closed_ = false;

  // Between `begin` and `end`.
  RecordQueue* open_queue_ = nullptr;
  std::size_t open_size_ = 0;
};

}  // namespace orrery::detail
