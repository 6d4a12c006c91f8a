#pragma once

#include <rdma/fi_eq.h>
#include <boost/circular_buffer.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace orrery::provider {

/// How an operation ended. Every format of completion is a prefix of `entry`.
struct Outcome {
  fi_cq_tagged_entry entry{};
  int error = 0;
  std::size_t overflow = 0;  ///< The bytes that a truncated receive had no room for.
};

/// Outcomes in the order in which they came about. It grows instead of overflowing.
class CompletionQueue {
 public:
  explicit CompletionQueue(fi_cq_format format);

  void push(const Outcome& outcome) {
    if (outcomes_.full()) [[unlikely]] {
      outcomes_.set_capacity(2 * outcomes_.capacity());
    }
    outcomes_.push_back(outcome);
  }
  bool empty() const { return outcomes_.empty(); }

  /// As `fi_cq_read` and `fi_cq_readerr`.
  ssize_t read(void* entries, std::size_t count);
  ssize_t read_error(fi_cq_err_entry& entry);

  std::atomic<bool> signalled = false;  ///< By `fi_cq_signal`, for a thread that waits.

 private:
  std::size_t entry_size_;
  boost::circular_buffer<Outcome> outcomes_{64};
};

struct Counter {
  std::uint64_t successes = 0;
  std::uint64_t errors = 0;
};

/// Where an endpoint reports one kind of operation.
struct Sink {
  /// Adds `FI_COMPLETION` to an operation's flags, unless the program has taken that upon itself.
  std::uint64_t resolve(std::uint64_t flags) const {
    return is_selective ? flags : flags | FI_COMPLETION;
  }

  /// A success is queued only if `flags` has `FI_COMPLETION`.
  void report(const Outcome& outcome, std::uint64_t flags) const {
    if (counter) ++(outcome.error == 0 ? counter->successes : counter->errors);
    if (queue && (outcome.error != 0 || (flags & FI_COMPLETION) != 0)) queue->push(outcome);
  }

  std::shared_ptr<CompletionQueue> queue;
  std::shared_ptr<Counter> counter;
  bool is_selective = false;
};

}  // namespace orrery::provider
