#include "loans.hpp"

#include <sys/uio.h>
#include <unistd.h>
#include <orrery/actor.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <optional>
#include <system_error>

namespace orrery::detail {
namespace {

constexpr std::size_t largest_ring = std::size_t{1} << 20U;
/// The kernel moves less than 2 GiB at a time.
constexpr std::size_t longest_read = std::size_t{1} << 30U;
/// The kernel's copy takes four times as long on a Zen 3 if its target is a little further into a
/// page than its source, as the second of two long vectors tends to be. Such bytes are read to
/// where they are level, and then moved up.
constexpr std::size_t page = 4096;
constexpr std::size_t least_quick_lead = 32;

iovec stretch_at(std::uintptr_t address, std::size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

/// Reads the bytes and then the seal, which so vouches for them. Gives an error's number, or 0.
int read_sealed(const Loan& loan, std::size_t offset, std::span<std::byte> into) {
  std::uint64_t seal = 0;
  const std::array here{iovec{into.data(), into.size()}, iovec{&seal, sizeof seal}};
  const std::array there{stretch_at(loan.address + offset, into.size()),
                         stretch_at(loan.seal_address, sizeof seal)};
  if (process_vm_readv(static_cast<pid_t>(loan.process), here.data(), here.size(), there.data(),
                       there.size(), 0) < 0) {
    return errno;
  }
#ifndef __x86_64__
  // Other processors may have loaded the seal first.
  std::atomic_thread_fence(std::memory_order_acquire);
  if (!into.empty()) return read_sealed(loan, 0, {});
#endif
  return seal == loan.seal ? 0 : EFAULT;
}

/// Reads a loan of nothing, and if it can, gives one in return.
struct LoanProbe {
  std::optional<Loan> on(const Loan& loan) const {
    if (read_sealed(loan, 0, {}) != 0) return std::nullopt;
    return Loan::of({}, seal);
  }

  LoanSeal seal = 1;
};

}  // namespace

Loan Loan::of(std::span<const std::byte> bytes, const LoanSeal& seal) {
  return {.process = getpid(),
          .address = reinterpret_cast<std::uintptr_t>(bytes.data()),
          .size = bytes.size(),
          .seal_address = reinterpret_cast<std::uintptr_t>(&seal),
          .seal = seal};
}

bool Loan::read(std::size_t offset, std::span<std::byte> into) const {
  const std::size_t lead =
      (reinterpret_cast<std::uintptr_t>(into.data()) - address - offset) % page;
  if (lead != 0 && lead < least_quick_lead && into.size() >= least_loan) {
    if (!read(offset + lead, into.first(into.size() - lead))) return false;
    std::memmove(into.data() + lead, into.data(), into.size() - lead);
    into = into.first(lead);
  }
  for (std::size_t done = 0; done < into.size(); done += longest_read) {
    const int error = read_sealed(*this, offset + done,
                                  into.subspan(done, std::min(longest_read, into.size() - done)));
    if (error == 0) continue;
    if (error == ESRCH || (error == EFAULT && read_sealed(*this, 0, {}) != 0)) return false;
    throw std::system_error(error, std::generic_category(),
                            "a collective could not read a block from its sender's memory");
  }
  return true;
}

Task<bool> can_lend_with(int other) {
  const LoanSeal seal = 1;
  const Ref<LoanProbe> probe = spawn<LoanProbe>(other);
  const std::optional<Loan> returned = co_await probe.ask(Loan::of({}, seal));
  const bool can = returned && read_sealed(*returned, 0, {}) == 0;
  probe.stop();
  co_return can;
}

LoanTrial::LoanTrial(std::size_t block_bytes, bool nodes_take_turns)
    : calls_with_rings_(static_cast<unsigned>(largest_ring / block_bytes) + 1 + timed_calls),
      nodes_take_turns_(nodes_take_turns) {}

bool LoanTrial::next() {
  call_ = (call_ + 1) % calls_between_trials;
  if (call_ < calls_with_loans + calls_with_rings_) return call_ < calls_with_loans;
  return with_loans_ < with_rings_;
}

void LoanTrial::record(Duration time) {
  const bool lent = call_ < calls_with_loans;
  const unsigned end = lent ? calls_with_loans : calls_with_loans + calls_with_rings_;
  if (call_ >= end || call_ + timed_calls < end) return;
  Duration& cost = lent ? with_loans_ : with_rings_;
  if (call_ + timed_calls == end) {
    cost = time;
  } else {
    cost = nodes_take_turns_ ? cost + time : std::min(cost, time);
  }
}

}  // namespace orrery::detail
