// libfabric's calls that move data. Its 27 forms come down to three: send, receive and access.

#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <optional>

#include "handle.hpp"

namespace orrery::provider {
namespace {

using Flags = std::uint64_t;
using Word = std::uint64_t;

constexpr Flags refused_flags = FI_FENCE | FI_TRIGGER | FI_COMMIT_COMPLETE | FI_MULTICAST;
constexpr Flags with_data = FI_REMOTE_CQ_DATA;
/// Ours: marks the calls of the inject family, which have no completion whatever the settings.
constexpr Flags silent = Flags{1} << 60;
constexpr Flags injected = FI_INJECT | silent;

/// A call's memory. Empty if that is in more pieces than the one that we offer.
using Memory = std::optional<std::span<std::byte>>;

Memory memory(const void* start, std::size_t size) {
  return std::span(static_cast<std::byte*>(const_cast<void*>(start)), size);
}

Memory gathered(const iovec* parts, std::size_t count) {
  if (count > 1) return std::nullopt;
  return count == 0 ? memory(nullptr, 0) : memory(parts->iov_base, parts->iov_len);
}

Bindings& bindings_of(fid_ep* handle) { return EndpointHandle::of(handle).object->bindings; }
Flags outgoing(fid_ep* handle) { return bindings_of(handle).transmit_flags; }
Flags incoming(fid_ep* handle) { return bindings_of(handle).receive_flags; }

/// Checks a call, and gives `post` the endpoint and the flags that are to count.
ssize_t checked(fid_ep* handle, const Memory& bytes, const Sink& sink, Flags flags,
                std::invocable<Endpoint&, Flags> auto post) {
  if (!bindings_of(handle).is_enabled) return -FI_EOPBADSTATE;
  if ((flags & refused_flags) != 0) return -FI_EBADFLAGS;
  if (!bytes) return -FI_EINVAL;
  if ((flags & FI_INJECT) != 0 && bytes->size() > Switchboard::always_whole) return -FI_EMSGSIZE;
  return EndpointHandle::of(handle).with([&](Endpoint& endpoint) {
    return post(endpoint, (flags & silent) != 0 ? flags : sink.resolve(flags));
  });
}

ssize_t send(fid_ep* handle, Memory bytes, fi_addr_t to, Word tag, Word data, void* context,
             Flags flags) {
  return checked(handle, bytes, bindings_of(handle).sends, flags, [&](Endpoint& own, Flags all) {
    return own.send(to, {*bytes, tag, data, context, all});
  });
}

ssize_t receive(fid_ep* handle, Memory bytes, fi_addr_t from, Word tag, Word ignored, void* context,
                Flags flags) {
  return checked(handle, bytes, bindings_of(handle).receives, flags, [&](Endpoint& own, Flags all) {
    return own.receive(from, {*bytes, nullptr, tag, ignored, context, all});
  });
}

ssize_t access(fid_ep* handle, Memory bytes, fi_addr_t owner, Word offset, Word key, Word data,
               void* context, Flags flags) {
  if ((flags & FI_READ) != 0) flags &= ~(FI_INJECT | with_data);
  return checked(handle, bytes, bindings_of(handle).writes, flags, [&](Endpoint& own, Flags all) {
    return own.access(owner, {*bytes, offset, key, data, context, all});
  });
}

template <Flags Direction, class Void>
ssize_t access_plainly(fid_ep* handle, Void* start, std::size_t size, void* /*descriptor*/,
                       fi_addr_t owner, Word offset, Word key, void* context) {
  return access(handle, memory(start, size), owner, offset, key, 0, context,
                Direction | outgoing(handle));
}

template <Flags Direction>
ssize_t access_vector(fid_ep* handle, const iovec* parts, void** /*descriptors*/, std::size_t count,
                      fi_addr_t owner, Word offset, Word key, void* context) {
  return access(handle, gathered(parts, count), owner, offset, key, 0, context,
                Direction | outgoing(handle));
}

template <Flags Direction>
ssize_t access_described(fid_ep* handle, const fi_msg_rma* call, Flags flags) {
  const Memory bytes = gathered(call->msg_iov, call->iov_count);
  if (call->rma_iov_count != 1 || (bytes && bytes->size() > call->rma_iov->len)) return -FI_EINVAL;
  return access(handle, bytes, call->addr, call->rma_iov->addr, call->rma_iov->key, call->data,
                call->context, Direction | flags);
}

}  // namespace

// clang-format off
fi_ops_msg message_calls{
    .size = sizeof(fi_ops_msg),
    .recv = [](fid_ep* ep, void* start, size_t size, void*, fi_addr_t from, void* context) {
      return receive(ep, memory(start, size), from, 0, 0, context, FI_MSG | incoming(ep));
    },
    .recvv = [](fid_ep* ep, const iovec* parts, void**, size_t count, fi_addr_t from,
                void* context) {
      return receive(ep, gathered(parts, count), from, 0, 0, context, FI_MSG | incoming(ep));
    },
    .recvmsg = [](fid_ep* ep, const fi_msg* call, Flags flags) {
      return receive(ep, gathered(call->msg_iov, call->iov_count), call->addr, 0, 0, call->context,
                     FI_MSG | flags);
    },
    .send = [](fid_ep* ep, const void* start, size_t size, void*, fi_addr_t to, void* context) {
      return send(ep, memory(start, size), to, 0, 0, context, FI_MSG | outgoing(ep));
    },
    .sendv = [](fid_ep* ep, const iovec* parts, void**, size_t count, fi_addr_t to, void* context) {
      return send(ep, gathered(parts, count), to, 0, 0, context, FI_MSG | outgoing(ep));
    },
    .sendmsg = [](fid_ep* ep, const fi_msg* call, Flags flags) {
      return send(ep, gathered(call->msg_iov, call->iov_count), call->addr, 0, call->data,
                  call->context, FI_MSG | flags);
    },
    .inject = [](fid_ep* ep, const void* start, size_t size, fi_addr_t to) {
      return send(ep, memory(start, size), to, 0, 0, nullptr, FI_MSG | injected);
    },
    .senddata = [](fid_ep* ep, const void* start, size_t size, void*, Word data, fi_addr_t to,
                   void* context) {
      return send(ep, memory(start, size), to, 0, data, context, FI_MSG | with_data | outgoing(ep));
    },
    .injectdata = [](fid_ep* ep, const void* start, size_t size, Word data, fi_addr_t to) {
      return send(ep, memory(start, size), to, 0, data, nullptr, FI_MSG | with_data | injected);
    }};

fi_ops_tagged tagged_calls{
    .size = sizeof(fi_ops_tagged),
    .recv = [](fid_ep* ep, void* start, size_t size, void*, fi_addr_t from, Word tag, Word ignored,
               void* context) {
      return receive(ep, memory(start, size), from, tag, ignored, context,
                     FI_TAGGED | (incoming(ep) & FI_COMPLETION));
    },
    .recvv = [](fid_ep* ep, const iovec* parts, void**, size_t count, fi_addr_t from, Word tag,
                Word ignored, void* context) {
      return receive(ep, gathered(parts, count), from, tag, ignored, context,
                     FI_TAGGED | (incoming(ep) & FI_COMPLETION));
    },
    .recvmsg = [](fid_ep* ep, const fi_msg_tagged* call, Flags flags) {
      const bool uses_memory = (flags & (FI_PEEK | FI_DISCARD)) == 0;
      return receive(ep, gathered(call->msg_iov, uses_memory ? call->iov_count : 0), call->addr,
                     call->tag, call->ignore, call->context, FI_TAGGED | flags);
    },
    .send = [](fid_ep* ep, const void* start, size_t size, void*, fi_addr_t to, Word tag,
               void* context) {
      return send(ep, memory(start, size), to, tag, 0, context, FI_TAGGED | outgoing(ep));
    },
    .sendv = [](fid_ep* ep, const iovec* parts, void**, size_t count, fi_addr_t to, Word tag,
                void* context) {
      return send(ep, gathered(parts, count), to, tag, 0, context, FI_TAGGED | outgoing(ep));
    },
    .sendmsg = [](fid_ep* ep, const fi_msg_tagged* call, Flags flags) {
      return send(ep, gathered(call->msg_iov, call->iov_count), call->addr, call->tag, call->data,
                  call->context, FI_TAGGED | flags);
    },
    .inject = [](fid_ep* ep, const void* start, size_t size, fi_addr_t to, Word tag) {
      return send(ep, memory(start, size), to, tag, 0, nullptr, FI_TAGGED | injected);
    },
    .senddata = [](fid_ep* ep, const void* start, size_t size, void*, Word data, fi_addr_t to,
                   Word tag, void* context) {
      return send(ep, memory(start, size), to, tag, data, context,
                  FI_TAGGED | with_data | outgoing(ep));
    },
    .injectdata = [](fid_ep* ep, const void* start, size_t size, Word data, fi_addr_t to,
                     Word tag) {
      return send(ep, memory(start, size), to, tag, data, nullptr,
                  FI_TAGGED | with_data | injected);
    }};

fi_ops_rma remote_memory_calls{
    .size = sizeof(fi_ops_rma),
    .read = access_plainly<FI_READ, void>,
    .readv = access_vector<FI_READ>,
    .readmsg = access_described<FI_READ>,
    .write = access_plainly<FI_WRITE, const void>,
    .writev = access_vector<FI_WRITE>,
    .writemsg = access_described<FI_WRITE>,
    .inject = [](fid_ep* ep, const void* start, size_t size, fi_addr_t owner, Word offset,
                 Word key) {
      return access(ep, memory(start, size), owner, offset, key, 0, nullptr, FI_WRITE | injected);
    },
    .writedata = [](fid_ep* ep, const void* start, size_t size, void*, Word data, fi_addr_t owner,
                    Word offset, Word key, void* context) {
      return access(ep, memory(start, size), owner, offset, key, data, context,
                    FI_WRITE | with_data | outgoing(ep));
    },
    .injectdata = [](fid_ep* ep, const void* start, size_t size, Word data, fi_addr_t owner,
                     Word offset, Word key) {
      return access(ep, memory(start, size), owner, offset, key, data, nullptr,
                    FI_WRITE | with_data | injected);
    }};
// clang-format on

}  // namespace orrery::provider
