#pragma once

// Loans: long blocks that their receivers copy straight from the sender's memory, through the
// kernel. That is one copy where a ring takes two, and nothing has to hold a block that is early.

#include <orrery/node.hpp>

#include <atomic>
#include <cstdint>
#include <span>

namespace orrery::detail {

/// Below this, the system call costs more than the copy that it saves.
inline constexpr std::size_t least_loan = std::size_t{32} << 10U;

/// A word that a lender changes before it takes its bytes back unread, as a cancelled call does.
using LoanSeal = std::atomic<std::uint64_t>;

/// What travels in place of the bytes.
struct Loan {
  static Loan of(std::span<const std::byte> bytes, const LoanSeal& seal);

  /// Copies the bytes from `offset` on. False if the lender has taken them back, or has died.
  /// Throws `std::system_error` if the kernel refuses.
  bool read(std::size_t offset, std::span<std::byte> into) const;

  std::int64_t process = 0;
  std::uintptr_t address = 0;
  std::size_t size = 0;
  std::uintptr_t seal_address = 0;
  std::uint64_t seal = 0;
};

/// Whether this node and `other` may read each other's memory. Containers and Yama can forbid it.
Task<bool> can_lend_with(int other);

/// Tells whether calls of one kind and size are quicker with loans. That depends on the processor
/// and on how far apart the cores are, which can change, so both ways are timed now and then. All
/// members try each way in the same calls, but need not agree on the winner.
class LoanTrial {
 public:
  LoanTrial(std::size_t block_bytes, bool nodes_take_turns);

  /// Whether the next call lends.
  bool next();
  /// For the call that `next` was last asked about.
  void record(Duration time);

 private:
  static constexpr unsigned timed_calls = 3;
  static constexpr unsigned calls_with_loans = 1 + timed_calls;
  static constexpr unsigned calls_between_trials = 512;

  /// The first of them are not timed, as they may have the rings' pages to touch.
  unsigned calls_with_rings_;
  /// A call is then short if the others have done their parts already, so only calls in a row say
  /// what one costs. Otherwise the quickest does.
  bool nodes_take_turns_;
  unsigned call_ = calls_between_trials - 1;  ///< Since the last trial began.
  Duration with_loans_{};
  Duration with_rings_{};
};

}  // namespace orrery::detail
