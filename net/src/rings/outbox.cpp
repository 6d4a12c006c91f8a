#include "rings/outbox.hpp"

#include <algorithm>
#include <cstring>

#include <orrery/net/detail/copy.hpp>

namespace orrery::net {
namespace {

/// Short enough that the receiver's copy starts early, long enough to pay for a slot.
constexpr std::size_t preferred_fragment = 16 << 10;
constexpr std::size_t block_size = 16 << 10;

Outbox::Storage uninitialised(std::size_t size) {
  return std::make_unique_for_overwrite<std::byte[]>(size);
}

void join(Outbox::Bytes head, Outbox::Bytes body, std::byte* message) {
  detail::copy_shared(body, detail::copy_shared(head, message));
}

}  // namespace

std::size_t Outbox::largest_whole() const {
  return std::min(block_size, channel_.largest_payload());
}

std::size_t Outbox::fragment_size() const {
  return std::min(preferred_fragment, channel_.largest_payload());
}

void Outbox::send(Bytes head, Bytes body, const std::function<void()>* returned) {
  const std::size_t size = head.size() + body.size();
  if (size <= largest_whole()) {
    if (std::byte* const message = claim(size)) {
      join(head, body, message);
      channel_.publish(size);
    } else {
      join(head, body, append_whole(size));
    }
    if (returned != nullptr) (*returned)();
    return;
  }

  flush();
  if (send_through_pool(head, body)) {
    if (returned != nullptr) (*returned)();
    return;
  }
  const LongMessage message{.size = size, .head_size = head.size()};
  stream_copy(head, message);
  if (returned != nullptr) {
    append({.unsent = body, .part_of = message, .returned = *returned});
  } else {
    stream_copy(body, message);
  }
  flush();
}

void Outbox::send(Storage& storage, std::size_t size) {
  const Bytes message{storage.get(), size};
  if (size <= largest_whole()) return send(message, {});
  append({.unsent = message, .part_of = {size, size}, .storage = std::move(storage)});
  flush();
}

RawBuffer Outbox::admit_to_pool(std::size_t size, std::size_t fragments) {
  if (pool_ == nullptr || !empty() || !channel_.admits_pooled(size, fragments)) return {};
  RawBuffer buffer = pool_->allocate(size);
  return pool_->holds(buffer) ? std::move(buffer) : RawBuffer();
}

RawBuffer Outbox::claim_pooled(std::size_t size) {
  return size > channel_.largest_payload() ? admit_to_pool(size, 1) : RawBuffer();
}

void Outbox::publish_pooled(RawBuffer message) {
  const std::size_t size = message.size();
  channel_.publish_pooled(0, size, {size, size, pool_->hand_over(std::move(message)).offset});
}

// The message lies in one piece, so a receiver that does not place it reads it with no second copy.
bool Outbox::send_through_pool(Bytes head, Bytes body) {
  const std::size_t size = head.size() + body.size();
  const std::size_t step = std::clamp(size / 8, preferred_fragment, 8 * preferred_fragment);
  RawBuffer buffer = admit_to_pool(size, (size / step) + 2);
  if (buffer.size() == 0) return false;

  std::byte* const start = buffer.data();
  const LongMessage message{size, head.size(), pool_->hand_over(std::move(buffer)).offset};
  std::size_t offset = 0;
  for (Bytes rest : {head, body}) {
    while (!rest.empty()) {
      const Bytes fragment = rest.first(std::min(step, rest.size()));
      detail::copy_shared(fragment, start + offset);
      channel_.publish_pooled(offset, fragment.size(), message);
      offset += fragment.size();
      rest = rest.subspan(fragment.size());
    }
  }
  return true;
}

// While the ring is full, the time goes into saving the bytes from the far end. The two copies meet
// somewhere, and only what the receiver was too slow for is copied twice.
void Outbox::stream_copy(Bytes bytes, LongMessage part_of) {
  const bool is_next = pending_.empty();
  if (is_next) bytes = bytes.subspan(write_fragments(bytes, part_of));
  if (bytes.empty()) return;

  Storage storage = uninitialised(bytes.size());
  std::size_t sent = 0;
  std::size_t saved_from = bytes.size();
  while (sent < saved_from) {
    const std::size_t step = std::min(preferred_fragment, saved_from - sent);
    saved_from -= step;
    std::memcpy(&storage[saved_from], &bytes[saved_from], step);
    if (is_next) sent += write_fragments(bytes.subspan(sent, saved_from - sent), part_of);
  }
  const Bytes saved{&storage[saved_from], bytes.size() - saved_from};
  append({.unsent = saved, .part_of = part_of, .storage = std::move(storage)});
}

void Outbox::append(PendingSend entry) {
  pending_.push_back(std::move(entry));
  backlog_ += pending_.back().unsent.size();
}

std::byte* Outbox::append_whole(std::size_t size) {
  const std::size_t record = sizeof size + size;
  if (pending_.empty() || pending_.back().spare < record) {
    const std::size_t capacity = std::max(block_size, record);
    Storage storage = uninitialised(capacity);
    const Bytes nothing{storage.get(), 0};
    append({.unsent = nothing, .storage = std::move(storage), .spare = capacity});
  }
  PendingSend& entry = pending_.back();
  std::byte* const end =
      entry.storage.get() + (std::to_address(entry.unsent.end()) - entry.storage.get());
  std::memcpy(end, &size, sizeof size);
  entry.unsent = {entry.unsent.data(), entry.unsent.size() + record};
  entry.spare -= record;
  backlog_ += record;
  return end + sizeof size;
}

void Outbox::flush() {
  while (!pending_.empty()) {
    PendingSend& entry = pending_.front();
    std::size_t done = entry.part_of.size != 0 ? write_fragments(entry.unsent, entry.part_of)
                                               : write_whole(entry.unsent);
    if (done < entry.unsent.size() && channel_.peer_has_closed()) done = entry.unsent.size();
    backlog_ -= done;
    entry.unsent = entry.unsent.subspan(done);
    if (!entry.unsent.empty()) return;

    const std::function<void()> returned = std::move(entry.returned);
    pending_.pop_front();
    if (returned) returned();
  }
}

std::size_t Outbox::write_fragments(Bytes bytes, LongMessage part_of) {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const std::size_t size = std::min(fragment_size(), bytes.size() - done);
    std::byte* const fragment = channel_.claim_fragment(size);
    if (fragment == nullptr) break;
    detail::copy_shared(bytes.subspan(done, size), fragment);
    channel_.publish_area(size, part_of);
    done += size;
  }
  return done;
}

std::size_t Outbox::write_whole(Bytes records) {
  std::size_t done = 0;
  while (done < records.size()) {
    std::size_t size = 0;
    std::memcpy(&size, &records[done], sizeof size);
    std::byte* const message = channel_.claim(size);
    if (message == nullptr) break;
    detail::copy_shared(records.subspan(done + sizeof size, size), message);
    channel_.publish(size);
    done += sizeof size + size;
  }
  return done;
}

}  // namespace orrery::net
