#pragma once

#include <orrery/detail/host.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "flow.hpp"
#include "watching.hpp"

namespace orrery::detail {

class CafIdentity;

/// What the runtime knows of an actor, beside its object. An element has this only while it is busy
/// or known to CAF, which is what lets an array hold millions.
struct ActorState {
  bool busy() const { return occupied || !mailbox.records.empty(); }

  bool occupied = false;  ///< A coroutine handler is under way, or the spawn has yet to come.
  bool stopping = false;
  bool pausing = false;           ///< It stays occupied after `handler`, so that it can migrate.
  HandlerId last_handler = 0;     ///< Of `handler`.
  Request asker = Request::none;  ///< Who waits for `handler`.
  Task<> handler;
  Mailbox mailbox;
  std::optional<std::string> failure;  ///< Set when it has failed, and is about to end.
  CafIdentity* caf_identity = nullptr;
  Request killer = Request::none;  ///< Who waits to learn whether its failure was heard.
  Request pauser = Request::none;  ///< Who waits for it to pause.
};

/// The actors of one node. Every message for one of them passes through `deliver`.
class Directory {
 public:
  explicit Directory(Node& node) : node_(node) {}

  void deliver(const Envelope& envelope);
  void spawn(const Envelope& envelope);
  /// Takes a run of like messages for idle elements off the front of `records`, delivers them, and
  /// returns how many. It stops early when there is something to settle.
  std::size_t deliver_run(Bytes& records, int source);
  /// For a living actor, while another's handler is on the stack.
  void deliver_soon(const Envelope& envelope);
  /// For an urgent message whose element lives, but on another node.
  void run_without_object(const Envelope& envelope);

  /// Does one piece of what had to wait until no handler was on the stack: ending an actor, or
  /// giving it the next message of its mailbox. Returns false if there was none.
  bool settle_one();
  bool settled() const { return unsettled_.empty(); }

  /// Refuses a question for a dead actor, or counts a dead letter. An urgent message runs, and a
  /// `Down` that wants no receipt is dropped.
  void bounce(const Envelope& envelope);

  HostId new_host_id();
  Host* find_host(HostId id);
  bool is_busy(const Address& actor);
  /// Also true of an element that is away.
  bool has_ended(const Address& actor);

  /// Of a living actor, made on demand.
  ActorState& state_of(const Address& actor);

  void occupy_running(Task<> handler, Request asker);
  void handler_ended();
  /// For a living element. `pause` answers `request` once no handler is under way.
  void pause(const Address& element, Request request);
  void resume(const Address& element);
  bool is_between_handlers(const Address& element);
  void stop_running();
  void fail_running(std::string cause);

  /// Ends a living actor at once. No handler may be on the stack.
  void end(const Address& actor, const std::optional<std::string>& failure);
  /// Destroys an actor whose CAF identity has ended, with the receipts of its CAF observers, or
  /// which had none.
  void bury(const Address& actor, const std::optional<std::string>& failure,
            Receipts receipts = {});
  void end_all();

  std::uint64_t dead_letters() const { return dead_letters_; }
  const std::string& first_dead_letter() const { return first_dead_letter_; }

 private:
  struct Entry {
    std::unique_ptr<Host> host;  ///< Null until the spawn has come.
    void* object = nullptr;
    HandlerId spawned_by = 0;
    ActorState own;
    boost::unordered_flat_map<std::uint32_t, std::unique_ptr<ActorState>> elements;
  };

  /// Spares a few actors that talk to each other the search in `entries_`.
  struct Recent {
    HostId id = 0;
    Entry* entry = nullptr;
  };
  static constexpr unsigned recent_bits = 4;

  Recent& recent(HostId id);
  Entry* find(HostId id);
  static ActorState* find_state(Entry& entry, std::uint32_t index);
  static void* find_object(Entry& entry, std::uint32_t index);
  bool awaits_spawn(HostId id);
  void construct(Entry& entry, const Envelope& spawn);
  void construct_after_messages(Entry& entry, const Envelope& spawn);
  void deliver_without_host(Entry* entry, const Envelope& envelope);
  void run(void* object, const Envelope& envelope);
  void run_observed(void* object, const Envelope& envelope);
  void run_unobserved(void* object, const Envelope& envelope);
  void cancel_work(const Address& actor, ActorState& state, const std::string& why);

  Node& node_;
  boost::unordered_flat_map<HostId, std::unique_ptr<Entry>> entries_;
  std::array<Recent, std::size_t{1} << recent_bits> recent_;

  /// The latest host that each node has spawned here. An unknown one before that has ended.
  boost::unordered_flat_map<int, HostId> latest_spawn_;
  std::uint64_t hosts_made_ = 0;

  /// Grows while runs complete, so that little is looked up for nothing when they do not.
  std::size_t run_limit_ = 1;

  std::vector<Address> unsettled_;
  std::uint64_t dead_letters_ = 0;
  std::string first_dead_letter_;
};

}  // namespace orrery::detail
