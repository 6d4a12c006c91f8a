#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <concepts>
#include <memory>

#include "endpoint.hpp"

// What joins our objects to libfabric's tables of C functions.

namespace orrery::provider {

/// Stands for a call that the provider does not advertise: libfabric allows no null pointer.
template <int Error>
struct Refusal {
  template <class Result, class... Arguments>
  using Function = Result (*)(Arguments...);

  template <class Result, class... Arguments>
  constexpr operator Function<Result, Arguments...>() const {
    return [](Arguments...) -> Result { return -Error; };
  }
};
inline constexpr Refusal<FI_ENOSYS> unsupported;
/// For the calls that ask whether an atomic operation is offered.
inline constexpr Refusal<FI_EOPNOTSUPP> no_such_atomic;

/// Prints the exception being handled, and returns libfabric's negative number for it.
int explain_current_exception() noexcept;

/// Keeps exceptions from reaching the program.
template <std::invocable Work>
auto guarded(Work work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (...) {
    return explain_current_exception();
  }
}

/// What the program holds: libfabric's `Base`, and behind it our object. Objects share whatever
/// they depend on, so handles may be closed in any order.
template <class Base, class Object>
struct Handle : Base {
  static Handle& of(Base* base) { return *static_cast<Handle*>(base); }
  static Handle& of(fid_t id) { return of(reinterpret_cast<Base*>(id)); }

  static constexpr fi_ops plain_calls() {
    return {sizeof(fi_ops), close, unsupported, unsupported, unsupported, unsupported, unsupported};
  }

  static Handle* open(std::size_t kind, fi_ops& calls, void* context,
                      std::shared_ptr<Domain> domain, std::shared_ptr<Object> object) {
    auto* const handle = new Handle{{}, std::move(domain), std::move(object)};
    handle->fid = {.fclass = kind, .context = context, .ops = &calls};
    return handle;
  }

  static int close(fid_t id) {
    const std::unique_ptr<Handle> handle(&of(id));
    const auto lock = handle->domain->lock();
    handle->object.reset();
    return 0;
  }

  /// Runs `work` on the object, under the domain's lock.
  template <std::invocable<Object&> Work>
  auto with(Work work) noexcept {
    return guarded([&] {
      const auto lock = domain->lock();
      return work(*object);
    });
  }

  std::shared_ptr<Domain> domain;
  std::shared_ptr<Object> object;
};

using DomainHandle = Handle<fid_domain, Domain>;
using AddressesHandle = Handle<fid_av, AddressVector>;
using QueueHandle = Handle<fid_cq, CompletionQueue>;
using CounterHandle = Handle<fid_cntr, Counter>;
using EndpointHandle = Handle<fid_ep, Endpoint>;

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** opened, void* context);
int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** opened, void* context);
int open_counter(fid_domain* domain, fi_cntr_attr* attributes, fid_cntr** opened, void* context);
int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** opened, void* context);

extern fi_ops_msg message_calls;
extern fi_ops_tagged tagged_calls;
extern fi_ops_rma remote_memory_calls;

}  // namespace orrery::provider
