#pragma once

// The executor, which runs one member's part of any schedule.

#include <orrery/graph/detail/part.hpp>
#include <orrery/keyed.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "membership.hpp"

namespace orrery::detail {

using graph::detail::Action;
using graph::detail::Area;
using graph::detail::Part;
using graph::detail::Run;
using Runs = std::span<const Run>;

inline Key key_for(std::uint64_t operation, int source, const Action& action) {
  return {operation, static_cast<std::uint64_t>(source), static_cast<std::uint64_t>(action.step)};
}

/// Posts the signature, and then `size` bytes that `pack` writes.
[[gnu::always_inline]] inline void post_chunk(
    const AnyRef& to, const Key& key, Signature signature, std::size_t size,
    const std::invocable<std::span<std::byte>> auto& pack) {
  post_bytes(to, key, sizeof signature + size, [&](std::span<std::byte> message) {
    pack(message.subspan(encode(signature, message.data())));
  });
}

/// Whether writing the output would change input that is still to be read.
inline bool spoils_input(const PlainBlocks& blocks, const Part& part) {
  const Bytes in = blocks.input;
  const Bytes out = blocks.output;
  const bool overlap = std::less{}(in.data(), out.data() + out.size()) &&
                       std::less{}(out.data(), in.data() + in.size());
  return overlap && part.input_slots != 0 && part.output_slots != 0 &&
         (!part.works_in_place || in.data() != out.data());
}

/// What the slots of a part stand for.
class Memory {
 public:
  explicit Memory(std::size_t grain = 0) : grain_(grain) {}
  virtual ~Memory() = default;

  /// A message can be cut at multiples of this, and its receiver knows its size. If 0, neither.
  std::size_t grain() const { return grain_; }

  virtual std::size_t message_size(Runs runs) const = 0;
  /// A `chunk` is the bytes of a message from `offset` on: all of them, where there is no grain.
  virtual void pack(Runs runs, std::size_t offset, std::span<std::byte> chunk) const = 0;
  virtual void unpack(Runs runs, std::size_t offset, Bytes chunk) = 0;
  /// Does a copy or a fold.
  virtual void compute(Action::Kind kind, Runs operands) = 0;
  virtual void copy_chunk(Runs operands, std::size_t /*offset*/, std::size_t /*size*/) {
    compute(Action::Kind::copy, operands);
  }
  /// Does a fold of which a message is one operand.
  virtual void fold_in(Runs operands, int operand, std::size_t offset, Bytes chunk) {
    unpack(operands.subspan(operand, 1), offset, chunk);
    compute(Action::Kind::fold, operands);
  }
  /// Whether what arrives may take the place of what is being sent.
  virtual bool is_in_place() const { return false; }
  /// The bytes of a run, if they stay as they are until the call ends. Else none.
  virtual Bytes lasting_bytes(const Run& /*run*/) const { return {}; }
  /// Where the bytes of a run go. Only a memory with lasting bytes is asked.
  virtual std::span<std::byte> room_for(const Run& /*run*/) { return {}; }

 private:
  std::size_t grain_;
};

class ScheduleExecution;

/// A message, or a long copy, of which the bytes before `offset` have gone, or come.
struct Transfer {
  const Action* action = nullptr;
  std::size_t size = 0;
  std::size_t offset = 0;

  bool done() const { return offset >= size; }
};

/// The next chunk that an execution expects, which is unpacked from wherever the transport has it.
/// With an action that sends, it is a credit instead, or the return of a loan.
class Arrival final : public KeyedWaiter {
 public:
  Arrival(ScheduleExecution& execution, const Action& action, std::size_t size, std::size_t offset);

  const Transfer& transfer() const { return transfer_; }

 private:
  void accept(Bytes message) override;

  ScheduleExecution& execution_;
  Transfer transfer_;
};

/// Memory that grows as needed and is then kept.
class Scratch {
 public:
  /// Loses the contents if it has to grow.
  std::byte* at_least(std::size_t bytes) {
    if (bytes > buffer_.size()) buffer_ = net::RawBuffer(bytes);
    return buffer_.data();
  }
  std::byte* data() const { return buffer_.data(); }

 private:
  net::RawBuffer buffer_;
};

/// Some of a tour's items or sums, which belong to a block of `block_length` items.
struct TourBlock {
  Scratch storage;
  Bytes contents;
  std::uint64_t block_length = 0;
};

/// What a call needs besides its coroutine frame. A member keeps it, so that repeating a call
/// allocates nothing.
struct Workspace {
  std::vector<std::unique_ptr<std::optional<Arrival>>> arrivals;
  std::vector<Transfer> departures;
  std::vector<const Action*> loans;  ///< The sends whose return has yet to be awaited.
  LoanSeal seal = 0;
  Scratch scratch;
  Scratch input_copy;
  std::vector<TourBlock> blocks;
  Part part;  ///< For a call that writes its part as it goes.
  std::unique_ptr<Workspace> next_spare;
};

/// One member's side of one call.
///
/// On a real transport a long message goes in chunks, each sent as one arrives. They are so written
/// and read in place, while they are in the cache. Credits hold back a member that only sends.
/// Or it is lent, and the part ends when all its loans have been returned.
///
///     execution.begin(part, memory);
///     while (Arrival* arrival = execution.advance()) co_await *arrival;
class ScheduleExecution {
 public:
  static constexpr std::size_t least_chunk = std::size_t{16} << 10U;

  ScheduleExecution(Membership& membership, std::uint64_t operation, Signature signature);
  ScheduleExecution(const ScheduleExecution&) = delete;
  ScheduleExecution& operator=(const ScheduleExecution&) = delete;
  ~ScheduleExecution();

  Workspace& workspace() { return *workspace_; }

  /// An execution may run several parts, one after another, whose steps all differ.
  void begin(const Part& part, Memory& memory);

  /// From now on, long messages are lent where they can be.
  void allow_loans();

  /// Executes on until a message is needed, and returns its waiter; or null at the end of the part.
  Arrival* advance();

 private:
  friend Arrival;

  std::size_t next_chunk(const Transfer& transfer);
  bool lend(const Action& action);
  void borrow(Transfer& transfer, const Loan& loan);
  Arrival* next_return();
  void send_credit(const Action& action);
  void depart(Transfer transfer);
  void send_chunk(Transfer& transfer);
  void finish_sending();
  void expect(const Action& action);
  void await_chunk(const Action& action, std::size_t size, std::size_t offset);
  void take_chunk(Transfer& transfer, Bytes message);
  Arrival* next_arrival();
  void start_round();
  bool is_credited(const Transfer& transfer, std::size_t round) const;
  std::size_t rounds_for(std::size_t bytes) const;

  boost::intrusive_ptr<Membership> membership_;
  std::uint64_t operation_;
  Signature signature_;
  std::unique_ptr<Workspace> workspace_;
  const Part* part_ = nullptr;
  Memory* memory_ = nullptr;
  bool sized_ = false;  ///< Whether a receiver knows the size of its message.
  bool lends_ = false;
  bool in_rounds_ = false;      ///< Whether the present step has chunks to follow those expected.
  std::size_t chunk_size_ = 0;  ///< Worked out when it is first needed.
  std::vector<Action>::const_iterator next_action_;
  std::size_t round_ = 0;  ///< Of the present step.
  std::size_t expected_ = 0;
  std::size_t awaited_ = 0;
};

}  // namespace orrery::detail
