#include "node.hpp"

#include <orrery/embedding.hpp>

#include "guest_scheduler.hpp"
#include "inbox.hpp"
#include "standstill.hpp"
#include "trace/tracer.hpp"
#include "worker_pool.hpp"

namespace orrery::detail {

namespace {

/// How much of one source a turn takes before it looks at the others.
constexpr std::size_t local_messages_a_turn = 128;
constexpr int outside_actions_a_turn = 256;
/// A node that is never idle sends its batches this often.
constexpr unsigned turns_between_flushes = 16;
constexpr net::Time patience_after_exit = std::chrono::seconds(2);
constexpr std::size_t queue_memory_kept = std::size_t{1} << 20U;

/// Gives an interpreter its looks at the signals.
class InterpreterTurns {
 public:
  explicit InterpreterTurns(const net::Endpoint& endpoint)
      : endpoint_(endpoint), wanted_(embedding().while_waiting && !endpoint.has_virtual_time()) {}

  /// Takes one if it is due, and says until when node 0 may then rest.
  net::Time before_rest(net::Time latest = forever) {
    if (!wanted_) return latest;
    if (const net::Time now = endpoint_.now(); now >= next_) {
      next_ = now + std::chrono::milliseconds(100);
      embedding().while_waiting();
    }
    return std::min(latest, next_);
  }

