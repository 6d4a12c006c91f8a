#pragma once

// A depth-first walk that can stop at any step, and lend out the items that it would take last.

#include <orrery/detail/portable.hpp>
#include <orrery/task.hpp>

#include <algorithm>
#include <iterator>
#include <memory>
#include <vector>

namespace orrery::detail {

/// Works out the results of a list of items, without their types.
///
/// Items that have yet to be begun lie on a stack, the next one on top. Those at the bottom may be
/// lent, and their results are taken in when the walk gets there. So all is combined in the order
/// of a plain recursion, whoever has worked it out.
class Strand {
 public:
  enum class State : std::uint8_t { ready, waiting, done };

  virtual ~Strand() = default;

  /// Takes so many steps at most, and none while it has `enough` items. It is waiting once it has
  /// come to items that are lent.
  virtual State run(std::size_t steps, std::size_t enough) = 0;

  /// Neither begun nor lent.
  virtual std::size_t items() const = 0;
  /// Those of them that are siblings of the lowest.
  virtual std::size_t lowest_siblings() const = 0;
  /// Whether those are of its own list.
  virtual bool is_at_list() const = 0;

  /// Gives up the lowest items, as a list for another strand.
  virtual std::vector<std::byte> lend(std::size_t count) = 0;
  /// For one that is waiting: the results of the last loan that has not been repaid.
  virtual void repay(Bytes results) = 0;
  /// Of one that is done.
  virtual std::vector<std::byte> results() const = 0;
};

/// How an item's result comes from those of its children. `begin` and `go_on` add children to a
/// stack, and `go_on` is called whenever all so far have been taken.
template <class M>
concept Method = requires(const M& method, typename M::Item item, typename M::Result result,
                          typename M::Progress progress, std::vector<typename M::Item>& stack) {
  { method.begin(std::move(item), stack) } -> std::same_as<typename M::Progress>;
  method.take(progress, std::move(result));
  method.go_on(progress);
  { method.end(progress) } -> std::same_as<typename M::Result>;
};

template <Method M>
class TypedStrand final : public Strand {
  using Item = typename M::Item;
  using Result = typename M::Result;

 public:
  TypedStrand(const M& method, Bytes list)
      : method_(method), stack_(decode<std::vector<Item>>(list)) {}

  State run(std::size_t steps, std::size_t enough) override {
    for (; steps > 0 && items() < enough; --steps) {
      if (!frames_.empty() && frames_.back().base == stack_.size()) {
        Frame& frame = frames_.back();
        method_.go_on(frame.progress);
        if (has_children_above(frame.base)) continue;
        Result result = method_.end(frame.progress);
        frames_.pop_back();
        deliver(std::move(result));
      } else if (items() > 0) {
        begin_next();
      } else if (!repaid_.empty() && repaid_.back().place + 1 == lent_) {
        stack_.pop_back();
        --lent_;
        deliver(pop(repaid_).result);
      } else {
        return stack_.empty() ? State::done : State::waiting;
      }
    }
    return State::ready;
  }

  std::size_t items() const override { return stack_.size() - lent_; }

  std::size_t lowest_siblings() const override {
    const auto above = frame_above_lent();
    return (above == frames_.end() ? stack_.size() : above->base) - lent_;
  }

  bool is_at_list() const override { return frame_above_lent() == frames_.begin(); }

  std::vector<std::byte> lend(std::size_t count) override {
    const auto first = std::make_move_iterator(stack_.begin() + lent_);
    lent_ += count;
    return encoded(std::vector<Item>(first, first + count));
  }

  void repay(Bytes results) override {
    auto values = decode<std::vector<Result>>(results);
    while (!values.empty()) {
      const std::size_t place = lent_ - values.size();
      repaid_.push_back({place, pop(values)});
    }
  }

  std::vector<std::byte> results() const override { return encoded(results_); }

 private:
  /// An item that has been begun. Its children lie from `base` upwards.
  struct Frame {
    std::size_t base = 0;
    typename M::Progress progress;
  };

  struct Repaid {
    std::size_t place = 0;
    Result result;
  };

  template <class T>
  static T pop(std::vector<T>& values) {
    T last = std::move(values.back());
    values.pop_back();
    return last;
  }

  void begin_next() {
    const std::size_t base = stack_.size() - 1;
    typename M::Progress progress = method_.begin(pop(stack_), stack_);
    if (has_children_above(base)) {
      frames_.push_back({base, std::move(progress)});
    } else {
      deliver(method_.end(progress));
    }
  }

  /// It also puts the first of them on top.
  bool has_children_above(std::size_t base) {
    std::reverse(stack_.begin() + base, stack_.end());
    return stack_.size() > base;
  }

  void deliver(Result&& result) {
    if (frames_.empty()) return results_.push_back(std::move(result));
    method_.take(frames_.back().progress, std::move(result));
  }

  auto frame_above_lent() const {
    return std::ranges::upper_bound(frames_, lent_, {}, &Frame::base);
  }

  const M& method_;
  std::vector<Item> stack_;
  std::size_t lent_ = 0;  ///< So many places at the bottom are empty.
  std::vector<Frame> frames_;
  std::vector<Repaid> repaid_;  ///< For some of those places, in ascending order.
  std::vector<Result> results_;
};

/// Makes one node's strands.
class StrandMaker {
 public:
  virtual ~StrandMaker() = default;
  virtual std::unique_ptr<Strand> make(Bytes list) const = 0;
};

template <Method M>
class TypedStrandMaker final : public StrandMaker {
 public:
  explicit TypedStrandMaker(Bytes method) : method_(decode<M>(method)) {}

  static std::unique_ptr<StrandMaker> open(Bytes method) {
    return std::make_unique<TypedStrandMaker>(method);
  }
  std::unique_ptr<Strand> make(Bytes list) const override {
    return std::make_unique<TypedStrand<M>>(method_, list);
  }

 private:
  M method_;
};

/// What every node needs to know of a pool's work.
struct PoolPlan {
  CodePointer<std::unique_ptr<StrandMaker> (*)(Bytes method)> open;
  std::vector<std::byte> method;
};

/// Gives the results of a list of items.
Task<std::vector<std::byte>> run_pool(PoolPlan plan, std::vector<std::byte> list);

template <Method M>
Task<std::vector<std::byte>> start_pool(const M& method, typename M::Item root) {
  std::vector<typename M::Item> list;
  list.push_back(std::move(root));
  return run_pool({CodePointer(&TypedStrandMaker<M>::open), encoded(method)}, encoded(list));
}

}  // namespace orrery::detail
