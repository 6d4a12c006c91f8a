// libfabric's calls on completion queues and counters. Reading either makes progress.

#include <algorithm>
#include <chrono>
#include <string_view>
#include <thread>

#include "handle.hpp"

namespace orrery::provider {
namespace {

bool can_wait_by(fi_wait_obj kind) {
  return kind == FI_WAIT_NONE || kind == FI_WAIT_UNSPEC || kind == FI_WAIT_YIELD;
}

/// Repeats `attempt` while it gives `-FI_EAGAIN`, for `timeout` milliseconds or, below 0, for ever.
/// It yields at first, and after a millisecond takes naps.
auto repeat(int timeout, std::invocable auto attempt) {
  using namespace std::chrono_literals;
  const Moment start = net::HostClock::now();
  for (;;) {
    const auto result = attempt();
    const auto waited = net::HostClock::now() - start;
    if (result != -FI_EAGAIN || (timeout >= 0 && waited >= timeout * 1ms)) return result;
    waited < 1ms ? std::this_thread::yield() : std::this_thread::sleep_for(50us);
  }
}

ssize_t read_queue(fid_cq* handle, void* entries, std::size_t count) {
  QueueHandle& own = QueueHandle::of(handle);
  return own.with([&](CompletionQueue& queue) {
    own.domain->progress_for(queue);
    return queue.read(entries, count);
  });
}

ssize_t read_error(fid_cq* handle, fi_cq_err_entry* entry, std::uint64_t /*flags*/) {
  return QueueHandle::of(handle).with(
      [&](CompletionQueue& queue) { return queue.read_error(*entry); });
}

ssize_t wait_for_queue(fid_cq* handle, void* entries, std::size_t count, const void* /*condition*/,
                       int timeout) {
  const ssize_t result = repeat(timeout, [&]() -> ssize_t {
    if (QueueHandle::of(handle).object->signalled.exchange(false)) return -FI_EINTR;
    return read_queue(handle, entries, count);
  });
  return result == -FI_EINTR ? -FI_EAGAIN : result;
}

ssize_t without_sources(ssize_t count, fi_addr_t* sources) {
  if (sources != nullptr) std::fill_n(sources, count, FI_ADDR_NOTAVAIL);
  return count;
}

const char* print_error(fid_cq* /*handle*/, int error, const void* /*data*/, char* buffer,
                        std::size_t size) {
  const char* const text =
      error == FI_ECONNRESET ? "the peer has closed its endpoint or died" : fi_strerror(error);
  if (buffer != nullptr && size != 0) buffer[std::string_view(text).copy(buffer, size - 1)] = '\0';
  return text;
}

fi_ops queue_id_calls = QueueHandle::plain_calls();
fi_ops_cq queue_calls{.size = sizeof(fi_ops_cq),
                      .read = read_queue,
                      .readfrom =
                          [](fid_cq* handle, void* entries, std::size_t count, fi_addr_t* sources) {
                            return without_sources(read_queue(handle, entries, count), sources);
                          },
                      .readerr = read_error,
                      .sread = wait_for_queue,
                      .sreadfrom =
                          [](fid_cq* handle, void* entries, std::size_t count, fi_addr_t* sources,
                             const void* condition, int timeout) {
                            return without_sources(
                                wait_for_queue(handle, entries, count, condition, timeout),
                                sources);
                          },
                      .signal =
                          [](fid_cq* handle) {
                            QueueHandle::of(handle).object->signalled = true;
                            return 0;
                          },
                      .strerror = print_error};

using Count = std::uint64_t Counter::*;

/// The counts after a round of progress. If that fails, they are what they were.
Counter current(fid_cntr* handle) {
  CounterHandle& own = CounterHandle::of(handle);
  const auto lock = own.domain->lock();
  guarded([&] {
    own.domain->progress();
    return 0;
  });
  return *own.object;
}

template <Count Which>
std::uint64_t read_count(fid_cntr* handle) {
  return current(handle).*Which;
}

template <Count Which, bool Adds>
int change_count(fid_cntr* handle, std::uint64_t value) {
  return CounterHandle::of(handle).with([&](Counter& counter) {
    counter.*Which = value + (Adds ? counter.*Which : 0);
    return 0;
  });
}

int wait_for_count(fid_cntr* handle, std::uint64_t threshold, int timeout) {
  std::uint64_t errors = 0;
  CounterHandle::of(handle).with([&](Counter& counter) {
    errors = counter.errors;
    return 0;
  });
  const int result = repeat(timeout, [&] {
    const Counter counter = current(handle);
    if (counter.successes >= threshold) return 0;
    return counter.errors != errors ? -FI_EAVAIL : -FI_EAGAIN;
  });
  return result == -FI_EAGAIN ? -FI_ETIMEDOUT : result;
}

fi_ops counter_id_calls = CounterHandle::plain_calls();
fi_ops_cntr counter_calls{.size = sizeof(fi_ops_cntr),
                          .read = read_count<&Counter::successes>,
                          .readerr = read_count<&Counter::errors>,
                          .add = change_count<&Counter::successes, true>,
                          .set = change_count<&Counter::successes, false>,
                          .wait = wait_for_count,
                          .adderr = change_count<&Counter::errors, true>,
                          .seterr = change_count<&Counter::errors, false>};

}  // namespace

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** opened, void* context) {
  if (!can_wait_by(attributes->wait_obj)) return -FI_ENOSYS;
  if (attributes->format == FI_CQ_FORMAT_UNSPEC) attributes->format = FI_CQ_FORMAT_CONTEXT;
  return guarded([&] {
    *opened =
        QueueHandle::open(FI_CLASS_CQ, queue_id_calls, context, DomainHandle::of(domain).domain,
                          std::make_shared<CompletionQueue>(attributes->format));
    (*opened)->ops = &queue_calls;
    return 0;
  });
}

int open_counter(fid_domain* domain, fi_cntr_attr* attributes, fid_cntr** opened, void* context) {
  if (!can_wait_by(attributes->wait_obj) || attributes->events != FI_CNTR_EVENTS_COMP) {
    return -FI_ENOSYS;
  }
  return guarded([&] {
    *opened = CounterHandle::open(FI_CLASS_CNTR, counter_id_calls, context,
                                  DomainHandle::of(domain).domain, std::make_shared<Counter>());
    (*opened)->ops = &counter_calls;
    return 0;
  });
}

}  // namespace orrery::provider
