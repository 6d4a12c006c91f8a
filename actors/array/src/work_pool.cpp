// Each node has a worker. One that runs out of work tells a few others, its lifelines, and sleeps
// until one of them lends it items (Saraswat and others, 2011). A loan is a question, whose answer
// is the items' results; so the work is over when the caller's own question has been answered.

#include <orrery/actor.hpp>
#include <orrery/detail/array/strand.hpp>

#include <bit>
#include <deque>
#include <list>

namespace orrery::detail {
namespace {

using namespace std::chrono_literals;

/// A worker looks for messages after this time, or so many steps if they take no time.
constexpr Duration slice_time = 25us;
constexpr std::size_t most_steps_a_slice = 4096;
/// It looks at the clock after so many steps, and sooner while they are slow.
constexpr std::size_t longest_stride = 64;
/// A loan that keeps a node busy for fewer slices was too small.
constexpr std::uint64_t slices_of_a_fair_loan = 16;
constexpr std::size_t greatest_appetite = std::size_t{1} << 16U;

struct Repayment {
  struct Failure {
    int node = 0;
    std::string text;
  };

  std::vector<std::byte> results;
  std::optional<Failure> failure;  ///< In place of the results.
};

class PoolWorker : public Concurrent {
 public:
  // Neither message is a dead letter when the pool has ended.
  struct Loan {
    std::vector<std::byte> list;
  };
  struct Idle {
    int lifeline = 0;
  };

  static Task<Repayment> lend_to(Address worker, const Loan& loan) {
    return request<Repayment>(worker, loan_handler, forever, loan);
  }

  /// All but the first node are idle at first, and need not say so.
  PoolWorker(const PoolPlan& plan, int first_node) : maker_(plan.open.get()(plan.method)) {
    for (int lifeline = lifelines_; lifeline-- > 0;) {
      if (along(lifeline, +1).node != first_node) idle_.push_back(lifeline);
    }
    if (own_.node == first_node) told_ = 0;
  }

 private:
  struct Lent {
    std::optional<Repayment> repayment;
    Task<> awaiting;
  };

  /// A loan that this node has taken.
  struct Job {
    Request lender = Request::none;
    std::unique_ptr<Strand> strand;
    std::list<Lent> lent;  ///< The next that it needs is the last.
    bool is_waiting = false;
  };
  using Jobs = std::list<Job>;

  static const HandlerId loan_handler;
  static const HandlerId idle_handler;

  /// Lifeline k leads from a node to the one 2^k further on.
  Address along(int lifeline, int direction) const {
    return {.host = own_.host,
            .node = (own_.node + nodes_ + (direction * (1 << lifeline))) % nodes_};
  }

  static void receive_loan(void* worker, const Envelope& envelope) {
    static_cast<PoolWorker*>(worker)->take(decode<Request>(envelope.payload), envelope);
  }

  static void receive_idle(void* worker, const Envelope& envelope) {
    if (worker != nullptr) static_cast<PoolWorker*>(worker)->note(decode<Idle>(envelope.payload));
  }

  void take(Request lender, const Envelope& envelope) {
    const auto loan = decode<Loan>(envelope.payload.subspan(sizeof lender));
    ready_.push_back({lender, maker_->make(loan.list)});
    told_ &= ~static_cast<unsigned>((own_.node - asker_of(lender).node + nodes_) % nodes_);
    wake();
  }

  void note(Idle idle) {
    idle_.push_back(idle.lifeline);
    const bool was_small = slices_ - lent_at_[idle.lifeline] < slices_of_a_fair_loan;
    appetite_ = was_small ? std::min(2 * appetite_, greatest_appetite) : (appetite_ + 1) / 2;
  }

  void wake() {
    if (working_.done()) working_ = work();
  }

  /// Jobs take turns, since one may be endless where a plain recursion would have thrown before.
  Task<> work() {
    try {
      while (!ready_.empty()) {
        co_await sleep_for({});
        share();
        run_first();
      }
      for (int lifeline = 0; lifeline < lifelines_; ++lifeline) {
        if ((told_ >> lifeline & 1U) != 0) continue;
        post(along(lifeline, -1), idle_handler, Pace::now, NoHead{}, Idle{lifeline});
      }
      told_ = ~0U;
    } catch (...) {
      handler_threw(Request::none);
    }
  }

  std::size_t items() const {
    std::size_t total = 0;
    for (const Job& job : ready_) total += job.strand->items();
    return total;
  }

  /// A job waits for its loans, and they for theirs. Such a chain is short, and so takes little
  /// memory, because each loan is half of a list or else lies deeper in the tree.
  std::size_t size_of_loan(const Strand& strand) const {
    const std::size_t siblings = (strand.lowest_siblings() + 1) / 2;
    if (strand.is_at_list()) return siblings;
    return std::max(siblings, std::min(appetite_, strand.items() / 2));
  }

