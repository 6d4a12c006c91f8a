// What libfabric finds as it loads the provider: what is on offer, and the way to a domain.

#include <rdma/providers/fi_prov.h>

#include <cstdio>
#include <cstring>
#include <limits>
#include <string_view>
#include <system_error>

#include "handle.hpp"

namespace orrery::provider {
namespace {

constexpr const char* provider_name = "orrery";

constexpr std::uint64_t message_directions = FI_SEND | FI_RECV;
constexpr std::uint64_t memory_directions = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
constexpr std::uint64_t transfers = FI_MSG | FI_TAGGED | FI_RMA;
/// Open MPI refuses a provider without FI_REMOTE_COMM, even on one host.
constexpr std::uint64_t reach = FI_LOCAL_COMM | FI_REMOTE_COMM;
constexpr std::uint64_t all_capabilities =
    transfers | message_directions | memory_directions | FI_DIRECTED_RECV | FI_MULTI_RECV | reach;
constexpr std::uint64_t transmit_flags = FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE |
                                         FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE |
                                         FI_MATCH_COMPLETE;
constexpr int registration_mode = FI_MR_PROV_KEY | FI_MR_ALLOCATED;
/// For things of which there can be as many as memory holds.
constexpr std::size_t plenty = 1 << 20;

bool within(std::uint64_t wanted, std::uint64_t offered) { return (wanted & ~offered) == 0; }
bool names_us(const char* name) {
  return name == nullptr || name == std::string_view(provider_name);
}

bool meets(const fi_tx_attr* hints) {
  return hints == nullptr ||
         (within(hints->caps, all_capabilities) && within(hints->op_flags, transmit_flags) &&
          within(hints->msg_order, FI_ORDER_SAS) && hints->comp_order == 0 &&
          hints->inject_size <= Switchboard::always_whole && hints->size <= Endpoint::queue_size &&
          hints->iov_limit <= 1 && hints->rma_iov_limit <= 1);
}

bool meets(const fi_rx_attr* hints) {
  return hints == nullptr || (within(hints->caps, all_capabilities) &&
                              within(hints->op_flags, FI_COMPLETION | FI_MULTI_RECV) &&
                              within(hints->msg_order, FI_ORDER_SAS) && hints->comp_order == 0 &&
                              hints->size <= plenty && hints->iov_limit <= 1);
}

bool meets(const fi_ep_attr* hints) {
  return hints == nullptr || ((hints->type == FI_EP_UNSPEC || hints->type == FI_EP_RDM) &&
                              hints->protocol == FI_PROTO_UNSPEC && hints->tx_ctx_cnt <= 1 &&
                              hints->rx_ctx_cnt <= 1 && hints->auth_key_size == 0);
}

bool meets(const fi_domain_attr* hints) {
  return hints == nullptr ||
         (names_us(hints->name) && hints->data_progress != FI_PROGRESS_AUTO &&
          hints->cq_data_size <= sizeof(std::uint64_t) && within(hints->caps, reach) &&
          hints->max_ep_tx_ctx <= 1 && hints->max_ep_rx_ctx <= 1 && hints->max_ep_stx_ctx == 0 &&
          hints->max_ep_srx_ctx == 0 && hints->mr_iov_limit <= 1);
}

bool meets(const fi_info& hints) {
  return within(hints.caps, all_capabilities) && hints.addr_format == FI_FORMAT_UNSPEC &&
         meets(hints.tx_attr) && meets(hints.rx_attr) && meets(hints.ep_attr) &&
         meets(hints.domain_attr) &&
         (hints.fabric_attr == nullptr || names_us(hints.fabric_attr->name));
}

/// 0 if the program wants remote memory, but not on our terms.
std::uint64_t capabilities_for(const fi_info& hints) {
  const bool can_register =
      hints.domain_attr == nullptr || within(registration_mode, hints.domain_attr->mr_mode);
  std::uint64_t caps = hints.caps == 0 ? FI_DIRECTED_RECV : hints.caps;
  if ((caps & transfers) == 0) caps |= can_register ? transfers : transfers & ~FI_RMA;
  if ((caps & (FI_MSG | FI_TAGGED)) != 0 && (caps & message_directions) == 0) {
    caps |= message_directions;
  }
  if ((caps & FI_RMA) != 0 && (caps & memory_directions) == 0) caps |= memory_directions;
  return (caps & FI_RMA) != 0 && !can_register ? 0 : caps | FI_MULTI_RECV | reach;
}

// Field by field, because these structures are longer in later versions of libfabric.
void describe(fi_info& info, std::uint64_t caps) {
  info.caps = caps;

  fi_tx_attr& transmit = *info.tx_attr;
  transmit.caps = caps & (transfers | FI_SEND | FI_READ | FI_WRITE);
  transmit.msg_order = FI_ORDER_SAS;
  transmit.inject_size = Switchboard::always_whole;
  transmit.size = Endpoint::queue_size;
  transmit.iov_limit = transmit.rma_iov_limit = 1;

  fi_rx_attr& receive = *info.rx_attr;
  receive.caps = caps & ~(FI_SEND | FI_READ | FI_WRITE | reach);
  receive.msg_order = FI_ORDER_SAS;
  receive.size = plenty;
  receive.iov_limit = 1;

  fi_ep_attr& endpoint = *info.ep_attr;
  endpoint.type = FI_EP_RDM;
  endpoint.max_msg_size = std::numeric_limits<ssize_t>::max();
  endpoint.mem_tag_format = 0xaaaa'aaaa'aaaa'aaaa;  // Any bits may be ignored.
  endpoint.tx_ctx_cnt = endpoint.rx_ctx_cnt = 1;

  fi_domain_attr& domain = *info.domain_attr;
  domain.name = strdup(provider_name);
  domain.threading = FI_THREAD_SAFE;
  domain.control_progress = FI_PROGRESS_AUTO;
  domain.data_progress = FI_PROGRESS_MANUAL;
  domain.resource_mgmt = FI_RM_ENABLED;
  domain.av_type = FI_AV_TABLE;
  domain.mr_mode = (caps & FI_RMA) != 0 ? registration_mode : 0;
  domain.mr_key_size = domain.cq_data_size = sizeof(std::uint64_t);
  domain.cq_cnt = domain.cntr_cnt = domain.mr_cnt = plenty;
  domain.ep_cnt = domain.tx_ctx_cnt = domain.rx_ctx_cnt = ConnectionTable::seat_count;
  domain.max_ep_tx_ctx = domain.max_ep_rx_ctx = domain.mr_iov_limit = 1;
  domain.caps = reach;

  info.fabric_attr->name = strdup(provider_name);
}

/// Takes over the choices that are the program's. MPICH insists on the threading that it asked for.
void adopt_choices(const fi_info& hints, fi_info& info) {
  if (hints.tx_attr != nullptr) info.tx_attr->op_flags = hints.tx_attr->op_flags;
  if (hints.rx_attr != nullptr) info.rx_attr->op_flags = hints.rx_attr->op_flags;
  if (const fi_domain_attr* wanted = hints.domain_attr) {
    if (wanted->threading != FI_THREAD_UNSPEC) info.domain_attr->threading = wanted->threading;
    if (wanted->av_type != FI_AV_UNSPEC) info.domain_attr->av_type = wanted->av_type;
  }
}

int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t /*flags*/,
             const fi_info* given_hints, fi_info** info) {
  const fi_info hints = given_hints != nullptr ? *given_hints : fi_info{};
  const std::uint64_t caps = capabilities_for(hints);
  if (version < FI_VERSION(1, 5) || node != nullptr || service != nullptr || caps == 0 ||
      !meets(hints)) {
    return -FI_ENODATA;
  }
  *info = fi_allocinfo();
  if (*info == nullptr) return -FI_ENOMEM;
  describe(**info, caps);
  adopt_choices(hints, **info);
  return 0;
}

int close_fabric(fid_t id) {
  delete reinterpret_cast<fid_fabric*>(id);
  return 0;
}

fi_ops fabric_id_calls{sizeof(fi_ops), close_fabric, unsupported, unsupported,
                       unsupported,    unsupported,  unsupported};
fi_ops_fabric fabric_calls{sizeof(fi_ops_fabric), open_domain, unsupported, unsupported,
                           unsupported,           unsupported, unsupported};

int open_fabric(fi_fabric_attr* /*attributes*/, fid_fabric** opened, void* context) {
  return guarded([&] {
    *opened = new fid_fabric{{FI_CLASS_FABRIC, context, &fabric_id_calls}, &fabric_calls};
    return 0;
  });
}

}  // namespace

int explain_current_exception() noexcept {
  const auto explain = [](const std::exception& error, int code) {
    std::fprintf(stderr, "orrery-fi: %s\n", error.what());
    return -code;
  };
  try {
    throw;
  } catch (const std::system_error& error) {
    return explain(error, error.code().value());
  } catch (const std::bad_alloc& error) {
    return explain(error, FI_ENOMEM);
  } catch (const std::invalid_argument& error) {
    return explain(error, FI_EINVAL);
  } catch (const std::exception& error) {
    return explain(error, FI_EOTHER);
  }
}

}  // namespace orrery::provider

// The version is that of the library which loads us: MPICH asks for no less.
extern "C" FI_EXT_INI {
  using namespace orrery::provider;
  static fi_provider provider{.version = ORRERY_FI_VERSION,
                              .fi_version = fi_version(),
                              .name = provider_name,
                              .getinfo = get_info,
                              .fabric = open_fabric};
  return &provider;
}
