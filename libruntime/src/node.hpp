#pragma once

#include <orrery/net/endpoint.hpp>
#include <orrery/options.hpp>

#include <boost/intrusive/list.hpp>

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <typeindex>

#include "back_pressure.hpp"
#include "directory.hpp"
#include "flow.hpp"
#include "frames.hpp"
#include "handlers.hpp"
#include "keyed_table.hpp"
#include "locations.hpp"
#include "outbox.hpp"
#include "requests.hpp"
#include "termination.hpp"
#include "timers.hpp"
#include "watching.hpp"

namespace orrery::detail {

class CafScheduler;
class GuestScheduler;
class Inbox;
class Standstill;
class Tracer;
class WorkerPool;

/// One event loop, and the parts that it drives. It shares no state with other nodes, though one of
/// their threads may act for it during a `Standstill`.
class Node final : net::Receiver {
 public:
  using Waiters =
      boost::intrusive::list<Waiter,
                             boost::intrusive::member_hook<Waiter, WaiterHook, &Waiter::hook>,
                             boost::intrusive::constant_time_size<false>>;

  /// `shared` is for nodes that are threads of one process.
  Node(net::Endpoint& its_endpoint, const Options& its_options, Standstill* shared);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  /// Ends every actor. What they send as they go is dropped.
  ~Node() override;

  /// The node whose code is running on this thread. Throws if there is none.
  static Node& current() {
    if (current_node == nullptr) [[unlikely]] {
      throw_outside();
    }
    return *current_node;
  }

  static Node* current_if_any() { return current_node; }
  void become_current() { current_node = this; }

  /// Makes a node current, and at the end of the scope the one that was before.
  class Visit {
   public:
    explicit Visit(Node* node) : outer_(std::exchange(current_node, node)) {}
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { current_node = outer_; }

   private:
    Node* outer_;
  };

  /// Node 0's loop: until `root` has ended and the job is silent. Gives its `Exit`, if any.
  std::exception_ptr lead(const std::function<Task<>()>& root);
  /// Any other node's loop: until node 0 dismisses it.
  void serve();

  /// Runs what the last delivery made ready. No handler may be on the stack.
  void settle() {
    if (!settled()) settle_slowly();
  }
  bool settled() const { return ready_.empty() && directory.settled(); }
  /// Whether its next turn would resume a task, or deliver a message that it has sent itself.
  bool has_local_work() { return !settled() || !delivering_.empty() || !outbox.local().empty(); }

  /// Returns who was running. An address has just been written field by field, and to copy it in
  /// one piece would stall the processor for longer than most handlers take.
  Context start_running(const Address& actor, HandlerId handler) {
    const Context outer{running.actor, running.handler};
    running.actor.host = actor.host;
    running.actor.index = actor.index;
    running.handler = handler;
    return outer;
  }

  void suspend(Waiter& waiter) { waiters_.push_back(waiter); }
  void make_ready(Waiter& waiter);
  void detach(Task<> task);

  void charge_measured_time() {
    if (options.measure_time) [[unlikely]] {
      endpoint.charge(restart_stopwatch());
    }
  }

  /// Whether handlers have to be traced or timed.
  bool is_observed() const { return tracer || times_elements; }

  const Waiters& waiters() const { return waiters_; }
  bool root_has_ended() const { return root_.done(); }
  std::size_t inbox_weight() const;
  std::uint64_t messages_received() const { return messages_received_; }

  // These are made when first needed.
  CafScheduler& caf();
  const std::shared_ptr<Inbox>& inbox();
  WorkerPool& workers();

  net::Endpoint& endpoint;
  const Options& options;
  Standstill* const standstill;  ///< Null unless it is one of several threads.
  const int id = endpoint.node();
  const int count = endpoint.node_count();
  Context running{.actor = {.node = id}};

  SpareFrames frames;
  std::unique_ptr<Tracer> tracer;  ///< Null unless the job is traced or replayed.
  bool times_elements = false;     ///< Whether any host here has ever been timed.
  std::map<std::type_index, std::shared_ptr<void>> locals;  ///< For `node_local`.

  Outbox outbox{*this};
  Flow flow{*this, options.memory_cap};
  BackPressure back_pressure{*this, options.memory_cap};
  Timers timers{*this};
  Requests requests;
  KeyedTable keyed{*this};
  Locations locations{*this};
  WatchTable watches;
  Termination termination{*this};
  Directory directory{*this};

 private:
  friend Tracer;

  [[noreturn]] static void throw_outside();

  void receive(int source, Bytes message) override;
  void deliver(const Envelope& envelope);
  /// `deliver`, for the tracer, which cannot have it inline.
  void deliver_unwrapped(const Envelope& envelope);
  std::size_t deliver_run(Bytes& records, int source);
  void resume_observed(const Waiter& waiter);
  void settle_slowly();
  /// Does some of all that there is to do, and says whether there was anything.
  bool turn();
  bool run_local_messages();
  bool run_other_sources();
  void rest(net::Time latest = forever);
  void regain_thread();
  net::Time restart_stopwatch();

  /// Thousands of emulated nodes share a thread, so this is set whenever one gets it back.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Node* current_node =
      nullptr;

  Waiters waiters_;
  Waiters ready_;
  Task<> root_;
  std::list<Task<>> detached_;
  std::size_t detached_limit_ = 0;
  RecordQueue delivering_;
  std::uint64_t messages_received_ = 0;
  unsigned turns_ = 0;
  std::chrono::steady_clock::time_point stopwatch_;

  std::unique_ptr<GuestScheduler> caf_;
  std::shared_ptr<Inbox> inbox_;
  std::unique_ptr<WorkerPool> workers_;
};

}  // namespace orrery::detail
