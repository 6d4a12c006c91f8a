#pragma once

#include <mutex>
#include <vector>

#include "completions.hpp"
#include "remote_memory.hpp"

namespace orrery::provider {

class Endpoint;

/// The unit of locking and of progress: reading any of its queues moves all of its endpoints.
class Domain {
 public:
  explicit Domain(bool is_thread_safe) : is_thread_safe_(is_thread_safe) {}

  /// Takes no lock where the program has promised to make one call at a time.
  std::unique_lock<std::mutex> lock() {
    return is_thread_safe_ ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
  }

  void progress();
  /// Progress for a program that is about to read `queue`.
  void progress_for(const CompletionQueue& queue);
  /// Says that a message has gone without a completion, so that a read is for something else.
  void expect_answer() { expects_answer_ = true; }

  std::vector<Endpoint*> endpoints;
  RemoteMemory memory;

 private:
  void await_answer(const CompletionQueue& queue);

  bool is_thread_safe_;
  bool expects_answer_ = false;
  bool has_just_delivered_ = false;
  unsigned vain_waits_ = 0;
  std::mutex mutex_;
};

}  // namespace orrery::provider
