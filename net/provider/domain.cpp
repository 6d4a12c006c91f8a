#include "domain.hpp"

#include <utility>

#include "endpoint.hpp"
#include "host/processor.hpp"

namespace orrery::provider {
namespace {

/// A few microseconds: a round trip between distant cores, and a system call at the other end.
constexpr int looks_for_answer = 128;

}  // namespace

void Domain::progress() {
  for (Endpoint* endpoint : endpoints) endpoint->poll();
  memory.progress();
}

// Open MPI reads until it finds nothing, and only then returns to the program. That last read does
// not look, which spares it a wait for the cache line that a sender is writing.
void Domain::progress_for(const CompletionQueue& queue) {
  const bool expects_answer = std::exchange(expects_answer_, false);
  if (std::exchange(has_just_delivered_, false) && !expects_answer) return;
  progress();
  if (expects_answer && queue.empty() && !is_thread_safe_) await_answer(queue);
  has_just_delivered_ = !queue.empty();
}

// MPICH yields the processor whenever a read finds nothing, which takes many times as long as a
// prompt answer does. Once waiting keeps failing, only one wait in 32 is tried.
void Domain::await_answer(const CompletionQueue& queue) {
  ++vain_waits_;
  if (vain_waits_ > 4 && vain_waits_ % 32 != 0) return;
  for (int look = 0; look < looks_for_answer && queue.empty(); ++look) {
    net::relax();
    progress();
  }
  if (!queue.empty()) vain_waits_ = 0;
}

}  // namespace orrery::provider
