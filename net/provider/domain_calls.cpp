// libfabric's calls on a domain, its address vectors and its memory regions.

#include <algorithm>
#include <cstring>
#include <vector>

#include "handle.hpp"

namespace orrery::provider {
namespace {

using RegionHandle = Handle<fid_mr, net::Region>;

/// Returns how many were inserted. One that fails does not keep the others out.
int insert_addresses(fid_av* handle, const void* names, std::size_t count, fi_addr_t* indices,
                     std::uint64_t flags, void* context) {
  if ((flags & ~(FI_MORE | FI_SYNC_ERR)) != 0) return -FI_EBADFLAGS;
  return AddressesHandle::of(handle).with([&](AddressVector& vector) {
    Bytes rest(static_cast<const std::byte*>(names), count * sizeof(Address));
    int inserted = 0;
    for (std::size_t i = 0; i < count; ++i) {
      fi_addr_t index = FI_ADDR_NOTAVAIL;
      const int error = -guarded([&] {
        const auto address = take<Address>(rest);
        address.check_reachable();
        index = vector.insert(address);
        ++inserted;
        return 0;
      });
      if (indices != nullptr) indices[i] = index;
      if ((flags & FI_SYNC_ERR) != 0) static_cast<int*>(context)[i] = error;
    }
    return inserted;
  });
}

int remove_addresses(fid_av* handle, fi_addr_t* indices, std::size_t count,
                     std::uint64_t /*flags*/) {
  AddressesHandle& own = AddressesHandle::of(handle);
  return own.with([&](AddressVector& vector) {
    for (Endpoint* endpoint : own.domain->endpoints) endpoint->forget_indices();
    const auto remove = [&](fi_addr_t index) { return vector.remove(index); };
    return std::all_of(indices, indices + count, remove) ? 0 : -FI_EINVAL;
  });
}

int look_up_address(fid_av* handle, fi_addr_t index, void* name, std::size_t* size) {
  return AddressesHandle::of(handle).with([&](AddressVector& vector) {
    const Address* const address = vector.find(index);
    if (address == nullptr) return -FI_EINVAL;
    std::copy_n(bytes_of(*address).begin(), std::min(*size, sizeof(Address)),
                static_cast<std::byte*>(name));
    *size = sizeof(Address);
    return 0;
  });
}

const char* print_address(fid_av* /*handle*/, const void* name, char* buffer, std::size_t* size) {
  Bytes bytes(static_cast<const std::byte*>(name), sizeof(Address));
  const std::string text = take<Address>(bytes).text();
  if (*size != 0) buffer[text.copy(buffer, *size - 1)] = '\0';
  *size = text.size() + 1;
  return buffer;
}

fi_ops addresses_id_calls = AddressesHandle::plain_calls();
fi_ops_av addresses_calls{.size = sizeof(fi_ops_av),
                          .insert = insert_addresses,
                          .insertsvc = unsupported,
                          .insertsym = unsupported,
                          .remove = remove_addresses,
                          .lookup = look_up_address,
                          .straddr = print_address,
                          .av_set = unsupported,
#if FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION) >= FI_VERSION(1, 20)
                          .insert_auth_key = unsupported,
                          .lookup_auth_key = unsupported,
                          .set_user_id = unsupported
#endif
};

int open_addresses(fid_domain* domain, fi_av_attr* attributes, fid_av** opened, void* context) {
  if (attributes->name != nullptr || (attributes->flags & ~FI_SYMMETRIC) != 0) return -FI_ENOSYS;
  if (attributes->type == FI_AV_UNSPEC) attributes->type = FI_AV_TABLE;
  return guarded([&] {
    *opened =
        AddressesHandle::open(FI_CLASS_AV, addresses_id_calls, context,
                              DomainHandle::of(domain).domain, std::make_shared<AddressVector>());
    (*opened)->ops = &addresses_calls;
    return 0;
  });
}

fi_ops region_id_calls = RegionHandle::plain_calls();

int register_memory(fid_t id, const void* start, std::size_t size, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t /*requested_key*/, std::uint64_t flags,
                    fid_mr** opened, void* context) {
  if (flags != 0) return -FI_EBADFLAGS;
  if (offset != 0) return -FI_EINVAL;
  const bool reads = (access & FI_REMOTE_READ) != 0;
  net::Rights rights = reads ? net::Rights::read : net::Rights::none;
  if ((access & FI_REMOTE_WRITE) != 0) {
    rights = reads ? net::Rights::read_write : net::Rights::write;
  }
  DomainHandle& own = DomainHandle::of(id);
  return own.with([&](Domain& domain) {
    const auto region = std::make_shared<net::Region>(domain.memory.register_memory(
        {static_cast<std::byte*>(const_cast<void*>(start)), size}, rights));
    *opened = RegionHandle::open(FI_CLASS_MR, region_id_calls, context, own.domain, region);
    (*opened)->key = region->remote().key;
    return 0;
  });
}

int register_vector(fid_t id, const iovec* parts, std::size_t count, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t requested_key, std::uint64_t flags,
                    fid_mr** opened, void* context) {
  if (count != 1) return -FI_EINVAL;
  return register_memory(id, parts->iov_base, parts->iov_len, access, offset, requested_key, flags,
                         opened, context);
}

int register_described(fid_t id, const fi_mr_attr* region, std::uint64_t flags, fid_mr** opened) {
  return register_vector(id, region->mr_iov, region->iov_count, region->access, region->offset,
                         region->requested_key, flags, opened, region->context);
}

fi_ops domain_id_calls = DomainHandle::plain_calls();
fi_ops_mr region_calls{sizeof(fi_ops_mr), register_memory, register_vector, register_described};
fi_ops_domain domain_calls{.size = sizeof(fi_ops_domain),
                           .av_open = open_addresses,
                           .cq_open = open_queue,
                           .endpoint = open_endpoint,
                           .scalable_ep = unsupported,
                           .cntr_open = open_counter,
                           .poll_open = unsupported,
                           .stx_ctx = unsupported,
                           .srx_ctx = unsupported,
                           .query_atomic = no_such_atomic,
                           .query_collective = unsupported,
                           .endpoint2 = unsupported};

}  // namespace

int open_domain(fid_fabric* /*fabric*/, fi_info* info, fid_domain** opened, void* context) {
  return guarded([&] {
    const auto domain = std::make_shared<Domain>(info->domain_attr->threading != FI_THREAD_DOMAIN);
    *opened = DomainHandle::open(FI_CLASS_DOMAIN, domain_id_calls, context, domain, domain);
    (*opened)->ops = &domain_calls;
    (*opened)->mr = &region_calls;
    return 0;
  });
}

}  // namespace orrery::provider
