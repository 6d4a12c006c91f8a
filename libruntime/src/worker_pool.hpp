#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace orrery::detail {

/// A node's share of oneTBB's threads.
class WorkerPool {
 public:
  WorkerPool(int workers, int nodes);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body);
  void enqueue(std::function<void()> work);

  /// Ends oneTBB's threads if a pool started them and nothing else uses them, so that the process
  /// can fork again.
  static void end_threads();

 private:
  struct Arenas;
  std::unique_ptr<Arenas> arenas_;
};

}  // namespace orrery::detail