  /// It keeps at least one item.
  void share() {
    for (; !idle_.empty() && items() > 1; idle_.pop_front()) {
      const auto job = std::ranges::max_element(
          ready_, {}, [](const Job& each) { return each.strand->items(); });
      const Loan loan{job->strand->lend(size_of_loan(*job->strand))};
      Lent& lent = job->lent.emplace_back();
      lent.awaiting = await_repayment(job, lent, lend_to(along(idle_.front(), +1), loan));
      lent_at_[idle_.front()] = slices_;
    }
  }

  Task<> await_repayment(Jobs::iterator job, Lent& lent, Task<Repayment> answer) {
    try {
      lent.repayment = co_await answer;
    } catch (const ActorError& error) {
      lent.repayment = Repayment{.failure = Repayment::Failure{error.node(), error.text()}};
    }
    if (!job->is_waiting || &lent != &job->lent.back()) co_return;
    job->is_waiting = false;
    ready_.splice(ready_.begin(), waiting_, job);
    wake();
  }

  void run_first() {
    const auto job = ready_.begin();
    std::optional<Repayment> repayment;
    try {
      repayment = run_slice(*job);
    } catch (...) {
      repayment = Repayment{.failure = Repayment::Failure{own_.node, caught_error().text()}};
    }
    if (repayment) {
      answer(job->lender, *repayment);
      ready_.erase(job);
    } else {
      Jobs& next = job->is_waiting ? waiting_ : ready_;
      next.splice(next.end(), ready_, job);
    }
  }

  /// Gives the job's own repayment, if it is over.
  std::optional<Repayment> run_slice(Job& job) {
    Strand& strand = *job.strand;
    // An idle node is not kept waiting for the end of the slice.
    const std::size_t enough = idle_.empty() ? SIZE_MAX : 2;
    const Duration start = now();
    Duration clock = start;
    ++slices_;
    std::size_t steps = 0;
    while (steps < most_steps_a_slice && clock - start < slice_time) {
      const Strand::State state = strand.run(stride_, enough);
      if (state == Strand::State::done) return Repayment{strand.results()};
      if (state == Strand::State::waiting) {
        std::optional<Repayment>& repayment = job.lent.back().repayment;
        job.is_waiting = !repayment;
        if (!repayment || repayment->failure) return std::move(repayment);
        strand.repay(repayment->results);
        job.lent.pop_back();
      }
      if (strand.items() >= enough) break;
      steps += stride_;
      const Duration before = std::exchange(clock, now());
      stride_ =
          clock - before > slice_time ? (stride_ + 3) / 4 : std::min(2 * stride_, longest_stride);
    }
    // On the switch, work that charges nothing would keep the clock from ever reaching a timer.
    if (steps >= most_steps_a_slice && now() == start) charge(slice_time);
    return std::nullopt;
  }

  Address own_ = current_context().actor;
  int nodes_ = node_count();
  int lifelines_ = static_cast<int>(std::bit_width(static_cast<unsigned>(nodes_ - 1)));
  std::unique_ptr<StrandMaker> maker_;
  Jobs ready_;
  Jobs waiting_;

  std::deque<int> idle_;  ///< The lifelines at whose ends a node waits for work.
  unsigned told_ = ~0U;   ///< A bit for each lifeline on which this node counts as idle.
  std::uint64_t slices_ = 0;
  std::vector<std::uint64_t> lent_at_ = std::vector<std::uint64_t>(lifelines_);  ///< A slice.
  std::size_t appetite_ = 1;  ///< How many items it lends where siblings are few.
  std::size_t stride_ = 1;
  Task<> working_;
};

const HandlerId PoolWorker::loan_handler = register_handler({.run = receive_loan,
                                                             .actor = &typeid(PoolWorker),
                                                             .message = &typeid(Loan),
                                                             .asks = true,
                                                             .concurrent = true});

const HandlerId PoolWorker::idle_handler = register_handler({.run = receive_idle,
                                                             .actor = &typeid(PoolWorker),
                                                             .message = &typeid(Idle),
                                                             .route = Route::urgent});

/// A worker on each node, until the end of the scope.
class PoolWorkers {
 public:
  explicit PoolWorkers(const PoolPlan& plan) {
    for (int node = 0; node < node_count(); ++node)
      spawn_at<PoolWorker>(on(node), plan, this_node());
  }
  PoolWorkers(const PoolWorkers&) = delete;
  PoolWorkers& operator=(const PoolWorkers&) = delete;
  ~PoolWorkers() {
    for (int node = 0; node < node_count(); ++node) RefAccess::make<AnyRef>(on(node)).stop();
  }

  Address on(int node) const { return {.host = id_, .node = node}; }

 private:
  HostId id_ = new_host_id();
};

}  // namespace

Task<std::vector<std::byte>> run_pool(PoolPlan plan, std::vector<std::byte> list) {
  const PoolWorkers workers(plan);
  const PoolWorker::Loan all{std::move(list)};
  Repayment repayment = co_await PoolWorker::lend_to(workers.on(this_node()), all);
  if (const auto& failure = repayment.failure) {
    throw ActorError(ActorError::Kind::threw, failure->node, "a work pool", failure->text);
  }
  co_return std::move(repayment.results);
}

}  // namespace orrery::detail
