#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "execution.hpp"

namespace orrery::detail {

/// A call that a member has made before, and whose messages are one chunk each.
///
/// To set up an execution takes longer than such a message does to arrive. So all that depends only
/// on the call's form is checked and worked out once, and kept. It sends and expects just what an
/// execution would, so other members may do either.
class ShortCall : public Counted<ShortCall> {
 public:
  /// Keeps the form of a call that has passed its checks, if it is short.
  static void remember(Membership& membership, const Intent& intent, const PlainBlocks& blocks,
                       const RolePointer& role, Signature signature);
  /// One of this form that can start now, or null.
  static ShortCall* find(Membership& membership, Verb verb, const Intent& intent,
                         const PlainBlocks& blocks);

  std::size_t block_bytes() const { return block_bytes_; }
  Task<> repeat(Membership& membership, std::uint64_t operation, const PlainBlocks& blocks);

 private:
  struct Form {
    Form(Verb its_verb, const Intent& intent, const PlainBlocks& blocks);
    friend bool operator==(const Form&, const Form&) = default;

    std::size_t input_bytes;
    std::size_t output_bytes;
    std::size_t type;
    int root;
    graph::Collective collective;
    Verb verb;
  };

  struct Step {
    Action action;
    Runs runs;
    std::size_t size = 0;  ///< Of the message, or of each operand.
    AnyRef peer;
  };

  class Receipt final : public KeyedWaiter {
   public:
    Receipt(ShortCall& call, const Step& step);

   private:
    void accept(Bytes message) override;

    ShortCall& call_;
    const Step& step_;
  };

  /// The call's one use at a time, whose end withdraws the receipts if it is cut short.
  struct Use;

  ShortCall(const Form& form, RolePointer role, Signature signature, int rank);

  static ShortCall* with_form(Membership& membership, const Form& form);
  /// Like `ScheduleExecution::advance`.
  Receipt* advance();
  void send(const Step& step) const;
  void unpack(Runs runs, const std::byte* chunk) const;
  void fold_in(const Step& step, const std::byte* chunk) const;

  std::byte* place_of(const Run& run) const {
    return areas_[static_cast<std::size_t>(run.area)] + (run.slot * block_bytes_);
  }

  Form form_;
  RolePointer role_;
  Signature signature_;
  std::size_t block_bytes_ = signature_.block_bytes();
  std::string_view name_ = name_of(form_.verb);
  int rank_;
  std::vector<Step> steps_;
  std::vector<std::optional<Receipt>> receipts_;
  Scratch scratch_;

  // While it is in use.
  std::uint64_t operation_ = 0;
  std::array<std::byte*, 3> areas_{};
  Fold fold_;
  const Step* next_step_ = nullptr;
  std::size_t expected_ = 0;
  std::size_t awaited_ = 0;
};

}  // namespace orrery::detail