 private:
  const net::Endpoint& endpoint_;
  bool wanted_;
  net::Time next_{};
};

}  // namespace

Node::Node(net::Endpoint& its_endpoint, const Options& its_options, Standstill* shared)
    : endpoint(its_endpoint),
      options(its_options),
      standstill(options.transport == Transport::threads && endpoint.node_count() > 1 ? shared
                                                                                      : nullptr) {
  if (standstill != nullptr) standstill->join(*this);
}

Node::~Node() {
  if (standstill != nullptr) standstill->leave(*this);
  const Visit visit(this);
  tracer.reset();
  outbox.close();
  root_ = {};
  detached_.clear();
  directory.end_all();
  if (caf_) caf_->shut_down();
  caf_.reset();
  for (RecordQueue* queue : {&delivering_, &outbox.local()}) {
    while (!queue->empty()) discard_payload(queue->pop(id));
  }
  workers_.reset();
  locals.clear();
  if (inbox_) inbox_->close();
}

void Node::throw_outside() {
  throw std::logic_error(
      "Orrery was called from outside a node. Call it from a root task or a handler; another "
      "thread can send through an orrery::Portal");
}

std::exception_ptr Node::lead(const std::function<Task<>()>& root) {
  const Visit visit(this);
  restart_stopwatch();
  termination.begin_run();
  if (tracer) tracer->enter_root();
  root_ = root();
  if (tracer) tracer->leave();
  settle();
  InterpreterTurns interpreter(endpoint);
  while (!root_.done()) {
    if (!turn()) rest(interpreter.before_rest());
  }
  std::exception_ptr exit;
  try {
    TaskAccess::take(root_);
  } catch (const Exit&) {
    exit = std::current_exception();
  }
  root_ = {};
  termination.root_ended();
  // A root task that leaves early has not stopped its actors, which may never fall silent.
  const net::Time last = exit ? endpoint.now() + patience_after_exit : forever;
  while (!termination.run_over()) {
    if (exit && endpoint.now() >= last) std::rethrow_exception(exit);
    if (!turn()) rest(interpreter.before_rest(last));
  }
  return exit;
}

void Node::serve() {
  regain_thread();
  while (!termination.dismissed()) {
    if (!turn()) rest();
  }
  if (tracer) tracer->farewell();
}

[[gnu::always_inline]] inline void Node::regain_thread() {
  current_node = this;
  if (options.measure_time) [[unlikely]] {
    restart_stopwatch();
  }
}

net::Time Node::restart_stopwatch() {
  const auto now = std::chrono::steady_clock::now();
  return now - std::exchange(stopwatch_, now);
}

[[gnu::always_inline]] inline void Node::deliver(const Envelope& envelope) {
  const Handler& handler = handlers[envelope.handler];
  if (handler.route <= Route::urgent) [[likely]] {
    directory.deliver(envelope);
  } else if (handler.route == Route::spawn) {
    directory.spawn(envelope);
  } else {
    handler.run(nullptr, envelope);
  }
  settle();
}

void Node::deliver_unwrapped(const Envelope& envelope) { deliver(envelope); }

[[gnu::always_inline]] inline std::size_t Node::deliver_run(Bytes& records, int source) {
  const auto header = decode<RecordHeader>(records);
  if (header.index == whole_host || handlers[header.handler].route != Route::actor) return 0;
  return directory.deliver_run(records, source);
}

void Node::receive(int source, Bytes message) {
  regain_thread();
  while (!message.empty()) {
    if (const std::size_t run = deliver_run(message, source)) {
      messages_received_ += run;
      settle();
      continue;
    }
    const Envelope envelope = take_record(message, id, source);
    if (handlers[envelope.handler].route != Route::out_of_band) ++messages_received_;
    deliver(envelope);
  }
  charge_measured_time();
}

void Node::resume_observed(const Waiter& waiter) {
  if (tracer) tracer->enter_coroutine(waiter);
  {
    const LoadTimer timer;
    waiter.coroutine().resume();
  }
  if (tracer) tracer->leave();
}

void Node::settle_slowly() {
  do {
    while (!ready_.empty()) {
      const Waiter& waiter = ready_.front();
      ready_.pop_front();
      const Context outer = std::exchange(running, waiter.context());
      if (is_observed()) [[unlikely]] {
        resume_observed(waiter);
      } else {
        waiter.coroutine().resume();
      }
      running = outer;
    }
  } while (directory.settle_one());
}

bool Node::turn() {
  charge_measured_time();
  bool worked = endpoint.poll(*this) > 0;
  regain_thread();
  worked |= run_other_sources();
  worked |= run_local_messages();
  charge_measured_time();
  if (outbox.local().empty() || ++turns_ % turns_between_flushes == 0) outbox.flush();
  return worked;
}

bool Node::run_local_messages() {
  std::size_t delivered = 0;
  while (delivered < local_messages_a_turn) {
    if (delivering_.empty()) {
      // Handlers add to the other queue, so that the payload being delivered never moves.
      delivering_.clear(queue_memory_kept);
      if (outbox.local().empty()) break;
      delivering_.swap(outbox.local());
    }
    Bytes rest = delivering_.bytes();
    if (const std::size_t run = deliver_run(rest, id)) {
      delivering_.keep_only(rest);
      delivered += run;
      settle();
    } else {
      deliver(delivering_.pop(id));
      ++delivered;
    }
  }
  return delivered > 0;
}

bool Node::run_other_sources() {
  if (tracer) [[unlikely]]
    return tracer->run_other_sources();
  int actions = 0;
  if (!timers.empty()) {
    const net::Time now = endpoint.now();
    for (; actions < outside_actions_a_turn && timers.run_one(now); ++actions) settle();
  }
  if (inbox_ && inbox_->held()) {
    for (int left = outside_actions_a_turn; left > 0 && inbox_->run_one(); --left, ++actions) {
      settle();
    }
  }
  if (caf_ && caf_->has_work() && caf_->run()) {
    ++actions;
    settle();
  }
  return actions > 0;
}

void Node::rest(net::Time latest) {
  if (standstill != nullptr && standstill->is_called()) [[unlikely]] {
    standstill->attend();
    return settle();  // What was done for it may have left work.
  }
  const std::optional<net::Time> caf_due = caf_ ? caf_->next_due() : std::nullopt;
  const bool timed = !timers.empty() && !(tracer && tracer->is_replaying());
  const bool passive = !timed && !caf_due && !(inbox_ && inbox_->held());
  const net::Time deadline =
      passive ? termination.idle()
              : std::min(timed ? timers.next_due() : forever, caf_due.value_or(forever));
  if (deadline > net::Time::zero()) endpoint.wait(std::min(deadline, latest));
  regain_thread();
}

void Node::make_ready(Waiter& waiter) {
  waiter.hook.unlink();
  ready_.push_back(waiter);
  if (tracer) [[unlikely]]
    tracer->woken(waiter);
}

void Node::detach(Task<> task) {
  if (task.done()) return;
  if (detached_.size() >= detached_limit_) {
    detached_.remove_if([](const Task<>& each) { return each.done(); });
    detached_limit_ = (2 * detached_.size()) + 1;
  }
  detached_.push_back(std::move(task));
}

const std::shared_ptr<Inbox>& Node::inbox() {
  if (!inbox_) inbox_ = std::make_shared<Inbox>(endpoint, options.memory_cap);
  return inbox_;
}

std::size_t Node::inbox_weight() const { return inbox_ ? inbox_->weight() : 0; }

WorkerPool& Node::workers() {
  if (!workers_) workers_ = std::make_unique<WorkerPool>(options.workers, count);
  return *workers_;
}

}  // namespace orrery::detail
