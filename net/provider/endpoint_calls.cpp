// libfabric's calls that set an endpoint up.

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_collective.h>

#include <algorithm>
#include <utility>

#include "handle.hpp"

namespace orrery::provider {
namespace {

int bind_queue(Bindings& bindings, fid_t queue, std::uint64_t flags) {
  if ((flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION)) != 0) return -FI_EBADFLAGS;
  for (Sink* sink : {&bindings.sends, &bindings.reads, &bindings.writes, &bindings.receives}) {
    if ((flags & (sink == &bindings.receives ? FI_RECV : FI_TRANSMIT)) == 0) continue;
    sink->queue = QueueHandle::of(queue).object;
    sink->is_selective = (flags & FI_SELECTIVE_COMPLETION) != 0;
  }
  return 0;
}

int bind_counter(Bindings& bindings, fid_t counter, std::uint64_t flags) {
  if ((flags & ~(FI_SEND | FI_RECV | FI_READ | FI_WRITE)) != 0) return -FI_EBADFLAGS;
  for (const auto& [flag, sink] : {std::pair{FI_SEND, &bindings.sends},
                                   {FI_RECV, &bindings.receives},
                                   {FI_READ, &bindings.reads},
                                   {FI_WRITE, &bindings.writes}}) {
    if ((flags & flag) != 0) sink->counter = CounterHandle::of(counter).object;
  }
  return 0;
}

int bind_to(fid_t id, fid_t other, std::uint64_t flags) {
  return EndpointHandle::of(id).with([&](Endpoint& endpoint) -> int {
    if (endpoint.bindings.is_enabled) return -FI_EOPBADSTATE;
    switch (other->fclass) {
      case FI_CLASS_AV:
        endpoint.bindings.addresses = AddressesHandle::of(other).object;
        return 0;
      case FI_CLASS_CQ:
        return bind_queue(endpoint.bindings, other, flags);
      case FI_CLASS_CNTR:
        return bind_counter(endpoint.bindings, other, flags);
      default:
        return -FI_EINVAL;
    }
  });
}

int control(fid_t id, int command, void* /*argument*/) {
  if (command != FI_ENABLE) return -FI_ENOSYS;
  return EndpointHandle::of(id).with([](Endpoint& endpoint) -> int {
    if (!endpoint.bindings.addresses) return -FI_ENOAV;
    endpoint.bindings.is_enabled = true;
    return 0;
  });
}

ssize_t cancel(fid_t id, void* context) {
  return EndpointHandle::of(id).with(
      [&](Endpoint& endpoint) { return endpoint.inbox().cancel(context) ? 0 : -FI_ENOENT; });
}

int check_option(int level, int name, std::size_t size) {
  if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV) return -FI_ENOPROTOOPT;
  return size < sizeof(std::size_t) ? -FI_ETOOSMALL : 0;
}

int get_option(fid_t id, int level, int name, void* value, std::size_t* size) {
  if (const int error = check_option(level, name, *size)) return error;
  return EndpointHandle::of(id).with([&](Endpoint& endpoint) {
    *static_cast<std::size_t*>(value) = endpoint.inbox().least_multi_receive;
    *size = sizeof(std::size_t);
    return 0;
  });
}

int set_option(fid_t id, int level, int name, const void* value, std::size_t size) {
  if (const int error = check_option(level, name, size)) return error;
  return EndpointHandle::of(id).with([&](Endpoint& endpoint) {
    endpoint.inbox().least_multi_receive = *static_cast<const std::size_t*>(value);
    return 0;
  });
}

int get_name(fid_t id, void* name, std::size_t* size) {
  const Bytes address = bytes_of(EndpointHandle::of(id).object->address());
  if (std::exchange(*size, address.size()) < address.size()) return -FI_ETOOSMALL;
  std::ranges::copy(address, static_cast<std::byte*>(name));
  return 0;
}

/// An address leads to the endpoint's memory, and so cannot be changed. An empty one leaves the
/// choice to the provider.
int set_name(fid_t id, void* name, std::size_t size) {
  if (name == nullptr || size != sizeof(Address)) return -FI_EINVAL;
  const Bytes wanted(static_cast<const std::byte*>(name), size);
  const bool is_empty = std::ranges::count(wanted, std::byte{0}) == std::ssize(wanted);
  const Bytes own = bytes_of(EndpointHandle::of(id).object->address());
  return is_empty || std::ranges::equal(wanted, own) ? 0 : -FI_EADDRNOTAVAIL;
}

fi_ops endpoint_id_calls{sizeof(fi_ops), EndpointHandle::close, bind_to,    control,
                         unsupported,    unsupported,           unsupported};
fi_ops_ep endpoint_calls{sizeof(fi_ops_ep), cancel,      get_option,  set_option,
                         unsupported,       unsupported, unsupported, unsupported};
fi_ops_cm naming_calls{sizeof(fi_ops_cm), set_name,    get_name,    unsupported, unsupported,
                       unsupported,       unsupported, unsupported, unsupported, unsupported};
fi_ops_atomic atomic_calls{sizeof(fi_ops_atomic), unsupported,   unsupported, unsupported,
                           unsupported,           unsupported,   unsupported, unsupported,
                           unsupported,           unsupported,   unsupported, no_such_atomic,
                           no_such_atomic,        no_such_atomic};
fi_ops_collective collective_calls{sizeof(fi_ops_collective),
                                   unsupported,
                                   unsupported,
                                   unsupported,
                                   unsupported,
                                   unsupported,
                                   unsupported,
                                   unsupported,
                                   unsupported,
                                   unsupported,
                                   unsupported,
                                   unsupported};

}  // namespace

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** opened, void* context) {
  if (info->ep_attr->type != FI_EP_RDM || info->ep_attr->tx_ctx_cnt > 1) return -FI_EINVAL;
  DomainHandle& own = DomainHandle::of(domain);
  return own.with([&](Domain& locked) {
    const auto endpoint = std::make_shared<Endpoint>(locked);
    endpoint->bindings = {.transmit_flags = info->tx_attr->op_flags,
                          .receive_flags = info->rx_attr->op_flags,
                          .directs_receives = (info->caps & FI_DIRECTED_RECV) != 0};
    fid_ep* const handle =
        EndpointHandle::open(FI_CLASS_EP, endpoint_id_calls, context, own.domain, endpoint);
    handle->ops = &endpoint_calls;
    handle->cm = &naming_calls;
    handle->msg = &message_calls;
    handle->tagged = &tagged_calls;
    handle->rma = &remote_memory_calls;
    handle->atomic = &atomic_calls;
    handle->collective = &collective_calls;
    *opened = handle;
    return 0;
  });
}

}  // namespace orrery::provider
