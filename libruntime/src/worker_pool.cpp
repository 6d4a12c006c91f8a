#include "worker_pool.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>

namespace orrery::detail {

namespace {

/// A fact about the process, as threads are.
std::atomic<bool> threads_started = false;

}  // namespace

struct WorkerPool::Arenas {
  /// oneTBB's own limit is the number of cores, whatever the user has asked for.
  tbb::global_control limit;
  tbb::task_arena kernels;
  /// Apart from the kernels, so that the node's thread never picks up long work.
  tbb::task_arena offloaded;
};

WorkerPool::WorkerPool(int workers, int nodes)
    : arenas_(new Arenas{
          {tbb::global_control::max_allowed_parallelism, (std::size_t{2} * workers * nodes) + 1},
          tbb::task_arena(workers),
          tbb::task_arena(workers, 0)}) {
  threads_started = true;
}

WorkerPool::~WorkerPool() = default;

void WorkerPool::parallel_for(std::size_t count,
                              const std::function<void(std::size_t, std::size_t)>& body) {
  using Range = tbb::blocked_range<std::size_t>;
  arenas_->kernels.execute([&] {
    tbb::parallel_for(Range(0, count), [&](const Range& part) { body(part.begin(), part.end()); });
  });
}

void WorkerPool::enqueue(std::function<void()> work) {
  arenas_->offloaded.enqueue(std::move(work));
}

void WorkerPool::end_threads() {
  if (!threads_started.exchange(false)) return;
  // It takes a worker to retire an arena. On one core oneTBB allows none once the pools' limits are
  // gone, and `finalize` would wait for ever.
  const tbb::global_control one_worker(tbb::global_control::max_allowed_parallelism, 2);
  tbb::task_scheduler_handle scheduler{tbb::attach{}};
  tbb::finalize(scheduler, std::nothrow);
}

}  // namespace orrery::detail
