#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <span>

#include "rings/channel.hpp"
#include "rings/pool.hpp"

namespace orrery::net {

/// Sends messages of any size down a channel without ever waiting: it cuts long ones into
/// fragments, and keeps in order whatever finds no room.
class Outbox {
 public:
  using Bytes = std::span<const std::byte>;
  using Storage = std::unique_ptr<std::byte[]>;

  explicit Outbox(Channel& channel) : channel_(channel) {}
  Outbox(Channel& channel, Pool& pool) : channel_(channel), pool_(&pool) {}

  bool empty() const { return backlog_ == 0; }
  std::size_t backlog() const { return backlog_; }

  /// Room in the ring for a whole message, to be published on the channel; or null.
  std::byte* claim(std::size_t size) {
    if (!empty()) [[unlikely]] {
      flush();
      if (!empty()) return nullptr;
    }
    return size <= channel_.largest_payload() ? channel_.claim(size) : nullptr;
  }

  /// Room in the pool for a message that is too long for the ring, or an empty buffer.
  RawBuffer claim_pooled(std::size_t size);
  void publish_pooled(RawBuffer message);

  /// Sends a copy of the message, or with `returned` borrows its body.
  void send(Bytes head, Bytes body, const std::function<void()>* returned = nullptr);
  /// Sends the first `size` bytes of `storage`, which it takes if the message is long.
  void send(Storage& storage, std::size_t size);

  /// Moves the backlog into the ring as far as there is room. Drops it if the peer has ended.
  void flush();

 private:
  /// Either a stretch of one long message, or whole messages, each behind its size.
  struct PendingSend {
    Bytes unsent;
    LongMessage part_of;
    Storage storage;
    std::size_t spare = 0;  ///< Room for more whole messages behind `unsent`.
    std::function<void()> returned;
  };

  std::size_t largest_whole() const;
  std::size_t fragment_size() const;
  std::byte* append_whole(std::size_t size);
  void append(PendingSend entry);
  RawBuffer admit_to_pool(std::size_t size, std::size_t fragments);
  bool send_through_pool(Bytes head, Bytes body);
  void stream_copy(Bytes bytes, LongMessage part_of);
  std::size_t write_fragments(Bytes bytes, LongMessage part_of);
  std::size_t write_whole(Bytes records);

  std::size_t backlog_ = 0;
  Channel& channel_;
  Pool* pool_ = nullptr;
  std::list<PendingSend> pending_;
};

}  // namespace orrery::net
