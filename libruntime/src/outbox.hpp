#pragma once

#include <orrery/net/endpoint.hpp>

#include <array>
#include <unordered_map>
#include <vector>

#include "records.hpp"

namespace orrery::detail {

class Node;

/// Takes a node's messages on their way: into the transport's slot, into a batch, or into the
/// node's own queue. All that goes to one node goes through one stream, so it stays in order.
class Outbox {
 public:
  explicit Outbox(Node& node);

  void send(const Address& to, HandlerId handler, Pace pace, Bytes head, Bytes body);
  void send_out_of_band(const Address& to, HandlerId handler, Bytes payload);

  /// Looks at the memory cap if enough has been sent, or set aside to be sent, since the last look.
  void check_cap(const Address& to, HandlerId handler, std::size_t bytes_set_aside = 0);

  /// Sends the batches that are not yet full.
  void flush() {
    if (!unflushed_.empty()) flush_all();
  }

  /// What the node has sent itself.
  RecordQueue& local() { return own_.queue; }

  /// From now on nothing leaves the node.
  void close();
  bool is_closed() const { return closed_; }

  /// Messages for other nodes, counted before they are batched.
  std::uint64_t messages_sent() const { return messages_sent_; }
  std::uint64_t bytes_sent_to(int node) { return stream_to(node).bytes_sent; }

 private:
  friend std::byte* begin_message(const Address&, HandlerId, std::size_t, Pace);
  friend std::byte* begin_message(const Address&, HandlerId, std::size_t, Pace, std::size_t);
  friend void end_message();
  friend std::vector<int> nodes_sent_to();

  struct Stream {
    int node = -1;
    bool remote = false;
    bool listed = false;  ///< In `unflushed_`.
    /// How many more bytes may join the queue with no further ado.
    std::size_t allowance = 0;
    RecordQueue queue;  ///< A batch, or for the node itself all that it has yet to deliver.
    /// Beside `allowance`, g++ would update the two as a vector, which takes longer.
    std::uint64_t bytes_sent = 0;
  };

  std::byte* begin(const Address& to, HandlerId handler, std::size_t size, Pace pace);
  std::byte* begin_otherwise(const Address& to, HandlerId handler, std::size_t size, Pace pace);
  std::byte* begin_with_buffers(const Address& to, HandlerId handler, std::size_t size, Pace pace,
                                std::size_t buffer_bytes);
  /// Room for a record in the queue of `stream`, or in the transport if that is null.
  std::byte* open(Stream* stream, int node, std::size_t bytes);
  void end();
  Stream& stream_to(int node);
  Stream*& recent(int node) { return recent_[static_cast<unsigned>(node) % recent_.size()]; }
  /// The whole procedure for a message. Returns the stream whose queue it joins, or null if it goes
  /// straight into the transport.
  Stream* admit(const Address& to, HandlerId handler, std::size_t bytes, Pace pace);
  /// Whether a message can go straight into the transport with no more than being counted.
  bool is_clear(const Stream& stream) const;
  void send_batch(Stream& stream);
  void flush_all();

  Node& node_;
  Stream own_;
  /// A map, since a node among thousands talks to few.
  std::unordered_map<int, Stream> streams_;
  std::array<Stream*, 64> recent_{};
  std::vector<Stream*> unflushed_;
  std::uint64_t messages_sent_ = 0;
  std::size_t bytes_unchecked_ = 0;
  bool closed_ = false;

  // Between `begin` and `end`.
  Stream* open_stream_ = nullptr;
  std::size_t open_size_ = 0;
};

}  // namespace orrery::detail
